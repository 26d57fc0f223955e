"""Rows with everything that fitting and certifying read from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.errors import InputError, listing
from minrisk.labels import positions
from minrisk.losses import Loss
from minrisk.tables import Table
from minrisk.training.target import Target
from minrisk.words import counted


@dataclass(frozen=True, eq=False)
class LabelledData:
    """Each row's outcome and today's action where it has them, and the columns that costs read."""

    table: Table
    outcomes: Array
    labelled: Mask
    cost_columns: dict[str, Floats]
    baseline: Array | None
    has_baseline: Mask

    @classmethod
    def read(cls, table: Table, target: Target, loss: Loss, baseline: str | None) -> Self:
        outcomes, labelled = target.outcomes(table)
        columns = cost_columns(table, loss)
        for name in loss.columns:
            if table.find(name) == table.find(target.name):
                raise target.read_by(loss, name)
        if (undefined := uncosted(loss, columns, len(table))).any():
            others = undefined.sum() - 1
            more = f" (and {counted(others, 'more row')})" if others else ""
            raise InputError(
                f"{table.locate(int(undefined.argmax()))}{more}: {why_uncosted(loss)}; a row with "
                "no cost can't be counted, so fill in the cell or take the row out of the table"
            )
        if baseline is None:
            return cls(table, outcomes, labelled, columns, None, np.zeros(len(table), bool))
        actions, present = read_actions(table, baseline, target, loss)
        if target.has_classes or loss.is_table:
            allowed = loss.actions([*target.classes, *set(outcomes[labelled].tolist())])
            fault = f"is not one of the actions {listing(dict.fromkeys(allowed.tolist()))}"
            table.refuse(table.find(baseline), present & (positions(actions, allowed) < 0), fault)
        return cls(table, outcomes, labelled, columns, actions, present)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Any) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            outcomes=self.outcomes[rows],
            labelled=self.labelled[rows],
            cost_columns={name: values[rows] for name, values in self.cost_columns.items()},
            baseline=None if self.baseline is None else self.baseline[rows],
            has_baseline=self.has_baseline[rows],
        )

    def cost(self, loss: Loss, actions: Any) -> Floats:
        """What these actions cost. Every row must be labelled."""
        return np.broadcast_to(loss(actions, self.outcomes, self.cost_columns), len(self))


def read_actions(table: Table, name: str, target: Target, loss: Loss) -> tuple[Array, Mask]:
    """A column of decisions, and which rows have one."""
    return (Target(name, "classification") if loss.is_table else target).outcomes(table, name)


def require_columns(table: Table, names: Sequence[str], loss: Loss) -> None:
    """Name every missing column in one message, of these and of those that the costs read."""
    absent, unread = table.absent(names), [n for n in loss.columns if table.match(n) is None]
    if not (absent or unread):
        return
    error = table.lacking(list(dict.fromkeys([*absent, *unread])), [*names, *loss.columns])
    cited = [listing([name]) + loss.cited(name) for name in unread if absent or loss.cited(name)]
    lead = "" if absent else "the costs can't be worked out: "
    raise InputError(f"{lead}{error}" + f"; the costs read {', '.join(cited)}" * bool(cited))


def cost_columns(table: Table, loss: Loss) -> dict[str, Floats]:
    require_columns(table, (), loss)
    columns = {}
    for name in loss.columns:
        try:
            columns[name] = table.numbers(table.find(name))
        except InputError as error:
            raise InputError(f"the costs can't be worked out{loss.cited(name)}: {error}") from None
    return columns


def uncosted(loss: Loss, columns: dict[str, Floats], rows: int) -> Mask:
    return np.broadcast_to(loss.undefined(columns), rows)


def why_uncosted(loss: Loss) -> str:
    return f"the costs read {listing(loss.columns)}, and {loss.why_undefined}"
