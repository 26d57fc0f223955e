"""The gamma family."""

from dataclasses import dataclass

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.distributions.stirling import deviance, digamma_less_log
from minrisk.families.base import Parameters, Smooth
from minrisk.families.rows import POSITIVE
from minrisk.statistics import Tally


@dataclass(frozen=True, eq=False)
class Gamma(Smooth):
    """The shape k solves log k - ψ(k) = log mean(y) - mean(log y). The origin stays at 0."""

    name = "gamma"
    support = POSITIVE

    def estimate(self, statistic: Tally) -> Parameters:
        y, w = statistic.values, statistic.counts / statistic.counts.sum()
        mean = w @ y
        gap = w @ deviance(mean, y, y - mean) / mean  # the right side, as a sum of terms above 0
        self.require_spread(len(y) > 1 and gap > 0)
        # 1 / 2k < log k - ψ(k) < 1 / k
        k = (
            scipy.optimize.brentq(lambda c: digamma_less_log(c / gap) + gap, 0.4, 1.1, xtol=1e-15)
            / gap
        )
        return {"shape": k, "scale": mean / k}

    def distribution(self, p: Parameters) -> distributions.Gamma:
        return distributions.Gamma(p["shape"], 1 / p["scale"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        shift = steps[0] / np.sqrt(1 + p["shape"])
        return {
            "shape": p["shape"] * np.exp(-2 * steps[1]),
            "scale": p["scale"] * np.exp(shift + 2 * steps[1]),
        }
