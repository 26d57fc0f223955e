"""The nearest value of a numeric input at which a row's decision would change."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from minrisk.arrays import Array, Floats, Ints
from minrisk.losses import Loss
from minrisk.rules.deciding import Block, Decider
from minrisk.rules.limits import taken
from minrisk.rules.reasons.explaining import costed
from minrisk.tables import Column, Encoded, Table
from minrisk.tables.clocks import STYLES
from minrisk.tables.inputs import LazyInputs
from minrisk.tables.values import quantities
from minrisk.training.imputing import DRAWS, Imputed
from minrisk.training.model import Model
from minrisk.training.scopes import under_names

_QUANTILES, _EVEN = 8, 6  # values that are tried first
_ROWS = 20_000  # that are decided at a time


def numeric_columns(model: Model) -> dict[str, Column]:
    encoder = model.encoder
    own = (c for c in encoder.columns if c.name in encoder.ranges and c.unit not in STYLES)
    return {c.name: c for c in own if encoder.features[encoder.places[c.name][0]].part == "value"}


@dataclass(frozen=True, eq=False)
class Tipping:
    """Moves one `column` of a `block`, within its fitted range. `amounts` are the block's own.

    The value stays `within` some limits, if a row beyond them would get a fallback.
    """

    decider: Decider
    block: Block
    loss: Loss
    amounts: dict[str, Floats]
    column: Column
    within: tuple[float, float]

    def search(self, rows: Ints, decisions: Array) -> tuple[Floats, Array]:
        """For each row, a round value that changes its decision, or NaN; and the decision there.

        Every value that is given was tried. One step nearer to the row's own, the decision stays.
        """
        own, grid = self.values[rows], self._grid
        tried = self._decided(np.repeat(rows, len(grid)), np.tile(grid, len(rows)))
        tried = tried.reshape(len(rows), -1)
        away = np.where(tried != decisions[:, None], np.abs(grid - own[:, None]), np.inf)
        # The first change on each side, since either may turn out to be the nearer.
        sides = [np.where(side * (grid - own[:, None]) > 0, away, np.inf) for side in (-1, 1)]
        which, k = np.nonzero(np.isfinite(np.min(sides, axis=2)))[::-1]
        places = np.argmin(sides, axis=2)[k, which]
        far, actions = grid[places], tried[which, places]
        before = grid[np.clip(places + 1 - 2 * k, 0, len(grid) - 1)]
        near = np.where((before - own[which]) * (far - before) > 0, before, own[which])
        while len(
            open_ := np.flatnonzero(_between(middle := self._round((near + far) / 2), near, far))
        ):
            there = self._decided(rows[which[open_]], middle[open_])
            changed = there != decisions[which[open_]]
            far[open_[changed]], actions[open_[changed]] = middle[open_[changed]], there[changed]
            near[open_[~changed]] = middle[open_[~changed]]
        values, found = np.full(len(rows), np.nan), decisions.copy()
        order = np.argsort(np.abs(far - own[which]), kind="stable")
        nearest = order[np.unique(which[order], return_index=True)[1]]
        values[which[nearest]], found[which[nearest]] = far[nearest], actions[nearest]
        return values, found

    @cached_property
    def values(self) -> Floats:
        return quantities(self.block.inputs.table, self.column).values

    @cached_property
    def _places(self) -> list[int]:
        return self.block.model.encoder.places[self.column.name]

    @cached_property
    def _bands(self) -> Floats:
        """Some quantiles of the fitting rows, or else the middle of their range."""
        model, j = self.block.model, self._places[0]
        bands = np.zeros(1) if model.imputer is None else model.imputer.values[j]
        return model.encoder.features[j].restore(bands)

    @cached_property
    def _digits(self) -> int:
        """Decimal places: to a twentieth of the deviation or finer, or none for whole numbers."""
        scale = self.block.model.encoder.features[self._places[0]].scale
        digits = -int(np.floor(np.log10(scale / 20)))
        whole = np.mean(np.abs(self._bands - self._bands.round()) < 1e-4 * scale) > 0.5
        return min(digits, 0) if whole and scale > 0.1 else digits

    def _round(self, values: Floats) -> Floats:
        return np.round(values, self._digits) + 0.0

    @cached_property
    def _grid(self) -> Floats:
        model, name = self.block.model, self.column.name
        low, *_, high = model.amounts.get(name, model.encoder.ranges[name])
        low = low or max(self._bands[0], 0)  # 0 may only be a small amount, rounded down
        inward = 0.499 * 10.0**-self._digits
        even = np.linspace(low + inward, high - inward, _EVEN)
        quantiles = np.quantile(self._bands, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        grid = np.unique(self._round(np.clip(np.append(even, quantiles), *self.within)))
        return grid[(self.within[0] <= grid) & (grid <= self.within[1])]

    def _decided(self, rows: Ints, values: Floats) -> Array:
        size = _ROWS // DRAWS if isinstance(self.block.predictor, Imputed) else _ROWS
        parts = (slice(start, start + size) for start in range(0, len(rows), size))
        return np.concatenate([self._decided_at_once(rows[s], values[s]) for s in parts])

    def _decided_at_once(self, rows: Ints, values: Floats) -> Array:
        block, amounts = self.block, taken(self.amounts, rows)
        changed = under_names(amounts, {self.column.name: values})
        if changed:  # a value at which the row has no cost is no candidate
            amounts = costed(self.loss, amounts, changed)
            values = amounts[next(iter(changed))]
        X, features = block.inputs.encoded.compact[rows], block.inputs.encoded.features
        for j in self._places:
            X[:, j] = features[j].standardise(values)
        inputs = LazyInputs(Encoded(X, features), partial(self._table, rows, values))
        moved = Block(block.model, block.predictor, inputs, np.arange(len(rows)))
        return self.decider.believed(moved, self.loss, amounts).actions

    def _table(self, rows: Ints, values: Floats) -> Table:
        table = self.block.inputs.table
        return table.take(rows).with_columns([pl.Series(table.find(self.column.name), values)])


def _between(middle: Floats, a: Floats, b: Floats) -> Array:
    return (middle - a) * (b - middle) > 0
