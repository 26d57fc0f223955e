"""The count, mean and scatter of weighted rows: all that a Gaussian needs to know of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Moments:
    """count = Σ w, mean = Σ w x / count, scatter = Σ w (x - mean)(x - mean)ᵀ.

    Diagonal moments keep only the scatter's diagonal. They pass over NaN, so each column has its
    own count. With no rows, everything is 0.
    """

    count: Floats
    mean: Floats
    scatter: Floats

    @classmethod
    def of(cls, X: ArrayLike, weights: ArrayLike | None = None, *, diagonal: bool = False) -> Self:
        """From rows by columns, or from one column of numbers, whose moments are diagonal."""
        values = np.asarray(X, dtype=float)
        if values.ndim not in (1, 2):
            raise InputError("moments need rows by columns, or one column of numbers")
        values, w = weighted(values, weights)
        diagonal = diagonal or values.ndim == 1
        seen = ~np.isnan(values)
        if np.isinf(values).any() or not (diagonal or seen.all()):
            raise InputError("moments need finite values; only diagonal ones pass over NaN")

        count = np.asarray(w @ seen if diagonal else w.sum())
        # Measured from one of its own values, a column loses no digits to its offset.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=0, initial=np.nan))
        shifted = np.where(seen, values - origin, 0)
        mean = _per(w @ shifted, count)
        centred = np.where(seen, shifted - mean, 0)
        rooted = centred.T * np.sqrt(w)
        scatter = np.sum(rooted**2, axis=-1) if diagonal else rooted @ rooted.T
        return cls(count, np.asarray(origin + mean), np.asarray(scatter))

    @property
    def diagonal(self) -> bool:
        return self.scatter.ndim == self.mean.ndim

    @property
    def covariance(self) -> Floats:
        """The maximum-likelihood estimate, scatter / count, in the scatter's shape."""
        return _per(self.scatter, self.count)

    @property
    def variance(self) -> Floats:
        """Each column's variance over n."""
        return self.covariance if self.diagonal else np.diag(self.covariance)

    def merge(self, other: Self) -> Self:
        """The moments of both sets of rows: S = S₁ + S₂ + δδᵀ n₁n₂ / n, where δ = m₂ - m₁."""
        if (self.mean.shape, self.diagonal) != (other.mean.shape, other.diagonal):
            raise InputError("moments merge only with the same columns, both full or both diagonal")
        count = self.count + other.count
        share = _per(other.count, count)
        delta = other.mean - self.mean
        between = delta**2 if self.diagonal else np.outer(delta, delta)
        scatter = self.scatter + other.scatter + self.count * share * between
        return type(self)(*map(np.asarray, (count, self.mean + share * delta, scatter)))


def weighted(y: Array, weights: ArrayLike | None) -> tuple[Array, Floats]:
    """Return the rows of weight above 0, and their weights."""
    w = np.ones(len(y)) if weights is None else np.atleast_1d(np.asarray(weights, dtype=float))
    if w.shape != (len(y),) or not np.all(np.isfinite(w) & (w >= 0)):
        raise InputError("each row needs one weight, finite and not below 0")
    return y[w > 0], w[w > 0]


def _per(total: Floats, count: Floats) -> Floats:
    return total / np.where(count > 0, count, 1)
