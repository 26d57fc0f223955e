"""Least squares and ridge regression."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.checks import positive
from minrisk.models.regression.linear import GaussianLinearModel, least_variance
from minrisk.statistics.regression import RegressionStatistic


class LeastSquares(GaussianLinearModel):
    """Minimises Σ w (y - prediction)² + alpha |b|², b the coefficients on standardised columns.

    Where the rows leave b open, it is the shortest. Each target has its own Gaussian noise, of
    maximum-likelihood variance `variance_`. `n_parameters_` counts the variances too, and under
    a penalty the effective number of coefficients.
    """

    _mixins = ("MultiOutputMixin",)

    def __init__(self, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def _solve(self, statistic: RegressionStatistic) -> None:
        alpha, n, p = (
            positive("alpha", self.alpha, or_zero=True),
            statistic.count,
            statistic.n_inputs,
        )
        if not self.fit_intercept:
            statistic = statistic.about_zero()
        spectrum, shape = statistic.spectrum(), statistic.target_shape
        coef, error = spectrum.coefficients(alpha), spectrum.squared_error(alpha)
        variance = np.maximum(error / n, least_variance(statistic))

        self.coef_ = coef.T.reshape(*shape, p)
        self.intercept_ = _shaped(statistic.mean[p:] - statistic.mean[:p] @ coef, shape)
        self.variance_ = _shaped(variance, shape)
        self.rank_ = spectrum.rank
        deviance = float(np.sum(n * np.log(2 * np.pi * variance) + error / variance))
        self.log_likelihood_ = -deviance / 2
        self.n_parameters_ = len(error) * (spectrum.freedom(alpha) + bool(self.fit_intercept) + 1)
        self.aic_ = deviance + 2 * self.n_parameters_
        self.bic_ = deviance + float(np.log(n)) * self.n_parameters_


def _shaped(values: Floats, shape: tuple[int, ...]) -> Floats | float:
    return values if shape else float(values[0])
