"""Linear regression averaged over which columns it uses."""

from collections.abc import Iterator
from numbers import Real

import numpy as np
from scipy import special

from minrisk.arrays import Floats, Mask
from minrisk.distributions import Mixture, StudentT
from minrisk.errors import InputError
from minrisk.models.checks import whole
from minrisk.models.regression.lasso import standardised
from minrisk.models.regression.linear import GaussianLinearModel, least_variance
from minrisk.models.regression.subset_search import Search
from minrisk.models.regression.zellner import null_log_evidence
from minrisk.statistics.regression import RegressionStatistic

_MOST_ENUMERATED = 20


class SubsetAverage(GaussianLinearModel):
    """Each column is in with probability `prior_inclusion`, under Zellner's prior of strength `g`.

    `g=None` is the Zellner-Siow prior. Up to 20 columns every subset is scored; past that, a chain
    takes `n_iter` steps and `log_evidence_` is None. `inclusion_` is each column's probability.
    Predictions average `subsets_` by `weights_`: at most 512, likeliest first, that stand for all.

    Lower `prior_inclusion` when few of many columns should matter, and check a chain with a second
    seed. A subset with a constant column, or with columns that determine one another, has no
    probability.
    """

    subsets_: Mask
    weights_: Floats
    shrinkage_: Floats

    def __init__(
        self,
        g: float | None = None,
        prior_inclusion: float = 0.5,
        n_iter: int = 10_000,
        random_state: int = 0,
    ) -> None:
        self.g = g
        self.prior_inclusion = prior_inclusion
        self.n_iter = n_iter
        self.random_state = random_state

    def _solve(self, statistic: RegressionStatistic) -> None:
        if not (self.g is None or (isinstance(self.g, Real) and 0 < self.g < np.inf)):
            raise InputError("g must be None, or a finite number above 0")
        if not (isinstance(self.prior_inclusion, Real) and 0 < self.prior_inclusion < 1):
            raise InputError("prior_inclusion must be above 0 and below 1")
        steps, (factor, scale) = whole("n_iter", self.n_iter), _standardised(statistic)
        search = Search(factor, statistic.count, self.g, special.logit(self.prior_inclusion))
        few = statistic.n_inputs <= _MOST_ENUMERATED
        found = search.enumerate() if few else search.sample(steps, self.random_state)

        self.inclusion_ = np.minimum(found.inclusion, 1)
        self.subsets_, self.weights_ = found.subsets, found.weights
        null = null_log_evidence(statistic)
        self.log_evidence_ = None if found.log_factor is None else null + found.log_factor
        _, coefs, unexplained = zip(*_fits(factor, found.subsets), strict=True)
        self.shrinkage_ = search.factors(np.array(unexplained), found.subsets.sum(axis=1))[1]
        self.coef_ = (self.weights_ * self.shrinkage_) @ np.array(coefs) * scale[-1] / scale[:-1]
        self.intercept_ = float(statistic.mean[-1] - statistic.mean[:-1] @ self.coef_)

    def _dist(self, X: Floats) -> Mixture:
        """A Student t for each subset, with s = g / (1 + g) at its posterior mean."""
        statistic, n = self.statistic_, self.statistic_.count
        factor, scale = _standardised(statistic)
        Z, parts = (X - statistic.mean[:-1]) / scale[:-1], []
        squares, least = n * statistic.std[-1] ** 2, least_variance(statistic)[0]
        fits = _fits(factor, self.subsets_)
        for subset, s, (root, coef, u) in zip(self.subsets_, self.shrinkage_, fits, strict=True):
            variance = max(squares * (1 - s + s * u) / max(n - 1, 1), least)
            spread = variance * (1 + (1 + s * np.sum((Z[:, subset] @ root) ** 2, axis=1)) / n)
            line = statistic.mean[-1] + s * scale[-1] * (Z @ coef)
            parts.append(StudentT(max(n - 1, 3), line, np.sqrt(spread)))
        return Mixture(parts, self.weights_)


def _standardised(statistic: RegressionStatistic) -> tuple[Floats, Floats]:
    factor, scale = standardised(statistic)
    factor[-1, -1] += not factor[:, -1].any()  # no column explains a constant target
    return factor, scale


def _fits(factor: Floats, subsets: Mask) -> Iterator[tuple[Floats, Floats, float]]:
    """Each subset's least squares: a root of the inverse correlations, coefficients and 1 - R²."""
    for subset in subsets:
        R = np.asarray(np.linalg.qr(factor[:, np.append(subset, True)], mode="r"))
        root, coef = np.linalg.inv(R[:-1, :-1]), np.zeros(len(subset))
        coef[subset] = root @ R[:-1, -1]
        yield root, coef, R[-1, -1] ** 2
