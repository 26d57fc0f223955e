"""Which rows of a table were seen before: by a fit, an update or a watch."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Ints, Mask
from minrisk.splits.copies import is_distinctive
from minrisk.splits.identifiers import Identifiers
from minrisk.splits.keys import Keys, RowKey, no_keys, row_codes
from minrisk.splits.matching import (
    SURE,
    Overlap,
    find_run,
    is_mixed,
    log_chance,
    log_odds_of_part,
    more_than_twins,
    share_a_run,
    tally,
    without,
)
from minrisk.splits.resaved import Resaved
from minrisk.tables import Column, Table

Identity = Literal["inputs", "row", "none"]

_LIKELY = np.log(20)


@dataclass(frozen=True, eq=False)
class SeenTable:
    """A table's keys in order, and which of its rows were `used` and may not count again."""

    keys: Keys
    used: Mask
    name: str = ""


class Match(NamedTuple):
    """`used` rows surely were. Each of `doubts` is further rows that may have been.

    `likely` is the used rows on the likelier reading. `strange` rows are in no earlier table, and
    `contained` are the earlier tables that this one is sure to hold whole.
    """

    used: Mask
    likely: Mask
    doubts: list[Mask]
    strange: Mask
    contained: tuple[SeenTable, ...] = ()


@dataclass(frozen=True, eq=False)
class RowIndex:
    """The keys of the tables seen so far.

    `identity` is what shows a row to be an earlier one: its "inputs", or the whole "row". It is
    "none" where rows repeat by chance, so that only an ID, a whole table or a long stretch of one
    can be known again.
    """

    key: RowKey
    identity: Identity
    resaved: Resaved | None = None
    ids: Identifiers | None = None
    tables: tuple[SeenTable, ...] = ()
    sums: Keys = field(default_factory=no_keys)  # of each table's keys, to know it in any order

    @staticmethod
    def empty(
        columns: tuple[Column, ...], identity: Identity, resaved: Resaved | None = None
    ) -> "RowIndex":
        """Inputs that tell rows apart get nearly all of a key's bits."""
        return RowIndex(RowKey(columns, 56 if identity == "inputs" else 24), identity, resaved)

    @classmethod
    def like(
        cls, sample: Table, columns: tuple[Column, ...], rows: int, copied: bool
    ) -> "RowIndex":
        """An empty index for so many rows like these. The target is the last of the `columns`."""
        firsts = np.unique(row_codes(sample, columns), return_index=True)[1]
        once = sample.take(np.sort(firsts))
        distinct = is_distinctive(once if copied else sample, columns, rows)
        resaved = Resaved.of(once if copied or distinct else sample, columns)
        own_inputs = copied or row_codes(once, columns[:-1]).max() + 1 == len(once)
        if distinct and own_inputs and is_distinctive(once, columns[:-1], rows):
            return cls.empty(columns, "inputs", resaved)
        return cls.empty(columns, "row" if distinct else "none", resaved)

    def blank(self, sample: Table) -> "RowIndex":
        """An empty index of this kind, for another table, of which these are some used rows."""
        columns = self.key.columns
        return replace(
            self.empty(columns, self.identity, Resaved.of(sample, columns)), ids=self.ids
        )

    def read(self, table: Table, labelled: Mask) -> dict[str, Array]:
        """What `holding` and `match` need of each row in a part of a table."""
        ids = {} if self.ids is None else {"ids": self.ids.read(table)}
        return {"keys": self.key(table, labelled), **ids}

    def holding(self, read: dict[str, Array], present: Mask, used: Mask) -> Self:
        """The index of one whole table."""
        keys, ids = read["keys"] if present.all() else read["keys"][present], self.ids
        if ids is not None:
            ids = replace(ids, keys=np.sort(read["ids"][used & self.key.labelled(read["keys"])]))
        table = SeenTable(keys, used[present])
        return replace(self, ids=ids, tables=(table,), sums=self._sum(keys))

    def after(self, keys: Keys, match: Match, name: str) -> Self:
        """The index with one more batch, whose labelled rows are used."""
        labelled = self.key.labelled(keys)
        rows = slice(None) if match.contained else ~match.used
        others = (table for table in self.tables if table not in match.contained)
        sums = np.concatenate([self.sums, self._sum(keys), self._sum(keys[~match.used])])
        new = SeenTable(keys[rows], labelled[rows], name)
        return replace(self, tables=(*others, new), sums=np.unique(sums))

    def all_used(self) -> Self:
        """The index with its held-back rows as spent as its fitted ones."""
        tables = (replace(table, used=np.ones_like(table.used)) for table in self.tables)
        return replace(self, tables=tuple(tables))

    def knows_inputs(self, table: Table, unlabelled: bool = False) -> bool:
        """Whether rows with these inputs were used: those that had a target, or had none."""
        old, key = self._used(), self.key
        old = key.inputs(old[key.labelled(old) != unlabelled])
        new = key.inputs(key.hash(table, key.columns[:-1]))
        return (
            bool(np.isin(new, old).any())
            if self.identity == "inputs"
            else more_than_twins(old, new)
        )

    def match(self, read: dict[str, Array], sample: Table, rows: Ints, trusting: bool) -> Match:
        """Sort a table's rows into used and new, or raise `Overlap` if that can't be done.

        `sample` is its labelled rows at the positions `rows`. With `trusting`, a suspicion of
        overlap gives way to the user's word.
        """
        keys, distinct = read["keys"], self.identity != "none"
        match = self.sift(keys)
        if self.ids is not None:
            found, reliable = self.ids.match(read["ids"], ~match.used | (not distinct))
            if reliable and not distinct and not match.contained:
                return Match(found, found, [], ~found)  # rows that are alike are then twins
            found &= match.strange
            used, likely = match.used | found, match.likely | found
            match = match._replace(used=used, likely=likely, strange=match.strange & ~found)
        if trusting:
            return match._replace(likely=match.used, doubts=[])
        if not match.doubts:
            self.check_apart(keys[match.strange])
        if self.resaved is not None and match.strange[rows].any():
            self.resaved.check(sample.take(match.strange[rows]), self.key.hash)
        return match

    def sift(self, keys: Keys, name: str = "") -> Match:
        """The rows that the keys alone show to be used. `name` is that of their file."""
        used, strange, contained = np.zeros(len(keys), bool), np.ones(len(keys), bool), []
        largest = sorted(self.tables, key=lambda table: -len(table.keys))
        for table in largest:
            while (found := self._in_order(table, keys, strange)) is not None:
                places, rows = found
                used[places], strange[places] = table.used[rows], False
                contained.append(table)
        if self.identity == "none" and self.tables and strange.any():
            return self._by_counts(keys, name, Match(used, used, [], strange, tuple(contained)))
        if strange.any():
            old, new = self._used(), keys[strange]
            copies = np.isin(new, old)
            if self.identity == "inputs":  # so a row whose label was corrected is no new row
                copies |= np.isin(
                    self.key.inputs(new), self.key.inputs(old[self.key.labelled(old)])
                )
            used[strange] = copies
        return Match(used, used, [], strange & ~used, tuple(contained))

    def check_apart(self, keys: Keys) -> None:
        """Refuse rows that seem new one by one, and yet have too much in common with old ones."""
        if self.identity != "none":
            return
        new, old = self._labelled(keys), self._labelled(self._used())
        tables = [self._labelled(table.keys) for table in self.tables if not table.used.all()]
        if (
            more_than_twins(old, new)
            or any(
                _is_shuffled_part(new, table, SURE) and not _within(new, table, old)
                for table in tables
            )
            or any(
                is_mixed(own := self._labelled(t.keys)) and share_a_run(own, new)
                for t in self.tables
            )
        ):
            raise Overlap(
                "these rows overlap the ones that the model learned from, beyond chance; give new "
                "rows only, or the whole original table with them, or tell rows apart with --id"
            )

    def _used(self) -> Keys:
        return np.concatenate([no_keys(), *(table.keys[table.used] for table in self.tables)])

    def _labelled(self, keys: Keys) -> Keys:
        return keys[self.key.labelled(keys)]

    def _sum(self, keys: Keys) -> Keys:
        return keys.sum(keepdims=True, where=self.key.labelled(keys))

    def _in_order(self, old: SeenTable, keys: Keys, among: Mask) -> tuple[Ints, Ints] | None:
        """Where an earlier table lies whole among these rows, and which of its own rows those are.

        Labels may have come since, or rows with none may have gone.
        """
        known = self.key.labelled(old.keys)
        if not 0 < known.sum() <= among.sum():
            return None
        if self.identity == "none" and not is_mixed(old.keys[known]):
            return None
        places = np.flatnonzero(among)
        if (
            start := find_run(self.key.inputs(old.keys), self.key.inputs(keys[places]))
        ) is not None:
            same = keys[places[start : start + len(known)]] == old.keys
            if same[known].mean() > 0.95:  # a few labels may have been corrected
                return places[start + np.flatnonzero(same | known)], np.flatnonzero(same | known)
        places = places[self.key.labelled(keys[places])]
        if (start := find_run(old.keys[known], keys[places])) is None:
            return None
        return places[start : start + known.sum()], np.flatnonzero(known)

    def _by_counts(self, keys: Keys, name: str, match: Match) -> Match:
        """Go on from the tables found in order, to parts of tables and shuffled ones."""
        used, strange, contained = match.used.copy(), match.strange.copy(), list(match.contained)
        every = self._labelled(np.concatenate([table.keys for table in self.tables]))
        sure, again = SURE + np.log(len(self.sums)), self._sum(keys)[0] in self.sums

        def odds(old: Keys) -> float:
            """The log odds that the strange rows hold these, and aren't so alike by chance."""
            had, has, urn = tally(self._labelled(old), self._labelled(keys[strange]), every)
            return (
                -np.inf if np.any(has < had) else log_chance(has - had, urn) - log_chance(has, urn)
            )

        def holding(old: Keys) -> Mask:
            return strange & ~without(np.where(strange, keys, np.uint64(0)), old)

        for table in sorted(self.tables, key=lambda table: -len(table.keys)):
            rows = np.flatnonzero(self.key.labelled(table.keys))
            places = np.flatnonzero(strange & self.key.labelled(keys))
            old, new = table.keys[rows], keys[places]
            if is_mixed(new) and (start := find_run(new, old)) is not None:
                used[places], strange[places] = table.used[rows[start : start + len(new)]], False
            elif table.used[rows].all() and len(new) and _is_shuffled_part(new, old, sure):
                used[places], strange[places] = True, False
            while odds(table.keys) > sure:
                used |= holding(table.keys[table.used])
                strange &= ~holding(table.keys)
                contained.append(table)
        if again and not contained and odds(keys) > sure:
            used, strange = used | strange, np.zeros_like(strange)
        if match.contained or not self._labelled(keys[strange]).size:
            return Match(used, used, [], strange, tuple(contained))

        # A shuffled table may be the last of its name grown longer, or all the batches in one.
        rest = [table for table in self.tables if table not in contained]
        named = [table for table in rest if table.name == name]
        suspects = [(named or rest)[-1:], rest * (len(rest) > 1)]
        # Most tables that hold another hold it in order, unless they are the same file.
        likely, doubts, needed = None, [], -_LIKELY if (named and name) or again else _LIKELY
        for tables in filter(None, suspects):
            if (chance := odds(np.concatenate([table.keys for table in tables]))) > -SURE:
                doubts.append(holding(np.concatenate([t.keys[t.used] for t in tables])))
                likely = doubts[-1] if likely is None and chance > needed else likely
        if again and likely is None:
            doubts, likely = [strange], strange
        return Match(
            used, used if likely is None else used | likely, doubts, strange, tuple(contained)
        )


def _is_shuffled_part(new: Keys, old: Keys, sure: float) -> bool:
    return 0 < len(new) <= len(old) and log_odds_of_part(*tally(old, new)) > sure


def _within(new: Keys, table: Keys, used: Keys) -> bool:
    """Whether these may be just rows of the table that were held back."""
    has, had, spent = tally(new, table, used)
    return bool(np.all(has <= had - spent))
