"""Which rows of a table a model learned from, when they were too many to keep a print of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.policy.cases import Inputs
from minrisk.policy.large.draw import HELD, Draw, units_of
from minrisk.policy.record import Counting, Overlap, Record, Without
from minrisk.policy.sketch import more_than_twins
from minrisk.policy.target import Target
from minrisk.statistics import Scaling, Tally
from minrisk.tables import Column, Encoder, Table
from minrisk.tables.sampling import needed_share, scramble
from minrisk.words import counted

_FINE = 788.1  # steps to a standard deviation
_SPARE_BITS = 7  # under one new row in a hundred matches by chance
_KEPT = 100_000  # prints, about


@dataclass(frozen=True, eq=False)
class Printer:
    """Prints in [0, 1) from a row's rounded target and its most detailed inputs."""

    encoder: Encoder
    target: Target
    scaling: Scaling
    features: Ints
    twin_chance: float
    bits: int
    share: float  # of prints that are kept: those below it

    @classmethod
    def of(cls, encoder: Encoder, target: Target, inputs: Inputs, y: Array, rows: int) -> Self:
        y = y.astype(float)
        scaling = Scaling.of(y, np.ones(len(y)))
        columns = [*inputs.encoded.compact[:20_000].T, scaling.standardise(y[:20_000])]
        counts = (np.unique(np.rint(_FINE * c), return_counts=True)[1] for c in columns)
        *ties, of_target = (float(np.sum((each / each.sum()) ** 2)) for each in counts)
        features = np.argsort(ties, kind="stable")[:8]
        chance = float(np.prod(np.take(ties, features)) * of_target)
        bits = rows.bit_length() + _SPARE_BITS
        return cls(encoder, target, scaling, features, chance, bits, needed_share(_KEPT, rows))

    def outcomes(self, y: Array, labelled: Mask) -> Array:
        z = np.clip(self.scaling.standardise(y.astype(float)), -1e12, 1e12)
        return np.where(labelled, np.rint(_FINE * z), -(2.0**60)).astype(np.int64).view(np.uint64)

    def prints(self, compact: Floats, outcomes: Array) -> Floats:
        total = outcomes.copy()
        for j in self.features:
            total *= np.uint64(0x9E3779B97F4A7C15)
            total += np.fmax(np.rint(_FINE * compact[:, j]), -1e9).astype(np.int64).view(np.uint64)
        return (scramble(total) >> np.uint64(64 - self.bits)).astype(float) / 2**self.bits

    def kept(self, compact: Floats, outcomes: Array) -> Tally:
        prints = self.prints(compact, outcomes)
        return Tally.of(prints := prints[prints < self.share], np.ones(len(prints)))


def digests(outcomes: Array, places: Ints) -> Array:
    """Sums, which wrap around, for the targets in their order and in any order."""
    each = scramble(outcomes + np.uint64(1))
    return np.array([scramble(each + places.astype(np.uint64)).sum(), each.sum()], np.uint64)


class Traces(NamedTuple):
    """`matches` has the rows with a kept print, then those that are a fitted row's: first of all
    labelled rows, then of those that would count if the table began with the original."""

    rows: int
    digests: Array
    matches: Array


@dataclass(frozen=True, eq=False)
class LargeLedger(Record):
    """The draw that held rows back, digests of the table, and a sample of prints."""

    columns: tuple[Column, ...]
    printer: Printer
    draw: Draw
    rows: int
    digests: Array
    fitted: Tally
    sources: tuple[Record, ...]

    @property
    def _legible(self) -> bool:
        return self.printer.twin_chance * 2.0**self.printer.bits > 1

    def not_fitted(self, table: Table) -> Mask:
        """In a table that begins with the original."""
        old = table.places < self.rows
        counts = ~old
        if old.any():
            own = table.take(old)
            counts[old] = self.draw.folds(own, units_of(own, self.draw.layout)) == HELD
        return counts

    def trace(self, table: Table, labelled: Mask) -> Traces:
        printer, old = self.printer, table.places < self.rows
        y = printer.target.codes(printer.target.outcomes(table)[0])
        outcomes = printer.outcomes(y, labelled)
        prints = printer.prints(printer.encoder.encode(table).compact, outcomes)
        kept = (prints < printer.share) & labelled
        known = kept.copy()
        known[kept] = self.fitted.count(prints[kept]) > 0
        layout = self.draw.layout
        named = {*layout.groups, layout.weight, layout.time and layout.time.name} - {None}
        later = self.not_fitted(table) if named <= set(table.names) else ~old
        return Traces(
            int(np.max(table.places, initial=-1) >= self.rows) * len(table),
            digests(outcomes[old], table.places[old]),
            np.array([[np.sum(x & rows) for x in (kept, known)] for rows in (True, later)]),
        )

    def judge(self, traces: Traces, locate: Callable[[int], str]) -> list[Counting]:
        in_order, same = traces.digests == self.digests
        rows, matches = traces.matches[int(in_order)]
        counts = (
            np.minimum(self.fitted.counts, 1) if self.draw.layout.copies else self.fitted.counts
        )
        if (same and not in_order and not traces.rows) or more_than_twins(counts, matches, rows):
            raise Overlap(
                "these rows overlap the ones the model learned from, beyond chance; give new rows "
                f"only, or the original {counted(self.rows, 'row')} in their order, with any new "
                "ones after them"
            )
        return [self.not_fitted if in_order else Without(np.zeros(0, np.intp))]
