"""Counts with more zeros than their family allows.

The extra share is free to match the zeros exactly, so the rate is the one that gives the other
rows their mean: rate / P(Y > 0). Where that would need a share below 0, the share is 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions import ZeroInflated
from minrisk.families.base import Parameters, Smooth
from minrisk.families.negative_binomial import NegativeBinomial, best_size, mean_count
from minrisk.families.poisson import Poisson
from minrisk.families.rows import COUNTS
from minrisk.statistics import Tally


@dataclass(frozen=True, eq=False)
class ZeroInflatedPoisson(Smooth):
    """A Poisson count, with a further share of zeros."""

    name = "zero-inflated poisson"
    support = COUNTS

    def estimate(self, statistic: Tally) -> Parameters:
        return _split(statistic, mean_count(statistic, self.name), lambda rate: -np.expm1(-rate))

    def distribution(self, p: Parameters) -> ZeroInflated:
        return ZeroInflated(Poisson().distribution(p), p["zero_share"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return Poisson().moved(p, steps) | _moved_share(p, steps[1])


@dataclass(frozen=True, eq=False)
class ZeroInflatedNegativeBinomial(Smooth):
    """A negative binomial count, with a further share of zeros."""

    name = "zero-inflated negative binomial"
    support = COUNTS

    def estimate(self, statistic: Tally) -> Parameters:
        mean = mean_count(statistic, self.name)

        def given(size: float) -> Parameters:
            split = _split(statistic, mean, lambda rate: -np.expm1(-size * np.log1p(rate / size)))
            return {"rate": split["rate"], "size": size, "zero_share": split["zero_share"]}

        return given(
            best_size(lambda r: self._log_likelihood(self.distribution(given(r)), statistic), mean)
        )

    def distribution(self, p: Parameters) -> ZeroInflated:
        return ZeroInflated(NegativeBinomial().distribution(p), p["zero_share"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        return NegativeBinomial().moved(p, steps) | _moved_share(p, steps[2])


def _split(rows: Tally, mean: float, above_zero: Callable[[float], float]) -> Parameters:
    seen = rows.counts[rows.values > 0].sum() / rows.counts.sum()
    if seen >= above_zero(mean):
        return {"rate": mean, "zero_share": 0.0}
    # The rate is mean / kept, where kept is the share of rows that are not extra zeros.
    kept = scipy.optimize.brentq(lambda k: k * above_zero(mean / k) - seen, seen / 2, 1, xtol=1e-15)
    return {"rate": mean / kept, "zero_share": 1 - kept}


def _moved_share(p: Parameters, step: Floats) -> Parameters:
    extra = p["zero_share"] * np.exp(step)
    return {"zero_share": extra / (extra + 1 - p["zero_share"])}
