"""The first pass over a table: the facts of every row, and a uniform sample of the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Mask
from minrisk.errors import InputError
from minrisk.splits.design import RowFacts, SamplingDesign
from minrisk.tables import Parts, Table
from minrisk.tables.sampling import RowSample, needed_share, uniform
from minrisk.tables.streaming import RowArrays, Stream

Reader = Callable[[Table], dict[Any, Array]]
"""Gives arrays with an entry for each row of a part. One of them is `labelled`."""

_HEAD = 10_000  # rows


@dataclass(frozen=True, eq=False)
class Survey:
    """`sample` is the whole table if that is in memory, and otherwise some labelled rows.

    No seed changes which, so that `certify` samples the same rows of a copy of the table.
    """

    stream: Stream
    facts: RowFacts
    read: dict[Any, Array]
    sample: Table

    @classmethod
    def of(cls, stream: Stream, design: SamplingDesign, reader: Reader, size: int) -> Self:
        share = needed_share(size, len(stream)) if isinstance(stream, Parts) else 0.0
        read, facts, sample = _pass(stream, design, reader, size, share)
        labelled = int(facts.labelled.sum())
        if sample is not None and len(sample.table) < 0.9 * min(size, labelled):
            sample = _pass(stream, design, reader, size, needed_share(size, labelled))[2]
        return cls(stream, facts, read, stream.first if sample is None else sample.table)

    def under(self, design: SamplingDesign) -> Self:
        """The same sample, with the facts that another design needs."""
        if design == self.facts.design:
            return self
        read = self.stream.gather(partial(_arrays, design.read), "grouping").joined()
        facts = RowFacts.of(design, read | {"labelled": self.facts.labelled})
        return replace(self, facts=replace(facts, present=self.facts.present))

    def without(self, rows: Mask) -> Self:
        """As if these rows were not in the table."""
        present, labelled = self.facts.present & ~rows, self.facts.labelled & ~rows
        return replace(self, facts=replace(self.facts, present=present, labelled=labelled))

    def rows(self, among: Mask, most: float = np.inf) -> Table:
        """The sampled ones of these rows: all, or `most` at random if more are labelled."""
        table = self.sample.take(among[self.sample.places])
        labelled = np.flatnonzero(self.facts.labelled[table.places])
        if len(labelled) <= most:
            return table
        draws = uniform(table.places[labelled], 0, 0)
        return table.take(np.sort(labelled[np.argsort(draws)[: int(most)]]))

    def to_search(self, among: Mask, most: float) -> list[Table]:
        """Labelled rows in which to look for dependence.

        A group's rows often lie together, where a sample would part them, so a table that is
        sampled gives its first rows too.
        """
        among = among & self.facts.labelled
        if len(sample := self.rows(among, most)) == among.sum():
            return [sample]
        head = self.stream.head(_HEAD) if isinstance(self.stream, Parts) else self.sample
        return [head.take(among[head.places] & (head.places < _HEAD)), sample]


def _pass(
    stream: Stream, design: SamplingDesign, reader: Reader, size: int, share: float
) -> tuple[dict[Any, Array], RowFacts, RowSample | None]:
    arrays, sample = stream.gather(partial(_look, design, reader, size, share), "reading")
    facts = RowFacts.of(design, read := arrays.joined())
    if not facts.present.any():
        raise InputError(f"every weight in {design.weight!r} is 0")
    return read, facts, sample


def _arrays(read: Reader, table: Table) -> RowArrays:
    return RowArrays.of(read(table))


def _look(
    design: SamplingDesign, reader: Reader, size: int, share: float, table: Table
) -> tuple[RowArrays, RowSample | None]:
    read = design.read(table) | reader(table)
    among = read["labelled"] & (design.weights(table) > 0)
    return RowArrays.of(read), RowSample.of(table, among, size, share, 0) if share else None
