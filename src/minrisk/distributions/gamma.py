"""The gamma distribution and its inverse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric, log
from minrisk.distributions.stirling import log_poisson
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Gamma(Parametric):
    """The density proportional to y^(alpha - 1) exp(-rate y). With alpha 1, the exponential."""

    alpha: Any
    rate: Any
    positive = ("alpha", "rate")

    def logpdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        inside = (y > 0) & (y < np.inf)
        x = np.where(inside, y, 1.0)
        density = log_poisson(self.alpha, self.rate * x) + np.log(self.alpha) - np.log(x)
        at_zero = scipy.special.xlogy(self.alpha - 1, 0) + np.log(self.rate)
        return np.where(inside, density, np.where(y == 0, at_zero, -np.inf))

    def cdf(self, y: ArrayLike) -> Floats:
        return scipy.special.gammainc(self.alpha, self.rate * np.maximum(y, 0))

    def sf(self, y: ArrayLike) -> Floats:
        return scipy.special.gammaincc(self.alpha, self.rate * np.maximum(y, 0))

    def _ppf(self, q: Floats) -> Floats:
        return scipy.special.gammaincinv(self.alpha, q) / self.rate

    def mean(self) -> Floats:
        return self.alpha / self.rate

    def mode(self) -> Floats:
        return np.maximum(self.alpha - 1, 0) / self.rate

    def var(self) -> Floats:
        return self.alpha / self.rate**2

    def excess(self, a: ArrayLike) -> Floats:
        # y f(y) / E Y is a gamma with alpha greater by 1
        return self.mean() * Gamma(self.alpha + 1, self.rate).sf(a) - np.asarray(a) * self.sf(a)


@dataclass(frozen=True, eq=False)
class InverseGamma(Parametric):
    """The distribution of 1 / G, where G is Gamma(alpha, rate=scale)."""

    alpha: Any
    scale: Any
    positive = ("alpha", "scale")

    def _ratio(self, y: ArrayLike) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return self.scale / np.maximum(y, 0.0)

    def logpdf(self, y: ArrayLike) -> Floats:
        x = np.minimum(self._ratio(y), 1e300)
        density = log_poisson(self.alpha, x) + np.log(self.alpha / self.scale) + log(x)
        return np.where(np.asarray(y) > 0, density, -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        return scipy.special.gammaincc(self.alpha, self._ratio(y))

    def _ppf(self, q: Floats) -> Floats:
        return self._ratio(scipy.special.gammainccinv(self.alpha, q))

    def mean(self) -> Floats:
        if np.any(self.alpha <= 1):
            raise InputError("an inverse gamma with alpha of 1 or less has no mean")
        return self.scale / (self.alpha - 1)

    def mode(self) -> Floats:
        return self.scale / (self.alpha + 1)

    def var(self) -> Floats:
        with np.errstate(divide="ignore"):
            return self.scale**2 / ((self.alpha - 1) ** 2 * np.maximum(self.alpha - 2, 0))
