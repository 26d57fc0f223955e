"""Polynomial regression, with every score that can choose its degree."""

from math import comb
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import PolynomialFeatures

from minrisk.arrays import Floats
from minrisk.distributions import StudentT
from minrisk.errors import InputError, listing
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.regression.bayesian import BayesianLinearRegression
from minrisk.models.regression.least_squares import LeastSquares
from minrisk.models.regression.zellner import bayes_factors, null_log_evidence
from minrisk.statistics import RegressionStatistic, Scaling

_MOST_TERMS = 5000


class PolynomialRegression(ProbabilisticRegressor):
    """Least squares on all products of up to `degree` inputs, with classical prediction intervals.

    `polynomial_` is on the standardised inputs, ordered as scikit-learn's `PolynomialFeatures`.
    `log_evidence_` is under the Zellner-Siow prior, and compares fits to the same targets only.
    """

    scaling_: Scaling
    statistic_: RegressionStatistic
    polynomial_: Floats
    coef_factor_: Floats
    variance_: float
    df_: float

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        if not (isinstance(self.degree, Integral) and self.degree >= 0):
            raise InputError(f"degree must be a whole number, not {listing([self.degree])}")
        inputs, targets, weights = self._rows(X, y, sample_weight)
        if (size := comb(inputs.shape[1] + self.degree, self.degree)) > _MOST_TERMS:
            raise InputError(
                f"degree {self.degree} makes {size:,} terms; the most is {_MOST_TERMS:,}"
            )
        scaling = Scaling.of(inputs, weights)
        # An infinite scale takes a constant column out, whatever it holds in new rows.
        self.scaling_ = Scaling(scaling.centre, np.where(np.ptp(inputs, 0), scaling.scale, np.inf))
        terms = self._terms(inputs)
        terms[:, np.ptp(terms, axis=0) < 1e-5] = 0  # such as the square of a column of ±1
        self.statistic_ = statistic = RegressionStatistic.of(terms, targets, weights)

        fit = LeastSquares().fit_statistic(statistic)
        self.polynomial_ = np.append(fit.intercept_, fit.coef_)
        self.log_likelihood_, self.n_parameters_ = fit.log_likelihood_, fit.n_parameters_
        unexplained = np.array([fit.variance_ / max(statistic.std[-1] ** 2, fit.variance_)])
        factor = bayes_factors(unexplained, np.array([fit.rank_]), statistic.count)[0]
        self.log_evidence_ = null_log_evidence(statistic) + float(factor[0])

        spread = BayesianLinearRegression(0).fit_statistic(statistic)
        self.variance_, self.coef_factor_ = spread.variance_, spread.coef_factor_
        self.df_ = max(spread.df_, 3.0)  # with fewer, the variance is infinite or nearly so
        return self

    def _terms(self, X: Floats) -> Floats:
        return PolynomialFeatures(self.degree).fit_transform(self.scaling_.standardise(X))[:, 1:]

    def _dist(self, X: Floats) -> StudentT:
        terms = self._terms(X)
        slopes = np.sum(((terms - self.statistic_.mean[:-1]) @ self.coef_factor_) ** 2, axis=1)
        spread = self.variance_ * (1 + 1 / self.statistic_.count) + slopes
        curve = self.polynomial_[0] + terms @ self.polynomial_[1:]
        return StudentT(self.df_, curve, np.sqrt(spread))
