"""One figure for each of a certificate's rows, in forms that merge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.bounds import LossHistogram, rows_to_prove
from minrisk.bounds.checks import risk
from minrisk.policy.certificates.ratio import Evidence
from minrisk.policy.layout import Units
from minrisk.statistics import Tally

_GRID = 2.0**12  # steps in each doubling


@dataclass(frozen=True, eq=False)
class Totals:
    """Each group's weight, and its weighted sum."""

    keys: Array
    weights: Floats
    sums: Floats

    @classmethod
    def of(cls, values: Floats, units: Units) -> Self:
        return cls._by_key(units.groups, units.weights, units.weights * values)

    @classmethod
    def _by_key(cls, keys: Array, weights: Floats, sums: Floats) -> Self:
        distinct, index = np.unique(keys, return_inverse=True)
        return cls(distinct, *(np.bincount(index, x).astype(float) for x in (weights, sums)))

    def merge(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return self._by_key(*(np.concatenate(pair) for pair in pairs))

    def evidence(self, low: float, high: float, heaviest: float) -> Evidence:
        return Evidence(np.clip(self.sums / self.weights, low, high), self.weights / heaviest)


@dataclass(frozen=True, eq=False)
class Binned:
    """Independent rows of equal weight, as a histogram, with `Evidence`'s methods.

    Values are rounded to 12 bits on the safe side of the one bound that is wanted, so the
    histogram is small, and the same however the rows were cut up.
    """

    tally: Tally
    total: float

    @classmethod
    def of(cls, values: Floats, upward: bool) -> Self:
        fraction, exponent = np.frexp(values)
        rounded = np.ldexp((np.ceil if upward else np.floor)(fraction * _GRID) / _GRID, exponent)
        distinct, counts = np.unique(rounded, return_counts=True)
        return cls(Tally(distinct, counts.astype(float)), float(values.sum()))

    def merge(self, other: Self) -> Self:
        return type(self)(self.tally.merge(other.tally), self.total + other.total)

    def evidence(self, low: float, high: float, heaviest: float) -> Self:
        return type(self)(Tally(self.tally.values.clip(low, high), self.tally.counts), self.total)

    def __len__(self) -> int:
        return round(self.tally.counts.sum())

    @property
    def mean(self) -> float:
        return self.total / len(self)

    def upper(self, low: float, high: float, confidence: float, method: str = "gaffke") -> float:
        if method == "hoeffding":
            margin = np.sqrt(-np.log(risk(confidence)) / (2 * len(self)))
            return float(min(self.mean + (high - low) * margin, high))
        values, counts = self.tally.values, self.tally.counts
        return LossHistogram.of(values, low, high, counts).upper_bound(confidence)

    def lower(self, low: float, high: float, confidence: float) -> float:
        values, counts = -self.tally.values, self.tally.counts
        return 0.0 - LossHistogram.of(values, -high, -low, counts).upper_bound(confidence)

    def units_to_prove(self, low: float, high: float, confidence: float, less: float) -> int | None:
        ranks = (np.arange(50_000) + 0.5) / 50_000 * len(self)
        values = self.tally.values[np.searchsorted(np.cumsum(self.tally.counts), ranks)]
        return rows_to_prove(values - less, low - less, high, confidence)
