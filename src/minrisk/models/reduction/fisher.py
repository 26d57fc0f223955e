"""Fisher's projection: the directions along which the classes stand furthest apart."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.models.reduction.base import Projection, checked_count, signed
from minrisk.models.reduction.spectrum import spectrum, statistic
from minrisk.statistics import Scaling


class FisherProjection(Projection):
    """Maximises vᵀBv / vᵀWv, for the covariances B between classes and W within them.

    There is at most one direction fewer than classes. Each has unit variance within a class.
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows, targets, weights = self._rows(X, y, sample_weight)
        check_classification_targets(targets)
        self.classes_, codes = np.unique(targets, return_inverse=True)
        c, d = len(self.classes_), rows.shape[1]
        if c < 2:
            raise InputError("Fisher's projection needs two classes, but there is one class")
        k = min(c - 1, d)
        if self.n_components is not None:
            limit = f"{c} classes and n_features={d}"
            k = checked_count("n_components", self.n_components, 1, k, limit)

        scaling = Scaling.of(rows, weights)
        z, sizes = scaling.standardise(rows), np.bincount(codes, weights)
        means = np.array([weights[codes == j] @ z[codes == j] for j in range(c)]) / sizes[:, None]
        within, axes = spectrum(statistic(z - means[codes], weights))
        # With too few rows W is singular, and any classes at all could be parted exactly.
        ridge = 1e-10 if max(len(z), sizes.sum()) - c >= d else 1.0

        def whiten(v: Floats) -> Floats:
            """v (W + ridge I)^(-1/2)."""
            along = v @ axes.T
            return along / np.sqrt(within + ridge) @ axes + (v - along @ axes) / np.sqrt(ridge)

        between = np.sqrt(sizes / sizes.sum())[:, None] * means
        _, singular, directions = np.linalg.svd(whiten(between), full_matrices=False)
        self.mean_ = scaling.centre
        self.components_ = signed(whiten(directions[:k])) / scaling.scale
        self.explained_variance_ratio_ = singular[:k] ** 2 / (np.sum(singular**2) or 1)
        return self
