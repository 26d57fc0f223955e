"""Input checks, and the scale on which every bound works."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing


def risk(confidence: float) -> float:
    """The chance that a bound may fail. A level under a half is most likely that chance itself."""
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise InputError(
            f"confidence must be at least 0.5 and below 1, not {listing([confidence])}"
        )
    return 1 - float(confidence)


def whole(value: float, name: str, least: int) -> int:
    if not (isinstance(value, Real) and least <= value < 1e100 and value == int(value)):
        raise InputError(f"{name} must be a whole number from {least} up, not {listing([value])}")
    return int(value)


def numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None


def checked(
    losses: ArrayLike, low: float, high: float, ndim: int = 1
) -> tuple[Floats, float, float]:
    """The losses and their range as floats, once they are known to fit each other."""
    if not (isinstance(low, Real) and isinstance(high, Real)):
        raise InputError(f"low and high must be numbers, not {listing([low, high])}")
    low, high = float(low), float(high)
    if not math.isfinite(high - low):
        raise InputError(f"a bound needs a finite range, not {low} to {high}; cap the loss")
    if low > high:
        raise InputError(f"low ({low}) is above high ({high})")
    values = numbers(losses, "losses")
    if values.size == 0:
        raise InputError("there are no losses to bound")
    if values.ndim != ndim:
        wanted = "one number a row" if ndim == 1 else "a table with a column for each rule"
        raise InputError(f"losses must be {wanted}, not of shape {values.shape}")
    if np.isnan(values).any():
        raise InputError("the losses contain a missing value (NaN)")
    outside = values[(values < low) | (values > high)]
    if outside.size:
        raise InputError(f"a loss of {outside[0]} is outside the range {low} to {high}")
    return values, low, high


def to_depths(losses: Floats, low: float, high: float) -> Floats:
    """How far each loss lies below `high`, as a share of the range.

    An upper bound on the mean loss is a lower bound on the mean depth, which has no units.
    """
    return (high - losses) / (high - low or 1.0)


def from_depth(depth: float, low: float, high: float) -> float:
    return float(min(high, max(low, high - depth * (high - low))))
