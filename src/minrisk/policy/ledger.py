"""Which rows of a table the model has learned from, told from short fingerprints."""

from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np
from scipy import special, stats

from minrisk.arrays import Array, Ints, Mask
from minrisk.errors import InputError
from minrisk.policy.fingerprints import Prints, chance_of_a_twin, fingerprints
from minrisk.policy.sketch import Sketch, more_than_twins
from minrisk.tables import Column, Table
from minrisk.tables.sampling import scramble
from minrisk.tables.table import tidy
from minrisk.words import counted

_SPARE_BITS = 20  # a new row takes an old one's fingerprint less than once in a million
_SURE = np.log(1000)


class Overlap(InputError):
    pass


@dataclass(frozen=True, eq=False)
class Ledger:
    """The original table's fingerprints, in order, and what became of each row."""

    columns: tuple[Column, ...]
    bits: int
    prints: Prints
    held: Mask
    labelled: Mask
    twin_chance: float
    copied: bool  # rows that repeat are copies, and no work of chance
    rounded: Sketch  # of the fitted rows
    inputs: Sketch  # of their inputs, and of unlabelled rows' if the model learned from those
    learned_unlabelled: bool
    sources: tuple["Ledger", ...]  # of the models that this one transferred from

    @classmethod
    def of(
        cls,
        table: Table,
        columns: tuple[Column, ...],
        held: Mask,
        labelled: Mask,
        copies: bool,
        learned_unlabelled: bool,
        sources: tuple["Ledger", ...],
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
            Sketch.of(table.take((labelled | learned_unlabelled) & ~held), columns[:-1], copied),
            learned_unlabelled,
            sources,
        )

    @property
    def legible(self) -> bool:
        """Whether so few rows are possible that trying them all would find the table's own."""
        own = self.twin_chance * 2.0**self.bits > 1
        return own or any(source.legible for source in self.sources)

    def check_unlabelled(self, table: Table) -> None:
        if self.learned_unlabelled and self.inputs.beyond_chance(self.inputs.matches(table)):
            raise InputError(
                "the model learned from the inputs of some of these rows, before they had a "
                "target; fit again with their targets, or certify on other rows"
            )

    def check_unseen(self, table: Table) -> None:
        """Refuse a table for transfer if, as far as its columns tell, this model has seen it."""
        names = set(map(tidy, table.names))
        *inputs, target = (tidy(column.name) in names for column in self.columns)
        if not all(inputs):
            return
        seen = self.inputs.beyond_chance(self.inputs.matches(table))
        if target and not seen:
            try:
                labelled = table.labels(table.find(self.columns[-1].name)).codes >= 0
                seen = not self.fresh(table, labelled)[0].all()
            except Overlap:
                seen = True
        if seen:
            raise InputError(
                "the model to transfer from learned from some of these rows, so they can neither "
                "test it nor certify; use rows that it has not seen"
            )

    def fresh(self, table: Table, labelled: Mask) -> list[Mask]:
        """The rows that a certificate may count.

        A table of few distinct rows can hold every original row by chance. Where that can't be
        told from holding the original, both readings are returned, the likelier first.
        """
        prints = fingerprints(table, self.columns) >> np.uint64(64 - self.bits)
        old, new = self.prints[self.labelled], prints[labelled]
        fitted = self.prints[self.labelled & ~self.held]
        everything = np.ones(len(table), bool)
        had, learned, has = _tally(old, fitted, new)
        matches = np.isin(prints, fitted) & labelled

        def overlaps(rows: Mask) -> bool:
            seen = prints[rows & labelled]
            beyond = self._beyond_chance(fitted, int(matches[rows].sum()), len(seen))
            return beyond or _share_a_run(old, seen)

        def checked(new: Mask, counting: Mask) -> list[Mask]:
            near = self.rounded.matches(table.take(new & labelled))
            if self.rounded.beyond_chance(near):
                raise Overlap(
                    f"{counted(near.sum(), 'row')} of {len(near):,} are nearly the same as ones "
                    "that the model learned from, as after rounding or float32; give new rows "
                    "only, or the original table with all its digits"
                )
            return [counting]

        def refuse(rows: Mask) -> NoReturn:
            raise Overlap(
                f"these rows overlap the ones the model learned from, beyond chance: "
                f"{counted(matches[rows].sum(), 'row')} of {np.sum(rows & labelled):,}, first on "
                f"{table.locate(int(np.argmax(matches & rows)))}; give new rows only, or the "
                "whole original table once, with or without new rows"
            )

        if (start := _find(self.prints, prints)) is not None:
            others, span = everything.copy(), slice(start, start + len(self.prints))
            others[span], everything[span] = False, self.held
            return refuse(others) if overlaps(others) else checked(others, everything)
        if np.any(has < learned):
            beyond = overlaps(everything) or _log_odds_of_part(had, has, learned) > _SURE
            if beyond and matches.any():
                refuse(everything)
            return checked(everything, everything)

        original = had if np.all(has >= had) else learned
        rest, others = (_without(prints, gone) for gone in (self.prints[~self.held], self.prints))
        odds = _log_odds_of_holding(original, has)
        if np.array_equal(has, original) or odds > _SURE or overlaps(everything):
            return refuse(others) if overlaps(others) else checked(others, rest)
        if odds < -_SURE:
            return [everything]
        # Most tables that hold the original hold it in order, and were found above.
        return [rest, everything] if odds > np.log(20) else [everything, rest]

    def _beyond_chance(self, fitted: Prints, matches: int, rows: int) -> bool:
        distinct = np.unique(fitted)
        fitted = distinct if self.copied else fitted
        n = len(fitted)
        if n == len(distinct) and self.twin_chance * n * rows < 1e-3:
            return bool(matches > stats.poisson.isf(1e-3, rows * n / 2.0**self.bits))
        return more_than_twins(fitted, matches, rows)


