"""Linear and quadratic discriminant analysis."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import no_such
from minrisk.models.classification import diagonal
from minrisk.models.classification.generative import FLAT, GenerativeClassifier, regularised
from minrisk.statistics import Moments

_KINDS = ("tied", "full", "diag")


class GaussianDiscriminant(GenerativeClassifier):
    """A Gaussian for each class, its covariance "tied" (LDA), "full" (QDA) or "diag".

    On standardised columns, a covariance of n rows gets (`reg_covar` / n) I added; 0 is maximum
    likelihood. The default is 1e-6, and 1 along any direction in which those rows have no spread.
    Directions in which no rows differ, from constant or collinear columns, are left out.
    """

    def __init__(
        self,
        covariance: str = "tied",
        reg_covar: float | None = None,
        *,
        priors: ArrayLike | None = None,
    ) -> None:
        self.covariance = covariance
        self.reg_covar = reg_covar
        self.priors = priors

    def _statistic(self, X: Floats, weights: Floats) -> Moments:
        if self.covariance not in _KINDS:
            raise no_such("covariance", self.covariance, _KINDS)
        return Moments.of(X, weights, diagonal=self.covariance == "diag")

    def _estimate(self) -> None:
        classes: list[Moments] = self.statistics_
        if self.covariance == "diag":
            self.means_, self.covariance_ = diagonal.estimate(classes, self.reg_covar)
            return
        total = reduce(Moments.merge, classes)
        self.means_ = np.array([each.mean if each.count else total.mean for each in classes])
        if self.covariance == "tied":
            classes = [Moments(total.count, total.mean, np.sum([c.scatter for c in classes], 0))]

        sd = np.sqrt(total.variance)[:, None]
        per_sd = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
        spread, axes = np.linalg.eigh(per_sd * total.covariance * per_sd.T)
        span = axes[:, spread > FLAT]
        within = np.array([(per_sd * span).T @ c.covariance @ (per_sd * span) for c in classes])
        variances, rotations = np.linalg.eigh(within)
        variances = regularised(variances, np.array([[c.count] for c in classes]), self.reg_covar)

        root = sd * span @ rotations * np.sqrt(variances)[:, None]
        covariances = root @ root.mT
        self.covariance_ = covariances[0] if self.covariance == "tied" else covariances
        self.whitening_ = per_sd * span @ rotations / np.sqrt(variances)[:, None]
        self.log_determinants_ = np.log(variances).sum(axis=1)

    def _log_densities(self, X: Floats) -> Floats:
        """-½ (|Wᵀ(x - m)|² + log det Σ), where W Wᵀ = Σ⁻¹."""
        if self.covariance == "diag":
            return diagonal.log_densities(X, self.means_, self.covariance_)
        if self.covariance == "tied":
            # The term in x² is shared. Leaving it out keeps the digits of a distant row.
            centre, W = self.priors_ @ self.means_, self.whitening_[0]
            means = (self.means_ - centre) @ W
            return (X - centre) @ (W @ means.T) - np.sum(means**2, axis=1) / 2
        pairs = zip(self.means_, self.whitening_, strict=True)
        squares = np.column_stack([np.sum(((X - m) @ W) ** 2, axis=1) for m, W in pairs])
        return -(squares + self.log_determinants_) / 2
