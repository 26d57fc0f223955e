"""What every distribution offers, and what follows from its few abstract methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions.search import golden_section, least_whole, rising_root
from minrisk.errors import InputError

Seed = int | np.random.Generator | None

# Sums of probabilities miss a level such as 0.8 by rounding; a quantile must not skip an atom.
LEVEL_SLACK = 1e-12
_MOST_ATOMS = 1024


class Distribution(ABC):
    """An array of independent distributions. Arguments broadcast against `shape`, as in SciPy."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """`()` for one distribution, `(n,)` for one a row, `(n, k)` for several targets."""

    @property
    def discrete(self) -> bool:
        """Whether `logpdf` is the log of a probability and not of a density."""
        return False

    @property
    def whole(self) -> bool:
        """Whether every possible outcome is a whole number."""
        return False

    @property
    def points(self) -> Floats:
        """The values at which a density has a point mass, on some row or other."""
        return np.zeros(0)

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self:
        """The distributions of some rows."""

    @abstractmethod
    def logpdf(self, y: ArrayLike) -> Floats:
        """The log density at `y`; for a discrete outcome, the log of its probability."""

    @abstractmethod
    def cdf(self, y: ArrayLike) -> Floats:
        """P(Y <= y)."""

    @abstractmethod
    def _ppf(self, q: Floats) -> Array: ...

    @abstractmethod
    def mean(self) -> Floats:
        """E Y."""

    @abstractmethod
    def var(self) -> Floats:
        """E (Y - E Y)²."""

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a single distribution has no length")
        return self.shape[0]

    def pdf(self, y: ArrayLike) -> Floats:
        return np.exp(self.logpdf(y))

    def sf(self, y: ArrayLike) -> Floats:
        """P(Y > y)."""
        return 1 - self.cdf(y)

    def ppf(self, q: ArrayLike) -> Array:
        """The least y with P(Y <= y) >= q."""
        level = np.asarray(q, dtype=float)
        if not np.all((level >= 0) & (level <= 1)):
            raise InputError("a quantile's level must be between 0 and 1")
        return self._ppf(level)

    def _search(self, level: Floats, start: Floats, low: Floats, high: Floats) -> Floats:
        """Return the quantiles at `level`, which are known to lie from `low` to `high`."""
        if self.whole:
            return least_whole(lambda y: self.cdf(y) >= level * (1 - LEVEL_SLACK), low, high)
        tail = np.minimum(level, 1 - level)
        return rising_root(
            lambda y: (self.cdf(y) - level) / tail, lambda y: self.pdf(y) / tail, start, low, high
        )

    def std(self) -> Floats:
        return np.sqrt(self.var())

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        """The central interval that holds this much probability."""
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Array:
        """One draw from each distribution, or an array of shape `size + self.shape`."""
        draws = () if size is None else tuple(np.atleast_1d(size))
        u = np.random.default_rng(random_state).random(draws + self.shape)
        return self._ppf(np.maximum(u, 2.0**-54))

    def quantiles(self, levels: ArrayLike) -> Array:
        """Every distribution's quantile at every level, the levels on a new first axis."""
        return self.ppf(np.reshape(np.asarray(levels, dtype=float), (-1,) + (1,) * len(self.shape)))

    def atoms(self) -> tuple[Array, Floats]:
        """A discrete distribution's outcomes and their probabilities, on a new first axis.

        Whole numbers that span too wide a range to list are merged into runs.
        """
        if not self.whole:
            raise TypeError(f"{type(self).__name__} has no atoms")
        low, high = self.quantiles([1e-11, 1 - 1e-11])
        count = int(np.max(high - low, initial=0)) + 1
        if count <= _MOST_ATOMS:
            ends = np.add.outer(np.arange(-1, count), low)
        else:
            # Runs of equal length serve the tails, and runs of equal probability the middle.
            even = np.linspace(0, 1, _MOST_ATOMS // 2)
            spaced = np.round(low - 1 + np.multiply.outer(even, high - low + 1))
            ends = np.sort(np.concatenate([spaced, self.quantiles(even[1:-1])]), axis=0)
        mass = np.diff(self.cdf(ends), axis=0)
        return np.minimum(np.round((ends[:-1] + 1 + ends[1:]) / 2), ends[1:]), mass / mass.sum(0)

    def mode(self) -> Array:
        """The most probable outcome, or the highest point of the density."""
        if self.discrete and not self.whole:
            grid = self.atoms()[0]
        else:
            grid = self.quantiles(np.linspace(0, 1, 257).clip(1e-9, 1 - 1e-9))
        peak = np.argmax(self.logpdf(grid), axis=0)[None]
        left, best, right = (
            np.take_along_axis(grid, np.clip(peak + step, 0, len(grid) - 1), 0)[0]
            for step in (-1, 0, 1)
        )
        if self.discrete and not self.whole:
            return best
        if self.whole:
            refined = golden_section(lambda y: -self._log_polygon(y), left, right).round()
        else:
            refined = golden_section(lambda y: -self.logpdf(y), left, right)
        return np.where(self.logpdf(refined) > self.logpdf(best), refined, best)

    def _log_polygon(self, y: Floats) -> Floats:
        """The probabilities of whole numbers joined by lines, so that a search sees no plateau."""
        below = np.floor(y)
        height = (below + 1 - y) * self.pdf(below) + (y - below) * self.pdf(below + 1)
        return log(height)

    def excess(self, a: ArrayLike) -> Floats:
        """E max(Y - a, 0): the expected amount by which the outcome passes `a`."""
        a = np.asarray(a, dtype=float)
        lead = (-1,) + (1,) * max(a.ndim, len(self.shape))
        if self.discrete:
            values, mass = (
                x.reshape(lead[: len(lead) - len(self.shape)] + self.shape) for x in self.atoms()
            )
            return np.sum(mass * np.maximum(values - a, 0), axis=0)
        # E max(Y - a, 0) = E Y - a + ∫ (a - ppf(u)) du over (0, cdf(a)): floats resolve
        # the lower tail better than the upper.
        u, du = tanh_sinh(len(lead) - 1)
        below = self.cdf(a)
        short = np.maximum(a - self._ppf(np.maximum(below * u, 1e-300)), 0)
        return np.maximum(self.mean() - a + below * np.sum(du * short, axis=0), 0)


@dataclass(frozen=True, eq=False)
class Parametric(Distribution):
    """A dataclass whose fields are parameter arrays, broadcast to one shape."""

    positive: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        names = [field.name for field in fields(self)]
        arrays = np.broadcast_arrays(*(np.asarray(getattr(self, n), dtype=float) for n in names))
        for name, array in zip(names, arrays, strict=True):
            if not np.isfinite(array).all():
                raise InputError(f"{type(self).__name__}'s {name} must be finite")
            if name in self.positive and not (array > 0).all():
                raise InputError(f"{type(self).__name__}'s {name} must be above 0")
            object.__setattr__(self, name, array)

    @property
    def shape(self) -> tuple[int, ...]:
        return getattr(self, fields(self)[0].name).shape

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})


