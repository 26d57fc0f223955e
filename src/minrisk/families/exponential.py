"""Exponential waiting times, and the gamma prior on their rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Gamma, Pareto
from minrisk.errors import InputError
from minrisk.families.base import FromMoments, Parameters, Smooth
from minrisk.families.rate import GammaPrior
from minrisk.families.rows import NOT_NEGATIVE
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class Exponential(FromMoments, Smooth):
    """The rate is 1 / mean."""

    name = "exponential"
    support = NOT_NEGATIVE

    def estimate(self, statistic: Moments) -> Parameters:
        if not statistic.mean > 0:
            raise InputError("all values are equal to 0, so no exponential is the most likely")
        return {"rate": 1 / statistic.mean}

    def distribution(self, p: Parameters) -> Gamma:
        return Gamma(1, p["rate"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return {"rate": p["rate"] * np.exp(steps[0])}

    def _log_likelihood(self, member: Distribution, statistic: Moments) -> float:
        return -float(statistic.count * (np.log(statistic.mean) + 1))


@dataclass(frozen=True, eq=False)
class GammaExponential(FromMoments, GammaPrior):
    """Gamma(alpha, rate) becomes Gamma(alpha + n, rate + Σ y).

    By default the prior is worth `alpha` rows at the first rows' mean.
    """

    name = "gamma-exponential"
    support = NOT_NEGATIVE

    def fit_statistic(self, statistic: Moments) -> Self:
        n, mean = statistic.count, statistic.mean
        return self.after(self._from_rows("rate", self.alpha * mean), n, n * mean)

    @property
    def predictive(self) -> Pareto:
        return Pareto(self.alpha, self._set("rate"), 0)
