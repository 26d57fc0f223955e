"""How heavy the tail of some costs is, and so how high their cap must be."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.splits.units import Units

# Past an index of 1 there is no mean, and near it most of the mean lies above any cost yet seen.
HEAVY = 0.9
_FEWEST = 16  # costs in the tail, to estimate its index from
_USUAL_ROWS = 1 / 3  # held back, for each that is fitted
_UNSEEN_ROWS = 3  # at the cap, for which a bound at 95% allows


@dataclass(frozen=True)
class Tail:
    """A Pareto tail fitted to the greatest of some `rows`' costs, the `largest` of which is given.

    `above` of them passed `threshold`, and P(cost > c) falls as c ** (-1 / `index`).
    """

    largest: float
    rows: int
    above: int
    threshold: float
    index: float

    @classmethod
    def of(cls, costs: Floats, units: Units | None = None) -> Self:
        """The heavier of the rows' tail and their groups', since one group can fill the former."""
        own = cls._of_values(costs)
        if units is None or units.count == len(costs):
            return own
        groups = cls._of_values(units.totals(costs) / units.totals())
        heavier = groups if groups.index > own.index else own
        return replace(heavier, largest=own.largest, rows=own.rows)

    @classmethod
    def _of_values(cls, costs: Floats) -> Self:
        """By Hill's estimate, on the greatest 2 sqrt(n) of the n positive costs.

        A gap below a cluster of like costs would pass for a heavy tail, and a plateau below a few
        large ones would hide one. So estimates from fewer costs count too, beyond their noise.
        """
        top = -np.sort(-costs[costs > 0])
        if (above := int(2 * np.sqrt(len(top)))) < _FEWEST:
            return cls(float(costs.max()), len(costs), 0, 0.0, 0.0)
        counts = np.array([above, above // 2, above // 4])
        each, noise = np.array([np.log(top[:k] / top[k]).mean() for k in counts]), counts**-0.5
        index = np.min(each * (1 + 4 * noise) / (1 + 4 * noise[0]))
        threshold = float(top[above - 1 : above + 2].mean())  # and no row's own cost
        index = float(max(index, each[-1] / (1 + 2 * noise[-1])))
        return cls(float(top[0]), len(costs), above, threshold, index)

    @property
    def heavy(self) -> bool:
        """Whether no cap would make the capped mean stand for the mean."""
        return self.index >= HEAVY

    def raised_to(self, power: float, factor: float) -> Self:
        """The tail of factor * cost ** power."""
        largest, threshold = factor * self.largest**power, factor * self.threshold**power
        return replace(self, largest=largest, threshold=threshold, index=power * self.index)

    def cap(self, rows: int) -> float:
        """The least cap at which a bound on so many rows also covers the costs beyond it.

        Those add cap P(cost > cap) index / (1 - index) to the mean, which is to be within the
        bound's allowance for unseen rows. That shrinks with more rows than the usual hold-out, so
        the cap then grows, by the highest index that is likely.
        """
        if self.heavy or not (index := self.index):
            return self.largest
        expected = _USUAL_ROWS * self.above  # rows past the threshold
        needed = self.threshold * (expected * index / (1 - index) / _UNSEEN_ROWS) ** index
        more, growth = rows / self.rows, min(index * (1 + 3 / np.sqrt(self.above)), 1)
        needed *= max(more / _USUAL_ROWS, 1) ** growth
        return float(max(self.largest * max(more, 1) ** growth, needed))
