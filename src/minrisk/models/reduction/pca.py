"""Principal components: the projection with the least squared error of reconstruction."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.models.reduction.base import Projection, checked_count
from minrisk.models.reduction.spectrum import Statistic, merged, spectrum, statistic


class PCA(Projection):
    """The leading eigenvectors of the covariance. Columns are centred, but keep their scales.

    By default there are as many components as columns or, with fewer rows, as those rows span.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        return self._solve(statistic(*self._weighted(X, sample_weight)))

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result is that of one fit to all the rows so far."""
        if not hasattr(self, "moments_"):
            return self.fit(X, y, sample_weight)
        more = statistic(*self._weighted(X, sample_weight, reset=False))
        return self._solve(merged(self.moments_, more))

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted to the rows of both."""
        check_is_fitted(self)
        check_is_fitted(other)
        names = [list(getattr(each, "feature_names_in_", ())) for each in (self, other)]
        if self.mean_.shape != other.mean_.shape or names[0] != names[1]:
            raise InputError("models merge only with the same columns, in the same order")
        both = clone(self)
        vars(both).update(vars(self))
        return both._solve(merged(self.moments_, other.moments_))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.mean_ + np.asarray(X, dtype=float) @ self.components_

    def _solve(self, moments: Statistic) -> Self:
        n, d = float(moments.count), len(moments.mean)
        wanted = self.n_components
        k = 0 if wanted is None else checked_count("n_components", wanted, 1, d, f"n_features={d}")
        variances, axes = spectrum(moments, k or d * (n >= d))
        k = k or len(axes)
        self.moments_, self.mean_, self.components_ = moments, moments.mean, axes[:k]
        # Over n - 1, as in scikit-learn, unless the weights are shares and not counts.
        self.explained_variance_ = variances[:k] * (n / (n - 1) if n > 1 + 1e-9 else 1)
        self.explained_variance_ratio_ = variances[:k] / (variances.sum() or 1)
        self.singular_values_ = np.sqrt(n * variances[:k])
        return self
