"""The log-normal family."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.families.base import Parameters, Smooth
from minrisk.families.gaussian import log_likelihood
from minrisk.families.rows import POSITIVE, numbers
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class LogNormal(Smooth):
    """The mean and variance of log y. The likelihood is of y itself, with the Jacobian 1 / y."""

    name = "lognormal"
    support = POSITIVE

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Moments:
        values, w = numbers(y, weights, self.support, self.name)
        return Moments.of(np.log(values), w)

    def estimate(self, statistic: Moments) -> Parameters:
        self.require_spread(statistic.variance > 0)
        return {"log_mean": statistic.mean, "log_variance": statistic.variance}

    def distribution(self, p: Parameters) -> distributions.LogNormal:
        return distributions.LogNormal(p["log_mean"], p["log_variance"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return {
            "log_mean": p["log_mean"] + np.sqrt(p["log_variance"]) * steps[0],
            "log_variance": p["log_variance"] * np.exp(2 * steps[1]),
        }

    def _log_likelihood(self, member: distributions.Distribution, statistic: Moments) -> float:
        return log_likelihood(statistic, statistic.variance) - float(
            statistic.count * statistic.mean
        )
