"""The Weibull family."""

from dataclasses import dataclass

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.families.base import Parameters, Smooth
from minrisk.families.rows import POSITIVE
from minrisk.statistics import Tally


@dataclass(frozen=True, eq=False)
class Weibull(Smooth):
    """With z the centred logs, the shape k solves Σ z exp(kz) / Σ exp(kz) = 1 / k."""

    name = "weibull"
    support = POSITIVE

    def estimate(self, statistic: Tally) -> Parameters:
        top, w = statistic.values[-1], statistic.counts / statistic.counts.sum()
        logs = np.log(statistic.values / top)
        z = logs - w @ logs
        self.require_spread(z[-1] > 0)

        def slope(t: float) -> float:
            k = np.exp(t) / z[-1]
            return scipy.special.softmax(k * z + np.log(w)) @ z * k - 1

        k = np.exp(scipy.optimize.brentq(slope, -1, 50, xtol=1e-14)) / z[-1]
        return {"shape": k, "scale": top * np.exp(scipy.special.logsumexp(k * logs, b=w) / k)}

    def distribution(self, p: Parameters) -> distributions.Weibull:
        return distributions.Weibull(p["shape"], p["scale"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return {
            "shape": p["shape"] * np.exp(-steps[1]),
            "scale": p["scale"] * np.exp(steps[0] / max(p["shape"], 0.5)),
        }
