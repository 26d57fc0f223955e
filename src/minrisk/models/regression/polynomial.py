"""Polynomial regression, with every score that can choose its degree."""

from math import comb

import numpy as np
import scipy
from scipy import special

from minrisk.arrays import Array, Floats
from minrisk.distributions import StudentT
from minrisk.errors import InputError
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.checks import whole
from minrisk.models.merging import Mergeable
from minrisk.models.regression.bayesian import BayesianLinearRegression
from minrisk.models.regression.least_squares import LeastSquares
from minrisk.models.regression.zellner import bayes_factors, null_log_evidence
from minrisk.statistics import Moments, RegressionStatistic, Scaling

_MOST_TERMS = 5000

_Summary = tuple[int, Moments, RegressionStatistic]  # the degree; of the inputs; of the terms


class PolynomialRegression(ProbabilisticRegressor, Mergeable):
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

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> _Summary:
        degree = whole("degree", self.degree, 0)
        check_terms(X.shape[1], degree)
        moments = Moments.of(X, weights, diagonal=True)
        terms = _terms(_scaling(moments).standardise(X), degree)
        return degree, moments, RegressionStatistic.of(terms, y, weights)

    def _joined(self, first: _Summary, second: _Summary) -> _Summary:
        if not first[0] == second[0] == self.degree:
            raise InputError("polynomials merge only if they have the same degree")
        moments = first[1].merge(second[1])
        ours, theirs = (_rescaled(part, _scaling(moments)) for part in (first, second))
        return first[0], moments, ours.merge(theirs)

    def _solve(self, summary: _Summary) -> None:
        _, moments, statistic = summary
        self.scaling_ = _scaling(moments)
        varies = np.append(statistic.std[:-1] >= 5e-6, True)  # unlike the square of a column of ±1
        if not varies.all():
            statistic = statistic.recoded(np.diag(varies * 1.0))
        self.statistic_ = statistic

        fit = LeastSquares().fit_statistic(statistic)
        self.polynomial_ = np.append(fit.intercept_, fit.coef_)
        self.log_likelihood_, self.n_parameters_ = fit.log_likelihood_, fit.n_parameters_
        unexplained = np.array([fit.variance_ / max(statistic.std[-1] ** 2, fit.variance_)])
        factor = bayes_factors(unexplained, np.array([fit.rank_]), statistic.count)[0]
        self.log_evidence_ = null_log_evidence(statistic) + float(factor[0])

        spread = BayesianLinearRegression(0).fit_statistic(statistic)
        self.variance_, self.coef_factor_ = spread.variance_, spread.coef_factor_
        self.df_ = max(spread.df_, 3.0)  # with fewer, the variance is infinite or nearly so

    def _dist(self, X: Floats) -> StudentT:
        statistic, terms = self.statistic_, _terms(self.scaling_.standardise(X), self.degree)
        slopes = np.sum(((terms - statistic.mean[:-1]) @ self.coef_factor_) ** 2, axis=1)
        spread = self.variance_ * (1 + 1 / statistic.count) + slopes
        curve = self.polynomial_[0] + terms @ self.polynomial_[1:]
        return StudentT(self.df_, curve, np.sqrt(spread))


def check_terms(columns: int, degree: int) -> None:
    if (size := comb(columns + degree, degree)) > _MOST_TERMS:
        raise InputError(f"degree {degree} makes {size:,} terms; the most is {_MOST_TERMS:,}")


def _scaling(moments: Moments) -> Scaling:
    """An infinite scale takes a constant column out, whatever it holds in new rows."""
    return Scaling(moments.mean, np.where(moments.scatter > 0, np.sqrt(moments.variance), np.inf))


def _terms(z: Floats, degree: int) -> Floats:
    from sklearn.preprocessing import PolynomialFeatures

    return PolynomialFeatures(degree).fit_transform(z)[:, 1:]


def _rescaled(summary: _Summary, new: Scaling) -> RegressionStatistic:
    """The statistic of the terms in a z + b, which the binomial theorem gives from those in z."""
    from sklearn.preprocessing import PolynomialFeatures

    degree, moments, statistic = summary
    slopes, shifts = np.sqrt(moments.variance) / new.scale, new.standardise(moments.mean)
    powers = PolynomialFeatures(degree).fit(slopes[None]).powers_
    j, k = np.ogrid[: degree + 1, : degree + 1]
    matrix = np.ones((len(powers), len(powers)))
    for a, b, power in zip(slopes, shifts, powers.T, strict=True):
        matrix *= (special.comb(k, j) * a**j * b ** np.maximum(k - j, 0))[np.ix_(power, power)]
    return statistic.recoded(
        scipy.linalg.block_diag(matrix[1:, 1:], 1), np.append(matrix[0, 1:], 0)
    )
