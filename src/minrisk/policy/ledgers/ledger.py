"""Which rows of a table the model has learned from, told from short fingerprints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import stats

from minrisk.arrays import Ints, Mask
from minrisk.errors import InputError
from minrisk.policy.ledgers.fingerprints import Prints, chance_of_a_twin, fingerprints
from minrisk.policy.ledgers.matching import (
    SURE,
    find_run,
    log_odds_of_holding,
    log_odds_of_part,
    share_a_run,
    tally,
    without,
)
from minrisk.policy.ledgers.record import Counting, Overlap, Record, Without
from minrisk.policy.ledgers.resaved import Resaved
from minrisk.policy.ledgers.sketch import Sketch, more_than_twins
from minrisk.tables import Column, Table
from minrisk.words import counted

_SPARE_BITS = 20  # a new row takes an old one's fingerprint less than once in a million
_MOST_STRAYS = 0.05


class Traces(NamedTuple):
    """The rows that have a print of the original's, and a count of the labelled others.

    `near` marks, and `near_strangers` counts, those that match a fitted row when rounded:
    finely in their first column, and coarsely in their second.
    """

    prints: Prints
    labelled: Mask
    near: Mask
    places: Ints
    strangers: int
    near_strangers: Ints

    def merge(self, other: "Traces") -> "Traces":
        rows = (np.concatenate([a, b]) for a, b in zip(self[:4], other[:4], strict=True))
        return Traces._make([*rows, self[4] + other[4], self[5] + other[5]])


@dataclass(frozen=True, eq=False)
class Ledger(Record):
    """The original table's fingerprints, in order, and what became of each row."""

    columns: tuple[Column, ...]
    bits: int
    prints: Prints
    held: Mask
    labelled: Mask
    twin_chance: float
    copied: bool  # rows that repeat are copies, and no work of chance
    rounded: Sketch  # of the fitted rows
    resaved: Resaved
    inputs: Sketch  # of their inputs, and of unlabelled rows' if the model learned from those
    learned_unlabelled: bool
    sources: tuple[Record, ...]

    @classmethod
    def of(
        cls,
        table: Table,
        columns: tuple[Column, ...],
        held: Mask,
        labelled: Mask,
        copies: bool,
        learned_unlabelled: bool,
        sources: tuple[Record, ...],
    ) -> Self:
        bits = min(64, len(table).bit_length() + _SPARE_BITS)
        prints = fingerprints(table, columns) >> np.uint64(64 - bits)
        chance = chance_of_a_twin(table, columns)
        copied = copies or chance * len(table) < 1e-3
        return cls(
            columns,
            bits,
            prints,
            held,
            labelled,
            chance,
            copied,
            Sketch.of(table.take(labelled & ~held), columns, copied),
            Resaved.of(table.take(labelled & ~held), columns, copied),
            Sketch.of(table.take((labelled | learned_unlabelled) & ~held), columns[:-1], copied),
            learned_unlabelled,
            sources,
        )

    @property
    def _legible(self) -> bool:
        return self.twin_chance * 2.0**self.bits > 100  # that chance is a generous estimate

    def knows_inputs(self, table: Table) -> bool:
        return self.inputs.knows(table)

    def check_unlabelled(self, table: Table) -> None:
        if self.learned_unlabelled and self.knows_inputs(table):
            raise InputError(
                "the model learned from the inputs of some of these rows, before they had a "
                "target; fit again with their targets, or certify on other rows"
            )

    def trace(self, table: Table, labelled: Mask) -> Traces:
        prints = fingerprints(table, self.columns) >> np.uint64(64 - self.bits)
        known = np.isin(prints, self.prints)
        near = np.column_stack([self.rounded.matches(table), np.zeros_like(known)])
        if np.any(strange := labelled & ~known):
            near[strange, 1] = self.resaved.matches(table.take(strange))
        near &= labelled[:, None]
        others = int(strange.sum()), near[~known].sum(axis=0)
        return Traces(prints[known], labelled[known], near[known], table.places[known], *others)

    def judge(self, traces: Traces, locate: Callable[[int], str]) -> list[Counting]:
        prints, labelled, strangers = traces.prints, traces.labelled, traces.strangers
        old, fitted = self.prints[self.labelled], self.prints[self.labelled & ~self.held]
        everything = np.ones(len(prints), bool)
        tallies = tally(old, fitted, prints[labelled])
        had, learned, has = map(np.append, tallies, (0, 0, strangers))
        matches = np.isin(prints, fitted) & labelled

        def overlaps(rows: Mask) -> bool:
            seen = prints[rows & labelled]
            beyond = self._beyond_chance(fitted, int(matches[rows].sum()), len(seen) + strangers)
            return beyond or share_a_run(old, seen)

        def only(*readings: Mask) -> list[Counting]:
            return [Without(traces.places[~rows]) for rows in readings]

        def checked(new: Mask, counting: Mask) -> list[Counting]:
            fine, coarse = (traces.near[new].sum(axis=0) + traces.near_strangers).tolist()
            rows = int(labelled[new].sum()) + strangers
            if self.rounded.beyond_chance(fine, rows) or self.resaved.sketch.beyond_chance(
                coarse, strangers
            ):
                raise Overlap(
                    f"{counted(max(fine, coarse), 'row')} of {rows:,} are nearly the same as ones "
                    "that the model learned from, as after rounding, float32 or a change of "
                    "labels; give new rows only, or the original table as it was"
                )
            return only(counting)

        def overlapping(rows: Mask, counting: Mask) -> list[Counting]:
            seen = prints[rows & labelled]
            strays = self._strays(old, int(matches[rows].sum()), len(seen) + strangers)
            if strays and not share_a_run(old, seen):
                return checked(rows & ~matches, counting & ~(rows & matches))
            first = locate(int(traces.places[np.argmax(matches & rows)]))
            raise Overlap(
                f"these rows overlap the ones the model learned from, beyond chance: "
                f"{counted(matches[rows].sum(), 'row')} of {labelled[rows].sum() + strangers:,}, "
                f"first on {first}; give new rows only, or the whole original table once, with or "
                "without new rows"
            )

        if (start := find_run(self.prints, prints)) is not None:
            others, span = everything.copy(), slice(start, start + len(self.prints))
            others[span], everything[span] = False, self.held
            return (overlapping if overlaps(others) else checked)(others, everything)
        if np.any(has < learned):
            beyond = overlaps(everything) or log_odds_of_part(had, has, learned) > SURE
            if beyond and matches.any():
                return overlapping(everything, everything)
            return checked(everything, everything)

        original = had if np.all(has >= had) else learned
        rest, others = (without(prints, gone) for gone in (self.prints[~self.held], self.prints))
        odds = log_odds_of_holding(original, has)
        if np.array_equal(has, original) or odds > SURE or overlaps(everything):
            return (overlapping if overlaps(others) else checked)(others, rest)
        if odds < -SURE:
            return only(everything)
        # Most tables that hold the original hold it in order, and were found above.
        return only(rest, everything) if odds > np.log(20) else only(everything, rest)

    def _strays(self, old: Prints, matches: int, rows: int) -> bool:
        """Whether these are the few duplicates that two samples of one real table share."""
        counts = np.unique(old, return_counts=True)[1]
        # Related columns make twins far likelier than `twin_chance` says.
        possible = counts.max() > 1 or self.twin_chance * len(old) * rows > 1e-6
        few = matches <= _MOST_STRAYS * rows and not more_than_twins(counts, matches, rows)
        return bool(self.copied and possible and few)

    def _beyond_chance(self, fitted: Prints, matches: int, rows: int) -> bool:
        distinct = np.unique(fitted)
        fitted = distinct if self.copied else fitted
        n = len(fitted)
        if n == len(distinct) and self.twin_chance * n * rows < 1e-3:
            return bool(matches > stats.poisson.isf(1e-3, rows * n / 2.0**self.bits))
        return more_than_twins(np.unique(fitted, return_counts=True)[1], matches, rows)
