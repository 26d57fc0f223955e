"""Deciding rows: which model each goes to, and the columns that `decide` adds."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Categorical, Distribution, mix
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, positions
from minrisk.losses import Loss
from minrisk.passes import one_thread
from minrisk.rules import cautions
from minrisk.rules.input_shift import shifted_columns
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories
from minrisk.training.data import LabelledData, cost_columns, uncosted, why_uncosted
from minrisk.training.imputing import DRAWS, Imputed
from minrisk.training.model import Model
from minrisk.training.predictor import Rule, Stack
from minrisk.training.scopes import RowScope
from minrisk.training.target import Target
from minrisk.words import counted

log = logging.getLogger("minrisk")
_BLOCK = 20_000  # rows at a time, to bound the memory of one-hot columns and mixtures

_Read = tuple[Model, Inputs, Ints]
_Block = tuple[Stack | Imputed | Rule, Inputs, Ints]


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
        parts, shares = [], []
        with one_thread():
            for predictor, inputs, rows in _blocks(self._read(table, notes), len(table) * DRAWS):
                places = np.full(len(table), -1)
                places[rows] = np.arange(len(rows))
                dist = predictor.predict(inputs)
                parts.append(dist if len(rows) == len(table) else dist[np.maximum(places, 0)])
                shares.append(places >= 0)
        return parts[0] if len(parts) == 1 else mix(parts, np.transpose(shares).astype(float))

    def act(self, data: LabelledData, loss: Loss) -> Array:
        """Each row's decision."""
        blocks = list(_blocks(self._read(data.table, notes=False)))
        with one_thread():
            parts = [
                p.act(inputs, loss, data.take(rows).cost_columns) for p, inputs, rows in blocks
            ]
        return _in_order(parts, blocks) if parts else np.zeros(0)

    def decided(
        self, table: Table, loss: Loss, scope: RowScope | None, time: str | None, fallback: Any
    ) -> Table:
        """The table with each row's decision, its expected loss, its beliefs and any caution."""
        read, columns = self._read(table, True, time), cost_columns(table, loss)
        blocks, blank = list(_blocks(read)), uncosted(loss, columns, len(table))
        if blank.all():
            raise InputError(f"{table.locate(0)}: {why_uncosted(loss)}")
        causes = list(self._cautions(read, columns, blank, scope, time))
        words, flagged = cautions.worded(causes, len(table))
        if fallback is not None:
            fallback = _as_action(fallback, loss, self.main.predictor.target)
        elif blank.any():
            first, count = table.locate(int(blank.argmax())), counted(blank.sum(), "row")
            log.warning("no decision for %s (first on %s): %s", count, first, why_uncosted(loss))
        if blank.any():
            columns = {name: np.where(blank, v[~blank][0], v) for name, v in columns.items()}
        parts = []
        with one_thread():
            for predictor, inputs, rows in blocks:
                own = {name: values[rows] for name, values in columns.items()}
                parts.append(_columns(predictor, inputs, loss, own, fallback, flagged[rows]))
        new = {name: _in_order([part[name] for part in parts], blocks) for name in parts[0]}
        if blank.any():
            new["expected_loss"][blank] = np.nan
            if fallback is None:
                new["decision"] = np.where(blank, np.array(None), new["decision"].astype(object))
        return table.extended(new | {"caution": words}, self.main.encoder.spelled)

    def _cautions(
        self,
        read: list[_Read],
        columns: dict[str, Floats],
        blank: Mask,
        scope: RowScope | None,
        time: str | None,
    ) -> Iterator[cautions.Caution]:
        for model, inputs, rows in read:
            if model is self.pooled:
                yield "no known value in", self.unit, rows
            for cause, column, own in cautions.of_inputs(model, inputs, time):
                yield cause, column, rows[own]
        yield from cautions.of_amounts(self.main, columns)
        yield "its costs can't be worked out", None, np.flatnonzero(blank)
        if scope is not None:
            outside = np.flatnonzero(~scope.holds(columns) & ~blank)
            yield f"outside the certified scope, {scope}", None, outside

    def _read(self, table: Table, notes: bool, time: str | None = None) -> list[_Read]:
        """Each model that decides any of the rows, with its inputs and the places of its rows."""
        known = self.knows(table)
        if notes and not known.all():
            level = logging.INFO if table.match(self.unit or "") else logging.WARNING
            first, count = table.locate(int(known.argmin())), counted(int(np.sum(~known)), "row")
            message = "column %s: %s with no known value, given the pooled prediction (first on %s)"
            log.log(level, message, listing([self.unit]), count, first)
        read = []
        for model, mask in zip(self.models, (known, ~known), strict=False):
            if len(rows := np.flatnonzero(mask)):
                inputs = Inputs.of(table if mask.all() else table.take(rows), model.encoder)
                read.append((model, inputs, rows))
                notes = notes and len(read) == 1  # each column is named once
                for note in inputs.encoded.notes if notes else ():
                    log.info("%s", note)
                for note in shifted_columns(inputs, model, time, self.unit) if notes else ():
                    log.warning("%s", note)
        return read


