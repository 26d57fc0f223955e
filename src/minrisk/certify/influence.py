"""How many decisions a column of segments changes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from minrisk.rules.segments import with_other_values
from minrisk.tables import Table
from minrisk.tables.sampling import uniform
from minrisk.training.data import LabelledData
from minrisk.training.target import Target

if TYPE_CHECKING:
    from minrisk.certify.case import Case

_ROWS = 2000
_VALUES = 6


@dataclass(frozen=True)
class Influence:
    """Of some `rows`, so many would be `changed` by another of the column's commonest values.

    Where decisions are numbers, `shift` is the mean of the most that each of those would move.
    """

    rows: int
    changed: int
    shift: float | None

    @classmethod
    def of(cls, case: "Case", target: Target, sample: Table) -> Self | None:
        """None unless the model, the costs or a promise reads the case's column of segments."""
        decider, loss = case.decider, case.loss
        read = [*decider.main.encoder.inputs, *loss.columns, *decider.promises(loss).columns]
        if case.by is None or sample.find(case.by) not in map(sample.match, read):
            return None
        table, space = sample.take(case.rows[sample.places]), decider.space(loss)
        rows = np.sort(np.argsort(uniform(table.places, 0, 8))[:_ROWS])
        data = LabelledData.read(table.take(rows), target, loss, None)
        own, moved = space.coded(decider.act(data, loss)), np.zeros(len(rows))
        for other in with_other_values(table, rows, case.by, _VALUES):
            theirs = decider.act(LabelledData.read(other, target, loss, None), loss)
            moved = np.maximum(moved, np.abs(space.coded(theirs) - own))
        changed = moved > 1e-9 * np.abs(own)
        shift = None if space.actions or not changed.any() else float(moved[changed].mean())
        return cls(len(rows), int(changed.sum()), shift) if len(rows) else None
