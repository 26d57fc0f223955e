"""Mergeable summaries of a claim's values, and the upper bounds that they give."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import optimize

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.bounds import LossHistogram, rows_to_prove, upper_bound
from minrisk.bounds.checks import risk
from minrisk.passes import merge
from minrisk.splits.units import Units

_MOST_VALUES = 50_000  # from which the rows needed for a proof are forecast


@dataclass(frozen=True, eq=False)
class RowValues:
    """The values of independent rows of equal weight."""

    cells: LossHistogram
    total: float

    @classmethod
    def of(cls, values: Floats, low: float, high: float) -> Self:
        return cls(LossHistogram.of(values, low, high), float(values.sum()))

    def merge(self, other: Self) -> Self:
        return type(self)(self.cells.merge(other.cells), self.total + other.total)

    def __len__(self) -> int:
        return self.cells.rows

    @property
    def low(self) -> float:
        return self.cells.low

    @property
    def high(self) -> float:
        return self.cells.high

    @property
    def mean(self) -> float:
        return self.total / len(self)

    def upper(self, confidence: float, method: str = "gaffke") -> float:
        if method == "gaffke":
            return self.cells.upper_bound(confidence)
        margin = np.sqrt(-np.log(risk(confidence)) / (2 * len(self)))
        return float(min(self.mean + (self.cells.high - self.cells.low) * margin, self.cells.high))

    def below(self, value: float, confidence: float) -> bool:
        """Whether the upper bound is at most this."""
        return self.upper(confidence) <= value

    def units_to_prove(self, below: float, confidence: float) -> int | None:
        """About how many rows like these would show the mean to be `below` this."""
        cells, count = self.cells, min(len(self), _MOST_VALUES)
        ranks = (np.arange(count) + 0.5) / count * len(self)
        depths = cells.depths[np.searchsorted(np.cumsum(cells.counts), ranks)]
        gaps = below - cells.high + depths * (cells.high - cells.low)
        return rows_to_prove(
            gaps, below - cells.high, max(below - cells.low, gaps.max()), confidence
        )


@dataclass(frozen=True, eq=False)
class UnitTotals:
    """The weight and the weighted sum of each independent unit: a group, or a row with a weight.

    A unit's size is its weight as a share of the `heaviest` fitted. The mean per row is
    m = E[size value] / E[size], the m at which E[size (value - m)] = 0. Each term of that is at
    most high - m, so any m for which its upper bound is below 0 is ruled out. The guarantee is
    for sizes cut down to 1. Whatever larger ones add to the mean is added to the bound.
    """

    keys: Array
    weights: Floats
    sums: Floats
    low: float
    high: float
    heaviest: float

    @classmethod
    def of(cls, values: Floats, low: float, high: float, units: Units, heaviest: float) -> Self:
        totals = _by_key(units.groups, units.weights, units.weights * values)
        return cls(*totals, low, high, heaviest)

    def merge(self, other: Self) -> Self:
        pairs = ((self.keys, other.keys), (self.weights, other.weights), (self.sums, other.sums))
        return type(self)(*_by_key(*map(np.concatenate, pairs)), self.low, self.high, self.heaviest)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def values(self) -> Floats:
        return np.clip(self.sums / self.weights, self.low, self.high)

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def upper(self, confidence: float, method: str = "gaffke") -> float:
        sizes, beyond = self._limited()
        return min(self._upper(sizes, confidence, method) + beyond, self.high)

    def below(self, value: float, confidence: float) -> bool:
        """Whether the upper bound is at most this, with no search for that bound."""
        sizes, beyond = self._limited()
        return value >= self.high or self._excess(value - beyond, sizes, confidence, "gaffke") < 0

    def _limited(self) -> tuple[Floats, float]:
        """The sizes, and what cutting them down takes from the mean."""
        sizes = np.minimum(self.weights / self.heaviest, 1)
        return sizes, max(self.mean - float(np.average(self.values, weights=sizes)), 0.0)

    def _excess(self, m: float, sizes: Floats, confidence: float, method: str) -> float:
        ends = min(self.low - m, 0), max(self.high - m, 0)
        return upper_bound(sizes * (self.values - m), *ends, confidence, method)

    def _upper(self, sizes: Floats, confidence: float, method: str) -> float:
        values, low, high = self.values, self.low, self.high
        if np.all(sizes == 1):
            return upper_bound(values, low, high, confidence, method)
        excess = partial(self._excess, sizes=sizes, confidence=confidence, method=method)
        mean, step = float(np.average(values, weights=sizes)), 1e-9 * (high - low)
        if not excess(mean) > 0 > excess(high):
            return high
        return min(optimize.brentq(excess, mean, high, xtol=step) + 2 * step, high)

    def units_to_prove(self, below: float, confidence: float) -> int | None:
        """About how many units like these would show the mean to be `below` this."""
        terms = np.minimum(self.weights / self.heaviest, 1) * (below - self.values)
        return rows_to_prove(terms, min(below - self.high, 0), max(-self.low, 0), confidence)


@dataclass(frozen=True, eq=False)
class Stratified:
    """Strata that were sampled apart, each bounded on its own and weighted by its true share.

    `parts` has, for each stratum met, the totals of its values and of whether a row is covered.
    The mean over the covered rows is the m at which sum share E[covered (value - m)] = 0.
    """

    shares: Floats
    low: float
    highs: list[float]
    parts: dict[int, tuple[UnitTotals, UnitTotals]]
    partial: bool

    @classmethod
    def of(
        cls,
        values: Floats,
        low: float,
        highs: list[float],
        units: Units,
        heaviest: float,
        covered: Mask | None,
        stratum: Ints,
        shares: Floats,
    ) -> Self:
        parts, inside = {}, np.ones(len(values)) if covered is None else 1.0 * covered
        for k in np.unique(stratum).tolist():
            rows, own = stratum == k, units.take(stratum == k)
            parts[k] = (
                UnitTotals.of((values * inside)[rows], low, highs[k], own, heaviest),
                UnitTotals.of(inside[rows], 0, 1, own, heaviest),
            )
        return cls(shares, low, highs, parts, covered is not None)

    def merge(self, other: Self) -> Self:
        return replace(self, parts=merge(self.parts, other.parts))

    def __len__(self) -> int:
        return sum(len(values) for values, _ in self.parts.values())

    @property
    def high(self) -> float:
        return max(self.highs)

    @property
    def mean(self) -> float:
        values, covered = sum(
            self.shares[k] * np.array([each.sums.sum() / each.weights.sum() for each in pair])
            for k, pair in self.parts.items()
        )  # type: ignore[misc]
        return float(values / covered) if covered else np.nan

    def upper(self, confidence: float, method: str = "gaffke") -> float:
        excess = partial(self._excess, confidence=confidence, method=method)
        if not self.partial:
            return excess(0.0)
        if not excess(self.mean) > 0 > excess(self.high):
            return self.high
        step = 1e-6 * (self.high - self.low)
        return min(optimize.brentq(excess, self.mean, self.high, xtol=step) + 2 * step, self.high)

    def below(self, value: float, confidence: float) -> bool:
        """Whether the upper bound is at most this, with no search for that bound."""
        return value >= self.high or self._excess(value, confidence, "gaffke") < 0

    def _excess(self, m: float, confidence: float, method: str) -> float:
        level = 1 - risk(confidence) / len(self.shares)
        ends = np.array([(self.low - m, high - m) for high in self.highs])
        if self.partial:  # a row that is not covered counts as 0
            ends = np.column_stack([ends[:, 0].clip(max=0), ends[:, 1].clip(min=0)])
        uppers = ends[:, 1].copy()
        for k, (values, covered) in self.parts.items():
            sums, (low, high) = values.sums - m * covered.sums, ends[k]
            if low < high:
                uppers[k] = replace(values, sums=sums, low=low, high=high).upper(level, method)
        return float(self.shares @ uppers)

    def units_to_prove(self, below: float, confidence: float) -> int | None:
        """As if the margin fell with the square root of the units."""
        margin, room = self.upper(confidence) - self.mean, below - self.mean
        return int(len(self) * (margin / room) ** 2) + 1 if room > 0 else None


Summary = RowValues | UnitTotals | Stratified


def _by_key(keys: Array, weights: Floats, sums: Floats) -> tuple[Array, Floats, Floats]:
    distinct, index = np.unique(keys, return_inverse=True)
    return (
        distinct,
        np.bincount(index, weights).astype(float),
        np.bincount(index, sums).astype(float),
    )
