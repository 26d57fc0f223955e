"""A projection that needs no model: random directions nearly keep the distances between rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from minrisk.models.checks import whole
from minrisk.models.merging import Mergeable
from minrisk.models.reduction.base import Projection
from minrisk.statistics import Moments


class RandomProjection(Projection, Mergeable):
    """Entries are drawn from Normal(0, 1/k), so each squared distance is right on average, with
    a relative standard deviation of √(2/k). The rows give only the centre."""

    def __init__(self, n_components: int = 2, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _summary(
        self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None, reset: bool
    ) -> Moments:
        return Moments.of(*self._weighted(X, sample_weight, reset), diagonal=True)

    def _solve(self, statistic: Moments) -> None:
        k = whole("n_components", self.n_components)
        draws = check_random_state(self.random_state).standard_normal((k, len(statistic.mean)))
        self.mean_, self.components_ = statistic.mean, draws / np.sqrt(k)
