"""What the projections share."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from minrisk.arrays import Floats
from minrisk.models.merging import Mergeable


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Mergeable):
    """coordinates = (x - mean_) components_ᵀ."""

    mean_: Floats
    components_: Floats

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    def transform(self, X: ArrayLike) -> Floats:
        return (self._new_rows(X) - self.mean_) @ self.components_.T

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def signed(directions: Floats) -> Floats:
    """Each direction turned so that its largest entry (the first, in a near tie) is positive."""
    size = np.abs(directions)
    largest = np.argmax(size >= (1 - 1e-6) * size.max(axis=1, keepdims=True), axis=1)
    return directions * np.where(directions[np.arange(len(size)), largest] < 0, -1, 1)[:, None]
