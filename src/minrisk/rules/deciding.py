"""Deciding rows: which model each goes to, and the columns that `decide` adds."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Categorical, Distribution, mix
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.passes import one_thread
from minrisk.rules.input_shift import shifted_columns
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories
from minrisk.training.data import LabelledData, cost_columns, uncosted, why_uncosted
from minrisk.training.model import Model
from minrisk.training.predictor import Rule, Stack
from minrisk.words import counted

log = logging.getLogger("minrisk")
_BLOCK = 20_000  # rows at a time, to bound the memory of one-hot columns and mixtures


@dataclass(frozen=True, eq=False)
class Decider:
    """The `main` model and, where that reads a `unit` column, a `pooled` one for unseen values.

    The pooled model never reads that column and was validated on other units than it learned
    from, so its distributions are as wide as a new unit's outcomes are.
    """

    main: Model
    pooled: Model | None = None
    unit: str | None = None

    @property
    def models(self) -> list[Model]:
        return list(filter(None, (self.main, self.pooled)))

    def knows(self, table: Table) -> Mask:
        """Which rows the main model decides."""
        if self.pooled is None or self.unit is None:
            return np.ones(len(table), bool)
        own = [feature for feature in self.main.encoder.features if feature.column == self.unit]
        if not (own and (name := table.match(self.unit))):
            return np.zeros(len(table), bool)
        keys, codes = categories(table, name)
        known = set(own[0].keys) - {"", "na"}
        return np.array([key in known for key in keys], bool)[codes]

    def predict(self, table: Table, notes: bool = False) -> Distribution:
        """The distribution of each row's outcome."""
        known = self.knows(table)
        shares = np.column_stack([known, ~known])
        used = [m for m, rows in zip(self.models, (known, ~known), strict=False) if rows.any()]
        with one_thread():
            parts = [model.predictor.predict(_inputs(model, table, notes)) for model in used]
        return parts[0] if len(parts) == 1 else mix(parts, shares.astype(float))

    def act(self, data: LabelledData, loss: Loss) -> Array:
        """Each row's decision."""
        blocks = list(self._blocks(data.table, notes=False))
        with one_thread():
            parts = [
                p.act(inputs, loss, data.take(rows).cost_columns) for p, inputs, rows in blocks
            ]
        return _in_order(parts, blocks) if parts else np.zeros(0)

    def decided(self, table: Table, loss: Loss) -> Table:
        """The table with each row's decision, its expected loss and the beliefs behind it."""
        blocks, columns = list(self._blocks(table, notes=True)), cost_columns(table, loss)
        blank = uncosted(loss, columns, len(table))
        if blank.all():
            raise InputError(f"{table.locate(0)}: {why_uncosted(loss)}")
        if blank.any():
            first, count = table.locate(int(blank.argmax())), counted(blank.sum(), "row")
            log.warning("no decision for %s (first on %s): %s", count, first, why_uncosted(loss))
            columns = {name: np.where(blank, v[~blank][0], v) for name, v in columns.items()}
        with one_thread():
            parts = [
                _columns(predictor, inputs, loss, {name: v[rows] for name, v in columns.items()})
                for predictor, inputs, rows in blocks
            ]
        new = {name: _in_order([part[name] for part in parts], blocks) for name in parts[0]}
        if blank.any():
            new["decision"] = np.where(blank, np.array(None), new["decision"].astype(object))
            new["expected_loss"][blank] = np.nan
        return table.extended(new)

    def _blocks(self, table: Table, notes: bool) -> Iterator[tuple[Stack | Rule, Inputs, Ints]]:
        """Some rows at a time, with the predictor that decides them."""
        known = self.knows(table)
        if notes and not known.all():
            level = logging.INFO if table.match(self.unit or "") else logging.WARNING
            first, count = table.locate(int(known.argmin())), counted(int(np.sum(~known)), "row")
            message = "column %s: %s with no known value, given the pooled prediction (first on %s)"
            log.log(level, message, listing([self.unit]), count, first)
        for model, mask in zip(self.models, (known, ~known), strict=False):
            if len(rows := np.flatnonzero(mask)):
                inputs = _inputs(model, table if mask.all() else table.take(rows), notes)
                for start in range(0, len(rows), _BLOCK):
                    block = slice(start, start + _BLOCK)
                    yield model.predictor, inputs.take(block), rows[block]


def _inputs(model: Model, table: Table, notes: bool) -> Inputs:
    inputs = Inputs.of(table, model.encoder)
    if notes:
        for note in inputs.encoded.notes:
            log.info("%s", note)
        for note in shifted_columns(inputs, model.encoder):
            log.warning("%s", note)
    return inputs


def _in_order(parts: list[Array], blocks: list[tuple[Stack | Rule, Inputs, Ints]]) -> Array:
    """The blocks' values in the order of the table."""
    values = np.concatenate(parts)
    if blocks[0][0] is not blocks[-1][0]:
        values[np.concatenate([rows for *_, rows in blocks])] = values.copy()
    return values


def _columns(
    predictor: Stack | Rule, inputs: Inputs, loss: Loss, rows: dict[str, Floats]
) -> dict[str, Array]:
    def whole(values: Array) -> Array:
        counts = predictor.target.task == "count"
        return np.minimum(values, 2.0**62).astype(np.int64) if counts else values

    if isinstance(predictor, Rule):
        usual = np.full(len(inputs), predictor.usual_loss)
        new = {"decision": predictor.act(inputs, loss, rows), "expected_loss": usual}
    else:
        dist = predictor.predict(inputs)
        new = dict(zip(("decision", "expected_loss"), loss.decide(dist, rows), strict=True))
        if isinstance(dist, Categorical):
            names = (f"p_{label}" for label in predictor.target.classes)
            new |= zip(names, dist.probabilities.T, strict=True)
        else:
            new["mean"] = dist.mean()
            new |= zip(("q05", "q50", "q95"), whole(dist.quantiles([0.05, 0.5, 0.95])), strict=True)
    if loss.statistic in ("quantile", "mode"):
        new["decision"] = whole(new["decision"])
    return new
