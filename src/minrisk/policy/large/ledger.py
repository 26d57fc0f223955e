"""Which rows of a table a model learned from, when they were too many to keep a print of each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Array, Mask
from minrisk.policy.large.draw import HELD, Draw, units_of
from minrisk.policy.large.prints import Kept, Printer
from minrisk.policy.ledgers.record import Counting, Overlap, Record, Without
from minrisk.policy.ledgers.sketch import Sketch
from minrisk.tables import Column, Table
from minrisk.words import counted


class Traces(NamedTuple):
    """`counting` is of the rows that would count if the table began with the original."""

    digests: Array
    every: Kept
    counting: Kept


@dataclass(frozen=True, eq=False)
class LargeLedger(Record):
    """The draw that held rows back, digests of the table, and samples of prints."""

    columns: tuple[Column, ...]
    printer: Printer
    draw: Draw
    rows: int
    digests: Array
    fitted: Kept
    inputs: Sketch  # of some fitted rows
    sources: tuple[Record, ...]

    @property
    def _legible(self) -> bool:
        return self.printer.twin_chance * 2.0**self.printer.bits > 1

    def knows_inputs(self, table: Table) -> bool:
        return self.inputs.knows(table)

    def not_fitted(self, table: Table) -> Mask:
        """In a table that begins with the original."""
        old, layout = table.places < self.rows, self.draw.layout
        named = {*layout.groups, layout.weight, layout.time and layout.time.name} - {None}
        counts = ~old
        if old.any() and named <= set(table.names):
            own = table.take(old)
            counts[old] = self.draw.folds(own, units_of(own, layout)) == HELD
        return counts

    def trace(self, table: Table, labelled: Mask) -> Traces:
        printer, old = self.printer, table.places < self.rows
        y = printer.target.codes(printer.target.outcomes(table)[0])
        outcomes, compact = printer.outcomes(y, labelled), printer.encoder.encode(table).compact
        counting = labelled & self.not_fitted(table)
        return Traces(
            printer.digests(table.take(old), outcomes[old]),
            printer.kept(compact[labelled], outcomes[labelled]),
            printer.kept(compact[counting], outcomes[counting]),
        )

    def judge(self, traces: Traces, locate: Callable[[int], str]) -> list[Counting]:
        inputs, targets, shuffled = traces.digests[:3] == self.digests[:3]
        now, then = (each[3:].view(np.int64) for each in (traces.digests, self.digests))
        rounded = not inputs and np.linalg.norm(now - then) < 0.2 * np.linalg.norm(then)
        in_order = inputs and targets
        new = traces.counting if in_order else traces.every
        # The same count of each target may be by design, so it only lowers the bar.
        alike = shuffled and not in_order and self.fitted.chance_if_apart(new) < 0.02
        relabelled = inputs and not targets and len(self.printer.features) > 0
        if (
            alike
            or relabelled
            or rounded
            or self.fitted.shares_rows(new, self.printer.bits, bool(self.draw.layout.copies))
        ):
            raise Overlap(
                "these rows overlap the ones the model learned from, beyond chance; give new rows "
                f"only, or the original {counted(self.rows, 'row')} as they were and in their "
                "order, with any new ones after them"
            )
        return [self.not_fitted if in_order else Without(np.zeros(0, np.intp))]


def some_inputs(table: Table, columns: tuple[Column, ...], copied: bool) -> Sketch:
    return Sketch.of(table.take(slice(None, None, -(-len(table) // 10_000))), columns[:-1], copied)
