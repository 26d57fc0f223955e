"""Checks of the classifiers' parameters."""

from numbers import Real

import numpy as np

from minrisk.errors import InputError


def positive(name: str, value: object, *, or_zero: bool = False) -> float:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < np.inf or (or_zero and number == 0)):
        least = "0 or more" if or_zero else "above 0"
        raise InputError(f"{name} must be a finite number, {least}, not {value!r}")
    return number
