"""A distribution known only by its log density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions.averaged import Single
from minrisk.distributions.base import Distribution
from minrisk.distributions.empirical import Empirical
from minrisk.errors import InputError

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)
_MOST_COUNTS = 2**20


@dataclass(frozen=True)
class Support:
    """The possible values: from `low` to `high`, and only whole numbers if `whole`."""

    low: float = -np.inf
    high: float = np.inf
    whole: bool = False

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError("a support's low must be below its high")

    def holds(self, y: Floats) -> np.ndarray:
        inside = np.isfinite(y) & (y >= self.low) & (y <= self.high)
        return inside & (y == np.floor(y)) if self.whole else inside

    def line(self, y: Floats) -> Floats:
        """The support stretched over the whole line, by a log at each finite end."""
        if np.isinf([self.low, self.high]).all():
            return y
        ends = [(1, y - self.low), (-1, self.high - y)]
        return np.sum([sign * np.log(gap) for sign, gap in ends if np.isfinite(gap).all()], axis=0)

    def value(self, t: Floats) -> tuple[Floats, Floats]:
        """The inverse of `line`, and the log of its slope."""
        if np.isinf([self.low, self.high]).all():
            return t, np.zeros_like(t)
        t = np.clip(t, -600, 600)
        if self.high == np.inf:
            return self.low + np.exp(t), t
        if self.low == -np.inf:
            return self.high - np.exp(-t), -t
        width = self.high - self.low
        slope = np.log(width) + scipy.special.log_expit(t) + scipy.special.log_expit(-t)
        return self.low + width * scipy.special.expit(t), slope


@dataclass(frozen=True, eq=False)
class Numerical(Single):
    """`logpdf` is exact, and the rest is by quadrature on a grid around `typical` values."""

    log_density: Callable[[Floats], Floats]
    support: Support
    typical: Floats

    @property
    def whole(self) -> bool:
        return self.support.whole

    def logpdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        inside, result = self.support.holds(y), np.full(y.shape, -np.inf)
        if inside.any():
            with np.errstate(all="ignore"):
                result[inside] = self.log_density(y[inside])
        return np.where(np.isnan(result), -np.inf, result)

    @cached_property
    def _table(self) -> tuple[Distribution, Floats, Floats]:
        """Nodes with their probabilities; then the edges of the panels, and the cdf at each."""
        edges, nodes, mass = self._counts() if self.whole else self._panels()
        if not abs(mass.sum() - 1) < 1e-3:
            raise InputError(f"the density sums to {mass.sum():.4g} over its support, and not to 1")
        through = np.append(0, np.cumsum(mass.sum(axis=1))) / mass.sum()
        return Empirical(nodes[mass > 0], mass[mass > 0]), edges, through

    def _counts(self) -> tuple[Floats, Floats, Floats]:
        reach, centre = 64, np.round(np.median(self.typical))
        while True:
            low, high = (
                max(self.support.low, centre - reach),
                min(self.support.high, centre + reach),
            )
            counts = np.arange(np.ceil(low), high + 0.5)[:, None]
            mass = self.pdf(counts)
            if mass.sum() > 1 - 1e-9 or (reach := reach * 4) > _MOST_COUNTS:
                return counts, counts, mass

    def _panels(self) -> tuple[Floats, Floats, Floats]:
        inner = (self.typical > self.support.low) & (self.typical < self.support.high)
        seen = self.support.line(self.typical[inner]) if inner.any() else np.zeros(1)
        spread = np.ptp(seen) / 8 or 1.0
        ends = np.median(seen) + spread * np.sinh(np.linspace(-14, 14, 2001))
        edges = np.unique(np.clip(self.support.value(ends)[0], -1e150, 1e150))
        half = np.diff(edges)[:, None] / 2
        nodes = edges[:-1, None] + half * (1 + _NODES)
        return edges, nodes, np.nan_to_num(self.pdf(nodes), posinf=0) * half * _WEIGHTS

    def cdf(self, y: ArrayLike) -> Floats:
        atoms, edges, through = self._table
        return atoms.cdf(y) if self.whole else np.interp(np.asarray(y, float), edges, through)

    def _ppf(self, q: Floats) -> Floats:
        atoms, edges, through = self._table
        inner = atoms.ppf(q) if self.whole else np.interp(q, through, edges)
        return np.where(q == 0, self.support.low, np.where(q == 1, self.support.high, inner))

    def mean(self) -> Floats:
        return self._table[0].mean()

    def var(self) -> Floats:
        return self._table[0].var()

    def excess(self, a: ArrayLike) -> Floats:
        return self._table[0].excess(a)
