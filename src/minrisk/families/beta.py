"""The beta family."""

from dataclasses import dataclass

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.families.base import Parameters, Smooth
from minrisk.families.rows import OPEN_UNIT
from minrisk.statistics import Moments, Tally


@dataclass(frozen=True, eq=False)
class Beta(Smooth):
    """On [0, 1]: ψ(a) - ψ(a + b) = mean(log y), and ψ(b) - ψ(a + b) = mean(log(1 - y))."""

    name = "beta"
    support = OPEN_UNIT

    def estimate(self, statistic: Tally) -> Parameters:
        y, w = statistic.values, statistic.counts / statistic.counts.sum()
        moments = Moments.of(y, w)
        self.require_spread(moments.variance > 0)
        target = np.array([np.log(y), np.log1p(-y)]) @ w
        ab = np.array([w @ y, w @ (1 - y)]) * (w @ (y * (1 - y))) / moments.variance
        # Newton's method from the moments' answer. Past 1e10 that is the better one in floats.
        for _ in range(200 if ab.min() < 1e10 else 0):
            slope = target - scipy.special.digamma(ab) + scipy.special.digamma(ab.sum())
            curvature = np.diag(scipy.special.polygamma(1, ab)) - scipy.special.polygamma(
                1, ab.sum()
            )
            step = np.linalg.solve(curvature * np.outer(ab, ab), slope * ab)
            ab = ab * (1 + step / max(1, -2 * step.min()))
            if np.abs(step).max() < 1e-11:
                break
        return {"a": ab[0], "b": ab[1]}

    def distribution(self, p: Parameters) -> distributions.Beta:
        return distributions.Beta(p["a"], p["b"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        a, b = p["a"], p["b"]
        logit = np.log(a / b) + steps[0] / np.sqrt(1 + min(a, b))
        total = (a + b) * np.exp(-2 * steps[1])
        return {"a": total * scipy.special.expit(logit), "b": total * scipy.special.expit(-logit)}
