"""The normal and Student t distributions of several numbers together."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Distribution, Seed
from minrisk.distributions.normal import Normal
from minrisk.distributions.student import StudentT
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Multivariate(Distribution):
    """Student t with the matrix `scale`; with infinite `df`, normal with that covariance.

    `logpdf` and `rvs` are joint, over the last axis. All else is of each number taken alone.
    """

    loc: Any
    scale: Any
    df: float = np.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "loc", np.asarray(self.loc, dtype=float))
        object.__setattr__(self, "scale", np.asarray(self.scale, dtype=float))
        if self.loc.ndim != 1 or self.scale.shape != 2 * self.loc.shape or not self.df > 0:
            raise InputError("give d means, a d by d matrix, and degrees of freedom above 0")
        cholesky(self.scale)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.loc.shape

    def __getitem__(self, rows: Any) -> Self:
        kept = np.atleast_1d(np.arange(len(self.loc))[rows])
        return type(self)(self.loc[kept], self.scale[np.ix_(kept, kept)], self.df)

    @property
    def marginals(self) -> Distribution:
        squares = np.diag(self.scale)
        if self.df == np.inf:
            return Normal(self.loc, squares)
        return StudentT(self.df, self.loc, np.sqrt(squares))

    def logpdf(self, y: ArrayLike) -> Floats:
        root, d = cholesky(self.scale), len(self.loc)
        squares = np.sum(((np.asarray(y) - self.loc) @ np.linalg.inv(root).T) ** 2, axis=-1)
        volume = np.log(np.diag(root)).sum()
        if self.df == np.inf:
            return -(squares + d * np.log(2 * np.pi)) / 2 - volume
        ratio = scipy.special.gammaln((self.df + d) / 2) - scipy.special.gammaln(self.df / 2)
        kernel = (self.df + d) * np.log1p(squares / self.df)
        return ratio - (kernel + d * np.log(np.pi * self.df)) / 2 - volume

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Floats:
        generator = np.random.default_rng(random_state)
        draws = () if size is None else tuple(np.atleast_1d(size))
        z = generator.standard_normal(draws + self.shape) @ cholesky(self.scale).T
        if self.df < np.inf:
            z /= np.sqrt(generator.chisquare(self.df, (*draws, 1)) / self.df)
        return self.loc + z

    def cdf(self, y: ArrayLike) -> Floats:
        return self.marginals.cdf(y)

    def _ppf(self, q: Floats) -> Floats:
        return self.marginals.ppf(q)

    def mean(self) -> Floats:
        return self.marginals.mean()

    def mode(self) -> Floats:
        return self.loc

    def var(self) -> Floats:
        return self.marginals.var()

    def excess(self, a: ArrayLike) -> Floats:
        return self.marginals.excess(a)


def cholesky(matrix: Floats) -> Floats:
    """The lower triangle L with L Lᵀ = matrix."""
    try:
        if np.isfinite(matrix).all():
            return np.linalg.cholesky(matrix).astype(float)
    except np.linalg.LinAlgError:
        pass
    raise InputError("a covariance or scale matrix must be positive definite")
