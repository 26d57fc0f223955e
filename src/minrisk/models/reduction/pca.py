"""Principal components: the projection with the least squared error of reconstruction."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Array, Floats
from minrisk.models.base import Unsupervised
from minrisk.models.checks import whole
from minrisk.models.reduction.base import Projection
from minrisk.models.reduction.spectrum import Statistic, merged, spectrum, statistic


class PCA(Projection, Unsupervised):
    """The leading eigenvectors of the covariance. Columns are centred, but keep their scales.

    By default there are as many components as columns or, with fewer rows, as those rows span.
    """

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> Statistic:
        return statistic(X, weights)

    def _joined(self, first: Statistic, second: Statistic) -> Statistic:
        return merged(first, second)

    def inverse_transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.mean_ + np.asarray(X, dtype=float) @ self.components_

    def _solve(self, moments: Statistic) -> None:
        n, d = float(moments.count), len(moments.mean)
        wanted = self.n_components
        k = 0 if wanted is None else whole("n_components", wanted, 1, d, f"n_features={d}")
        variances, axes = spectrum(moments, k or d * (n >= d))
        k = k or len(axes)
        self.mean_, self.components_ = moments.mean, axes[:k]
        # Over n - 1, as in scikit-learn, unless the weights are shares and not counts.
        self.explained_variance_ = variances[:k] * (n / (n - 1) if n > 1 + 1e-9 else 1)
        self.explained_variance_ratio_ = variances[:k] / (variances.sum() or 1)
        self.singular_values_ = np.sqrt(n * variances[:k])
