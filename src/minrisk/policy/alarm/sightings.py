"""Which rows of a batch were in an earlier one, told from their fingerprints."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from minrisk.arrays import Ints, Mask
from minrisk.errors import InputError
from minrisk.policy.ledgers.fingerprints import Prints, chance_of_a_twin, fingerprints
from minrisk.policy.ledgers.matching import (
    SURE,
    find_run,
    log_chance,
    log_odds_of_part,
    share_a_run,
    tally,
    without,
)
from minrisk.policy.ledgers.sketch import more_than_twins
from minrisk.tables import Column, Table
from minrisk.words import counted

_RARE = 1e-3  # the chance that a new row repeats an earlier one


def no_prints() -> Prints:
    return np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Sight:
    """One table, in order: a print of each row's inputs, and of the row, or 0 if unlabelled."""

    name: str
    inputs: Prints
    rows: Prints

    @classmethod
    def of(cls, name: str, table: Table, columns: tuple[Column, ...], labelled: Mask) -> Self:
        rows = np.where(labelled, fingerprints(table, columns), np.uint64(0))
        return cls(name, fingerprints(table, columns[:-1]), rows)

    def take(self, rows: Mask | Ints) -> Self:
        return replace(self, inputs=self.inputs[rows], rows=self.rows[rows])

    @property
    def labelled(self) -> Prints:
        return self.rows[self.rows != 0]

    @property
    def mixed(self) -> bool:
        """Whether its order is too irregular to come again by chance, or by sorting."""
        rows = self.labelled
        return int(np.sum(rows[1:] != rows[:-1])) - len(np.unique(rows)) >= 20


@dataclass(frozen=True, eq=False)
class Sifted:
    """`new` rows are not known to be old. Each of `doubts` is some of them that may be."""

    new: Mask
    doubts: list[Mask]
    likely: Mask  # the new rows, on the likelier reading
    held: tuple[Sight, ...] = ()  # the earlier tables that this one is sure to hold


