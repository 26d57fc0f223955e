"""Deciding a row that gets no caution, without the cost of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.losses import Loss
from minrisk.rules import cautions
from minrisk.rules.believed import as_action
from minrisk.rules.deciding import Block, Decider
from minrisk.tables.inputs import Inputs
from minrisk.tables.one_row import RowEncoder, bare_number
from minrisk.training.scopes import RowScope

_FIRST = np.zeros(1, np.intp)


class RowDecider:
    """The steps of `decided` that can change such a row's answer. Threads may share one."""

    def __init__(self, decider: Decider, loss: Loss, scope: RowScope | None, time: str | None):
        self.decider, self.loss, self.scope = decider, loss, scope
        self.promises = decider.promises(loss)
        self.encode = RowEncoder(decider.main.encoder, cautions.usual_ranges(decider.main, time))

    def __call__(self, row: Mapping[str, Any], fallback: Any) -> dict[str, Any] | None:
        """The new columns' values. None if the row has to be decided as a table."""
        inputs, columns = self._inputs(row), self._cost_columns(row)
        if inputs is None or columns is None:
            return None
        model, loss = self.decider.main, self.loss
        if fallback is not None:
            fallback = as_action(fallback, loss, model.predictor.target)
        block = Block(model, model.predictor, inputs, _FIRST)
        believed = self.decider.believed(block, loss, columns, self.promises)
        new = believed.columns(model.predictor.target, loss, fallback)
        cells = ((name, values.item()) for name, values in new.items())
        return {name: None if cell != cell else cell for name, cell in cells} | {"caution": None}

    def _inputs(self, row: Mapping[str, Any]) -> Inputs | None:
        if (found := self.encode(row)) is None:
            return None
        inputs, has_gaps = found
        if has_gaps and cautions.unknown_cells(self.decider.main, inputs.encoded).any():
            return None
        return inputs if self.decider.knows_encoded(inputs.encoded) else None

    def _cost_columns(self, row: Mapping[str, Any]) -> dict[str, Floats] | None:
        columns = {n: np.array([bare_number(row.get(n))], float) for n in self.loss.columns}
        if columns and (
            not all(np.isfinite(values[0]) for values in columns.values())
            or np.any(self.loss.undefined(columns))
            or any(len(rows) for *_, rows in cautions.of_amounts(self.decider.main, columns))
            or (self.scope is not None and not self.scope.holds(columns)[0])
        ):
            return None
        return columns
