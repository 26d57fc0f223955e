"""Standardised rows, as EM reads them."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from minrisk import stopping
from minrisk.arrays import Floats, Mask
from minrisk.errors import InputError, listing
from minrisk.models.mixture.gaussians import Gaussians, Sums
from minrisk.passes import merge
from minrisk.statistics import Scaling, Tally

WORTH_COMPILING = 200_000  # cells times components: less takes less time than loading Numba

log = logging.getLogger("minrisk")
_kernel_works = True


@dataclass(frozen=True, eq=False)
class Rows:
    """`floor` is each column's least variance. `compiled` is whether the kernel reads them."""

    values: Floats
    weights: Floats
    scaling: Scaling
    floor: Floats
    varies: Mask
    compiled: bool

    @classmethod
    def of(cls, X: Floats, weights: Floats, components: int) -> Self:
        """`components` is how many will be fitted, in all. Rows with no values are left out."""
        empty = np.isnan(X).all(axis=1) if np.isnan(X).any() else np.False_
        if empty.all():
            raise InputError("every cell is missing")
        if empty.any():
            X, weights = X[~empty], weights[~empty]
        found = np.array([_column(np.ascontiguousarray(x), weights) for x in X.T])
        centre, scale, step = found.T.copy()
        values = np.subtract(X, centre, order="C")
        values /= scale
        least = np.where(_dependent(values), 1e-7, 1e-24)
        floor = np.where(step > 0, np.maximum((step / scale / 2) ** 2, least), 1)
        compiled = X.size * components >= WORTH_COMPILING
        return cls(values, weights, Scaling(centre, scale), floor, step > 0, compiled)

    def take(self, rows: Mask) -> Self:
        return replace(self, values=self.values[rows], weights=self.weights[rows])

    @cached_property
    def count(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def log_volume(self) -> float:
        """What standardising adds to the log-likelihood."""
        seen = self.count - sum(w @ np.isnan(Z) for Z, w in self.parts[1:])
        return float(np.sum(seen * np.log(self.scaling.scale)))

    @cached_property
    def parts(self) -> list[tuple[Floats, Floats]]:
        """Values and weights: of the complete rows, then by how many cells are missing."""
        if not np.isnan(self.values).any():
            return [(self.values, self.weights)]
        missing = np.isnan(self.values).sum(axis=1)
        groups = (missing == m for m in np.union1d(missing, 0))
        return [(self.values[group], self.weights[group]) for group in groups]

    def sums(self, g: Gaussians) -> Sums:
        """The E-step."""
        complete, *others = self.parts
        first = _compiled_sums(g, *complete) if self.compiled else g.sums(*complete)
        return reduce(merge, (g.sums(*part) for part in others), first)

    def sample(self, most: int, generator: np.random.Generator) -> Self:
        """The distinct rows, or about `most` of them, weighted to be like all.

        Neither the rows' order matters, nor whether a row is repeated or weighted. Half of the
        draws go by distance from the centre, so that a small, distant group is not lost.
        """
        key, squares = np.zeros((2, len(self.weights)))
        for column in self.values.T:
            slope, absent = generator.standard_normal(2)
            key += np.where(np.isnan(column), absent, slope * column)
            squares += np.fmax(column**2, 0)
        order = np.argsort(key)
        first = np.flatnonzero(np.diff(key[order], prepend=-np.inf))
        taken, weights = order[first], np.add.reduceat(self.weights[order], first)
        if len(taken) > most:
            rate = weights * (1 + squares[taken] / len(self.floor))
            rate *= most / rate.sum()
            hits = np.diff(np.floor(np.cumsum(rate) + generator.random()), prepend=0)
            taken, weights = taken[hits > 0], (weights * hits / rate)[hits > 0]
            weights *= min(self.count, most) / weights.sum()  # they tell no more than `most` rows
        return replace(self, values=self.values[taken], weights=weights)


def _compiled_sums(g: Gaussians, X: Floats, weights: Floats) -> Sums:
    """By the kernel, or by NumPy once Numba has failed to load or to compile it."""
    global _kernel_works
    if _kernel_works:
        try:
            from minrisk.models.mixture import kernel

            return kernel.sums(g, X, weights)
        except MemoryError:
            raise
        except Exception as error:  # Numba, LLVM and the cache's folder each have their own
            stopping.check()  # an interrupt within LLVM comes out as another error
            _kernel_works = False
            cause = listing([f"{type(error).__name__}: {error}"])
            log.warning("Numba can't compile here (%s), so mixtures are fitted more slowly", cause)
    return g.sums(X, weights)


def _column(x: Floats, weights: Floats) -> tuple[float, float, float]:
    """The mean, standard deviation and step."""
    if np.all(weights == 1):  # sorting alone is several times faster than carrying weights along
        values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
        tally = Tally(values, counts.astype(float))
    else:
        tally = Tally.of(x, weights)
    if len(tally.values) < 2:
        return float(tally.values.sum()), 1.0, 0.0
    if not 1e-100 < tally.values[-1] / 2 - tally.values[0] / 2 < 1e100:
        raise InputError("a column's values are too large or too small: change its units")
    scaling = Scaling.of(tally.values, tally.counts)
    return float(scaling.centre), float(scaling.scale), max(_step(tally), _heap(tally))


def _dependent(Z: Floats) -> Mask:
    """The columns in an exact linear relation, such as parts and their total.

    They need one floor for all components, or the thinnest would win on rounding error alone.
    Differences of length 1 show the relation, and not a distant group that only looks like one.
    """
    some = Z[:: len(Z) // 5000 + 1]
    used = ~np.isnan(some).all(axis=0)
    differences = np.diff(some[~np.isnan(some[:, used]).any(axis=1)][:, used], axis=0)
    lengths, found = np.linalg.norm(differences, axis=1), np.zeros(Z.shape[1], np.bool_)
    if np.count_nonzero(lengths) > used.sum():
        unit = differences[lengths > 0] / lengths[lengths > 0, None]
        sizes = np.linalg.norm(unit, axis=0)
        unit /= np.where(sizes > 0, sizes, 1)
        spread, axes = np.linalg.eigh(unit.T @ unit)
        found[used] = (np.sum(axes[:, spread < 1e-9] ** 2, axis=1) > 1e-6) & (sizes > 0)
    return found


def _step(tally: Tally) -> float:
    """The least gap between values, or the usual one if only a few lie off a grid."""
    gaps = np.diff(tally.values)
    usual = np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]
    alike = np.count_nonzero(np.abs(gaps - usual) < 1e-3 * usual)
    return float(usual if alike >= max(2, len(gaps) / 3) else gaps.min())


def _heap(tally: Tally) -> float:
    """If one value is far commoner than most, return the span of as many rows near it; else 0."""
    top = np.argmax(tally.counts)
    if np.mean(4 * tally.counts < tally.counts[top]) < 0.5:
        return 0.0
    distances = np.abs(tally.values - tally.values[top])
    order = np.argsort(distances)[1:]
    through = np.cumsum(tally.counts[order])
    wanted = min(tally.counts[top], through[-1] / 20)
    near = np.sort(tally.values[order[: 1 + np.searchsorted(through, wanted)]])
    gaps = np.diff(near)  # one that leads to another group is no measure of this one
    return float(np.minimum(gaps, 10 * np.median(gaps)).sum()) if len(gaps) else 0.0
