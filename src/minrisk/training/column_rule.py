"""The best rule that reads one column: a number for each item, or for each band of a number."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Empirical
from minrisk.losses import Loss
from minrisk.losses.standard import critical_level
from minrisk.tables import Encoder, Feature, Table
from minrisk.training.data import LabelledData

if TYPE_CHECKING:
    from minrisk.training.problem import Problem

_GRID = (np.arange(200) + 0.5) / 200
_FEWEST = 5  # rows of a level; one with fewer gets the best constant
_TRIED = 3  # features, of those that best part the outcomes' ranks
_SCREENED = 20_000  # rows


@dataclass(frozen=True, eq=False)
class ColumnRule:
    """The best `actions` for the levels of one feature. The last is for any other level.

    A number's levels are parted at `edges`. Under another loss, a level's outcomes are taken as
    its mean, plus its scale times the common `shape`.
    """

    encoder: Encoder
    edges: Floats | None
    actions: Floats
    means: Floats
    scales: Floats
    shape: Floats

    @classmethod
    def of(cls, problem: "Problem") -> Self | None:
        """The rule that costs least in cross-validation, if that is less than a constant."""
        plain = [j for j, f in enumerate(problem.encoder.features) if f.output is None]
        features = [problem.encoder.features[j] for j in plain]  # a text's score is no simple rule
        if problem.target.has_classes or problem.loss.is_table or not features:
            return None
        some = np.random.default_rng(problem.seed).permutation(len(problem))[:_SCREENED]
        X, y, w = problem.inputs.encoded.compact, problem.y, problem.weights
        edges = [_edges(feature, X[some, j]) for j, feature in zip(plain, features, strict=True)]

        def levels(j: int, rows: Ints | slice) -> Ints:
            return _levels(X[rows, plain[j]], features[j], edges[j])

        ranks = scipy.stats.zscore(scipy.stats.rankdata(y[some])) if np.ptp(y[some]) else y[some]
        parted = [_between(levels(j, some), ranks) for j in range(len(features))]
        tried = {j: levels(j, some) for j in np.argsort(parted)[::-1][:_TRIED].tolist()}
        tried[-1] = np.zeros(len(some), np.intp)
        data = problem.data.take(some)
        costs = {j: _cv_cost(problem.loss, own, data, w[some]) for j, own in tried.items()}
        if costs[j := min(costs, key=costs.__getitem__)] >= costs[-1]:
            return None
        own, encoder = levels(j, slice(None)), problem.encoder
        count = _count(features[j], edges[j])
        actions, means, grid = _fit(problem.loss, own, count, problem.data, w)
        scales = np.abs(grid - means[:, None]).mean(axis=1)
        shape = np.quantile((y - means[own]) / np.where(scales, scales, 1)[own], _GRID[::2])
        if problem.target.task == "regression":  # rounded, so that none is a row's own value
            step = np.ptp(actions) / 9973 or 1.0
            actions = y.mean() + step * np.round((actions - y.mean()) / step)
        encoder = encoder.without(f.name for f in encoder.features if f is not features[j])
        return cls(encoder, edges[j], actions, means, scales, shape.round(2))

    @property
    def name(self) -> str:
        return self.encoder.features[0].name

    def under(self, loss: Loss) -> Self:
        """The rule for a loss that it was not fitted with, and that reads no column."""
        if loss.statistic == "mean":
            return replace(self, actions=self.means)
        outcomes = self.means[:, None] + self.scales[:, None] * self.shape
        return replace(self, actions=loss.best(Empirical(outcomes)))

    def act(self, table: Table) -> Floats:
        values = self.encoder.encode(table).compact[:, 0]
        return self.actions[_levels(values, self.encoder.features[0], self.edges)]


def _edges(feature: Feature, values: Floats) -> Floats | None:
    if feature.kind == "category":
        return None
    bands = max(round(len(values) ** (1 / 3)), 2)
    quantiles = np.nanquantile(np.append(values, 0.0), np.arange(1, bands) / bands)
    return np.unique(np.floor(100 * quantiles) + 1) / 100


def _count(feature: Feature, edges: Floats | None) -> int:
    return 1 + (feature.levels if edges is None else len(edges) + 1)


def _levels(values: Floats, feature: Feature, edges: Floats | None) -> Ints:
    levels = values if edges is None else np.searchsorted(edges, values, "right")
    return np.where(np.isnan(values), _count(feature, edges) - 1, levels).astype(np.intp)


def _between(levels: Ints, z: Floats) -> float:
    """The sum of squares between levels of standardised values, less what chance gives."""
    rows = np.bincount(levels)
    return float(np.sum(np.bincount(levels, z)[rows > 0] ** 2 / rows[rows > 0] - 1))


def _quantiles(levels: Ints, y: Floats, w: Floats, shares: Floats) -> Floats:
    """Each level's quantiles, at its own row of `shares`."""
    order, mass = np.lexsort((y, levels)), np.bincount(levels, w, len(shares))
    reached = (np.cumsum(mass) - mass)[:, None] + mass[:, None] * shares
    return y[order][np.searchsorted(np.cumsum(w[order]), reached).clip(max=len(y) - 1)]


def _fit(loss: Loss, levels: Ints, count: int, data: LabelledData, w: Floats) -> tuple[Floats, ...]:
    """Each level's best action, mean and quantiles."""
    y, mass = data.outcomes, np.bincount(levels, w, count)
    grid = _quantiles(levels, y, w, np.tile(_GRID, (count, 1)))
    means = np.bincount(levels, w * y, count) / np.where(mass, mass, 1)
    few = np.bincount(levels, minlength=count) < _FEWEST
    grid[few], means[few] = Empirical(y, w).ppf(_GRID), np.average(y, weights=w)
    if loss.columns and (slopes := loss.row_slopes(data.cost_columns)):
        under, over = (np.bincount(levels, w * s, count).astype(float) for s in slopes)
        own = _quantiles(levels, y, w * sum(slopes), critical_level(under, over)[:, None])[:, 0]
        own[few | (under + over == 0)] = loss.best_constant(y, w, data.cost_columns)
        return own, means, grid
    return means if loss.statistic == "mean" else loss.best(Empirical(grid)), means, grid


def _cv_cost(loss: Loss, levels: Ints, data: LabelledData, w: Floats) -> float:
    total, count = 0.0, int(levels.max()) + 1
    for test in np.arange(len(w)) % 3 == np.arange(3)[:, None]:
        actions = _fit(loss, levels[~test], count, data.take(~test), w[~test])[0]
        total += float(w[test] @ data.take(test).cost(loss, actions[levels[test]]))
    return total
