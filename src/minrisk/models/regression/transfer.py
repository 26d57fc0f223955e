"""Bayesian linear regression that starts from a related task's predictions."""

import numpy as np
import scipy

from minrisk.arrays import Array, Floats
from minrisk.distributions import StudentT
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.merging import Mergeable
from minrisk.models.regression.bayesian import BayesianLinearRegression
from minrisk.statistics import RegressionStatistic


class TransferRegressor(ProbabilisticRegressor, Mergeable):
    """The prior's mean is `trust_` times the first column, the related model's prediction.

    `rest_` is Bayesian linear regression of what that leaves, on the other columns. `trust_` is
    chosen by evidence, so the tasks' units may differ. It is 0, which gives the plain model,
    unless it gains more than BIC charges for a parameter.
    """

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> RegressionStatistic:
        return RegressionStatistic.of(X, y, weights)

    def _solve(self, statistic: RegressionStatistic) -> None:
        theirs, ours = (std or 1.0 for std in statistic.std[[0, -1]])
        self.centre_, unit = float(statistic.mean[0]), float(ours / theirs)
        same = np.eye(statistic.n_inputs + 1)
        others = _others(same[:, :-1])

        def rest(share: float) -> BayesianLinearRegression:
            matrix = np.column_stack([others, same[-1] - share * unit * same[0]])
            shift = np.append(np.zeros(others.shape[1]), share * unit * self.centre_)
            return BayesianLinearRegression().fit_statistic(statistic.recoded(matrix, shift))

        def surprise(share: float) -> float:
            return -rest(share).log_evidence_

        rough = min(np.linspace(-1, 1, 9), key=surprise)
        best = scipy.optimize.minimize_scalar(surprise, bounds=(rough - 0.25, rough + 0.25))
        price = 1 + np.log(max(statistic.count, 1)) / 2
        share = round(float(best.x), 3) if best.fun + price < surprise(0) else 0.0
        self.trust_, self.rest_ = share * unit, rest(share)

    def _dist(self, X: Floats) -> StudentT:
        rest = self.rest_._dist(_others(X))
        return StudentT(rest.df, rest.loc + self.trust_ * (X[:, 0] - self.centre_), rest.scale)


def _others(X: Floats) -> Floats:
    return X[:, 1:] if X.shape[1] > 1 else np.zeros_like(X)
