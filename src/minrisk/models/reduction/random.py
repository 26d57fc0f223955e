"""A projection that needs no model: random directions nearly keep the distances between rows."""

import numpy as np
from sklearn.utils import check_random_state

from minrisk.arrays import Array, Floats
from minrisk.models.base import Unsupervised
from minrisk.models.checks import whole
from minrisk.models.reduction.base import Projection
from minrisk.statistics import Moments


class RandomProjection(Projection, Unsupervised):
    """Entries are drawn from Normal(0, 1/k), so each squared distance is right on average, with
    a relative standard deviation of √(2/k). The rows give only the centre."""

    def __init__(self, n_components: int = 2, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> Moments:
        return Moments.of(X, weights, diagonal=True)

    def _solve(self, statistic: Moments) -> None:
        k = whole("n_components", self.n_components)
        draws = check_random_state(self.random_state).standard_normal((k, len(statistic.mean)))
        self.mean_, self.components_ = statistic.mean, draws / np.sqrt(k)
