"""Power-law tails."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Pareto(Parametric):
    """P(Y > y) = (1 + (y - low) / scale)^-alpha from `low` up.

    With low = scale this is Pareto's own law, (scale / y)^alpha; with low = 0, Lomax's.
    """

    alpha: Any
    scale: Any
    low: Any
    positive = ("alpha", "scale")

    def _log_growth(self, y: ArrayLike) -> Floats:
        return np.log1p(np.maximum(np.asarray(y) - self.low, 0) / self.scale)

    def logpdf(self, y: ArrayLike) -> Floats:
        density = np.log(self.alpha / self.scale) - (self.alpha + 1) * self._log_growth(y)
        return np.where(np.asarray(y) < self.low, -np.inf, density)

    def cdf(self, y: ArrayLike) -> Floats:
        return -np.expm1(-self.alpha * self._log_growth(y))

    def sf(self, y: ArrayLike) -> Floats:
        return np.exp(-self.alpha * self._log_growth(y))

    def _ppf(self, q: Floats) -> Floats:
        return self.low + self.scale * scipy.special.expm1(-scipy.special.log1p(-q) / self.alpha)

    def mean(self) -> Floats:
        if np.any(self.alpha <= 1):
            raise InputError("a Pareto with alpha of 1 or less has no mean")
        return self.low + self.scale / (self.alpha - 1)

    def mode(self) -> Floats:
        return self.low

    def var(self) -> Floats:
        spread = (self.alpha - 1) ** 2 * np.maximum(self.alpha - 2, 0)
        with np.errstate(divide="ignore"):
            return self.scale**2 * self.alpha / spread

    def excess(self, a: ArrayLike) -> Floats:
        # ∫ P(Y > y) dy beyond a, which is infinite when there is no mean
        with np.errstate(divide="ignore"):
            whole = self.scale / np.maximum(self.alpha - 1, 0)
        below = np.maximum(self.low - np.asarray(a), 0)
        return whole * np.exp((1 - self.alpha) * self._log_growth(a)) + below
