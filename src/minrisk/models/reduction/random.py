"""A projection that needs no model: random directions nearly keep the distances between rows."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from minrisk.models.reduction.base import Projection, checked_count
from minrisk.statistics import Scaling


class RandomProjection(Projection):
    """Entries are drawn from Normal(0, 1/k), so each squared distance is right on average, with
    a relative standard deviation of √(2/k). The rows give only the centre."""

    def __init__(self, n_components: int = 2, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        rows, weights = self._weighted(X, sample_weight)
        k = checked_count("n_components", self.n_components, 1, np.inf, "")
        draws = check_random_state(self.random_state).standard_normal((k, rows.shape[1]))
        self.mean_, self.components_ = Scaling.of(rows, weights).centre, draws / np.sqrt(k)
        return self
