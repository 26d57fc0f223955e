"""A continuous distribution as a distribution over counts."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.base import Derived, log
from minrisk.distributions.counts import Counts

_WINDOW = 32


class Rounded(Counts, Derived):
    """The distribution of max(round(Z), 0), so that a density can be scored against a mass."""

    def _log_mass(self, k: Floats) -> Floats:
        start = np.where(k > 0, k - 0.5, -np.inf)
        through = self.base.cdf(k + 0.5)
        # Subtract in the nearer tail; where even that underflows, the density stands in.
        mass = np.where(
            through < 0.5,
            through - self.base.cdf(start),
            self.base.sf(start) - self.base.sf(k + 0.5),
        )
        return np.where(mass > 0, log(np.maximum(mass, 0)), np.minimum(self.base.logpdf(k), 0))

    def _at_most(self, k: Floats) -> Floats:
        return self.base.cdf(k + 0.5)

    def _ppf(self, q: Floats) -> Floats:
        return np.maximum(np.ceil(self.base.ppf(q) - 0.5), 0) + 0.0

    def mean(self) -> Floats:
        return self._mean.copy()

    @cached_property
    def _mean(self) -> Floats:
        return self.excess(0.0)

    @cached_property
    def _median(self) -> Floats:
        return np.rint(self.base.ppf(0.5))

    def var(self) -> Floats:
        values, mass = self.atoms()
        return np.sum(mass * (values - np.sum(mass * values, axis=0)) ** 2, axis=0)

    def excess(self, a: ArrayLike) -> Floats:
        # At a whole a >= 0 this is the sum of P(Z > k + ½) over k >= a. The terms around the
        # median are added up. Beyond them the curve is smooth, and its integral stands in,
        # with Euler and Maclaurin's correction f/24 at each end. The mass of the cell serves
        # as f, since a density can be infinite at 0.
        a = np.asarray(a, dtype=float)
        first = np.maximum(np.ceil(a), 0)
        start = np.maximum(first, self._median - _WINDOW // 2)
        # A few rows take the whole window in one call, and many rows a step at a time.
        steps = np.arange(_WINDOW).reshape(1 if start.size < 1000 else _WINDOW, -1) + 0.5
        total = sum(term for own in steps for term in self.base.sf(np.add.outer(own, start)))

        def tail(k: Floats) -> Floats:
            return self.base.excess(k) - (self.base.sf(k - 0.5) - self.base.sf(k + 0.5)) / 24

        beyond = tail(start + _WINDOW)  # infinite if the base has no mean
        total = total + beyond + (tail(first) - np.where(np.isinf(beyond), 0, tail(start)))
        return np.maximum(total + (first - a) * self.sf(a), 0)
