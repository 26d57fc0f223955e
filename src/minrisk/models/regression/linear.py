"""What the linear models share: fitting from a statistic, and a well-conditioned design."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution, Normal
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.merging import Mergeable
from minrisk.statistics.regression import RegressionStatistic


class GaussianLinearModel(ProbabilisticRegressor, Mergeable):
    """A model that sees its rows only through a `RegressionStatistic`."""

    coef_: Floats
    intercept_: Floats | float
    variance_: Any

    @property
    def statistic_(self) -> RegressionStatistic:
        return self.summary_

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> RegressionStatistic:
        return RegressionStatistic.of(X, y, weights)

    def fit_statistic(self, statistic: RegressionStatistic) -> Self:
        """Fit to the rows that a statistic sums up."""
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = statistic.n_inputs
        return self._adopt(statistic)

    def _line(self, X: Floats) -> Floats:
        return X @ self.coef_.T + self.intercept_

    def _dist(self, X: Floats) -> Distribution:
        return Normal(self._line(X), self.variance_)

    def predict(self, X: ArrayLike) -> Floats:
        return self._line(self._new_rows(X))


@dataclass(frozen=True, eq=False)
class WhitenedDesign:
    """A column of ones, then uncorrelated columns of variance 1 that span the inputs.

    For coefficients c on these, Σ penalty c² is the squared norm of the coefficients on the
    standardised inputs. Iterative fits thus meet no collinearity, units or offsets.
    """

    columns: Floats
    penalty: Floats
    centre: Floats
    basis: Floats

    @classmethod
    def of(cls, X: Floats, weights: Floats) -> Self:
        statistic = RegressionStatistic.of(X, np.empty((len(X), 0)), weights)
        spectrum = statistic.spectrum()
        spread = spectrum.singular[: spectrum.rank] / np.sqrt(statistic.count)
        basis = spectrum.basis[:, : spectrum.rank] / spread
        columns = np.column_stack([np.ones(len(X)), (X - statistic.mean) @ basis])
        return cls(columns, np.append(0, spread**-2), statistic.mean, basis)

    def curvature(self, weights: Floats) -> Floats:
        """Z' diag(weights) Z."""
        scaled = self.columns * np.sqrt(weights)[:, None]
        return scaled.T @ scaled

    def restore(self, c: Floats) -> tuple[Floats, float]:
        """The coefficients and the intercept on the inputs."""
        coef = self.basis @ c[1:]
        return coef, float(c[0] - self.centre @ coef)


def least_variance(statistic: RegressionStatistic) -> Floats:
    """For each target, the noise that rounding can't tell from none: an exact fit's variance."""
    std, mean = statistic.std[statistic.n_inputs :], statistic.mean[statistic.n_inputs :]
    least = np.maximum(1e-10 * std, 4 * np.finfo(float).eps * np.abs(mean))
    return np.where(least > 0, least, 1e-10) ** 2
