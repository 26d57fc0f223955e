"""Some rows' independent units, and the means, hold-outs and folds that respect them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.selection import Fold, forward_folds, k_fold


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's group (its own, if there are none), weight and time."""

    groups: Ints
    weights: Floats
    times: Floats | None

    def take(self, rows: Any) -> Self:
        times = None if self.times is None else self.times[rows]
        return type(self)(self.groups[rows], self.weights[rows], times)

    @cached_property
    def index(self) -> Ints:
        """The groups, numbered from 0."""
        if np.all(self.groups[1:] > self.groups[:-1]):  # no sort is needed
            return np.arange(len(self.groups))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def count(self) -> int:
        return int(self.index.max(initial=-1)) + 1

    def totals(self, values: Array | float = 1.0) -> Array:
        """Each group's weighted sum."""
        return np.bincount(self.index, self.weights * values)

    def mean_and_error(self, values: Array) -> tuple[float, float]:
        """Rows of one group err together, so the standard error is taken over groups."""
        mean = float(np.average(values, weights=self.weights))
        totals = self.totals(values - mean) / self.weights.sum()
        widening = np.sqrt(len(totals) / max(len(totals) - 1, 1))
        return mean, float(np.hypot.reduce(totals, initial=0.0) * widening)

    def brief(self, times: Floats) -> bool:
        """Whether a group comes and goes, like a patient, and doesn't last, like a shop."""
        first, last = self._ends(times)
        return bool(np.median(last - first) < np.ptp(times) / 4)

    def _ends(self, times: Floats) -> tuple[Floats, Floats]:
        first, last = np.full(self.count, np.inf), np.full(self.count, -np.inf)
        np.minimum.at(first, self.index, times)
        np.maximum.at(last, self.index, times)
        return first, last

    @cached_property
    def order(self) -> Floats | None:
        """Times to split by: a row with none counts as early, and a brief group stays whole."""
        if self.times is None or np.isnan(self.times).all():
            return None
        times = np.where(np.isnan(self.times), np.nanmin(self.times), self.times)
        stays_whole = self.count < len(times) and self.brief(times)
        return self._ends(times)[0][self.index] if stays_whole else times

    def hold_back(self, share: float, seed: int, use: int = 1) -> Mask:
        """The latest rows if there are times, else random groups. No outcome is looked at.

        The rows of a smaller share are among those of a larger one.
        """
        if not share:
            return np.zeros(len(self.groups), bool)
        if (order := self.order) is not None:
            later = order > np.quantile(order, 1 - share, method="inverted_cdf")
            return later if later.any() else (order == order.max()) & (order > order.min())
        # A group has its first row's draw, so finding a few copies changes little of a split.
        firsts = draws(len(self.groups), seed, use)[np.unique(self.index, return_index=True)[1]]
        return (np.argsort(np.argsort(firsts)) < round(share * self.count))[self.index]

    def folds(self, count: int, strata: Array | None, seed: int) -> list[Fold]:
        if self.order is not None and np.ptp(self.order) > 0:
            return forward_folds(self.order, count)
        rows = len(self.groups)
        groups = self.groups if 1 < self.count < rows else None
        return k_fold(rows, count, seed, strata=strata, groups=groups)


@lru_cache(maxsize=1)  # a plan is sized by splitting twice, and a long shuffle is slow
def draws(rows: int, seed: int, use: int) -> Array:
    """Each row's place in a random order."""
    order = np.arange(rows, dtype=np.min_scalar_type(rows))
    np.random.default_rng([seed, use]).shuffle(order)
    return order
