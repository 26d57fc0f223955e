"""Costs against rivals, actions against outcomes, and outcomes against predicted quantiles."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.insights.bins import FEWEST_ROWS, effective_count
from minrisk.insights.decided_rows import DecidedRows
from minrisk.labels import label_array, positions
from minrisk.training.column_rule import ColumnRule


@dataclass(frozen=True)
class Comparison:
    """Mean costs, uncapped and on the same rows, each with its standard error.

    `constants` has an action, its cost and its error for the best few actions taken on every row.
    `rule` has the column, the cost and the error of the best rule on one column.
    """

    rows: int
    own: tuple[float, float]
    baseline: tuple[float, float] | None
    constants: tuple[tuple[Any, float, float], ...]
    rule: tuple[str, float, float] | None = None

    @classmethod
    def of(cls, sample: DecidedRows, constants: list[Any], rule: ColumnRule | None) -> Self | None:
        data = sample.data
        rows = np.ones(len(data), bool) if data.baseline is None else data.has_baseline
        if rows.sum() < FEWEST_ROWS:
            return None
        data, units = data.take(rows), sample.units.take(rows)

        def cost(actions: Any) -> tuple[float, float]:
            return units.mean_and_error(data.cost(sample.loss, actions))

        each = [(action, *cost(label_array([action]))) for action in constants]
        return cls(
            len(data),
            units.mean_and_error(sample.losses[rows]),
            None if data.baseline is None else cost(data.baseline),
            tuple(sorted(each, key=lambda entry: entry[1])[:3]),
            None if rule is None else (rule.name, *cost(rule.act(data.table))),
        )


@dataclass(frozen=True, eq=False)
class Crosstab:
    """The rows, and their share by weight, that met each action (down) and outcome (across).

    A last outcome of None stands for classes that the fitting rows lacked.
    """

    actions: tuple[Any, ...]
    outcomes: tuple[Any, ...]
    rows: Ints
    shares: Floats

    @classmethod
    def of(cls, sample: DecidedRows, classes: tuple[Any, ...]) -> Self:
        actions = tuple(sample.loss.actions(classes).tolist())
        cell = positions(sample.actions, actions), positions(sample.data.outcomes, classes)
        outcomes = (*classes, None) if np.any(cell[1] < 0) else classes
        rows = np.zeros((len(actions), len(outcomes)), np.intp)
        weights = np.zeros(rows.shape)
        np.add.at(rows, cell, 1)
        np.add.at(weights, cell, sample.units.weights)
        # Rounded, so that a cell of one row doesn't tell that row's weight.
        return cls(actions, outcomes, rows, np.round(weights / weights.sum(), 3))


@dataclass(frozen=True, eq=False)
class Coverage:
    """The share of outcomes below the predicted quantile at each level: the PIT's distribution.

    An outcome with a probability of its own, such as a count, takes a random place within it:
    u = F(y-) + v (F(y) - F(y-)), with v uniform. So u is uniform if the predictions are right.
    """

    levels: Floats
    below: Floats
    effective_rows: float

    @classmethod
    def of(cls, sample: DecidedRows, rng: np.random.Generator) -> Self:
        y = sample.data.outcomes
        through = sample.each(lambda dist, rows: dist.cdf(y[rows]))
        short = sample.each(lambda dist, rows: dist.cdf(np.nextafter(y[rows], -np.inf)))
        u, levels = short + rng.random(len(y)) * (through - short), np.arange(1, 20) / 20
        below = np.array([sample.mean(u <= level) for level in levels])
        return cls(levels, below.round(3), effective_count(sample.units))
