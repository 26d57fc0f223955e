"""A distribution over listed numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints
from minrisk.distributions.base import LEVEL_SLACK, Distribution, log, pick, shares
from minrisk.errors import InputError


class Empirical(Distribution):
    """The values on the last axis, equally likely or in proportion to `weights`."""

    discrete = True

    def __init__(self, values: ArrayLike, weights: ArrayLike | None = None) -> None:
        listed = np.asarray(values, dtype=float)
        if listed.ndim == 0 or listed.shape[-1] == 0 or not np.isfinite(listed).all():
            raise InputError("an empirical distribution needs a list of finite values")
        mass = shares(np.ones(listed.shape[-1]) if weights is None else weights, "weights")
        if mass.shape[-1] != listed.shape[-1]:
            raise InputError(f"{mass.shape[-1]} weights were given for {listed.shape[-1]} values")
        listed, mass = np.broadcast_arrays(listed, mass)
        order = np.argsort(listed, axis=-1, kind="stable")
        self.values = np.take_along_axis(listed, order, -1)
        self.weights = np.take_along_axis(mass, order, -1)

    def __repr__(self) -> str:
        return f"Empirical({self.values!r}, {self.weights!r})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def whole(self) -> bool:
        return bool(np.all(self.values == np.round(self.values)))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.values[rows], self.weights[rows])

    def _sums(self, terms: Floats, index: Ints) -> Floats:
        """The sum of the first `index` terms."""
        start = np.zeros((*self.shape, 1))
        return pick(np.concatenate([start, np.cumsum(terms, axis=-1)], axis=-1), index)

    def logpdf(self, y: ArrayLike) -> Floats:
        below = np.nextafter(np.asarray(y, dtype=float), -np.inf)
        return log(self.cdf(y) - self.cdf(below))

    def cdf(self, y: ArrayLike) -> Floats:
        return np.minimum(self._sums(self.weights, _count_up_to(self.values, y)), 1)

    def _ppf(self, q: Floats) -> Floats:
        through = np.cumsum(self.weights, axis=-1)
        return pick(self.values, _count_up_to(through / through[..., -1:], q * (1 - LEVEL_SLACK)))

    def mean(self) -> Floats:
        return np.sum(self.weights * self.values, axis=-1)

    def var(self) -> Floats:
        return np.sum(self.weights * (self.values - self.mean()[..., None]) ** 2, axis=-1)

    def mode(self) -> Floats:
        values = self.atoms()[0]
        mass = self.pdf(values)
        return pick(self.values, np.argmax(mass >= mass.max(axis=0) * (1 - 1e-9), axis=0))

    def atoms(self) -> tuple[Floats, Floats]:
        return np.moveaxis(self.values, -1, 0), np.moveaxis(self.weights, -1, 0)

    def excess(self, a: ArrayLike) -> Floats:
        # Summed about the mean m, so that an offset costs no digits:
        # (m - a) P(Y > a) - the sum of w (v - m) over v <= a
        centred = self.weights * (self.values - self.mean()[..., None])
        below = self._sums(centred, _count_up_to(self.values, a))
        return np.maximum((self.mean() - np.asarray(a)) * self.sf(a) - below, 0)


def _count_up_to(rising: Floats, limit: ArrayLike) -> Ints:
    """How many of the sorted values on the last axis are at most `limit`."""
    limit = np.asarray(limit, dtype=float)
    if rising.ndim == 1:
        return np.asarray(np.searchsorted(rising, limit, side="right"))
    return np.sum(rising <= limit[..., None], axis=-1)
