"""The uniform distribution on an interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Uniform(Parametric):
    """Every value from `low` to `high`, both included, has the same density."""

    low: Any
    high: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any(self.low >= self.high):
            raise InputError("Uniform's low must be below its high")

    def logpdf(self, y: ArrayLike) -> Floats:
        inside = (self.low <= np.asarray(y)) & (np.asarray(y) <= self.high)
        return np.where(inside, -np.log(self.high - self.low), -np.inf)

    def cdf(self, y: ArrayLike) -> Floats:
        return np.clip((np.asarray(y) - self.low) / (self.high - self.low), 0, 1)

    def _ppf(self, q: Floats) -> Floats:
        return self.low + q * (self.high - self.low)

    def mean(self) -> Floats:
        return self.low / 2 + self.high / 2

    def mode(self) -> Floats:
        return self.mean()

    def var(self) -> Floats:
        return (self.high - self.low) ** 2 / 12

    def excess(self, a: ArrayLike) -> Floats:
        below = np.maximum(self.low - np.asarray(a), 0)
        return (self.high - self.low) * self.sf(a) ** 2 / 2 + below
