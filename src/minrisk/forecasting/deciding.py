"""From a fold's forecasts to its decisions, and what they cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Empirical
from minrisk.forecasting.combining import Forecasts
from minrisk.forecasting.errors import normal
from minrisk.forecasting.panel import Input, Panel, Steps
from minrisk.forecasting.promise import Tracker
from minrisk.losses import Loss

QUANTILES = {"q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95}
_CHUNK = 4000

Columns = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Decider:
    """Decides by a `loss`, which may read `costs`, for windows of `cover` steps."""

    panel: Panel
    loss: Loss
    costs: tuple[Input, ...]
    cover: int
    tracker: Tracker | None

    @cached_property
    def _grids(self) -> list[Floats]:
        return [column.on(self.panel.rows) for column in self.costs]

    def window(self, steps: Steps) -> tuple[Ints, Ints]:
        """Return the cells of each step's window, as an index into a grid."""
        return steps.series[:, None], steps.time[:, None] + np.arange(self.cover)

    def cost_columns(self, steps: Steps, ahead: bool) -> tuple[dict[str, Floats], Array]:
        """Return what the costs read, and which rows have costs. The others borrow a row's.

        Seen from `ahead` of time, a column that is not known has its last value.
        """
        columns = {
            column.name: grid[steps.series, steps.origin - 1]
            if ahead and not column.known
            else grid[self.window(steps)].mean(axis=1)
            for column, grid in zip(self.costs, self._grids, strict=True)
        }
        costed = ~np.broadcast_to(self.loss.undefined(columns), len(steps.time))
        if costed.any():
            columns = {name: np.where(costed, v, v[costed][0]) for name, v in columns.items()}
        return columns, costed

    def _possible(self, dist: Empirical) -> Empirical:
        """Under a cost table, each value becomes the nearest of the outcomes that it lists."""
        if self.loss.takes != "classes" or not (table := self.loss.to_dict()):
            return dist
        listed = np.sort([float(outcome) for outcome in next(iter(table.values()))])
        places = np.searchsorted((listed[1:] + listed[:-1]) / 2, dist.values)
        return Empirical(listed[places], dist.weights)

    def beliefs(
        self, found: Forecasts, rows: Ints, columns: Columns
    ) -> Iterator[tuple[Ints, Empirical, Columns]]:
        """Yield some of the rows at a time, with their distributions and cost columns."""
        for start in range(0, len(rows), _CHUNK):
            own = rows[start : start + _CHUNK]
            dist = self._possible(found.distribution(own))
            yield own, dist, {name: values[own] for name, values in columns.items()}

    def decided(self, found: Forecasts, rows: Ints, columns: Columns, rival: bool) -> Columns:
        """Return these rows' decisions and beliefs, and with `rival`, seasonal naive's decisions.

        A promise learns from each origin's outcomes before the next origin is decided.
        """
        parts = []
        for own, dist, costs in self.beliefs(found, rows, columns):
            part = {"decision": self.loss.best(dist, costs), "mean": dist.mean()}
            part |= zip(QUANTILES, dist.quantiles(list(QUANTILES.values())), strict=True)
            part["chance"] = dist.cdf(part["q95"]) - dist.cdf(np.nextafter(part["q05"], -np.inf))
            if self.tracker:
                part["safe"] = dist.ppf(self.tracker.level)
            if rival:
                part["naive"] = self.loss.best(self._possible(normal(found.naive.take(own))), costs)
            parts.append(part)
        made = joined(parts)
        if self.tracker:
            self._track(self.tracker, found, rows, made)
        return made

    def _track(self, tracker: Tracker, found: Forecasts, rows: Ints, made: Columns) -> None:
        guesses, (series, origin, _) = found.guesses.take(rows), found.steps.take(rows)
        sd, y, safe = np.sqrt(guesses.variance), found.y[rows], made.pop("safe")
        for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(origin)) + 1):
            own_open = own[~guesses.closed[own]]
            support = guesses.whole[own_open], guesses.floored[own_open]
            made["decision"][own_open] = tracker.decide(
                series[own_open], made["decision"][own_open], safe[own_open], sd[own_open], *support
            )
            own = own[~np.isnan(y[own]) & ~(guesses.closed[own] & (y[own] == 0))]
            tracker.learn(
                series[own], made["decision"][own], safe[own], sd[own], guesses.whole[own], y[own]
            )

    def scored(self, found: Forecasts, baseline: tuple[Array, Array] | None) -> Columns | None:
        """Return a fold's forecasts that have an outcome, with what each way of deciding cost."""
        ahead, costed = self.cost_columns(found.steps, ahead=True)
        actual, paid = self.cost_columns(found.steps, ahead=False)
        if not len(rows := np.flatnonzero(costed & paid & ~np.isnan(found.y))):
            return None
        steps, y = found.steps.take(rows), found.y[rows]
        made = self.decided(found, rows, ahead, rival=True)
        actual = {name: values[rows] for name, values in actual.items()}
        made["cost"] = self.loss(made["decision"], y, actual)
        made["naive_cost"] = self.loss(made.pop("naive"), y, actual)
        if baseline is not None:
            (actions, present), cells = baseline, self.panel.rows[self.window(steps)]
            given = np.all((cells >= 0) & present[cells], axis=1)
            theirs = actions[cells].sum(axis=1) if self.cover > 1 else actions[cells[:, 0]]
            cost = self.loss(np.where(given, theirs, made["decision"]), y, actual)
            made["baseline_cost"] = np.where(given, cost, np.nan)
            made["no_row"] = np.any(cells < 0, axis=1)
        return steps._asdict() | {"actual": y} | made


def joined(parts: list[Columns]) -> Columns:
    """Return the parts' columns end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
