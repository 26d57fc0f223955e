"""The Gaussian in several dimensions, and the normal-inverse-Wishart prior."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, InverseGamma, Multivariate
from minrisk.distributions.multivariate import cholesky
from minrisk.errors import InputError
from minrisk.families.base import (
    Fit,
    FromMoments,
    Parameters,
    require_rows,
)
from minrisk.families.belief import Conjugate, Mode, Size
from minrisk.families.gaussian import WEAK, pooled
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class MultivariateGaussian(FromMoments):
    """The mean and the covariance over n, plus (`reg_covar` / n) I on standardised columns."""

    reg_covar: float = 0.0
    name = "multivariate normal"
    _ndim = 2

    def fit_statistic(self, statistic: Moments) -> Fit:
        n, d, sd = require_rows(statistic.count), len(statistic.mean), np.sqrt(statistic.variance)
        if not 0 <= self.reg_covar < np.inf:
            raise InputError("reg_covar must be a finite number, not below 0")
        if not sd.all():
            raise InputError(f"all values of column {np.argmin(sd)} are equal: leave it out")
        spread = np.linalg.eigvalsh(statistic.covariance / np.outer(sd, sd))
        widened = spread + self.reg_covar / n
        if widened.min() < 1e-13:
            raise InputError("the rows have no spread in some direction: set reg_covar above 0")
        covariance = statistic.covariance + np.diag(sd**2) * self.reg_covar / n
        per_row = np.sum(np.log(2 * np.pi * widened * sd**2) + spread / widened)
        return Fit(
            self.name,
            {"mean": statistic.mean, "covariance": covariance},
            Multivariate(statistic.mean, covariance),
            n,
            -n * float(per_row) / 2,
            d * (d + 3) // 2,
        )


@dataclass(frozen=True, eq=False)
class NormalInverseWishart(FromMoments, Conjugate):
    """covariance ~ InverseWishart(df, scale), and mean ~ Normal(loc, covariance / strength).

    By default df is d + 1, which makes every correlation uniform, `loc` is the first rows' mean,
    and `scale` has twice their variances on its diagonal.
    """

    loc: Any = None
    strength: float = WEAK
    df: float | None = None
    scale: Any = None
    name = "normal-inverse-wishart"
    _ndim = 2
    _positive = ("strength", "df")

    def fit_statistic(self, statistic: Moments) -> Self:
        n, d = float(statistic.count), len(statistic.mean)
        if self.loc is None:
            require_rows(n)
        loc = statistic.mean if self.loc is None else np.asarray(self.loc, dtype=float)
        df = d + 1 if self.df is None else self.df
        before = np.asarray(self._from_rows("scale", 2 * statistic.variance), dtype=float)
        before = np.diag(before) if self.scale is None else before
        if loc.shape != (d,) or before.shape != (d, d) or df <= d - 1:
            raise InputError(
                f"{d} columns need {d} means, a {d} by {d} scale, and df above {d - 1}"
            )
        both = pooled(loc, self.strength, statistic)
        scale = before + both.scatter
        constant = d * (np.log(self.strength / both.count) - n * np.log(np.pi)) / 2
        return replace(
            self,
            loc=both.mean,
            strength=float(both.count),
            df=df + n,
            scale=scale,
            log_evidence=float(constant + _log_volume(df + n, scale) - _log_volume(df, before)),
        )

    def _student(self, share: float) -> Multivariate:
        df = self._set("df") - len(self._set("loc")) + 1
        return Multivariate(self.loc, np.asarray(self._set("scale")) * share / df, df)

    @property
    def predictive(self) -> Multivariate:
        return self._student(1 + 1 / self.strength)

    @property
    def marginals(self) -> dict[str, Distribution]:
        """Of the means and the variances. `rvs` draws whole covariances."""
        mean = self._student(1 / self.strength)
        return {"mean": mean, "variance": InverseGamma(mean.df / 2, np.diag(self.scale) / 2)}

    def map(self) -> Mode:
        divisor = self._set("df") + len(self._set("loc")) + 2
        return Mode({"mean": self.loc, "covariance": np.asarray(self._set("scale")) / divisor})

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        # Bartlett: the precision is L⁻ᵀ A Aᵀ L⁻¹, for a random triangle A and scale = L Lᵀ.
        d, draws = len(self._set("loc")), () if size is None else tuple(np.atleast_1d(size))
        squares = generator.chisquare(self._set("df") - np.arange(d), (*draws, d))
        A = np.tril(generator.standard_normal((*draws, d, d)), -1)
        A += np.sqrt(squares)[..., None] * np.eye(d)
        root = cholesky(np.asarray(self._set("scale"), dtype=float)) @ np.linalg.inv(A).mT
        shift = np.matvec(root, generator.standard_normal((*draws, d))) / np.sqrt(self.strength)
        return {"mean": self.loc + shift, "covariance": root @ root.mT}


def _log_volume(df: float, scale: Floats) -> float:
    """log Γ_d(df / 2) - (df / 2) log det scale."""
    return (
        scipy.special.multigammaln(df / 2, len(scale)) - df * np.log(np.diag(cholesky(scale))).sum()
    )
