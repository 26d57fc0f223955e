"""Counts that vary more than a Poisson's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.distributions.stirling import log_negative_binomial
from minrisk.errors import InputError
from minrisk.families.base import Parameters, Smooth
from minrisk.families.rows import COUNTS
from minrisk.statistics import Tally


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Smooth):
    """The rate is the mean, and the variance is rate + rate² / size.

    Counts that vary no more than a Poisson's get a size of about a million times their rate.
    """

    name = "negative binomial"
    support = COUNTS

    def estimate(self, statistic: Tally) -> Parameters:
        y, w, rate = statistic.values, statistic.counts, mean_count(statistic, self.name)
        return {
            "rate": rate,
            "size": best_size(lambda r: float(w @ log_negative_binomial(y, rate, r)), rate),
        }

    def distribution(self, p: Parameters) -> distributions.NegativeBinomial:
        return distributions.NegativeBinomial(p["rate"], p["size"])

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        spread = min(1, np.sqrt(1 / p["rate"] + 1 / p["size"]))
        return {"rate": p["rate"] * np.exp(spread * steps[0]), "size": p["size"] * np.exp(steps[1])}


def mean_count(rows: Tally, name: str) -> float:
    if not rows.values.any():
        raise InputError(f"all values are equal to 0, so no {name} is the most likely")
    return float(np.average(rows.values, weights=rows.counts))


def best_size(log_likelihood: Callable[[float], float], rate: float) -> float:
    """A coarse scan first, since the likelihood is all but flat toward the Poisson."""
    grid = np.linspace(np.log(1e-6), np.log(1e6 * max(rate, 1)), 40)
    best = int(np.argmax([log_likelihood(size) for size in np.exp(grid)]))
    if best == len(grid) - 1:
        return float(np.exp(grid[-1]))
    found = scipy.optimize.minimize_scalar(
        lambda t: -log_likelihood(np.exp(t)),
        bounds=(grid[max(best - 1, 0)], grid[best + 1]),
        options={"xatol": 1e-9},
    )
    return float(np.exp(found.x))
