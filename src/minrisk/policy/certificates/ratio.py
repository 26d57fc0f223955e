"""A bound on the cost per row, when rows come in groups or carry weights."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats
from minrisk.bounds import rows_to_prove, upper_bound
from minrisk.policy.layout import Units


@dataclass(frozen=True, eq=False)
class Evidence:
    """Independent units: each has a mean value and a size, a share of the `heaviest` fitted.

    The mean per row is m = E[size value] / E[size], the m at which E[size (value - m)] = 0. Each
    term of that is at most high - m, so any m for which its upper bound is below 0 is ruled out.
    The guarantee is for sizes cut down to 1. Larger ones, once seen, may only raise the bound.
    """

    values: Floats
    sizes: Floats

    @classmethod
    def of(cls, values: Floats, units: Units, heaviest: float) -> "Evidence":
        totals = units.totals()
        means = np.clip(units.totals(values) / totals, values.min(), values.max())
        return cls(means, totals / heaviest)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float:
        return float(np.average(self.values, weights=self.sizes))

    def upper(self, low: float, high: float, confidence: float, method: str = "gaffke") -> float:
        if self.sizes.max() > 1:
            both = np.minimum(self.sizes, 1), self.sizes / self.sizes.max()
            return max(Evidence(self.values, s).upper(low, high, confidence, method) for s in both)
        if np.all(self.sizes == 1):
            return upper_bound(self.values, low, high, confidence, method)
        possible, ruled_out = self.mean, high
        for _ in range(24):
            m = (possible + ruled_out) / 2
            terms = self.sizes * (self.values - m)
            if upper_bound(terms, min(low - m, 0), max(high - m, 0), confidence, method) < 0:
                ruled_out = m
            else:
                possible = m
        return ruled_out

    def lower(self, low: float, high: float, confidence: float) -> float:
        return 0.0 - Evidence(-self.values, self.sizes).upper(-high, -low, confidence)

    def units_to_prove(self, low: float, high: float, confidence: float, less: float) -> int | None:
        """About how many units like these would show the mean to be above `less`."""
        terms = self.sizes / max(self.sizes.max(), 1) * (self.values - less)
        return rows_to_prove(terms, min(low - less, 0), max(high, 0), confidence)
