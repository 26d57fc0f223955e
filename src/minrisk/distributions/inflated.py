"""Counts with extra zeros."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Derived, log
from minrisk.distributions.counts import Counts
from minrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class ZeroInflated(Counts, Derived):
    """0 with probability `share`, and otherwise a draw from `base`, which may be 0 too."""

    base: Counts
    share: Any

    def __post_init__(self) -> None:
        share = np.broadcast_to(np.asarray(self.share, dtype=float), self.base.shape)
        if not np.all((share >= 0) & (share <= 1)):
            raise InputError("the share of extra zeros must be between 0 and 1")
        object.__setattr__(self, "share", share)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.base[rows], self.share[rows])

    def _log_mass(self, k: Floats) -> Floats:
        return np.logaddexp(log(self.share * (k == 0)), log(1 - self.share) + self.base.logpdf(k))

    def _at_most(self, k: Floats) -> Floats:
        return self.share + (1 - self.share) * self.base.cdf(k)

    def mean(self) -> Floats:
        return (1 - self.share) * self.base.mean()

    def var(self) -> Floats:
        return (1 - self.share) * (self.base.var() + self.share * self.base.mean() ** 2)

    def excess(self, a: ArrayLike) -> Floats:
        return (1 - self.share) * self.base.excess(a) - self.share * np.minimum(a, 0)
