"""A mixture of very many distributions of one kind."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Distribution, log, shares
from minrisk.errors import InputError

_CELLS = 2**20  # values times parts held at once


class Single(Distribution):
    """One distribution, and not one for each row."""

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    @property
    def discrete(self) -> bool:
        return self.whole

    def __getitem__(self, rows: Any) -> Self:
        raise TypeError("a single distribution has no rows")


class Averaged(Single):
    """The weighted average of the rows of `parts`: kernels, bins, or a posterior's draws."""

    def __init__(self, parts: Distribution, weights: ArrayLike) -> None:
        mass = shares(weights, "weights")
        if parts.shape != mass.shape or mass.ndim != 1 or parts.discrete != parts.whole:
            raise InputError("an average needs a row of densities or counts, and a weight for each")
        self.parts, self.weights = parts[mass > 0], mass[mass > 0]

    def __repr__(self) -> str:
        return f"Averaged({len(self.weights)} of {type(self.parts).__name__})"

    @property
    def whole(self) -> bool:
        return self.parts.whole

    def _in_blocks(self, function: Callable[[Floats], Floats], y: ArrayLike) -> Floats:
        column = np.asarray(y, dtype=float).reshape(-1, 1)
        blocks = np.array_split(column, column.size * len(self.weights) // _CELLS + 1)
        return np.concatenate([function(block) for block in blocks]).reshape(np.shape(y))

    def logpdf(self, y: ArrayLike) -> Floats:
        logs = log(self.weights)
        return self._in_blocks(
            lambda x: scipy.special.logsumexp(self.parts.logpdf(x) + logs, axis=1), y
        )

    def cdf(self, y: ArrayLike) -> Floats:
        return np.minimum(self._in_blocks(lambda x: self.parts.cdf(x) @ self.weights, y), 1)

    def sf(self, y: ArrayLike) -> Floats:
        return np.minimum(self._in_blocks(lambda x: self.parts.sf(x) @ self.weights, y), 1)

    def excess(self, a: ArrayLike) -> Floats:
        return self._in_blocks(lambda x: self.parts.excess(x) @ self.weights, a)

    def mean(self) -> Floats:
        return np.asarray(self.parts.mean() @ self.weights)

    def var(self) -> Floats:
        return np.asarray(
            (self.parts.var() + (self.parts.mean() - self.mean()) ** 2) @ self.weights
        )

    def _ppf(self, q: Floats) -> Floats:
        inside = (q > 0) & (q < 1)
        ends = np.where(q == 0, self.parts.ppf(0).min(), self.parts.ppf(1).max())
        return np.where(inside, self._in_blocks(self._invert, np.where(inside, q, 0.5)), ends)

    def _invert(self, column: Floats) -> Floats:
        # The average's quantile lies between the least and the greatest of its parts'.
        each, level = self.parts.ppf(column), column[:, 0]
        low, high = each.min(axis=1), each.max(axis=1)
        return self._search(level, each[:, np.argmax(self.weights)], low, high)
