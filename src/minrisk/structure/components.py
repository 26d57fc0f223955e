"""Every kind of clustering, kept as one Gaussian for each cluster."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.models.mixture.gaussians import Gaussians
from minrisk.statistics import Scaling

_BLUR = 0.2  # standard deviations


@dataclass(frozen=True, eq=False)
class Components:
    """A Gaussian for each cluster, in the columns' units. A covariance may be just a diagonal."""

    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def of_mixture(cls, mixture: Any) -> Self:
        covariances = mixture.covariances_
        if mixture.covariance_type == "tied":
            covariances = np.repeat(covariances[None], len(mixture.means_), axis=0)
        return cls(mixture.weights_, mixture.means_, covariances)

    @classmethod
    def of_centres(cls, centres: Floats, variance: float, scaling: Scaling) -> Self:
        """Give the centres equal weights and one round covariance, so the nearest is likeliest."""
        k = len(centres)
        spread = np.tile(max(variance, 1e-6) * scaling.scale**2, (k, 1))
        return cls(np.full(k, 1 / k), scaling.restore(centres), spread)

    def take(self, clusters: Ints | Mask) -> Self:
        weights = self.weights[clusters]
        return type(self)(weights / weights.sum(), self.means[clusters], self.covariances[clusters])

    def log_joint(self, values: Floats) -> Floats:
        """log p(cluster, the cells that a row has)."""
        stack = Gaussians.of(self.weights[None], self.means[None], self.covariances[None])
        return stack.log_joint(values)

    def marginal(self, columns: list[int]) -> Self:
        """The same clusters in these columns alone, with whole matrices."""
        own = self.covariances[:, columns]
        matrices = own[:, :, columns] if own.ndim == 3 else own[:, :, None] * np.eye(len(columns))
        return type(self)(self.weights, self.means[:, columns], matrices)

    def blurred(self, few: Mask, scaling: Scaling, widen: bool) -> Self:
        """Move each mean of `few` cells to a coarse grid, lest it give those cells away."""
        cells = np.floor(scaling.standardise(self.means) / _BLUR + 0.25) + 0.25
        means = np.where(few, scaling.restore(_BLUR * cells), self.means)
        extra = widen * few * (_BLUR * scaling.scale / 2) ** 2
        if self.covariances.ndim == 3:
            extra = extra[:, :, None] * np.eye(few.shape[1])
        return replace(self, means=means, covariances=self.covariances + extra)
