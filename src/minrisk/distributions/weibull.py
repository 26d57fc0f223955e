"""The Weibull distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric, log


@dataclass(frozen=True, eq=False)
class Weibull(Parametric):
    """P(Y > y) = exp(-(y / scale)^power)."""

    power: Any
    scale: Any
    positive = ("power", "scale")

    def _hazard(self, y: ArrayLike) -> Floats:
        """The cumulative hazard, -log P(Y > y)."""
        with np.errstate(over="ignore"):
            return (np.maximum(y, 0) / self.scale) ** self.power

    def logpdf(self, y: ArrayLike) -> Floats:
        x = np.clip(np.asarray(y) / self.scale, 0, 1e300)
        rise = np.log(self.power / self.scale) + scipy.special.xlogy(self.power - 1, x)
        return np.where(np.asarray(y) < 0, -np.inf, rise - self._hazard(y))

    def cdf(self, y: ArrayLike) -> Floats:
        return -np.expm1(-self._hazard(y))

    def sf(self, y: ArrayLike) -> Floats:
        return np.exp(-self._hazard(y))

    def _ppf(self, q: Floats) -> Floats:
        return self.scale * np.exp(log(-scipy.special.log1p(-q)) / self.power)

    def mean(self) -> Floats:
        return self.scale * scipy.special.gamma(1 + 1 / self.power)

    def mode(self) -> Floats:
        return self.scale * np.maximum(1 - 1 / self.power, 0) ** (1 / self.power)

    def var(self) -> Floats:
        spread = scipy.special.gammaln(1 + 2 / self.power) - 2 * scipy.special.gammaln(
            1 + 1 / self.power
        )
        return self.mean() ** 2 * np.expm1(spread)

    def excess(self, a: ArrayLike) -> Floats:
        # ∫ P(Y > y) dy beyond a
        return self.mean() * scipy.special.gammaincc(1 / self.power, self._hazard(a)) - np.minimum(
            a, 0
        )
