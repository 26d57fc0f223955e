"""Distributions over 0, 1, 2, ..."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import LEVEL_SLACK, Distribution, Parametric
from minrisk.distributions.search import least_whole
from minrisk.distributions.stirling import log_negative_binomial, log_poisson
from minrisk.errors import InputError


class Counts(Distribution):
    """A distribution over the counts, given its formulas at whole numbers k >= 0."""

    discrete = True
    whole = True

    @abstractmethod
    def _log_mass(self, k: Floats) -> Floats: ...

    @abstractmethod
    def _at_most(self, k: Floats) -> Floats: ...

    def logpdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        possible = (y >= 0) & (y == np.floor(y)) & np.isfinite(y)
        return np.where(possible, self._log_mass(np.where(possible, y, 0)), -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        return np.where(y < 0, 0.0, self._at_most(np.floor(np.clip(y, 0, 1e300))))

    def _ppf(self, q: Floats) -> Floats:
        def reached(k: Floats) -> Any:
            return self._at_most(k) >= q * (1 - LEVEL_SLACK)

        high = np.ones(np.broadcast_shapes(q.shape, self.shape))
        while np.any(short := ~reached(high) & (high < 1e300)):
            high = np.where(short, high * 8, high)
        return np.where(q < 1, least_whole(reached, np.zeros_like(high), high), self._greatest())

    def _greatest(self) -> Floats:
        """The greatest possible count."""
        return np.full(self.shape, np.inf)


@dataclass(frozen=True, eq=False)
class Poisson(Counts, Parametric):
    """Counts whose mean and variance are both `rate`."""

    rate: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any(self.rate < 0):
            raise InputError("Poisson's rate must not be below 0")

    def _log_mass(self, k: Floats) -> Floats:
        return log_poisson(k, self.rate)

    def _at_most(self, k: Floats) -> Floats:
        return scipy.special.gammaincc(k + 1, self.rate)

    def mean(self) -> Floats:
        return self.rate

    def mode(self) -> Floats:
        return np.floor(self.rate)

    def var(self) -> Floats:
        return self.rate

    def excess(self, a: ArrayLike) -> Floats:
        # k p(k) = rate p(k - 1)
        a = np.asarray(a, dtype=float)
        return np.maximum(self.rate * self.sf(a - 1) - a * self.sf(a), 0)


@dataclass(frozen=True, eq=False)
class NegativeBinomial(Counts, Parametric):
    """Counts with mean `rate` and variance rate + rate² / size. A large size gives the Poisson."""

    rate: Any
    size: Any
    positive = ("rate", "size")

    def _log_mass(self, k: Floats) -> Floats:
        return log_negative_binomial(k, self.rate, self.size)

    def _at_most(self, k: Floats) -> Floats:
        return scipy.special.betainc(self.size, k + 1, self.size / (self.size + self.rate))

    def mean(self) -> Floats:
        return self.rate

    def mode(self) -> Floats:
        return np.floor(np.maximum(self.rate * (1 - 1 / self.size), 0))

    def var(self) -> Floats:
        return self.rate + self.rate**2 / self.size

    def excess(self, a: ArrayLike) -> Floats:
        # k p(k) = rate p'(k - 1), where p' has the same odds and a size greater by 1
        a = np.asarray(a, dtype=float)
        tilted = NegativeBinomial(self.rate * (1 + 1 / self.size), self.size + 1)
        return np.maximum(self.rate * tilted.sf(a - 1) - a * self.sf(a), 0)
