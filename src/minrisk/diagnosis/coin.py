"""Bias and variance of any estimate of a coin's chance of heads, exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.bounds.checks import numbers, whole
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class CoinRisk:
    """Each is a number, or an array like `p`. `noise` is p (1 - p), the variance of a toss."""

    bias: Any
    variance: Any
    noise: Any

    @property
    def mean_squared_error(self) -> Any:
        """Of the estimate against p."""
        return self.bias**2 + self.variance

    @property
    def expected_loss(self) -> Any:
        """The squared loss of the estimate against the next toss."""
        return self.mean_squared_error + self.noise


def coin_risk(estimator: Any, p: ArrayLike, n: int) -> CoinRisk:
    """Sum over the number of heads in `n` tosses of a coin with chance `p`.

    `estimator` is a function of (heads, n), or a family, whose estimate is its predictive's
    probability of a 1.
    """
    n, chance = whole(n, "n", 1), numbers(p, "p")
    if not np.all((chance >= 0) & (chance <= 1)):
        raise InputError("p must be from 0 to 1")
    estimates = np.array([_estimate(estimator, heads, n) for heads in range(n + 1)])
    if not np.isfinite(estimates).all():
        raise InputError(
            f"the estimate from {np.argmin(np.isfinite(estimates))} heads is not finite"
        )
    # P(h) = p^h (1 - p)^(n - h) / ((n + 1) B(h + 1, n - h + 1))
    h, each = np.arange(n + 1), chance[..., None]
    logs = special.xlogy(h, each) + special.xlog1py(n - h, -each) - special.betaln(h + 1, n - h + 1)
    mass = special.softmax(logs, axis=-1)
    mean = mass @ estimates
    variance = np.sum(mass * (estimates - mean[..., None]) ** 2, axis=-1)
    return CoinRisk(mean - chance, variance, chance * (1 - chance))


def _estimate(estimator: Any, heads: int, n: int) -> float:
    if not hasattr(estimator, "fit"):
        return float(estimator(heads, n))
    return float(estimator.fit([1, 0], [heads, n - heads]).predictive.pdf(1))
