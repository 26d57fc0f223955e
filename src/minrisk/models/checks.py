"""Checks of the estimators' parameters."""

from numbers import Integral, Real

import numpy as np

from minrisk.errors import InputError


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < np.inf or (or_zero and number == 0)):
        least = "0 or more" if or_zero else "above 0"
        raise InputError(f"{name} must be a finite number, {least}, not {value!r}")
    return number


def whole(name: str, value: object, least: int = 1, most: float = np.inf, limit: str = "") -> int:
    """Return the value as an int. `limit` says, for the message, what sets `most`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    if int(value) > most:
        raise InputError(f"{name} can be at most {most} with {limit}")
    return int(value)
