"""The normal distribution."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric


@dataclass(frozen=True, eq=False)
class Normal(Parametric):
    """Normal(loc, variance). The second argument is the variance, not its square root."""

    loc: Any
    variance: Any
    positive = ("variance",)

    def _z(self, y: ArrayLike) -> Floats:
        return (np.asarray(y, dtype=float) - self.loc) / self.std()

    def logpdf(self, y: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return -0.5 * (self._z(y) ** 2 + np.log(2 * np.pi * self.variance))

    def cdf(self, y: ArrayLike) -> Floats:
        return scipy.special.ndtr(self._z(y))

    def sf(self, y: ArrayLike) -> Floats:
        return scipy.special.ndtr(-self._z(y))

    def _ppf(self, q: Floats) -> Floats:
        return self.loc + self.std() * scipy.special.ndtri(q)

    def mean(self) -> Floats:
        return self.loc

    def mode(self) -> Floats:
        return self.loc

    def var(self) -> Floats:
        return self.variance

    def excess(self, a: ArrayLike) -> Floats:
        # variance f(a) - (a - loc) P(Y > a)
        return self.variance * self.pdf(a) - (np.asarray(a) - self.loc) * self.sf(a)


def levels_at(z: Floats) -> Floats:
    """The standard normal's cdf, for a module's constants: SciPy's would load at its import."""
    return np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in z])
