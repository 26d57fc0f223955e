"""Deciding rows: which model each goes to, and the columns that `decide` adds."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Distribution, mix
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.passes import one_thread
from minrisk.rules import cautions
from minrisk.rules.allocation import Allocation
from minrisk.rules.batch import allocate, check_for_batch
from minrisk.rules.believed import Believed, as_action
from minrisk.rules.input_shift import shifted_columns
from minrisk.rules.limits import Limits, LimitsLike, taken
from minrisk.rules.menu import Batch
from minrisk.rules.prospects import Options, Prices, Prospects
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories
from minrisk.training.data import LabelledData, cost_columns, uncosted, why_uncosted
from minrisk.training.imputing import DRAWS, Imputed
from minrisk.training.model import Model
from minrisk.training.predictor import Rule, Stack
from minrisk.training.scopes import RowScope
from minrisk.words import counted

log = logging.getLogger("minrisk")
_BLOCK = 20_000  # rows at a time, to bound the memory of one-hot columns and mixtures

_Read = tuple[Model, Inputs, Ints]
_Block = tuple[Stack | Imputed | Rule, Inputs, Ints]


@dataclass(frozen=True, eq=False)
class Decider:
    """The `main` model and, where that reads a `unit` column, a `pooled` one for unseen values.

    The pooled model never reads that column and was validated on other units than it learned
    from, so its distributions are as wide as a new unit's outcomes are. `prices` turn the decisions
    from the cheapest, to keep promises.
    """

    main: Model
    pooled: Model | None = None
    unit: str | None = None
    prices: Prices | None = None

    @property
    def models(self) -> list[Model]:
        return list(filter(None, (self.main, self.pooled)))

    @property
    def of_new_units(self) -> "Decider":
        return Decider(self.pooled, prices=self.prices) if self.pooled else self

    def space(self, loss: Loss) -> DecisionSpace:
        return DecisionSpace.of(self.main.predictor.target, loss, self.main.residuals)

    def promised_columns(self, loss: Loss) -> list[str]:
        """The columns that its promises read from a row to be decided."""
        return Limits(self.prices.limits, self.space(loss)).columns if self.prices else []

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
                self._believed(block, loss, data.cost_columns).actions
                if self.prices
                else block[0].act(block[1], loss, taken(data.cost_columns, block[2]))
                for block in blocks
            ]
        return _in_order(parts, blocks) if parts else np.zeros(0)

    def options(self, data: LabelledData, loss: Loss, limits: Limits) -> Options:
        """What each decision is expected to cost on each row, and to add to the `limits`."""
        blocks, parts = list(_blocks(self._read(data.table, notes=False))), []
        with one_thread():
            for predictor, inputs, rows in blocks:
                own = taken(data.cost_columns, rows)
                parts.append(
                    Prospects.of(predictor.predict(inputs), loss, own, limits, inputs.table)
                )
            options = Options.joined([part.options() for part in parts])
        return options.take(np.argsort(np.concatenate([rows for *_, rows in blocks])))

    def _believed(self, block: _Block, loss: Loss, columns: dict[str, Floats]) -> Believed:
        (predictor, inputs, rows), space = block, self.space(loss)
        own = taken(columns, rows)
        if isinstance(predictor, Rule):
            return Believed(predictor.act(inputs, loss, own), None, predictor.usual_loss)
        limits = Limits(self.prices.limits if self.prices else (), space)
        prospects = Prospects.of(predictor.predict(inputs), loss, own, limits, inputs.table)
        return Believed(prospects.best(self.prices), prospects)

    def decided(
        self,
        table: Table,
        loss: Loss,
        scope: RowScope | None,
        time: str | None,
        fallback: Any,
        limits: LimitsLike = (),
        by: str | None = None,
    ) -> tuple[Table, Allocation | None]:
        """The table with each row's decision, its expected loss, its beliefs and any caution.

        With it comes what the `limits` on the batch did, if there are any.
        """
        if batch_limits := Limits.of(limits, self.space(loss), table):
            check_for_batch(batch_limits)
            check_gives_beliefs(self.main)
        elif by is not None:
            raise InputError("--by says within what each limit holds; give a --limit too")
        read, columns = self._read(table, True, time), cost_columns(table, loss)
        blocks, blank = list(_blocks(read)), uncosted(loss, columns, len(table))
        if blank.all():
            raise InputError(f"{table.locate(0)}: {why_uncosted(loss)}")
        causes = list(self._cautions(read, columns, blank, scope, time))
        words, flagged = cautions.worded(causes, len(table))
        if fallback is not None:
            fallback = as_action(fallback, loss, self.main.predictor.target)
        elif blank.any():
            first, count = table.locate(int(blank.argmax())), counted(blank.sum(), "row")
            log.warning("no decision for %s (first on %s): %s", count, first, why_uncosted(loss))
        if blank.any():
            columns = {name: np.where(blank, v[~blank][0], v) for name, v in columns.items()}
        fixed, allocation = flagged & (fallback is not None), None
        with one_thread():
            each: Iterable[Believed] = (
                self._believed(block, loss, columns).with_fallback(fallback, fixed[block[2]])
                for block in blocks
            )
            if batch_limits:
                order = np.concatenate([rows for *_, rows in blocks])
                rows = table.take(order), (~blank | fixed)[order], fixed[order]
                each, allocation = self._allocated(list(each), batch_limits, by, *rows)
            parts = [own.columns(self.main.predictor.target, loss, fallback) for own in each]
        new = {name: _in_order([part[name] for part in parts], blocks) for name in parts[0]}
        if blank.any():
            new["expected_loss"][blank] = np.nan
            if fallback is None:
                new["decision"] = np.where(blank, np.array(None), new["decision"].astype(object))
        return table.extended(new | {"caution": words}, self.main.encoder.spelled), allocation

    def _allocated(
        self,
        each: list[Believed],
        limits: Limits,
        by: str | None,
        table: Table,
        counted: Mask,
        fixed: Mask,
    ) -> tuple[list[Believed], Allocation]:
        prospects = [own.prospects for own in each if own.prospects is not None]
        codes = limits.space.coded(np.concatenate([own.actions for own in each]))
        found = allocate(Batch(prospects, codes, table, limits, counted, self.prices), by, fixed)
        actions = np.split(limits.space.decoded(found.codes), np.cumsum(list(map(len, prospects))))
        return [replace(a, actions=b) for a, b in zip(each, actions, strict=False)], found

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


def check_gives_beliefs(model: Model) -> None:
    if isinstance(model.predictor, Rule):
        raise InputError(
            "limits need each decision's expected loss, which a linear rule doesn't give; fit "
            "another model"
        )
