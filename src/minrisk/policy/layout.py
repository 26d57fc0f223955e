"""How rows hang together (groups, time, weights), and the splits that respect it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError, listing
from minrisk.policy.ledgers.fingerprints import fingerprints
from minrisk.selection import Fold, forward_folds, k_fold
from minrisk.tables import Column, Table, canonical
from minrisk.tables.values import group_codes


@dataclass(frozen=True)
class Layout:
    """Rows that share a value in any of `groups` belong together. So do `copies` of one row."""

    groups: tuple[str, ...] = ()
    copies: tuple[Column, ...] = ()
    time: Column | None = None
    weight: str | None = None
    independent: bool = False  # the user's word that nothing need be looked for

    @property
    def grouped(self) -> bool:
        return bool(self.groups or self.copies)

    @property
    def group_names(self) -> str:
        return listing(self.groups) if self.groups else "identical rows"

    def weighed(self, table: Table, part: bool = False) -> Table:
        """The table without its rows of weight 0, which are as good as absent."""
        if self.weight is None:
            return table
        name = table.find(self.weight)
        weights = table.numbers(name)
        table.refuse(name, ~(weights >= 0), "is not a weight, which is a number from 0 up")
        if not (part or weights.any()):
            raise InputError(f"every weight in {listing([name])} is 0")
        return table.take(weights > 0)

    def units(self, table: Table) -> "Units":
        rows = len(table)
        keys = [group_codes(table, table.find(name)) for name in self.groups]
        if self.copies:
            keys.append(row_codes(table, self.copies))
        return Units(
            groups=_joined(keys) if keys else np.arange(rows),
            weights=table.numbers(table.find(self.weight)) if self.weight else np.ones(rows),
            times=None if self.time is None else canonical(table, self.time),
        )


@dataclass(frozen=True, eq=False)
class Units:
    """Each row's group (its own, if there are none), weight and time."""

    groups: Ints
    weights: Floats
    times: Floats | None

    def take(self, rows: Any) -> Self:
        times = None if self.times is None else self.times[rows]
        return type(self)(self.groups[rows], self.weights[rows], times)

    @property
    def index(self) -> Ints:
        """The groups, numbered from 0."""
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def count(self) -> int:
        return len(np.unique(self.groups))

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

    def _order(self, times: Floats) -> Floats:
        """Times to split by: a row with none counts as early, and a brief group stays whole."""
        times = np.where(np.isnan(times), np.nanmin(times), times)
        return self._ends(times)[0][self.index] if self.brief(times) else times

    def hold_back(self, share: float, seed: int) -> Mask:
        """The latest rows if there are times, else random groups. No outcome is looked at."""
        if not share:
            return np.zeros(len(self.groups), bool)
        if self.times is not None:
            order = self._order(self.times)
            later = order > np.quantile(order, 1 - share, method="inverted_cdf")
            return later if later.any() else (order == order.max()) & (order > order.min())
        place = np.random.default_rng([seed, 1]).permutation(self.count)
        return place[self.index] < round(share * self.count)

    def folds(self, count: int, strata: Array | None, seed: int) -> list[Fold]:
        if self.times is not None and np.ptp(order := self._order(self.times)) > 0:
            return forward_folds(order, count)
        rows = len(self.groups)
        return k_fold(
            rows, count, seed, strata=strata, groups=self.groups if self.count < rows else None
        )


def row_codes(table: Table, columns: tuple[Column, ...]) -> Ints:
    """A number for each distinct row."""
    return np.unique(fingerprints(table, columns), return_inverse=True)[1]


def _joined(keys: list[Ints]) -> Ints:
    """Groups in which rows that share any one key are together."""
    rows, firsts = len(keys[0]), []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = np.tile(np.arange(rows), len(keys)), np.concatenate(firsts)
    graph = coo_array((np.ones(len(links[0])), links), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]
