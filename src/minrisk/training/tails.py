"""How heavy the tail of some costs is, and so how high their cap must be."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats

# Past an index of 1 there is no mean, and near it most of the mean lies above any cost yet seen.
_HEAVY = 0.9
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
    def of(cls, costs: Floats) -> Self:
        """By Hill's estimate, on the greatest 2 sqrt(n) of the n positive costs.

        A gap below a cluster of like costs would pass for a heavy tail, so a lower estimate from
        fewer of the costs is preferred, after an allowance for its noise.
        """
        top = -np.sort(-costs[costs > 0])
        if (above := int(2 * np.sqrt(len(top)))) < _FEWEST:
            return cls(float(costs.max()), len(costs), 0, 0.0, 0.0)
        each = (
            np.log(top[:k] / top[k]).mean() * (1 + 4 / np.sqrt(k)) / (1 + 4 / np.sqrt(above))
            for k in (above, above // 2, above // 4)
        )
        threshold = float(top[above - 1 : above + 2].mean())  # and no row's own cost
        return cls(float(top[0]), len(costs), above, threshold, float(min(each)))

    @property
    def heavy(self) -> bool:
        """Whether no cap would make the capped mean stand for the mean."""
        return self.index >= _HEAVY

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
