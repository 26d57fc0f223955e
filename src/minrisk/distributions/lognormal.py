"""The log-normal distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric, log
from minrisk.distributions.normal import Normal


@dataclass(frozen=True, eq=False)
class LogNormal(Parametric):
    """The distribution of exp(Z), where Z is Normal(log_loc, log_variance)."""

    log_loc: Any
    log_variance: Any
    positive = ("log_variance",)

    @property
    def _of_log(self) -> Normal:
        return Normal(self.log_loc, self.log_variance)

    def logpdf(self, y: ArrayLike) -> Floats:
        inside = np.asarray(y) > 0
        z = np.log(np.where(inside, y, 1.0))
        return np.where(inside, self._of_log.logpdf(z) - z, -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        return self._of_log.cdf(log(np.maximum(y, 0)))

    def sf(self, y: ArrayLike) -> Floats:
        return self._of_log.sf(log(np.maximum(y, 0)))

    def _ppf(self, q: Floats) -> Floats:
        return np.exp(self._of_log.ppf(q))

    def mean(self) -> Floats:
        return np.exp(self.log_loc + self.log_variance / 2)

    def mode(self) -> Floats:
        return np.exp(self.log_loc - self.log_variance)

    def var(self) -> Floats:
        return np.expm1(self.log_variance) * self.mean() ** 2

    def excess(self, a: ArrayLike) -> Floats:
        # y f(y) / E Y is log-normal too, with the log's mean moved up by its variance.
        tilted = LogNormal(self.log_loc + self.log_variance, self.log_variance)
        return self.mean() * tilted.sf(a) - np.asarray(a) * self.sf(a)
