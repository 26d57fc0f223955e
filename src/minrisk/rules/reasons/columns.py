"""The columns that `decide(reasons=...)` adds, and the table that `explain` gives."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.passes import each, one_thread
from minrisk.rules.believed import Believed
from minrisk.rules.deciding import Block, Decider
from minrisk.rules.reasons.background import Background, can_simulate, simulated
from minrisk.rules.reasons.explaining import Explainer, Explanation
from minrisk.rules.reasons.shapley import MOST_ROWS
from minrisk.rules.reasons.tipping import Tipping, numeric_columns
from minrisk.tables import Parts, Table
from minrisk.tables.sampling import sample_rows
from minrisk.training.model import Model
from minrisk.training.scopes import RowScope, under_names
from minrisk.words import figure

log = logging.getLogger("minrisk")

_LEAST = 1e-3  # of all that moves a row's gap; a smaller contribution is no reason
_LONGEST = 60  # characters of a cell
_NO_SIMULATION = "this model can't simulate typical rows, so each row is compared with the others"

Tip = tuple[Any, str, float]
"""Another decision, the way that a number must go for it, and how far."""


@dataclass(frozen=True, eq=False)
class Reasons:
    """For the blocks of one `table`. Any `given` rows are the background.

    A row outside the `scope` gets a fallback.
    """

    decider: Decider
    table: Table
    given: Table | None
    scope: RowScope | None = None

    @cached_property
    def _backgrounds(self) -> dict[Model, Background]:
        return {}

    def _background(self, model: Model) -> Background:
        if self.given is not None:
            return Background.given(model, self.given)
        if can_simulate(model):
            return simulated(model)
        if len(self.table) < MOST_ROWS:
            raise InputError(
                "this model keeps nothing from which to simulate typical rows to compare with; "
                f"explain {MOST_ROWS} rows or more at once, or in Python pass some as background="
            )
        log.info(_NO_SIMULATION)
        return Background.given(model, self.table)

    def explanation(self, block: Block, believed: Believed) -> Explanation:
        if block.model not in self._backgrounds:
            self._backgrounds[block.model] = self._background(block.model)
        return Explainer.of(block, believed, self._backgrounds[block.model]).explain()

    def contributions(self, block: Block, believed: Believed) -> dict[str, Array]:
        """Every input's, then the base. The pooled model leaves its unit's at 0."""
        found = self.explanation(block, believed)
        names = dict.fromkeys(name for m in self.decider.models for name in m.encoder.inputs)
        new = dict.fromkeys(names, np.zeros(len(found.base)))
        new |= zip(found.columns, found.contributions.T, strict=True)
        base = "base"
        while base in new:
            base = "minrisk_" + base
        return new | {base: found.base}

    def columns(self, block: Block, believed: Believed, count: int, free: Mask) -> dict[str, Array]:
        """`free` rows got the policy's own decision, which their own cells can therefore change."""
        found, table = self.explanation(block, believed), block.inputs.table
        shares = found.contributions
        order = np.argsort(-shares, axis=1, kind="stable")[:, :count]
        least = _LEAST * np.abs(shares).sum(axis=1) + 1e-9 * np.abs(found.base)
        named = np.zeros(shares.shape, bool)
        np.put_along_axis(named, order, True, axis=1)
        named &= shares > least[:, None]
        tips = dict(self._tips(block, believed, found.columns, named & free[:, None]))
        texts = np.full((len(table), max(shares.shape[1], 1)), None)
        for j, name in enumerate(found.columns):
            rows = np.flatnonzero(named[:, j])
            cells = table.take(rows).texts(table.find(name)) if len(rows) else []
            texts[rows, j] = [
                _reason(name, cell, shares[row, j], tips.get((row, j)))
                for row, cell in zip(rows.tolist(), cells, strict=True)
            ]
        ranked = [*np.take_along_axis(texts, order, axis=1).T, *np.full((count, len(table)), None)]
        rival = found.rival
        if np.isnan(found.margin).any():
            rival = np.where(np.isnan(found.margin), np.array(None), rival.astype(object))
        new = {"next_best": rival, "margin": found.margin}
        return new | {f"reason_{k + 1}": ranked[k] for k in range(count)}

    def _tips(
        self, block: Block, believed: Believed, columns: list[str], wanted: Mask
    ) -> Iterator[tuple[tuple[int, int], Tip]]:
        """By row and column, where the decision would change."""
        own, numeric = believed.prospects, numeric_columns(block.model)
        if own is None or not own.space.actions:  # a number moves with any input
            return

        def search(j: int) -> tuple[Ints, Floats, Floats, Array]:
            rows = np.flatnonzero(wanted[:, j])
            limits = under_names([name := columns[j]], self.scope.limits if self.scope else {})
            within = limits.get(name, (-np.inf, np.inf))
            tipping = Tipping(
                self.decider, block, own.loss, own.cost_columns, numeric[name], within
            )
            rows = rows[~np.isnan(tipping.values[rows])]
            if not len(rows):
                return rows, np.zeros(0), np.zeros(0), rows
            with one_thread():
                return rows, tipping.values[rows], *tipping.search(rows, believed.actions[rows])

        places = [j for j, name in enumerate(columns) if name in numeric and wanted[:, j].any()]
        for j, found in zip(places, each(search, places), strict=True):
            for row, now, value, action in zip(*(part.tolist() for part in found), strict=True):
                if value == value:
                    yield (row, j), (action, "rose" if value > now else "fell", value)


def _reason(name: str, cell: str, contribution: float, tip: Tip | None) -> str:
    text = " ".join(cell.split()) or "missing"
    text = text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
    change = ""
    if tip is not None:
        action, way, value = tip
        there = f"{100 * value:.12g}%" if text.endswith("%") else f"{value:.12g}"
        change = f"; {action} if it {way} to {there}"
    return f"{name} = {text} (+{figure(contribution, 3)}{change})"


def shared_background(decider: Decider, parts: Parts) -> Table | None:
    """Rows for all the parts of a table to be compared with, if the model can't simulate any."""
    if all(map(can_simulate, decider.models)) or len(parts) < MOST_ROWS:
        return None
    log.info(_NO_SIMULATION)
    return sample_rows(parts, MOST_ROWS, 0)
