"""Weighted averages of distributions."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions.base import Distribution, Seed, log, pick, shares
from minrisk.distributions.categorical import Categorical
from minrisk.distributions.empirical import Empirical
from minrisk.errors import InputError
from minrisk.labels import label_key, positions


class Mixture(Distribution):
    """Draw a component by `weights` (its last axis), then a number from that component."""

    def __init__(self, components: Sequence[Distribution], weights: ArrayLike | None = None):
        mass = _weights(components, weights)
        if len({component.discrete for component in components}) > 1:
            raise InputError("a mixture can't join a density and a mass: wrap densities in Rounded")
        used = [k for k in range(len(components)) if mass.size == 0 or mass[..., k].any()]
        self.components = tuple(components[k] for k in used)
        self.weights = mass[..., used]

    def __repr__(self) -> str:
        return f"Mixture({list(self.components)!r}, {self.weights!r})"

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.weights.shape[:-1], *(c.shape for c in self.components))

    @property
    def discrete(self) -> bool:
        return self.components[0].discrete

    @property
    def whole(self) -> bool:
        return all(component.whole for component in self.components)

    @property
    def points(self) -> Floats:
        return np.unique(np.concatenate([component.points for component in self.components]))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(
            [component[rows] if component.shape else component for component in self.components],
            self.weights[rows] if self.weights.ndim > 1 else self.weights,
        )

    def _each(self, value: Callable[[Distribution], Array]) -> Array:
        """A value of every component, on a new last axis."""
        values = np.broadcast_arrays(*map(value, self.components), self.weights[..., 0])
        return np.stack(values[:-1], axis=-1)

    def _average(self, value: Callable[[Distribution], Floats]) -> Floats:
        weights = np.moveaxis(self.weights, -1, 0)
        terms = (
            w * np.where(w > 0, value(c), 0) for w, c in zip(weights, self.components, strict=True)
        )
        return np.asarray(sum(terms))

    def logpdf(self, y: ArrayLike) -> Floats:
        return scipy.special.logsumexp(
            self._each(lambda c: c.logpdf(y)) + log(self.weights), axis=-1
        )

    def pdf(self, y: ArrayLike) -> Floats:
        return self._average(lambda c: c.pdf(y))

    def cdf(self, y: ArrayLike) -> Floats:
        return np.minimum(self._average(lambda c: c.cdf(y)), 1)

    def sf(self, y: ArrayLike) -> Floats:
        return np.minimum(self._average(lambda c: c.sf(y)), 1)

    def mean(self) -> Floats:
        return self._average(lambda c: c.mean())

    def var(self) -> Floats:
        mean = self.mean()
        return self._average(lambda c: c.var() + (c.mean() - mean) ** 2)

    def excess(self, a: ArrayLike) -> Floats:
        return self._average(lambda c: c.excess(a))

    def atoms(self) -> tuple[Array, Floats]:
        if not self.discrete:
            return super().atoms()
        values, masses = [], []
        for k, component in enumerate(self.components):
            value, mass = (np.moveaxis(x, 0, -1) for x in component.atoms())
            shape = self.shape + value.shape[-1:]
            values.append(np.broadcast_to(value, shape))
            masses.append(np.broadcast_to(mass * self.weights[..., k, None], shape))
        return Empirical(np.concatenate(values, -1), np.concatenate(masses, -1)).atoms()

    def _ppf(self, q: Floats) -> Floats:
        if self.discrete and not self.whole:
            return Empirical(*(np.moveaxis(x, 0, -1) for x in self.atoms())).ppf(q)
        # The mixture's quantile lies between the least and the greatest of its components'.
        each = self._each(lambda c: c.ppf(q))
        ends = np.where(q == 0, each.min(axis=-1), each.max(axis=-1))
        inside = (q > 0) & (q < 1)
        each, level = np.where(inside[..., None], each, 0.0), np.where(inside, q, 0.5)
        low, high = each.min(axis=-1), each.max(axis=-1)
        for point in self.points:  # the cdf jumps there, and crosses no root
            low = np.where(self.cdf(np.nextafter(point, -np.inf)) < level, low.clip(point), low)
            high = np.where(self.cdf(point) >= level, high.clip(max=point), high)
        start = np.clip(np.sum(each * self.weights, axis=-1), low, high)
        return np.where(inside, self._search(level, start, low, high), ends)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Array:
        generator = np.random.default_rng(random_state)
        shape = (() if size is None else tuple(np.atleast_1d(size))) + self.shape
        which, level = np.maximum(generator.random((2, *shape)), 2.0**-54)
        return pick(
            self._each(lambda c: c.ppf(level)), np.asarray(Categorical(self.weights).ppf(which))
        )


def mix(components: Sequence[Distribution], weights: ArrayLike | None = None) -> Distribution:
    """The weighted average of any distributions. Categorical ones are matched by class."""
    categorical = [c for c in components if isinstance(c, Categorical)]
    if not categorical or len(categorical) < len(components):
        mixture = Mixture(components, weights)
        single = len(mixture.components) == 1 and mixture.components[0].shape == mixture.shape
        return mixture.components[0] if single else mixture
    classes = list({label_key(k): k for c in categorical for k in c.classes}.values())
    log_weights = log(_weights(components, weights))
    total = np.full(len(classes), -np.inf)
    for k, component in enumerate(categorical):
        logs = np.full((*component.shape, len(classes)), -np.inf)
        logs[..., positions(component.classes, classes)] = component.log_probabilities
        total = np.logaddexp(total, logs + log_weights[..., k, None])
    return Categorical.from_logits(total, classes)


def _weights(components: Sequence[Distribution], weights: ArrayLike | None) -> Floats:
    mass = shares(np.ones(len(components)) if weights is None else weights, "mixture weights")
    if mass.shape[-1] != len(components):
        raise InputError(f"{mass.shape[-1]} weights were given for {len(components)} components")
    return mass