@dataclass(frozen=True, eq=False)
class Sightings:
    """The tables so far. One that holds earlier ones takes their place."""

    tables: tuple[Sight, ...] = ()
    sums: Prints = field(default_factory=no_prints)  # of each batch's prints, to know it again
    rounded: Prints = field(default_factory=no_prints)  # of each row's inputs
    input_chance: float = 1.0  # that two rows have the same inputs
    row_chance: float = 1.0  # and the same target too
    largest: int = 0  # the rows of the table that those are from

    def sized_up(self, table: Table, columns: tuple[Column, ...]) -> Self:
        if len(table) <= self.largest:
            return self
        inputs, rows = (chance_of_a_twin(table, each) for each in (columns[:-1], columns))
        return replace(
            self, input_chance=inputs, row_chance=min(rows, self.row_chance), largest=len(table)
        )

    def sift(self, sight: Sight) -> Sifted:
        new = sight.rows != 0
        if not self.tables:
            return Sifted(new, [], new)
        inputs = np.concatenate([old.inputs[old.rows != 0] for old in self.tables])
        rows = np.concatenate([old.labelled for old in self.tables])
        if _unique(inputs, self.input_chance):  # so a row whose label was corrected is no new row
            new &= ~np.isin(sight.inputs, inputs)
        elif _unique(rows, self.row_chance):
            new &= ~np.isin(sight.rows, rows)
        else:
            return self._by_table(sight, rows)
        return Sifted(new, [], new)

    def _by_table(self, sight: Sight, every: Prints) -> Sifted:
        """Where rows repeat by chance, only a whole table can be known again."""
        new, nothing = sight.rows != 0, np.zeros(len(sight.rows), bool)
        sure = SURE + np.log(len(self.sums))
        rest = sorted(self.tables, key=lambda old: -len(old.labelled))

        def odds(old: Prints) -> float:
            """That the rows still `new` hold these, against being so alike by chance."""
            had, has, urn = tally(old, sight.rows[new], every)
            return log_chance(has - had, urn) - log_chance(has, urn)

        def among_new(old: Prints) -> Mask | None:
            found = ~without(np.where(new, sight.rows, np.uint64(0)), old)
            return found if found.sum() == len(old) else None

        again = _sum(sight.rows)[0] in self.sums
        if (again and odds(sight.labelled) > sure) or any(_is_part(sight, o, sure) for o in rest):
            return Sifted(nothing, [], nothing)
        held: list[Sight] = []
        for old in rest:
            while (found := _in_order(old, sight, new)) is not None:
                new, held = new & ~found, [*held, old]
        in_order = bool(held)
        for old in rest:
            while (found := among_new(old.labelled)) is not None and odds(old.labelled) > sure:
                new, held = new & ~found, [*held, old]
        if in_order or not new.any():
            return Sifted(new, [], new, tuple(held))
        if again and not held:
            return Sifted(new, [new], nothing)

        # A shuffled table may be the last of its name grown longer, or all the batches in one.
        rest = [old for old in self.tables if old not in held]
        named = [old for old in rest if old.name == sight.name]
        suspects = [old.labelled for old in (named or rest)[-1:]]
        if len(rest) > 1:
            suspects.append(np.concatenate([old.labelled for old in rest]))
        doubts = [(old, found) for old in suspects if (found := among_new(old)) is not None]
        # Most tables that hold another hold it in order, unless they are the same file.
        needed = np.log(20) * (-1 if named and sight.name else 1)
        likely = [found for old, found in doubts if odds(old) > needed]
        chosen = new & ~likely[0] if likely else new
        return Sifted(new, [found for _, found in doubts], chosen, tuple(held))

    def check_apart(self, sight: Sight, rounded: Prints) -> None:
        """Refuse rows that seem new one by one, and yet have too much in common with old ones."""
        matches, rows = int(np.isin(rounded, self.rounded).sum()), sight.labelled
        shared = any(old.mixed and share_a_run(old.labelled, rows) for old in self.tables)
        twins = np.unique(self.rounded, return_counts=True)[1]
        if shared or more_than_twins(twins, matches, len(rounded)):
            raise InputError(
                f"{counted(len(rows), 'row')} here overlap earlier batches beyond chance, as after "
                "rounding, editing or copying part of one; give new rows only, or whole earlier "
                "batches as they were, with or without new rows"
            )

    def with_table(self, sight: Sight, sifted: Sifted, rounded: Prints) -> Self:
        """`rounded` is for the rows that are likely new."""
        sums = np.concatenate([self.sums, _sum(sight.rows), _sum(sight.rows[sifted.new])])
        old = (sight.rows != 0) & ~sifted.new
        tables = tuple(table for table in self.tables if table not in sifted.held)
        return replace(
            self,
            tables=(*tables, sight if sifted.held else sight.take(~old)),
            sums=np.unique(sums),
            rounded=np.append(self.rounded, rounded),
        )


def _unique(prints: Prints, twin_chance: float) -> bool:
    """Whether a print that comes again is a copy, and no work of chance."""
    n = len(prints)
    return twin_chance * n < _RARE and n - len(np.unique(prints)) <= _RARE * n


def _sum(prints: Prints) -> Prints:
    return prints.sum(keepdims=True)


def _in_order(old: Sight, sight: Sight, new: Mask) -> Mask | None:
    """The labelled rows of `old`, if it lies whole among the `new` ones. Labels may have come."""
    if len(old.labelled) > new.sum() or not old.mixed:
        return None
    places, found = np.flatnonzero(new), np.zeros(len(new), bool)
    if (start := find_run(old.labelled, sight.rows[places])) is not None:
        found[places[start : start + len(old.labelled)]] = True
        return found
    places = np.flatnonzero(new | (sight.rows == 0))
    if (
        len(places) < len(old.inputs)
        or (start := find_run(old.inputs, sight.inputs[places])) is None
    ):
        return None
    places = places[start + np.flatnonzero(old.rows)]
    found[places] = True
    return found if np.array_equal(sight.rows[places], old.labelled) else None


def _is_part(sight: Sight, old: Sight, sure: float) -> bool:
    rows, whole = sight.labelled, old.labelled
    if len(rows) > len(whole):
        return False
    had, has = tally(whole, rows)
    if np.any(has > had):
        return False
    in_order = sight.mixed and find_run(rows, whole) is not None
    return in_order or log_odds_of_part(had, has, had) > sure
