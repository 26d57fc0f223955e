"""Deciding rows: which model each goes to, and what it decides."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Distribution, mix
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.passes import one_thread
from minrisk.rules.believed import Believed
from minrisk.rules.input_shift import shifted_columns
from minrisk.rules.limits import Limits, taken
from minrisk.rules.prospects import Options, Prices, Prospects
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Encoded, Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories
from minrisk.training.data import LabelledData
from minrisk.training.effects import PotentialOutcomes
from minrisk.training.imputing import DRAWS, Imputed
from minrisk.training.model import Model
from minrisk.training.predictor import Rule, Stack
from minrisk.words import counted

log = logging.getLogger("minrisk")
_BLOCK = 20_000  # rows at a time, to bound the memory of one-hot columns and mixtures

Read = tuple[Model, Inputs, Ints]


class Block(NamedTuple):
    """Some `rows` of a table, with the model that decides them and its predictor for them."""

    model: Model
    predictor: Stack | Imputed | Rule
    inputs: Inputs
    rows: Ints

    def prospects(self, loss: Loss, columns: dict[str, Floats], limits: Limits) -> Prospects:
        dist, own = self.predictor.predict(self.inputs), taken(columns, self.rows)
        return Prospects.of(dist, loss, own, limits, self.inputs, self.model.effects)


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
    pooled_prices: Prices | None = None

    @property
    def models(self) -> list[Model]:
        return list(filter(None, (self.main, self.pooled)))

    @property
    def of_new_units(self) -> "Decider":
        return Decider(self.pooled, prices=self.pooled_prices) if self.pooled else self

    def space(self, loss: Loss) -> DecisionSpace:
        return DecisionSpace.of(self.main.predictor.target, loss, self.main.residuals)

    def promises(self, loss: Loss) -> Limits:
        return Limits(self.prices.limits if self.prices else (), self.space(loss))

    def needs(self, table: Table) -> list[str]:
        """The inputs that this table must have. It can do without the unit."""
        models = self.models if table.match(self.unit or "") else self.models[-1:]
        return [name for model in models for name in model.encoder.inputs if name != self.unit]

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

    def knows_encoded(self, encoded: Encoded) -> bool:
        """`knows`, of one row whose spelling the main model's encoder did not correct."""
        if self.pooled is None or self.unit is None:
            return True
        if not (own := self.main.encoder.places.get(self.unit)):
            return False
        feature, code = encoded.features[own[0]], encoded.compact[0, own[0]]
        return bool(code < len(feature.keys)) and feature.keys[int(code)] not in ("", "na")

    def predict(self, table: Table, notes: bool = False) -> Distribution:
        """The distribution of each row's outcome."""
        parts, shares = [], []
        with one_thread():
            for _, predictor, inputs, rows in blocks_of(
                self.read(table, notes), len(table) * DRAWS
            ):
                places = np.full(len(table), -1)
                places[rows] = np.arange(len(rows))
                dist = predictor.predict(inputs)
                parts.append(dist if len(rows) == len(table) else dist[np.maximum(places, 0)])
                shares.append(places >= 0)
        return parts[0] if len(parts) == 1 else mix(parts, np.transpose(shares).astype(float))

    def predict_under(self, table: Table, action: Any) -> Distribution:
        """The distribution of each row's outcome, were it to get this action of a log."""
        blocks, parts = list(blocks_of(self.read(table, True))), []
        with one_thread():
            for model, predictor, inputs, _ in blocks:
                assert model.effects is not None
                parts.append(model.effects.outcomes(predictor.predict(inputs), inputs, (action,)))
        arrays = (
            in_order([getattr(p, name) for p in parts], blocks)
            for name in ("values", "chances", "allowed")
        )
        return PotentialOutcomes(parts[0].classes, *arrays).under(np.zeros(len(table), np.intp))

    def act(self, data: LabelledData, loss: Loss) -> Array:
        """Each row's decision."""
        blocks = list(blocks_of(self.read(data.table, notes=False)))
        with one_thread():
            parts = [
                self.believed(block, loss, data.cost_columns).actions
                if self.prices or self.main.effects
                else block.predictor.act(block.inputs, loss, taken(data.cost_columns, block.rows))
                for block in blocks
            ]
        return in_order(parts, blocks) if parts else np.zeros(0)

    def options(self, data: LabelledData, loss: Loss, limits: Limits) -> Options:
        """What each decision is expected to cost on each row, and to add to the `limits`."""
        blocks = list(blocks_of(self.read(data.table, notes=False)))
        with one_thread():
            parts = [block.prospects(loss, data.cost_columns, limits).options() for block in blocks]
        return Options.joined(parts).take(np.argsort(np.concatenate([b.rows for b in blocks])))

    def believed(
        self, block: Block, loss: Loss, columns: dict[str, Floats], promises: Limits | None = None
    ) -> Believed:
        """A block's decisions. The `columns` that the costs read are of its whole table."""
        if isinstance(rule := block.predictor, Rule):
            actions = rule.act(block.inputs, loss, taken(columns, block.rows))
            return Believed(actions, None, rule.usual_loss)
        prospects = block.prospects(
            loss, columns, self.promises(loss) if promises is None else promises
        )
        if prices := self.prices if block.model is self.main else self.pooled_prices:
            prospects = replace(prospects, prices=prices)
        return Believed(prospects.best(), prospects)

    def read(self, table: Table, notes: bool, time: str | None = None) -> list[Read]:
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
                encoder = model.encoder
                if self.unit and not table.match(self.unit):  # its spelling is then unknown too
                    encoder = encoder.not_reading(self.unit)
                inputs = Inputs.of(table if mask.all() else table.take(rows), encoder)
                read.append((model, inputs, rows))
                notes = notes and len(read) == 1  # each column is named once
                for note in inputs.encoded.notes if notes else ():
                    log.info("%s", note)
                for note in shifted_columns(inputs, model, time, self.unit) if notes else ():
                    log.warning("%s", note)
        return read


def blocks_of(read: list[Read], size: int = _BLOCK) -> Iterator[Block]:
    """Some rows at a time, with the predictor that decides them."""
    for model, inputs, rows in read:
        each: list[tuple[Stack | Imputed | Rule, Inputs, Ints]] = [(model.predictor, inputs, rows)]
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
                some = slice(start, start + step)
                yield Block(model, predictor, own.take(some), places[some])


def in_order(parts: list[Array], blocks: list[Block]) -> Array:
    """The blocks' values in the order of the table."""
    values = np.concatenate(parts)
    if blocks[0].predictor is not blocks[-1].predictor:
        values[np.concatenate([block.rows for block in blocks])] = values.copy()
    return values


def check_gives_beliefs(model: Model) -> None:
    if isinstance(model.predictor, Rule):
        raise InputError(
            "this needs each decision's expected loss, which a linear rule doesn't give; fit "
            "another model"
        )
