"""Your own exponential family, from its statistic and its log normaliser."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Empirical, Numerical, Support
from minrisk.errors import InputError
from minrisk.families import approximate
from minrisk.families.base import Family, Fit, Parameters, require_rows
from minrisk.families.belief import Conjugate, Mode, Size
from minrisk.families.rows import numbers
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class ExponentialFamily(Family[Fit]):
    """log p(y) = η · sufficient(y) - log_normaliser(η) + log_base(y).

    `sufficient(y)` gives a list of arrays, and `log_normaliser` takes one argument for each: it
    is NaN or infinite where η is not valid. `start` is any valid η.

    The geometric family is:

        ExponentialFamily(
            sufficient=lambda y: [y],
            log_normaliser=lambda eta: -np.log1p(-np.exp(eta)),
            start=[-1],
            support=Support(0, whole=True),
        )
    """

    sufficient: Callable[[Floats], Sequence[Any]]
    log_normaliser: Callable[..., Any]
    start: Sequence[float]
    log_base: Callable[[Floats], Any] = np.zeros_like
    support: Support = Family.support
    name: str = "exponential family"

    def _terms(self, y: Floats) -> Floats:
        terms = self.sufficient(y)
        if not isinstance(terms, list | tuple) or len(terms) != len(self.start):
            raise InputError("sufficient must give a list with an array for each number in start")
        return np.column_stack(terms)

    def _normaliser(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = np.asarray(self.log_normaliser(*eta.T), dtype=float)
        return np.where(np.isfinite(values), values, np.inf)

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Moments:
        """The moments of the sufficient terms, then of the log base and of y itself."""
        x, w = numbers(y, weights, self.support, self.name)
        with np.errstate(all="ignore"):
            columns = np.column_stack([self._terms(x), self.log_base(x) + np.zeros_like(x), x])
        if not np.isfinite(columns).all():
            raise InputError(f"{self.name}'s statistic is not finite for some row: set its support")
        return Moments.of(columns, w, diagonal=True)

    def _peak(self, mean: Floats, count: float) -> tuple[approximate.LogDensity, Floats, Floats]:
        """count (η · mean - A(η)), its peak, and its spread there."""

        def f(eta: Floats) -> Floats:
            return eta @ mean - self._normaliser(eta)

        peak = np.asarray(self.start, dtype=float)
        if not np.isfinite(f(peak[None])).all():
            raise InputError("log_normaliser must be finite at start")
        try:
            root = np.diag(np.where(peak == 0, 1, np.abs(peak)))
            for _ in range(3):  # each climb is in the units that the last one found
                peak = approximate.climb(f, peak, root)
                root = approximate.spread(f, peak)
        except InputError:
            raise InputError(f"no {self.name} is the most likely for these rows") from None
        return lambda eta: count * f(eta), peak, root / np.sqrt(count)

    def _mixed(self, etas: Floats, weights: Floats, rows: Moments) -> Distribution:
        offsets = np.log(weights) - self._normaliser(etas)

        def log_density(y: Floats) -> Floats:
            blocks = np.array_split(self._terms(y), len(y) * len(etas) // 2**20 + 1)
            mixed = [np.logaddexp.reduce(t @ etas.T + offsets, axis=1) for t in blocks]
            return np.concatenate(mixed) + self.log_base(y)

        typical = rows.mean[-1] + np.sqrt(rows.variance[-1]) * np.linspace(-2, 2, 9)
        return Numerical(log_density, self.support, typical)

    def fit_statistic(self, statistic: Moments) -> Fit:
        n = require_rows(statistic.count[0])
        f, eta, _ = self._peak(statistic.mean[:-2], n)
        log_likelihood = float(f(eta[None])[0] + n * statistic.mean[-2])
        member = self._mixed(eta[None], np.ones(1), statistic)
        return Fit(self.name, {"eta": eta}, member, n, log_likelihood, len(eta))


@dataclass(frozen=True, eq=False)
class ExponentialPrior(Conjugate):
    """The conjugate prior of an `ExponentialFamily`: `strength` imagined rows like `like`.

    Its density is proportional to exp(strength (η · t - A(η))), where t is their mean statistic.
    By default they are like the first rows.
    """

    family: ExponentialFamily
    like: Any = None
    strength: float = 1.0
    name = "conjugate exponential family"
    _positive = ("strength",)

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Moments:
        return self.family.statistic(y, weights)

    @cached_property
    def _imagined(self) -> Moments:
        like = self._set("like")
        rows = like if isinstance(like, Moments) else self.statistic(like)
        share = self.strength / require_rows(rows.count[0])
        return Moments(rows.count * share, rows.mean, rows.scatter * share)

    @cached_property
    def _cloud(self) -> approximate.Cloud:
        f, peak, root = self.family._peak(self._imagined.mean[:-2], self.strength)
        return approximate.integrate(f, peak, root, approximate.method_for(len(peak)), seed=0)

    def fit_statistic(self, statistic: Moments) -> Self:
        if self.like is None:
            return replace(self, like=statistic).fit_statistic(statistic)
        n = float(statistic.count[0])
        after = replace(self, like=self._imagined.merge(statistic), strength=self.strength + n)
        ratio = after._cloud.log_total - self._cloud.log_total
        return replace(after, log_evidence=ratio + n * float(statistic.mean[-2]))

    @property
    def predictive(self) -> Distribution:
        return self.family._mixed(self._cloud.points, self._cloud.weights, self._imagined)

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {"eta": Empirical(self._cloud.points.T, self._cloud.weights)}

    def map(self) -> Mode:
        return Mode({"eta": self.family._peak(self._imagined.mean[:-2], self.strength)[1]})

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        return {"eta": self._cloud.rvs(size, generator)}
