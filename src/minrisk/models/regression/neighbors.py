"""The targets of the nearest rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, Mask
from minrisk.distributions import Empirical
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.checks import whole
from minrisk.statistics.scaling import Scaling

if TYPE_CHECKING:
    from sklearn.neighbors import NearestNeighbors

_MOST_VALUES = 256  # kept from a crowd of tied rows
_BLOCK = 2_000_000  # distances at a time


class NeighborsRegressor(ProbabilisticRegressor):
    """The empirical distribution of the nearest targets, by distance on standardised columns.

    Rows are taken until their weight reaches `n_neighbors`. Those tied for the last place share
    it, so the order of the rows doesn't matter. The fitted model holds its rows.
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        whole("n_neighbors", self.n_neighbors)
        inputs, targets, weights = self._rows(X, y, sample_weight)
        self.scaling_ = Scaling.of(inputs, weights)
        self.rows_ = StoredRows(self.scaling_.standardise(inputs), targets.copy(), weights)
        return self

    def _dist(self, X: Floats) -> Empirical:
        varies = self.rows_.inputs.any(axis=0)
        return self.rows_.near(self.scaling_.standardise(X) * varies, self.n_neighbors)


@dataclass(frozen=True, eq=False)
class StoredRows:
    inputs: Floats
    targets: Floats
    weights: Floats

    @cached_property
    def _index(self) -> "NearestNeighbors":
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors().fit(self.inputs)

    def near(self, points: Floats, k: float) -> Empirical:
        # Enough rows to weigh k even if they are the lightest, and one more to reveal a tie.
        n = len(self.weights)
        width = min(int(np.searchsorted(np.cumsum(np.sort(self.weights)), k)) + 2, n)
        points, places = np.unique(points, axis=0, return_inverse=True)
        distances, nearest = self._index.kneighbors(points, width)
        squares, weights = distances**2, self.weights[nearest]
        last = np.minimum(np.sum(np.cumsum(weights, axis=1) < k * (1 - 1e-12), axis=1), width - 1)
        edge = np.take_along_axis(squares, last[:, None], 1)
        values, mass = self.targets[nearest], _shares(squares, edge, weights, k)

        crowded = np.flatnonzero(_tied(squares, edge)[:, -1] & (width < n))
        crowds = list(self._crowds(points, edge, crowded, k))
        extra = (0, 0), (0, max([width, *(len(listed) for listed, _ in crowds)]) - width)
        values, mass = np.pad(values, extra), np.pad(mass, extra)
        for row, (listed, share) in zip(crowded, crowds, strict=True):
            mass[row] = 0
            values[row, : len(listed)], mass[row, : len(listed)] = listed, share
        # An unused place repeats a real neighbour, so that it is never taken for an outcome.
        return Empirical(np.where(mass > 0, values, values[:, :1])[places], mass[places])

    def _crowds(
        self, points: Floats, edge: Floats, crowded: Ints, k: float
    ) -> Iterator[tuple[Floats, Floats]]:
        """Targets and their weights, for points whose tie runs on past the rows looked up."""
        from sklearn.metrics.pairwise import euclidean_distances

        step = max(_BLOCK // len(self.weights), 1)
        for start in range(0, len(crowded), step):
            rows = crowded[start : start + step]
            block = euclidean_distances(points[rows], self.inputs, squared=True)
            for squares, limit in zip(block, edge[rows], strict=True):
                within = np.flatnonzero(squares <= limit + _slack(limit))
                mass = _shares(squares[within], limit, self.weights[within], k)
                yield _condense(self.targets[within], mass)


def _slack(edge: Floats) -> Floats:
    """Squared distances this close differ only by rounding, which depends on the units."""
    return 1e-6 * edge + 1e-10


def _tied(squares: Floats, edge: Floats) -> Mask:
    return np.abs(squares - edge) <= _slack(edge)


def _shares(squares: Floats, edge: Floats, weights: Floats, k: float) -> Floats:
    """Rows inside the edge count in full, and those on it share what is left of k."""
    tied = _tied(squares, edge)
    inside, on = weights * (~tied & (squares < edge)), weights * tied
    left = (k - inside.sum(axis=-1, keepdims=True)) / on.sum(axis=-1, keepdims=True)
    return inside + on * np.minimum(left, 1)


def _condense(targets: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """The distinct targets; if there are too many, the means of runs of equal weight."""
    values, places = np.unique(targets, return_inverse=True)
    mass = np.bincount(places, mass).astype(float)
    if len(values) <= _MOST_VALUES:
        return values, mass
    middle = (np.cumsum(mass) - mass / 2) / mass.sum()
    runs = np.unique(np.floor(middle * _MOST_VALUES + 1e-9), return_inverse=True)[1]
    total = np.bincount(runs, mass).astype(float)
    means = np.bincount(runs, mass * values) / total
    return (means.round() if np.all(values == values.round()) else means), total
