"""An amount that is often exactly 0, and never less."""

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Derived, log, tanh_sinh


class Censored(Derived):
    """The distribution of max(Z, 0). `logpdf` is of a probability at 0, and of a density above."""

    @property
    def points(self) -> Floats:
        return np.union1d(0.0, np.maximum(self.base.points, 0))

    def logpdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        at_zero = np.where(y == 0, log(np.maximum(self.base.cdf(0.0), 1e-300)), -np.inf)
        return np.where(y > 0, self.base.logpdf(y), at_zero)

    def cdf(self, y: ArrayLike) -> Floats:
        return np.where(np.asarray(y) < 0, 0.0, self.base.cdf(y))

    def _ppf(self, q: Floats) -> Floats:
        return np.maximum(self.base.ppf(q), 0)

    def mean(self) -> Floats:
        return self.base.excess(0.0)

    def var(self) -> Floats:
        # E max(Z, 0)² = E Z² - ∫ ppf(u)² du over (0, cdf(0))
        u, du = tanh_sinh(len(self.shape))
        below = self.base.cdf(0.0)
        cut = np.minimum(self.base.ppf(np.maximum(below * u, 1e-100)), 0) ** 2
        squares = self.base.var() + self.base.mean() ** 2 - below * np.sum(du * cut, axis=0)
        return np.maximum(squares - self.mean() ** 2, 0)

    def excess(self, a: ArrayLike) -> Floats:
        return self.base.excess(np.maximum(a, 0)) - np.minimum(a, 0)
