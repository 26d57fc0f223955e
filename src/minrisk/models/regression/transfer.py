"""Bayesian linear regression that starts from a related task's predictions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from minrisk.arrays import Floats
from minrisk.distributions import StudentT
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.regression.bayesian import BayesianLinearRegression
from minrisk.statistics import Scaling


class TransferRegressor(ProbabilisticRegressor):
    """The prior's mean is `trust_` times the first column, the related model's prediction.

    `rest_` is Bayesian linear regression of what that leaves, on the other columns. `trust_` is
    chosen by evidence, so the tasks' units may differ. It is 0, which gives the plain model,
    unless it gains more than BIC charges for a parameter.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        columns, y, weights = self._rows(X, y, sample_weight)
        theirs, ours = Scaling.of(columns[:, 0], weights), Scaling.of(y, weights)
        self.centre_, unit = float(theirs.centre), float(ours.scale / theirs.scale)

        def rest(share: float) -> BayesianLinearRegression:
            left = y - share * unit * (columns[:, 0] - self.centre_)
            return BayesianLinearRegression().fit(_others(columns), left, weights)

        def surprise(share: float) -> float:
            return -rest(share).log_evidence_

        rough = min(np.linspace(-1, 1, 9), key=surprise)
        best = optimize.minimize_scalar(surprise, bounds=(rough - 0.25, rough + 0.25))
        price = 1 + np.log(max(weights.sum(), 1)) / 2
        share = round(float(best.x), 3) if best.fun + price < surprise(0) else 0.0
        self.trust_, self.rest_ = share * unit, rest(share)
        return self

    def _dist(self, X: Floats) -> StudentT:
        rest = self.rest_._dist(_others(X))
        return StudentT(rest.df, rest.loc + self.trust_ * (X[:, 0] - self.centre_), rest.scale)


def _others(X: Floats) -> Floats:
    return X[:, 1:] if X.shape[1] > 1 else np.zeros_like(X)
