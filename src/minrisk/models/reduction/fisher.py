"""Fisher's projection: the directions along which the classes stand furthest apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from minrisk.arrays import Array, Floats
from minrisk.models.checks import whole
from minrisk.models.merging import Incomplete, on_all_labels
from minrisk.models.reduction.base import Projection, signed
from minrisk.models.reduction.spectrum import ThinMoments, spectrum
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class Classes:
    """Each class's weight and mean, and a root R of the scatter within them all, RᵀR."""

    labels: Array
    sizes: Floats
    means: Floats
    root: Floats
    rows: int

    def merge(self, other: Self) -> Self:
        """A class in both parts adds δδᵀ n₁n₂ / n to the scatter, for the gap δ in its mean."""
        labels, ours = on_all_labels(self.labels, self.sizes, other.labels)
        theirs = on_all_labels(other.labels, other.sizes, labels)[1]
        start, end = (on_all_labels(part.labels, part.means, labels)[1] for part in (self, other))
        share, gap = theirs / (ours + theirs), end - start
        rows = np.vstack([self.root, other.root, np.sqrt(ours * share)[:, None] * gap])
        means, root = start + share[:, None] * gap, np.asarray(np.linalg.qr(rows, mode="r"))
        return type(self)(labels, ours + theirs, means, root, self.rows + other.rows)


class FisherProjection(Projection):
    """Maximises vᵀBv / vᵀWv, for the covariances B between classes and W within them.

    There is at most one direction fewer than classes. Each has unit variance within a class.
    `partial_fit` takes rows of any classes, and there is a fit once it has had enough classes.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _new_rows(self, X: ArrayLike) -> Floats:
        return self._validated(X)  # with one class so far it has columns, and no fit

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> Classes:
        check_classification_targets(y)
        labels, codes = np.unique(y, return_inverse=True)
        members = (codes == j for j in range(len(labels)))
        means = np.array([Moments.of(X[m], weights[m], diagonal=True).mean for m in members])
        root = np.asarray(np.linalg.qr(np.sqrt(weights)[:, None] * (X - means[codes]), mode="r"))
        return Classes(labels, np.bincount(codes, weights).astype(float), means, root, len(X))

    def _solve(self, statistic: Classes) -> None:
        (c, d), sizes, n = statistic.means.shape, statistic.sizes, statistic.sizes.sum()
        k = min(c - 1, d)
        if self.n_components is not None:
            k = whole("n_components", self.n_components, 1, d, f"n_features={d}")
        if c < 2:
            raise Incomplete("Fisher's projection needs two classes, but there is one class")
        if k >= c:
            raise Incomplete(f"n_components can be at most {c - 1} with {c} classes")

        centres = Moments.of(statistic.means, sizes, diagonal=True)
        spread = np.sqrt((centres.scatter + np.sum(statistic.root**2, axis=0)) / n)
        scale = np.where(spread > 0, spread, 1)
        means = (statistic.means - centres.mean) / scale
        within, axes = spectrum(ThinMoments(np.asarray(n), np.zeros(d), statistic.root / scale))
        # With too few rows W is singular, and any classes at all could be parted exactly.
        ridge = 1e-10 if max(statistic.rows, n) - c >= d else 1.0

        def whiten(v: Floats) -> Floats:
            """v (W + ridge I)^(-1/2)."""
            along = v @ axes.T
            return along / np.sqrt(within + ridge) @ axes + (v - along @ axes) / np.sqrt(ridge)

        between = np.sqrt(sizes / n)[:, None] * means
        _, singular, directions = np.linalg.svd(whiten(between), full_matrices=False)
        self.classes_, self.mean_ = statistic.labels, centres.mean
        self.components_ = signed(whiten(directions[:k])) / scale
        self.explained_variance_ratio_ = singular[:k] ** 2 / (np.sum(singular**2) or 1)
