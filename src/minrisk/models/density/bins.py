"""Counts of values in bounded memory: exact while the values are few, and binned after that."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Mask

MOST_VALUES = 100_000
BITS = 12
_QUANTILES = 4096


@dataclass(frozen=True, eq=False)
class Rounding:
    """Values share a bin if their distances from the nearest anchor agree to `BITS` significant
    bits, and no cut is at or between them. That is fixed beforehand, so parts merge exactly."""

    anchors: Floats
    cuts: Floats

    @classmethod
    def of(cls, sample: Floats) -> Self:
        """Densities change fastest at 0 and, for shares, at 1; the median serves for any offset.

        Cuts at the quantiles keep a heap exact, and a tight group far from any anchor in detail.
        """
        cuts = np.quantile(sample, np.linspace(0, 1, _QUANTILES + 1), method="lower")
        anchors = np.unique([0, cuts[_QUANTILES // 2], cuts[0] >= 0 and cuts[-1] <= 1])
        return cls(anchors, np.union1d(cuts, anchors))

    def parts(self, rising: Floats) -> Mask:
        """Whether each of these sorted values is in another bin than the next."""
        nearest = np.searchsorted((self.anchors[1:] + self.anchors[:-1]) / 2, rising)
        leading = (rising - self.anchors[nearest]).view(np.int64) >> (53 - BITS)
        cell = np.searchsorted(self.cuts, rising) + np.searchsorted(self.cuts, rising, "right")
        return (leading[1:] != leading[:-1]) | (cell[1:] != cell[:-1])


@dataclass(frozen=True, eq=False)
class Bins:
    """Each bin's least and greatest value, and its count. If `exact`, a bin has one value."""

    lows: Floats
    highs: Floats
    counts: Floats
    rounding: Rounding
    exact: bool

    @classmethod
    def of(cls, values: Floats, rounding: Rounding) -> Self:
        distinct, counts = np.unique(values[~np.isnan(values)] + 0.0, return_counts=True)
        return cls(distinct, distinct, counts.astype(float), rounding, True)._bounded()

    def merge(self, other: Self) -> Self:
        order = np.argsort(np.append(self.lows, other.lows), kind="stable")
        pairs = (self.lows, other.lows), (self.highs, other.highs), (self.counts, other.counts)
        lows, highs, counts = (np.append(*pair)[order] for pair in pairs)
        both = type(self)(lows, highs, counts, self.rounding, self.exact and other.exact)
        return both._joined(np.diff(lows) > 0, both.exact)._bounded()

    def _bounded(self) -> Self:
        if self.exact and len(self.lows) <= MOST_VALUES:
            return self
        return self._joined(self.rounding.parts(self.lows), False)

    def _joined(self, apart: Mask, exact: bool) -> Self:
        starts = np.flatnonzero(np.append(len(self.lows) > 0, apart))
        highs, counts = (
            np.maximum.reduceat(self.highs, starts),
            np.add.reduceat(self.counts, starts),
        )
        return type(self)(self.lows[starts], highs, counts, self.rounding, exact)

    def middles(self, step: float) -> Floats:
        """A value for each bin, on the grid if there is one. The two ends stay exact."""
        reach = (self.highs - self.lows) / 2
        middles = self.lows + (step * np.round(reach / step) if step else reach)
        middles[0], middles[-1] = self.lows[0], self.highs[-1]
        return middles
