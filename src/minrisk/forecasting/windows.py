"""Summaries of a grid of series by ticks, each from the ticks up to its own. NaN is unknown."""

import numpy as np
from scipy import signal

from minrisk.arrays import Array, Floats, Ints, Mask


class Sums:
    """Running totals of a grid, for the mean of any window of some `series`."""

    def __init__(self, grid: Floats, series: Ints) -> None:
        known = ~np.isnan(grid)
        self.totals, self.counts = (
            np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))).ravel()
            for values in (np.where(known, grid, 0), known)
        )
        self.starts = series * (grid.shape[1] + 1)

    def mean(self, stop: Ints, width: int) -> Floats:
        """Return the mean of the `width` ticks before `stop`."""
        first, last = (self.starts + np.maximum(end, 0) for end in (stop - width, stop))
        return ratio(self.totals[last] - self.totals[first], self.counts[last] - self.counts[first])


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Floats:
    """Return top / bottom where that is known and the bottom is above 0."""
    out = np.full(np.shape(top), otherwise, float)
    return np.divide(top, bottom, out=out, where=(bottom > 0) & ~np.isnan(top))


def fading(grid: Floats, memory: float) -> Floats:
    """Return the mean of the known cells up to each place on axis 1, older ones counting less."""
    known = ~np.isnan(grid)
    sums = signal.lfilter([1], [1, 1 / memory - 1], [np.where(known, grid, 0), known], axis=2)
    return ratio(sums[0], sums[1])


def row_mean(values: Floats) -> Floats:
    """Return the mean of each row's known values."""
    return ratio(np.nansum(values, axis=1), np.sum(~np.isnan(values), axis=1))


def row_quantiles(values: Floats, *levels: float) -> list[Floats]:
    """Return quantiles of each row's known values. NumPy's own are slow where some are NaN."""
    count, rising, rows = np.sum(~np.isnan(values), axis=1), np.sort(values), np.arange(len(values))
    return [rising[rows, (count * level).astype(np.intp)] for level in levels]


def steady(values: Array) -> Floats:
    """Round standardised values, so that a change of units gives the models the same numbers."""
    return np.round(values * 1024.0) / 1024


def latest(given: Mask) -> Ints:
    """Return the last place at or before each one on axis 1 that is `given`, or -1."""
    places = np.arange(given.shape[1]).reshape(-1, *[1] * (given.ndim - 2))
    return np.maximum.accumulate(np.where(given, places, -1), axis=1)


def by_cycle(grid: Array, season: int, fill: object) -> Array:
    """Return a grid of series by ticks as series by cycles by slots."""
    padded = np.full((len(grid), -(-grid.shape[1] // season) * season), fill, grid.dtype)
    padded[:, : grid.shape[1]] = grid
    return padded.reshape(len(grid), -1, season)


def at(grid: Array, series: Ints, ticks: Ints, absent: float = np.nan) -> Array:
    """Return the cells of a grid, with `absent` before its first tick."""
    return np.where(ticks >= 0, grid[series, np.maximum(ticks, 0)], absent)
