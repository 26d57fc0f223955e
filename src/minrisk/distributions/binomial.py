"""The number of successes in a fixed number of trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions.base import Parametric
from minrisk.distributions.counts import Counts
from minrisk.errors import InputError


def log_choose(n: Floats | float, k: Floats) -> Floats:
    return -np.log1p(n) - scipy.special.betaln(n - k + 1, k + 1)


@dataclass(frozen=True, eq=False)
class _Trials(Counts, Parametric):
    trials: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any((self.trials < 1) | (self.trials % 1 != 0)):
            raise InputError("trials must be a whole number, 1 or more")

    def _greatest(self) -> Floats:
        return self.trials


@dataclass(frozen=True, eq=False)
class Binomial(_Trials):
    """Each trial succeeds with probability `p`."""

    p: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.any((self.p < 0) | (self.p > 1)):
            raise InputError("Binomial's p must be between 0 and 1")

    def _log_mass(self, k: Floats) -> Floats:
        n, j = self.trials, np.minimum(k, self.trials)
        mass = (
            log_choose(n, j)
            + scipy.special.xlogy(j, self.p)
            + scipy.special.xlog1py(n - j, -self.p)
        )
        return np.where(k > n, -np.inf, mass)

    def _at_most(self, k: Floats) -> Floats:
        below = scipy.special.betaincc(k + 1, np.maximum(self.trials - k, 1), self.p)
        return np.where(k >= self.trials, 1.0, below)

    def mean(self) -> Floats:
        return self.trials * self.p

    def var(self) -> Floats:
        return self.trials * self.p * (1 - self.p)


@dataclass(frozen=True, eq=False)
class BetaBinomial(_Trials):
    """The trials share one probability of success, drawn from Beta(a, b)."""

    a: Any
    b: Any
    positive = ("a", "b")

    def _log_mass(self, k: Floats) -> Floats:
        n, j = self.trials, np.minimum(k, self.trials)
        ratio = scipy.special.betaln(self.a + j, self.b + n - j) - scipy.special.betaln(
            self.a, self.b
        )
        return np.where(k > n, -np.inf, log_choose(n, j) + ratio)

    def _at_most(self, k: Floats) -> Floats:
        shape = np.broadcast_shapes(np.shape(k), self.shape)
        counts = np.arange(self.trials.max() + 1).reshape((-1,) + (1,) * len(shape))
        through = np.cumsum(np.exp(self._log_mass(counts)), axis=0)
        place = np.broadcast_to(np.minimum(k, self.trials), shape).astype(int)
        return np.take_along_axis(through / through[-1], place[None], 0)[0]

    def mean(self) -> Floats:
        return self.trials * self.a / (self.a + self.b)

    def var(self) -> Floats:
        total = self.a + self.b
        return self.mean() * self.b / total * (total + self.trials) / (total + 1)
