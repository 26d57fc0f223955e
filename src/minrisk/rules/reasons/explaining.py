"""Each input's contribution to the gap in expected loss between a decision and its rival."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import polars as pl

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Distribution
from minrisk.losses import Loss
from minrisk.losses.base import cheapest
from minrisk.passes import each, one_thread
from minrisk.rules.believed import Believed
from minrisk.rules.cautions import unknown_cells
from minrisk.rules.deciding import Block
from minrisk.rules.limits import Limits, taken
from minrisk.rules.prospects import Prospects
from minrisk.rules.reasons.background import Background
from minrisk.rules.reasons.shapley import Coalitions
from minrisk.tables import Encoded, Table
from minrisk.tables.frames import stacked
from minrisk.tables.inputs import Inputs, LazyInputs
from minrisk.tables.sampling import scramble
from minrisk.training.scopes import under_names

_CELLS = 1_500_000  # of the mixed rows that are predicted at a time


@dataclass(frozen=True, eq=False)
class Explanation:
    """`margin` is the `rival`'s expected loss less the decision's, and NaN if there is no rival.

    It is `base`, that gap on the background rows, plus the `contributions` of the `columns`.
    """

    columns: list[str]
    rival: Array
    margin: Floats
    base: Floats
    contributions: Floats


@dataclass(frozen=True, eq=False)
class Explainer:
    """A `block` of rows, with the beliefs behind its `decisions`."""

    block: Block
    prospects: Prospects
    decisions: Array
    background: Background

    @classmethod
    def of(cls, block: Block, believed: Believed, background: Background) -> Self:
        assert believed.prospects is not None
        decisions = believed.prospects.space.coded(believed.actions)
        return cls(block, believed.prospects, decisions, background)

    @property
    def loss(self) -> Loss:
        return self.prospects.loss

    @cached_property
    def columns(self) -> list[str]:
        return list(self.block.model.encoder.places)

    @cached_property
    def owners(self) -> Ints:
        """The place of each feature's column."""
        place = {name: j for j, name in enumerate(self.columns)}
        return np.array([place[f.column] for f in self.block.inputs.encoded.features], np.intp)

    @cached_property
    def coalitions(self) -> Coalitions:
        return Coalitions.of(len(self.columns), len(self.background.encoded))

    @cached_property
    def rivals(self) -> Array:
        """Each row's next best action. Among numbers, the background's median decision."""
        own, rows = self.prospects, len(self.decisions)
        if own.space.actions:
            others = own.allowed & (np.arange(len(own.space.actions)) != self.decisions[:, None])
            losses = np.where(others, own.by_action, np.finfo(float).max / 2)
            return np.where(others.any(axis=1), cheapest(losses), self.decisions)
        usual = self.block.model.predictor.predict(self.background.inputs)
        if not self.loss.columns:
            return np.full(rows, _middle(self.loss.best(usual)))
        return _middle(
            [self.loss.best(usual[np.full(rows, k)], own.cost_columns) for k in range(len(usual))]
        )

    def explain(self) -> Explanation:
        rows, encoded = np.arange(len(self.decisions)), self.block.inputs.encoded
        margin = self._gaps(self.prospects, rows)
        unknown = self._by_column(unknown_cells(self.block.model, encoded))
        width = max(len(encoded.dense_sources), len(self.columns), 50)
        size = max(_CELLS // (self.coalitions.own[..., :1].size * width or 1), 1)
        parts = np.array_split(rows, -(-len(rows) // size))
        found = list(each(partial(self._shapley, unknown), parts))
        base, shares = (np.concatenate(part) for part in zip(*found, strict=True))
        # A cell that is averaged over takes the background's values, and then what is left.
        rest = margin - base - shares.sum(axis=1)
        shares += unknown * (rest / np.maximum(unknown.sum(axis=1), 1))[:, None]
        alone = (self.rivals == self.decisions) & bool(self.prospects.space.actions)
        rivals = self.prospects.space.decoded(self.rivals)
        return Explanation(self.columns, rivals, np.where(alone, np.nan, margin), base, shares)

    def _by_column(self, cells: Mask) -> Mask:
        return cells @ (self.owners[:, None] == np.arange(len(self.columns)))

    def _shapley(self, unknown: Mask, rows: Ints) -> tuple[Floats, Floats]:
        """The base and the contributions of some rows. A mix that recurs is predicted once."""
        own, (ours, theirs) = self.coalitions.own, self._cell_keys(rows)
        changes = (ours[:, None] - theirs) * ~unknown[rows, None]
        keys = np.einsum("ksd,rkd->rks", own.astype(np.uint64), changes)
        keys += theirs.sum(axis=1)[:, None] + scramble(rows.astype(np.uint64) + 1)[:, None, None]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        r, k, s = np.unravel_index(first, keys.shape)
        with one_thread():
            values = self._mixed(rows[r], k, own[k, s] & ~unknown[rows[r]])[copies]
        return values[..., 0].mean(axis=1), self.coalitions.shapley(values)

    def _cell_keys(self, rows: Ints) -> list[Array]:
        """For these rows and the background's, a hash of each cell, equal where the cells are."""
        X = np.vstack([self.block.inputs.encoded.compact[rows], self.background.encoded.compact])
        if self.background.table is not None:  # a member may read more than the features hold
            X = np.broadcast_to(np.arange(len(X), dtype=float)[:, None], X.shape)
        salts = scramble(np.arange(1, X.shape[1] + 1, dtype=np.uint64))
        keys = np.zeros((len(X), len(self.columns)), np.uint64)
        np.add.at(keys.T, self.owners, scramble(np.array(X).view(np.uint64) ^ salts).T)
        for name, (j, theirs) in self._amounts.items():
            values = np.append(self.prospects.cost_columns[name][rows], theirs)
            keys[:, j] += scramble(values.view(np.uint64))
        return np.split(keys, [len(rows)])

    @cached_property
    def _amounts(self) -> dict[str, tuple[int, Floats]]:
        """The costs' columns that are inputs too: each one's place, and the background's cells."""
        numbers = self.background.numbers.items()
        known = {name: (self.columns.index(name), values) for name, values in numbers}
        return under_names(self.loss.columns, known)

    def _mixed(self, rows: Ints, others: Ints, own: Mask) -> Floats:
        """The gap for each of these `rows`, with a background row's cells but in `own` columns."""
        model, encoded = self.block.model, self.block.inputs.encoded
        X = np.where(
            own[:, self.owners], encoded.compact[rows], self.background.encoded.compact[others]
        )
        inputs = LazyInputs(Encoded(X, encoded.features), partial(self._table, rows, others, own))
        amounts = taken(self.prospects.cost_columns, rows)
        changed = {
            name: np.where(own[:, j], amounts[name], theirs[others])
            for name, (j, theirs) in self._amounts.items()
        }
        dist = model.predictor.predict(inputs)
        return self._gaps(self._prospects(dist, inputs, costed(self.loss, amounts, changed)), rows)

    def _prospects(
        self, dist: Distribution, inputs: Inputs, amounts: dict[str, Floats]
    ) -> Prospects:
        space, effects = self.prospects.space, self.block.model.effects
        potential = effects.outcomes(dist, inputs, space.actions) if effects else None
        return Prospects(dist, self.loss, amounts, Limits((), space), {}, potential)

    def _table(self, rows: Ints, others: Ints, own: Mask) -> Table:
        table, theirs = self.block.inputs.table, self.background.table
        assert theirs is not None
        changed = []
        for name, kept in zip(self.columns, own.T, strict=True):
            ours = table.series(found := table.find(name))
            both = ours.to_frame(), theirs.series(theirs.find(name)).to_frame(found)
            cells: pl.Series = stacked(both)[found]
            changed.append(cells.gather(np.where(kept, rows, len(table) + others)))
        return table.take(rows).with_columns(changed)

    def _gaps(self, beliefs: Prospects, rows: Ints) -> Floats:
        """The expected loss of each of these rows' rival, less that of its decision."""
        pair, loss = (self.rivals[rows], self.decisions[rows]), self.loss
        if beliefs.space.actions:
            theirs, ours = (beliefs.by_action[np.arange(len(rows)), each] for each in pair)
        elif loss.statistic == "mean":  # the variance is common to both
            theirs, ours = loss(np.array(pair), beliefs.dist.mean())
        else:
            theirs, ours = beliefs.expected(np.column_stack(pair)).T
        return theirs - ours


def costed(loss: Loss, own: dict[str, Floats], changed: dict[str, Floats]) -> dict[str, Floats]:
    """The costs' columns with some `changed`, except on rows that would then have no cost."""
    undefined = loss.undefined(own | changed) if changed else False
    return own | {name: np.where(undefined, own[name], new) for name, new in changed.items()}


def _middle(values: Array | list[Array]) -> Array:
    return np.quantile(values, 0.5, axis=0, method="lower")
