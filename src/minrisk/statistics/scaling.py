"""Centring and scaling, so that no result depends on units or offsets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Floats


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column's weighted mean and standard deviation. A constant column has scale 1."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """From rows (or one column of numbers) and their positive weights. NaN is passed over."""
        seen = ~np.isnan(values)
        share = seen * weights.reshape((-1,) + (1,) * (values.ndim - 1))
        share = share / np.maximum(share.sum(axis=0), np.finfo(float).tiny)
        # Measured from one of its own values, a constant column is exactly 0.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=0))
        shifted = np.where(seen, values - origin, 0)
        mean = np.sum(share * shifted, axis=0)
        spread = np.sqrt(np.sum(share * (shifted - mean) ** 2, axis=0))
        return cls(np.asarray(origin + mean), np.where(spread > 0, spread, 1.0))

    def without_constants(self, X: Floats) -> Self:
        """Give X's constant columns an infinite scale, so they are 0 whatever new rows hold."""
        return type(self)(self.centre, np.where(np.ptp(X, axis=0) > 0, self.scale, np.inf))

    def with_half_gaps(self, X: Floats) -> Self:
        """Scale each column of two values by half their gap, its deviation on an even split.

        Standardising a rare indicator would give the widest prior to the effects with the fewest
        rows behind them.
        """
        low, high = X.min(axis=0), X.max(axis=0)
        two_valued = np.all((low == X) | (high == X), axis=0)
        return type(self)(self.centre, np.where(two_valued, (high - low) / 2, self.scale))

    @cached_property
    def _as_rows(self) -> list[Floats]:
        return [np.atleast_2d(self.centre), np.atleast_2d(self.scale)]

    def standardise(self, values: Floats) -> Floats:
        is_matrix = getattr(values, "ndim", 0) == 2
        centre, scale = self._as_rows if is_matrix else (self.centre, self.scale)
        return (values - centre) / scale

    def restore(self, standardised: Floats) -> Floats:
        return self.centre + self.scale * standardised
