"""Student's t distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class StudentT(Parametric):
    """The distribution of loc + scale T, where T has `df` degrees of freedom."""

    df: Any
    loc: Any = 0.0
    scale: Any = 1.0
    positive = ("df", "scale")

    @property
    def _shared_df(self) -> Floats:
        """One number if every row has the same, which saves a slow function a call for each."""
        return self.df.flat[0] if self.df.size and np.ptp(self.df) == 0 else self.df

    def _z(self, y: ArrayLike) -> Floats:
        return (np.asarray(y, dtype=float) - self.loc) / self.scale

    def logpdf(self, y: ArrayLike) -> Floats:
        log_kernel = -(self.df + 1) * np.log(np.hypot(1, self._z(y) / np.sqrt(self.df)))
        return (
            log_kernel
            - scipy.special.betaln(self._shared_df / 2, 0.5)
            - np.log(self.scale * self.df**0.5)
        )

    def cdf(self, y: ArrayLike) -> Floats:
        return scipy.special.stdtr(self.df, self._z(y))

    def sf(self, y: ArrayLike) -> Floats:
        return scipy.special.stdtr(self.df, -self._z(y))

    def _ppf(self, q: Floats) -> Floats:
        # At the ends, older SciPy gives NaN.
        t = np.where((q == 0) | (q == 1), np.inf, scipy.special.stdtrit(self._shared_df, q))
        return self.loc + self.scale * np.copysign(t, q - 0.5)

    def mean(self) -> Floats:
        if np.any(self.df <= 1):
            raise InputError("a Student t with 1 degree of freedom or fewer has no mean")
        return self.loc

    def mode(self) -> Floats:
        return self.loc

    def var(self) -> Floats:
        with np.errstate(divide="ignore"):
            return self.scale**2 * self.df / np.maximum(self.df - 2, 0)

    def excess(self, a: ArrayLike) -> Floats:
        # scale [(df + z²) / (df - 1) f(z) - z P(T > z)], and infinite when there is no mean
        z, finite = self._z(a), self.df > 1
        density = (self.df + z**2) / np.where(finite, self.df - 1, 1) * self.pdf(a) * self.scale
        return np.where(finite, self.scale * (density - z * self.sf(a)), np.inf)
