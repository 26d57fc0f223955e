"""What k-means and agglomeration share: clusters that are kept as their centres."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from minrisk.arrays import Floats, Ints
from minrisk.models.base import Unsupervised
from minrisk.models.checks import whole
from minrisk.passes import one_thread
from minrisk.statistics import Moments


class Centres(ClusterMixin, Unsupervised, ABC):
    """Columns keep their relative scales, as in scikit-learn. The largest cluster is number 0."""

    n_clusters: int

    @abstractmethod
    def _partition(self, z: Floats, weights: Floats, k: int) -> Ints:
        """The cluster of each distinct row."""

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        rows, _, weights = self._rows(X, None, sample_weight)
        # Distinct rows in sorted order, so that neither order nor repetition moves the result.
        rows, inverse = np.unique(rows, axis=0, return_inverse=True)
        weights, n = np.bincount(inverse, weights).astype(float), len(rows)
        k = whole("n_clusters", self.n_clusters, 1, n, f"n_samples={n} distinct rows")
        moments = Moments.of(rows, weights, diagonal=True)
        centred = rows - moments.mean
        with one_thread():
            z = centred / (np.sqrt(moments.variance.mean()) or 1)
            found = self._partition(z, weights, k) if k > 1 else np.zeros(n, np.intp)
        found = np.unique(found, return_inverse=True)[1]
        labels = np.argsort(np.argsort(-np.bincount(found, weights), kind="stable"))[found]
        centres = cluster_means(centred, weights, labels)
        self.cluster_centers_ = moments.mean + centres
        self.inertia_ = float(weights @ np.sum((centred - centres[labels]) ** 2, axis=1))
        every = self.predict(X)  # for the rows of weight 0
        kept = slice(None) if sample_weight is None else np.asarray(sample_weight) > 0
        every[kept] = labels[inverse]
        self.labels_ = every
        return self

    @cached_property
    def labels_(self) -> Ints:
        """Each fitted row's cluster. As a cached value, it stays out of model files."""
        raise AttributeError("labels_ is set by fit, and is not saved; use predict")

    def predict(self, X: ArrayLike) -> Ints:
        """The nearest centre."""
        return nearest(self._new_rows(X), self.cluster_centers_)


def nearest(rows: Floats, centres: Floats) -> Ints:
    """Return each row's nearest centre, by differences: |x|² - 2xc + |c|² would lose digits."""
    return cdist(rows, centres, "sqeuclidean").argmin(axis=1)


def cluster_means(rows: Floats, weights: Floats, labels: Ints) -> Floats:
    totals = [np.bincount(labels, weights * column) for column in rows.T]
    return (np.array(totals) / np.bincount(labels, weights)).T
