"""Your own likelihood, with any prior on each parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Empirical, Numerical, Support
from minrisk.errors import InputError, no_such
from minrisk.families import approximate
from minrisk.families.base import Family, Parameters, require_rows
from minrisk.families.belief import Belief, Mode, Size
from minrisk.statistics import Tally

_METHODS = ("auto", "grid", "sampling", "laplace")
_CELLS = 2**20  # rows times points held at once


@dataclass(frozen=True, eq=False)
class Likelihood(Family["Approximation"]):
    """`log_density(y, **parameters)` is for one row, written so that NumPy arrays broadcast.

    `priors` maps each parameter's name to its distribution. The method "auto" is a grid for up to
    2 parameters, sampling for up to 6, and Laplace's approximation for more.

    All three work outward from one smooth peak, and can miss a second far from it. The density must
    integrate to 1 over its `Support`.

        def rayleigh(y, scale):
            return np.log(y / scale**2) - y**2 / (2 * scale**2)

        wind = Likelihood(rayleigh, {"scale": distributions.Gamma(2, 0.5)}, Support(0))
        wind.fit([3.1, 5.2, 4.4, 7.9]).interval()
    """

    log_density: Callable[..., Any]
    priors: Mapping[str, Distribution]
    support: Support = Family.support
    method: str = "auto"
    seed: int = 0
    name: str = "likelihood"

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise no_such("method", self.method, _METHODS)
        if not self.priors or not all(
            isinstance(p, Distribution) and not p.discrete and not p.shape
            for p in self.priors.values()
        ):
            raise InputError("give each parameter one continuous distribution as its prior")
        if self.method == "grid" and len(self.priors) not in approximate.SIDES:
            raise InputError(f"a grid serves up to {len(approximate.SIDES)} parameters")

    @cached_property
    def _axes(self) -> list[tuple[Support, float, float]]:
        """Each parameter's range; and with that stretched over the line, its centre and spread."""
        axes = []
        for prior in self.priors.values():
            span = Support(float(prior.ppf(0)), float(prior.ppf(1)))
            inside = np.nextafter([span.low, span.high], [span.high, span.low])
            low, middle, high = span.line(np.clip(prior.ppf([0.25, 0.5, 0.75]), *inside))
            axes.append((span, float(middle), float(high - low) or 1.0))
        return axes

    def at(self, points: Floats) -> tuple[Parameters, Floats]:
        """The parameters at some points of the search, and the log Jacobian of that map."""
        values, log_slope = {}, np.zeros(len(points))
        for name, (span, centre, unit), x in zip(self.priors, self._axes, points.T, strict=True):
            values[name], slope = span.value(centre + unit * x)
            log_slope += slope + np.log(unit)
        return values, log_slope

    def table(self, y: Floats, values: Parameters) -> Floats:
        """Log densities, rows by points. NaN, from outside the formula's domain, is impossible."""
        with np.errstate(all="ignore"):
            logs = np.asarray(self.log_density(y[:, None], **values), dtype=float)
        if logs.ndim != 2 or len(logs) != len(y):
            raise InputError("log_density must give each row's own value, and not their sum")
        return np.where(np.isnan(logs), -np.inf, logs)

    def log_joint(self, rows: Tally, points: Floats, jacobian: bool = True) -> Floats:
        values, log_slope = self.at(points)
        with np.errstate(all="ignore"):
            total = log_slope * jacobian + sum(p.logpdf(values[n]) for n, p in self.priors.items())
            for block in _blocks(len(rows.values), len(points)):
                total = total + rows.counts[block] @ self.table(rows.values[block], values)
        return np.where(np.isfinite(total), total, -np.inf)

    def fit_statistic(self, statistic: Tally) -> "Approximation":
        require_rows(statistic.counts.sum())
        d = len(self.priors)

        def f(points: Floats) -> Floats:
            return self.log_joint(statistic, points)

        starts = np.random.default_rng(self.seed).standard_normal((512, d))
        starts *= np.geomspace(1e-3, 3, len(starts))[:, None]
        heights = f(starts)
        if not np.isfinite(heights).any():
            raise InputError("no parameters that the priors make plausible allow these rows")
        peak = approximate.climb(f, starts[np.argmax(heights)])
        method = approximate.method_for(d) if self.method == "auto" else self.method
        cloud = approximate.integrate(f, peak, approximate.spread(f, peak), method, self.seed)
        return Approximation(self, statistic, cloud, method, cloud.log_total)


@dataclass(frozen=True, eq=False)
class Approximation(Belief):
    """The posterior of a `Likelihood`, as weighted points."""

    family: Likelihood = field(repr=False)
    rows: Tally = field(repr=False)
    cloud: approximate.Cloud = field(repr=False)
    method: str
    log_evidence: float

    def update(self, y: ArrayLike, weights: ArrayLike | None = None) -> "Approximation":
        """The posterior after these rows too."""
        return self.family.fit_statistic(self.rows.merge(self.family.statistic(y, weights)))

    @cached_property
    def _values(self) -> Parameters:
        return self.family.at(self.cloud.points)[0]

    @cached_property
    def predictive(self) -> Distribution:
        log_weights = np.log(self.cloud.weights)

        def log_density(y: Floats) -> Floats:
            tables = (
                self.family.table(y[b], self._values) for b in _blocks(len(y), len(log_weights))
            )
            return np.concatenate(
                [scipy.special.logsumexp(t + log_weights, axis=1) for t in tables]
            )

        return Numerical(log_density, self.family.support, self.rows.values)

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {name: Empirical(x, self.cloud.weights) for name, x in self._values.items()}

    def map(self) -> Mode:
        def f(points: Floats) -> Floats:
            return self.family.log_joint(self.rows, points, jacobian=False)

        peak = approximate.climb(f, self.cloud.points[np.argmax(f(self.cloud.points))])
        values = {name: float(x[0]) for name, x in self.family.at(peak[None])[0].items()}
        beyond = (peak < self.cloud.points.min(axis=0)) | (peak > self.cloud.points.max(axis=0))
        # Toward an edge the search runs on along a plateau, where a further step changes nothing.
        level = np.abs(f(peak + np.diag(np.sign(peak))) - f(peak[None])) < 1e-6
        edge = np.any(beyond | (level & (peak != 0)))
        return Mode(values, "the mode is at the edge of a parameter's range" if edge else "")

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        chosen = generator.choice(len(self.cloud.weights), size, p=self.cloud.weights)
        return {name: x[chosen] for name, x in self._values.items()}


def _blocks(rows: int, points: int) -> list[slice]:
    size = max(_CELLS // points, 1)
    return [slice(start, start + size) for start in range(0, rows, size)]
