"""Names for the array types that every package passes around, and a few quick steps on them.

On one row, NumPy's time goes on checks and on broadcasting. So where a row is predicted, constants
are kept as arrays: with no axes, or as a matrix of one row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_ZERO = np.array(0.0)


def clipped(values: Array, low: Array | float, high: Array | float) -> Array:
    """As `np.clip`, whose checks take longer than the work on one row."""
    found = np.maximum(values, low)
    return np.minimum(found, high, out=found if found.ndim else None)


def log_softmax(logits: Floats) -> Floats:
    """As SciPy's along the last axis, and for the same reason."""
    if logits.shape[-1] == 2:
        return np.negative(np.logaddexp(_ZERO, logits[..., ::-1] - logits))
    shifted = logits - np.maximum.reduce(logits, axis=-1, keepdims=True)
    shifted -= np.log(np.add.reduce(np.exp(shifted), axis=-1, keepdims=True))
    return shifted


def with_ones(X: Floats) -> Floats:
    """A column of ones, then these."""
    Z = np.empty((len(X), X.shape[1] + 1))
    Z[:, 0], Z[:, 1:] = 1, X
    return Z


def by_blocks(work: Callable[[Array], Array], X: Array, size: int) -> Array:
    """The result for all the rows, from at most `size` of them at a time."""
    if len(X) <= size:
        return work(X)
    return np.concatenate([work(X[start : start + size]) for start in range(0, len(X), size)])