def _tally(*lists: Prints) -> list[Ints]:
    """How often each list holds each fingerprint."""
    every = np.unique(np.concatenate(lists))
    return [np.bincount(np.searchsorted(every, each), minlength=len(every)) for each in lists]


def _windows(prints: Prints, length: int) -> Prints:
    """A fingerprint for every run of `length` rows, which is a power of 2."""
    width = 1
    while width < length:
        prints, width = scramble(scramble(prints[:-width]) + prints[width:]), 2 * width
    return prints


def _find(run: Prints, prints: Prints) -> int | None:
    """Where `run` starts in `prints`, if it is there whole and in order."""
    length = 1 << (len(run).bit_length() - 1)
    for start in np.flatnonzero(_windows(prints, length) == _windows(run, length)[0]):
        if np.array_equal(prints[start : start + len(run)], run):
            return int(start)
    return None


def _share_a_run(old: Prints, new: Prints) -> bool:
    """Whether a stretch of rows is in both, far longer than any that the original repeats."""
    length = 2
    while len(np.unique(runs := _windows(old, length))) < len(runs):
        length *= 2
    return bool(np.isin(_windows(new, 4 * length), _windows(old, 4 * length)).any())


def _without(prints: Prints, unwanted: Prints) -> Mask:
    """Leave out as many copies of each row as `unwanted` has. Which copies is left to chance."""
    shuffled = np.random.default_rng(0).permutation(len(prints))
    order = shuffled[np.argsort(prints[shuffled], kind="stable")]
    ordered, unwanted = prints[order], np.sort(unwanted)
    copy = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    quota = np.searchsorted(unwanted, ordered, "right") - np.searchsorted(unwanted, ordered)
    return (copy >= quota)[np.argsort(order)]


def _log_chance(counts: Array, had: Ints) -> float:
    """The log chance of these counts in new rows, by Pólya's urn seeded with the original's.

    Rows that the original lacks are left out of the account: every reading has the same ones.
    """
    seen, total, lg = had > 0, counts.sum(), special.gammaln
    # The urn gives a new kind of row as often as the original has rows that stand alone.
    alone = min(np.sum(had == 1) + 0.5, had.sum() - 0.5)
    urn = had.sum() / (1 - alone / had.sum())
    drawn = lg(had[seen] + counts[seen]) - lg(had[seen]) - lg(counts[seen] + 1)
    return float(lg(total + 1) + drawn.sum() + lg(urn) - lg(urn + total))


def _log_odds_of_holding(had: Ints, has: Ints) -> float:
    """The original and some new rows, against new rows only."""
    return _log_chance(has - had, had) - _log_chance(has, had)


def _log_odds_of_part(had: Ints, has: Ints, learned: Ints) -> float:
    """A random part of the original, against new rows. The held-back rows alone are no overlap."""
    if np.any(has > had) or np.all(has <= had - learned):
        return -np.inf
    log_ways = special.gammaln(had + 1) - special.gammaln(has + 1) - special.gammaln(had - has + 1)
    n, m = had.sum(), has.sum()
    log_all = special.gammaln(n + 1) - special.gammaln(m + 1) - special.gammaln(n - m + 1)
    return float(log_ways.sum() - log_all) - _log_chance(has, had)
