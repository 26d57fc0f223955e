"""The beta distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric


@dataclass(frozen=True, eq=False)
class Beta(Parametric):
    """The density proportional to y^(a - 1) (1 - y)^(b - 1) on [0, 1]."""

    a: Any
    b: Any
    positive = ("a", "b")

    def logpdf(self, y: ArrayLike) -> Floats:
        x = np.clip(y, 0, 1)
        kernel = scipy.special.xlogy(self.a - 1, x) + scipy.special.xlog1py(self.b - 1, -x)
        return np.where(x == y, kernel - scipy.special.betaln(self.a, self.b), -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        return scipy.special.betainc(self.a, self.b, np.clip(y, 0, 1))

    def sf(self, y: ArrayLike) -> Floats:
        return scipy.special.betainc(self.b, self.a, 1 - np.clip(y, 0, 1))

    def _ppf(self, q: Floats) -> Floats:
        return scipy.special.betaincinv(self.a, self.b, q)

    def mean(self) -> Floats:
        return self.a / (self.a + self.b)

    def mode(self) -> Floats:
        """With no peak inside, the end that the density favours."""
        inside = (self.a > 1) & (self.b > 1)
        return np.where(
            inside, (self.a - 1) / np.where(inside, self.a + self.b - 2, 1), self.a > self.b
        )

    def var(self) -> Floats:
        total = self.a + self.b
        return self.a * self.b / (total**2 * (total + 1))

    def excess(self, a: ArrayLike) -> Floats:
        # y f(y) / E Y is a beta with a greater by 1
        return self.mean() * Beta(self.a + 1, self.b).sf(a) - np.asarray(a) * self.sf(a)
