"""Poisson counts, and the gamma prior on their rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.families.base import Parameters, Smooth, require_rows
from minrisk.families.rate import GammaPrior
from minrisk.families.rows import COUNTS
from minrisk.statistics import Tally


@dataclass(frozen=True, eq=False)
class Poisson(Smooth):
    """The rate is the mean count."""

    name = "poisson"
    support = COUNTS

    def estimate(self, statistic: Tally) -> Parameters:
        return {"rate": np.average(statistic.values, weights=statistic.counts)}

    def distribution(self, p: Parameters) -> distributions.Poisson:
        return distributions.Poisson(p["rate"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return {"rate": p["rate"] * np.exp(steps[0] / np.sqrt(1 + p["rate"]))}


@dataclass(frozen=True, eq=False)
class GammaPoisson(GammaPrior):
    """Gamma(alpha, rate) becomes Gamma(alpha + Σ y, rate + n).

    By default the prior's mean is that of the first rows, or 1 if they are all 0.
    """

    name = "gamma-poisson"
    support = COUNTS

    def fit_statistic(self, statistic: Tally) -> Self:
        n, events = float(statistic.counts.sum()), float(statistic.counts @ statistic.values)
        before = self.rate or self.alpha / (events / require_rows(n) or 1)
        log_base = -float(statistic.counts @ scipy.special.gammaln(statistic.values + 1))
        return self.after(before, events, n, log_base)

    @property
    def predictive(self) -> distributions.NegativeBinomial:
        return distributions.NegativeBinomial(self.alpha / self._set("rate"), self.alpha)