@dataclass(frozen=True, eq=False)
class Derived(Distribution):
    """A distribution that is made from `base`, row by row."""

    base: Distribution

    @property
    def shape(self) -> tuple[int, ...]:
        return self.base.shape

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.base[rows])


def tanh_sinh(axes: int) -> tuple[Floats, Floats]:
    """Nodes and weights for an integral over (0, 1) with steep ends, ahead of `axes` more axes."""
    t = np.linspace(-3.5, 3.0, 105).reshape((-1,) + (1,) * axes)
    u = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    return u, np.pi * np.cosh(t) * u * (1 - u) / 16


def log(x: ArrayLike) -> Floats:
    """The logarithm of a probability: minus infinity at 0, with no warning."""
    with np.errstate(divide="ignore"):
        return np.log(x)


def shares(weights: ArrayLike, what: str) -> Floats:
    """Weights along the last axis, checked and scaled to sum to 1."""
    array = np.asarray(weights, dtype=float)
    if array.ndim == 0 or not np.all(np.isfinite(array) & (array >= 0)):
        raise InputError(f"{what} must be a list of finite numbers, none below 0")
    total = array.sum(axis=-1, keepdims=True)
    if not np.all(total > 0):
        raise InputError(f"{what} must not all be 0")
    return array / total


def pick(table: Array, index: Array) -> Array:
    """`table[..., index]`, with `index` broadcast against the leading axes."""
    if table.ndim == 2 and index.shape == table.shape[:1]:
        return table[np.arange(len(table)), index]
    shape = np.broadcast_shapes(table.shape[:-1], index.shape)
    spread = np.broadcast_to(table, shape + table.shape[-1:])
    return np.take_along_axis(spread, np.broadcast_to(index, shape)[..., None], -1)[..., 0]
