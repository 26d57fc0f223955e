"""Linear and quadratic discriminant analysis."""

from dataclasses import replace
from functools import reduce

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import no_such
from minrisk.families.gaussian import WEAK
from minrisk.families.multivariate import NormalInverseWishart
from minrisk.models.classification import diagonal
from minrisk.models.classification.generative import FLAT, GenerativeClassifier, regularised
from minrisk.models.derived import derived_from
from minrisk.statistics import Moments

_KINDS = ("tied", "full", "diag")


class GaussianDiscriminant(GenerativeClassifier):
    """A Gaussian for each class, its covariance "tied" (LDA), "full" (QDA) or "diag".

    On standardised columns, a covariance of n rows gets (`reg_covar` / n) I added; 0 is maximum
    likelihood. The default is 1e-6, and 1 along any direction in which those rows have no spread.
    Directions in which no rows differ, from constant or collinear columns, are left out.

    With `posterior`, each class is the Student t predictive of a weak conjugate prior, which
    allows for having few rows. It has `df_` degrees of freedom, and `covariance_` is its scale.

    One-hot columns are far from Gaussian: prefer "tied" for them, or give `NaiveBayes` the codes.
    """

    def __init__(
        self,
        covariance: str = "tied",
        reg_covar: float | None = None,
        *,
        priors: ArrayLike | None = None,
        posterior: bool = False,
    ) -> None:
        self.covariance = covariance
        self.reg_covar = reg_covar
        self.priors = priors
        self.posterior = posterior

    def _statistic(self, X: Floats, weights: Floats) -> Moments:
        if self.covariance not in _KINDS:
            raise no_such("covariance", self.covariance, _KINDS)
        return Moments.of(X, weights, diagonal=self.covariance == "diag")

    def _estimate(self) -> None:
        classes: list[Moments] = self.statistics_
        if self.covariance == "diag":
            found = diagonal.estimate(classes, self.reg_covar, self.posterior)
            self.means_, self.covariance_, self.df_ = found
            return
        total = reduce(Moments.merge, classes)
        self.means_ = np.array([each.mean if each.count else total.mean for each in classes])
        self.df_ = None
        if self.covariance == "tied":
            classes = [Moments(total.count, total.mean, np.sum([c.scatter for c in classes], 0))]

        sd = np.sqrt(total.variance)[:, None]
        per_sd = np.divide(1, sd, out=np.zeros_like(sd), where=sd > 0)
        spread, axes = np.linalg.eigh(per_sd * total.covariance * per_sd.T)
        span = axes[:, spread > FLAT]
        if self.posterior and span.size:
            centres, scales, self.df_ = self._predictives(total, span, per_sd)
            self.means_ = total.mean + centres @ (sd * span).T
            variances, rotations = np.linalg.eigh(scales)
        else:
            within = np.array([(per_sd * span).T @ c.covariance @ (per_sd * span) for c in classes])
            variances, rotations = np.linalg.eigh(within)
            counts = np.array([[c.count] for c in classes])
            variances = regularised(variances, counts, self.reg_covar)

        root = sd * span @ rotations * np.sqrt(variances)[:, None]
        covariances = root @ root.mT
        self.covariance_ = covariances[0] if self._shared else covariances
        self.whitening_ = per_sd * span @ rotations / np.sqrt(variances)[:, None]
        self.log_determinants_ = np.log(variances).sum(axis=1)

    @property
    def _shared(self) -> bool:
        return self.covariance == "tied" and self.df_ is None

    def _predictives(
        self, total: Moments, span: Floats, per_sd: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Centres, scales and degrees of freedom within `span`, under the prior of "diag"."""
        basis, d = per_sd * span, span.shape[1]
        scatter = np.sum([np.diag(c.scatter) for c in self.statistics_], axis=0)
        share = diagonal.within_share(scatter, total, self.reg_covar)
        scale = 2 * (span.T * share) @ span
        prior = NormalInverseWishart(np.zeros(d), WEAK * share.min(), d + 1, scale)
        each = [
            prior.fit_statistic(
                Moments(c.count, (c.mean - total.mean) @ basis, basis.T @ c.scatter @ basis)
            )
            for c in self.statistics_
        ]
        if self.covariance == "tied":  # the one covariance learns from every class
            scale = scale + sum(posterior.scale - scale for posterior in each)
            each = [replace(p, df=d + 1 + float(total.count), scale=scale) for p in each]
        found = [posterior.predictive for posterior in each]
        centres, scales, df = (
            np.array([getattr(t, x) for t in found]) for x in ("loc", "scale", "df")
        )
        return centres, scales, df

    @derived_from("whitening_")
    def _line(self) -> tuple[Floats, Floats, Floats]:
        centre, W = self.priors_ @ self.means_, self.whitening_[0]
        means = (self.means_ - centre) @ W
        return centre, W @ means.T, np.sum(means**2, axis=1) / 2

    def _log_densities(self, X: Floats) -> Floats:
        """-½ (|Wᵀ(x - m)|² + log det Σ), where W Wᵀ = Σ⁻¹."""
        if self.covariance == "diag":
            return diagonal.log_densities(X, self.means_, self.covariance_, self.df_)
        if self._shared:
            # The term in x² is shared. Leaving it out keeps the digits of a distant row.
            centre, slopes, offsets = self._line
            return (X - centre) @ slopes - offsets
        pairs = zip(self.means_, self.whitening_, strict=True)
        squares = np.column_stack([np.sum(((X - m) @ W) ** 2, axis=1) for m, W in pairs])
        if (df := self.df_) is not None:
            d = self.whitening_.shape[-1]
            constant = d * np.log(df) - 2 * (
                scipy.special.gammaln((df + d) / 2) - scipy.special.gammaln(df / 2)
            )
            squares = (df + d) * np.log1p(squares / df) + constant
        return -(squares + self.log_determinants_) / 2