def _blocks(read: list[_Read], size: int = _BLOCK) -> Iterator[_Block]:
    """Some rows at a time, with the predictor that decides them."""
    for model, inputs, rows in read:
        each: list[_Block] = [(model.predictor, inputs, rows)]
        if model.imputer is not None and isinstance(model.predictor, Stack):
            lacking = model.imputer.unknown(inputs.encoded).any(axis=1)
            if lacking.any():
                pairs = (
                    (model.predictor, ~lacking),
                    (Imputed(model.predictor, model.imputer), lacking),
                )
                each = [(predictor, inputs.take(own), rows[own]) for predictor, own in pairs]
        for predictor, own, places in each:
            step = size // DRAWS if isinstance(predictor, Imputed) else size
            for start in range(0, len(places), step):
                yield predictor, own.take(slice(start, start + step)), places[start : start + step]


def _in_order(parts: list[Array], blocks: list[_Block]) -> Array:
    """The blocks' values in the order of the table."""
    values = np.concatenate(parts)
    if blocks[0][0] is not blocks[-1][0]:
        values[np.concatenate([rows for *_, rows in blocks])] = values.copy()
    return values


def _as_action(fallback: Any, loss: Loss, target: Target) -> Any:
    if target.has_classes or loss.choices is not None:
        actions = loss.actions(target.classes)
        if (place := positions(label_array([fallback]), actions)[0]) < 0:
            raise no_such("action", fallback, actions)
        return actions[place]
    try:
        if np.isfinite(number := float(fallback)) and (number >= 0 or target.task != "count"):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the fallback must be a number, as the decisions are; not {listing([fallback])}"
    )


def _columns(
    predictor: Stack | Imputed | Rule,
    inputs: Inputs,
    loss: Loss,
    rows: dict[str, Floats],
    fallback: Any,
    flagged: Mask,
) -> dict[str, Array]:
    def whole(values: Array) -> Array:
        counts = predictor.target.task == "count"
        return np.minimum(values, 2.0**62).astype(np.int64) if counts else values

    dist = None if isinstance(predictor, Rule) else predictor.predict(inputs)
    actions = predictor.act(inputs, loss, rows) if dist is None else loss.best(dist, rows)
    if fallback is not None:
        actions = actions.copy()
        actions[flagged] = fallback
    if dist is None:
        assert isinstance(predictor, Rule)
        new = {"decision": actions, "expected_loss": np.full(len(inputs), predictor.usual_loss)}
    else:
        new = {"decision": actions, "expected_loss": np.array(loss.expected(actions, dist, rows))}
        if isinstance(dist, Categorical):
            names = (f"p_{label}" for label in predictor.target.classes)
            new |= zip(names, dist.probabilities.T, strict=True)
        else:
            new["mean"] = dist.mean()
            new |= zip(("q05", "q50", "q95"), whole(dist.quantiles([0.05, 0.5, 0.95])), strict=True)
    if loss.statistic in ("quantile", "mode") and not (
        isinstance(fallback, float) and fallback % 1
    ):
        new["decision"] = whole(new["decision"])
    return new
