"""How often each value was seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct values of a column, in order, and the total weight of each."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """NaN and rows of weight 0 are passed over."""
        kept = ~np.isnan(values) & (weights > 0)
        distinct, place = np.unique(values[kept], return_inverse=True)
        return cls(distinct, np.bincount(place, weights[kept]).astype(float))

    def merge(self, other: Self) -> Self:
        return self.of(np.append(self.values, other.values), np.append(self.counts, other.counts))

    def count(self, values: Floats) -> Floats:
        """The weight seen at each of `values`: 0 for one never seen."""
        place = np.searchsorted(self.values, values)
        found = np.append(self.values, np.nan)[place] == values
        return found * np.append(self.counts, 0)[place]
