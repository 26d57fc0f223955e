"""Which rows are held back, and the others' folds, from each row's place or group alone."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.policy.layout import Layout, Units
from minrisk.policy.ledgers.fingerprints import fingerprints
from minrisk.policy.ledgers.marks import marked
from minrisk.statistics import Tally
from minrisk.tables import Column, Parts, Table, canonical
from minrisk.tables.sampling import needed_share, uniform

HELD = -1


def units_of(table: Table, layout: Layout) -> Units:
    """As `Layout.units`, with numbers for groups that are the same in every part of a table."""
    keys = table.places
    if layout.groups:
        column = Column(layout.groups[0], "category")
        missing = np.equal(canonical(table, column), np.array(None))
        keys = np.where(missing, keys, _short(fingerprints(table, [column])))
    elif layout.copies:
        keys = _short(fingerprints(table, layout.copies))
    weights = table.numbers(table.find(layout.weight)) if layout.weight else np.ones(len(table))
    return Units(keys, weights, None if layout.time is None else canonical(table, layout.time))


def _short(prints: np.ndarray) -> Ints:
    return (prints >> np.uint64(12)).astype(np.intp)  # a float holds it exactly


@dataclass(frozen=True)
class Draw:
    """With a time, rows after `later` are held back, and `starts` begin the stretches scored."""

    layout: Layout
    share: float
    seed: int
    count: int  # of folds
    later: float = np.inf
    starts: tuple[float, ...] = ()

    @classmethod
    def of(cls, parts: Parts, layout: Layout, share: float, seed: int, count: int) -> Self:
        if layout.time is None:
            return cls(layout, share, seed, count)
        work = partial(_some_times, layout.time, needed_share(100_000, len(parts)), seed)
        tally = parts.gather(work, "finding the latest rows")
        if len(tally.values) < 2:
            raise InputError(
                f"the time column {listing([layout.time.name])} needs 2 different times"
            )
        times = np.repeat(tally.values, tally.counts.astype(np.intp))
        later = np.inf
        if share:
            later = min(np.quantile(times, 1 - share, method="inverted_cdf"), tally.values[-2])
        times = times[times <= later]
        starts = np.quantile(times, np.linspace(1 / 3, 1, count + 1)[:-1], method="higher")
        starts = np.unique(starts[starts > times.min()])
        return cls(layout, share, seed, count, float(later), tuple(starts.tolist()))

    def folds(self, table: Table, units: Units) -> Ints:
        """Each row's fold, or HELD. Forward in time, fold 0 is only ever fitted on."""
        draws = uniform(units.groups, self.seed, 1)
        folds = (draws * (2**20 * self.count)).astype(np.intp) % self.count
        held = draws < self.share
        if units.times is not None:
            times = np.nan_to_num(units.times, nan=-np.inf)
            held = times > self.later
            folds = np.searchsorted(self.starts, times, "right") if self.starts else folds
        if not self.layout.grouped:  # in a held-back group, a marked row is only not counted
            held &= ~marked(table)
        return np.where(held, HELD, folds)

    @property
    def plan(self) -> dict[int, list[int]]:
        """For each fold that is scored, the folds that its model is fitted on."""
        if self.starts:
            return {k: list(range(k)) for k in range(1, len(self.starts) + 1)}
        return {k: [j for j in range(self.count) if j != k] for k in range(self.count)}


def _some_times(clock: Column, share: float, seed: int, table: Table) -> Tally:
    times: Floats = canonical(table, clock)[uniform(table.places, seed, 2) < share]
    return Tally.of(times, np.ones(len(times)))
