"""The classes of the nearest rows."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.checks import positive
from minrisk.statistics import Scaling

if TYPE_CHECKING:
    from sklearn.neighbors import NearestNeighbors

_TIE = 1e-6  # standard deviations: distances this close differ by rounding alone
_CELLS = 2**22  # votes held at a time


class NeighborsClassifier(ProbabilisticClassifier):
    """Votes of the nearest rows, on standardised columns. The fitted model holds its rows.

    The nearest rows vote until their weight reaches `n_neighbors`, by default the square root of
    the total weight; rows tied with the last one vote too. One more vote is split by the classes'
    overall shares, so that none has probability 0.
    """

    def __init__(self, n_neighbors: int | None = None) -> None:
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        wanted = np.ceil(np.sqrt(weights.sum())) if self.n_neighbors is None else self.n_neighbors
        self.n_neighbors_ = positive("n_neighbors", wanted)
        self.scaling_ = Scaling.of(inputs, weights).without_constants(inputs)
        distinct, place = np.unique(inputs, axis=0, return_inverse=True)
        self.rows_ = self.scaling_.standardise(distinct)
        self.votes_ = np.zeros((len(distinct), len(self.classes_)))
        np.add.at(self.votes_, (place, codes), weights)
        self.__dict__.pop("_index", None)
        _ = self._index  # built now, so that predicting changes nothing
        return self

    @cached_property
    def _index(self) -> "NearestNeighbors":
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors().fit(self.rows_)

    def _votes(self, Z: Floats, reach: int) -> Floats:
        """The votes among the `reach` nearest distinct rows, looking further where needed."""
        reach = min(reach, len(self.rows_))
        step = max(1, _CELLS // (reach * len(self.classes_)))
        if len(Z) > step:
            return np.vstack([self._votes(Z[i : i + step], reach) for i in range(0, len(Z), step)])
        distance, nearest = self._index.kneighbors(Z, reach)
        held = np.cumsum(self.votes_.sum(axis=1)[nearest], axis=1)
        enough = held >= self.n_neighbors_ * (1 - 1e-12)
        voting = distance <= np.where(enough, distance, np.inf).min(axis=1, keepdims=True) + _TIE
        votes = np.einsum("rn,rnk->rk", voting, self.votes_[nearest])
        if reach < len(self.rows_) and (unfinished := voting[:, -1]).any():
            votes[unfinished] = self._votes(Z[unfinished], 4 * reach)
        return votes

    def _logits(self, X: Floats) -> Floats:
        votes = self._votes(self.scaling_.standardise(X), int(self.n_neighbors_) + 8)
        return np.log(votes + self.votes_.sum(axis=0) / self.votes_.sum())
