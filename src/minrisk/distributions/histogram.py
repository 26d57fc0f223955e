"""A distribution of any shape, as a probability for each cell of a grid."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints
from minrisk.distributions.base import LEVEL_SLACK, Distribution, log, pick, shares
from minrisk.distributions.rounded import Rounded
from minrisk.distributions.search import least_whole
from minrisk.errors import InputError


class Histogram(Distribution):
    """Uniform between each two `edges`, with the cells' `weights` on the last axis.

    An edge that is given twice is a point mass. `logpdf` counts it as `resolution` wide, so that
    it can be compared with a density in any units.
    """

    def __init__(self, edges: ArrayLike, weights: ArrayLike, resolution: float = 1.0) -> None:
        self.edges, self.weights = np.asarray(edges, dtype=float), shares(weights, "weights")
        if self.edges.shape != (self.weights.shape[-1] + 1,):
            raise InputError("a histogram needs one more edge than it has weights")
        self.widths, self.resolution = np.diff(self.edges), resolution
        if not np.all(np.isfinite(self.widths) & (self.widths >= 0)):
            raise InputError("a histogram's edges must be finite and in order")

    def __repr__(self) -> str:
        return f"Histogram({self.edges!r}, {self.weights!r}, {self.resolution!r})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape[:-1]

    @property
    def points(self) -> Floats:
        return self.edges[1:][self.widths == 0]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.edges, self.weights[rows], self.resolution)

    @cached_property
    def _through(self) -> Floats:
        return np.cumsum(self.weights, axis=-1)

    @property
    def _middles(self) -> Floats:
        return self.edges[:-1] + self.widths / 2

    @property
    def _spans(self) -> Floats:
        return np.where(self.widths > 0, self.widths, self.resolution)

    def _locate(self, y: Floats) -> tuple[Ints, Floats]:
        """The cell of each value, and the share of that cell which lies above the value."""
        cell = cell_of(self.edges, y)
        above = np.clip((self.edges[cell + 1] - y) / self._spans[cell], 0, 1)
        return cell, np.where(y < self.edges[0], 1, above)

    def logpdf(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        cell, inside = cell_of(self.edges, y), (y >= self.edges[0]) & (y <= self.edges[-1])
        return log(inside * pick(self.weights, cell) / self._spans[cell])

    def cdf(self, y: ArrayLike) -> Floats:
        cell, above = self._locate(np.asarray(y, dtype=float))
        return np.clip(pick(self._through, cell) - above * pick(self.weights, cell), 0, 1)

    def _ppf(self, q: Floats) -> Floats:
        def reached(cell: Ints) -> Any:
            return pick(self._through, np.minimum(cell, len(self.widths) - 1)) >= level

        level = np.maximum(q * (1 - LEVEL_SLACK), 1e-300)
        first = np.zeros(np.broadcast_shapes(q.shape, self.shape), np.intp)
        cell = least_whole(reached, first, first + len(self.widths) - 1)
        above = (pick(self._through, cell) - q) / pick(self.weights, cell)
        return self.edges[cell + 1] - np.clip(above, 0, 1) * self.widths[cell]

    def mean(self) -> Floats:
        return np.sum(self.weights * self._middles, axis=-1)

    def var(self) -> Floats:
        squares = (self._middles - self.mean()[..., None]) ** 2 + self.widths**2 / 12
        return np.sum(self.weights * squares, axis=-1)

    def mode(self) -> Floats:
        return self._middles[np.argmax(self.weights / self._spans, axis=-1)]

    def excess(self, a: ArrayLike) -> Floats:
        # The integral of P(Y > y) from a upward. That curve is a line within each cell.
        a = np.asarray(a, dtype=float)
        cell, above = self._locate(a)
        later = _sum_after(self.weights)
        beyond = _sum_after(self.widths * (later + self.weights / 2))
        height = pick(later, cell) + above * pick(self.weights, cell) / 2
        within = above * self.widths[cell] * height
        return pick(beyond, cell) + within + np.maximum(self.edges[0] - a, 0)


class CountHistogram(Rounded):
    """A histogram whose edges are halfway between counts, which share each cell equally."""

    def mean(self) -> Floats:
        return self.base.mean()

    def var(self) -> Floats:
        return np.maximum(self.base.var() - 1 / 12, 0)

    def excess(self, a: ArrayLike) -> Floats:
        # Spreading a count over its unit adds to the excess only at that very count.
        k = np.floor(a)
        return np.maximum(self.base.excess(k) - self.pdf(k) / 8 - (a - k) * self.sf(k), 0)


def cell_of(edges: Floats, y: Floats) -> Ints:
    """The cell that holds each value: its point if it is one, and an end cell if it is outside."""
    before, after = np.searchsorted(edges, y, "left"), np.searchsorted(edges, y, "right")
    return np.clip(after - 1 - (after - before > 1), 0, len(edges) - 2)


def _sum_after(terms: Floats) -> Floats:
    """For each place on the last axis, the sum of the terms after it."""
    sums = np.zeros_like(terms)
    sums[..., :-1] = np.cumsum(terms[..., :0:-1], axis=-1)[..., ::-1]
    return sums
