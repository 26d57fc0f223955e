"""Least squares with an L1 penalty, which leaves columns out."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.models.checks import positive
from minrisk.models.regression.linear import GaussianLinearModel, least_variance
from minrisk.statistics.regression import RegressionStatistic


class Lasso(GaussianLinearModel):
    """Minimises half the mean squared error + alpha |b|₁, the columns and target standardised.

    No column enters while alpha is above its correlation with the target, so 1 leaves all out.
    `n_parameters_` counts the columns that are in, the intercept and the variance.
    """

    def __init__(self, alpha: float = 0.01) -> None:
        self.alpha = alpha

    def _solve(self, statistic: RegressionStatistic) -> None:
        coef = lasso_coefficients(
            statistic, np.array([positive("alpha", self.alpha, or_zero=True)])
        )[:, 0]
        n, mean = statistic.count, statistic.mean
        error = float(statistic.squared_errors(statistic, coef[:, None])[0])
        self.coef_, self.intercept_ = coef, float(mean[-1] - mean[:-1] @ coef)
        self.variance_ = max(error / n, float(least_variance(statistic)[0]))
        deviance = n * np.log(2 * np.pi * self.variance_) + error / self.variance_
        self.log_likelihood_ = float(-deviance / 2)
        self.n_parameters_ = int(np.count_nonzero(coef)) + 2


def lasso_coefficients(statistic: RegressionStatistic, alphas: Floats) -> Floats:
    """A column of coefficients, in the inputs' own units, for each alpha."""
    from sklearn.linear_model import lasso_path

    if not alphas.all():
        raise InputError("a lasso's alpha must be above 0; LeastSquares has no penalty")
    factor, scale = standardised(statistic)
    if not factor[:, -1].any():
        return np.zeros((statistic.n_inputs, len(alphas)))
    # The factor's rows have the same cross-products as the table's, and are few.
    rows, order = factor * np.sqrt(len(factor)), np.argsort(-alphas, kind="stable")
    path = lasso_path(rows[:, :-1], rows[:, -1], alphas=alphas[order], tol=1e-10, max_iter=10**6)[1]
    return path[:, np.argsort(order)] * scale[-1] / scale[:-1, None]


def standardised(statistic: RegressionStatistic) -> tuple[Floats, Floats]:
    """R with R'R the correlations of [X y], and each column's scale. A constant column is 0."""
    if statistic.target_shape not in ((), (1,)) or not statistic.count:
        raise InputError("this regression takes one target, and at least one row of weight above 0")
    varies = statistic.std > 4 * np.finfo(float).eps * np.abs(statistic.mean)
    scale = np.where(varies, statistic.std, 1)
    return statistic.factor * varies / (scale * np.sqrt(statistic.count)), scale
