"""All that `certify` needs to know of the rows that a model learned from. It is private."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Mask
from minrisk.errors import InputError
from minrisk.splits.keys import Keys, no_keys
from minrisk.splits.matching import Overlap
from minrisk.splits.row_index import RowIndex
from minrisk.tables import Table


class Readings(NamedTuple):
    """The rows of a table that were used: on the likelier reading, and on any other."""

    each: list[Mask]
    has_original: bool  # the table holds the whole of the fit's


@dataclass(frozen=True, eq=False)
class FittedRows:
    """`indexes` are of the fit and of each update. A row is new only if all of them say so.
    A fit to scores has a spare index of those alone, for tables that lack its other columns.

    `groups` are the keys of the groups that were learned from, and `held_groups` of those that
    stood for new ones. `sources` are the rows of the models that this one transferred from.
    """

    indexes: tuple[RowIndex, ...]
    groups: Keys | None = None
    held_groups: Keys = field(default_factory=no_keys)
    learned_unlabelled: bool = False
    sources: tuple["FittedRows", ...] = ()

    def for_table(self, table: Table) -> Self:
        """With the indexes of the fit's own columns, or the spare one if this table lacks those."""
        own = [index for index in self.indexes if _names(index) == _names(self.indexes[0])]
        spare = [index for index in self.indexes if index not in own]
        whole = not spare or all(map(table.match, _names(own[0])))
        return replace(self, indexes=tuple(own if whole else spare)) if spare else self

    def all_used(self) -> Self:
        """With the held-back rows, which set the bound, as spent as the fitted ones."""
        return replace(self, indexes=tuple(index.all_used() for index in self.indexes))

    def after(self, index: RowIndex, groups: Keys | None) -> Self:
        """With a further table, whose used rows have these `groups`."""
        known = self.groups
        if known is not None and groups is not None:
            known = np.union1d(known, groups[groups > 0])
        alike = (own for own in self.indexes if _names(own) == _names(index))
        return replace(self, indexes=(*alike, index), groups=known)

    def with_id(self, column: str | None) -> Self:
        """With the IDs in this column of a new table, on the user's word; None for no IDs."""
        if column is not None and self.indexes[0].ids is None:
            raise InputError("the fit found no IDs to compare with; give --id to `fit` as well")
        return replace(self, indexes=tuple(_with_id(index, column) for index in self.indexes))

    def read(self, table: Table, labelled: Mask) -> dict[Any, Array]:
        """What `match` needs of each row in a part of a table."""
        each = enumerate(index.read(table, labelled) for index in self.indexes)
        return {(k, name): values for k, own in each for name, values in own.items()}

    def match(
        self, read: dict[Any, Array], present: Mask, sample: Table, rows: Array, trusting: bool
    ) -> Readings:
        """Which rows were used, or `Overlap`. `sample` is the labelled ones at `rows`."""
        rows, matches = np.cumsum(present)[rows] - 1, []
        for k, index in enumerate(self.indexes):
            own = {key[1]: values[present] for key, values in read.items() if key[:1] == (k,)}
            matches.append(index.match(own, sample, rows, trusting))
        likely, least, most = np.zeros((3, len(present)), bool)
        for match in matches:
            likely[present] |= match.likely
            least[present] |= match.used
            most[present] |= np.logical_or.reduce([match.used, *match.doubts])
        others = [each for each in (least, most) if not np.array_equal(each, likely)]
        new = sample.take(~likely[present][rows])
        if self.learned_unlabelled and self.indexes[0].knows_inputs(new, unlabelled=True):
            raise Overlap(
                "the model learned from the inputs of some of these rows, before they had a "
                "target; fit again with their targets, or certify on other rows"
            )
        for source in self.sources:
            source.check_unseen(sample)
        fitted = sum(table.used.sum() for table in self.indexes[0].tables)
        return Readings([likely, *others], bool(matches[0].likely.sum() >= fitted))

    def match_table(self, table: Table, labelled: Mask, trusting: bool = False) -> Readings:
        """`match`, for a table in memory."""
        own = self.for_table(table)
        read, present = own.read(table, labelled), np.ones(len(table), bool)
        return own.match(read, present, table.take(labelled), np.flatnonzero(labelled), trusting)

    def check_unseen(self, table: Table) -> None:
        """Refuse a table for transfer if, as far as its columns tell, this model has seen it."""
        *inputs, target = (table.match(column.name) for column in self.indexes[0].key.columns)
        if not all(inputs):
            return
        seen = any(index.knows_inputs(table) for index in self.indexes)
        if target and not seen:
            try:
                alone = FittedRows(self.indexes).with_id(None)
                seen = bool(alone.match_table(table, table.labels(target).codes >= 0).each[0].any())
            except Overlap:
                seen = True
        if seen:
            raise InputError(
                "the model to transfer from learned from some of these rows, so they can neither "
                "test it nor certify; use rows that it has not seen"
            )


def _names(index: RowIndex) -> list[str]:
    return [column.name for column in index.key.columns]


def _with_id(index: RowIndex, column: str | None) -> RowIndex:
    if index.ids is None:
        return index
    ids = None if column is None else replace(index.ids, column=column, declared=True)
    return replace(index, ids=ids)
