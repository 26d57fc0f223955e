"""Distributions that follow the rows, with no formula: empirical, kernel and histogram."""

from dataclasses import dataclass

import numpy as np

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.families.base import Family, Fit, require_positive, require_rows
from minrisk.statistics import Moments, Tally

_GRID = 4096
_MOST_BINS = 500


@dataclass(frozen=True, eq=False)
class Empirical(Family[Fit]):
    """1 / n on each row, and so 0 on any value not seen."""

    name = "empirical"

    def fit_statistic(self, statistic: Tally) -> Fit:
        n, counts = require_rows(statistic.counts.sum()), statistic.counts
        member = distributions.Empirical(statistic.values, counts)
        return Fit(self.name, {}, member, n, float(counts @ np.log(counts / n)), len(counts) - 1)


@dataclass(frozen=True, eq=False)
class Kernel(Family[Fit]):
    """A Gaussian of standard deviation `bandwidth` on each row.

    By default the bandwidth has the least leave-one-out risk, ∫ f² - (2 / n) Σ f₋ᵢ(yᵢ). It is no
    less than the usual gap between values, or rounded data would get a spike at each.
    """

    bandwidth: float | None = None
    name = "kernel"

    def fit_statistic(self, statistic: Tally) -> Fit:
        require_positive(bandwidth=self.bandwidth)
        n = require_rows(statistic.counts.sum())
        h = self.bandwidth or _bandwidth(statistic, n)
        member = distributions.Averaged(
            distributions.Normal(statistic.values, h**2), statistic.counts
        )
        return Fit(self.name, {"bandwidth": h}, member, n, None, None)


@dataclass(frozen=True, eq=False)
class Histogram(Family[Fit]):
    """Equal bins over the rows' range. By default their number has the least leave-one-out risk.

    That is (2 - (n + 1) Σ p²) / ((n - 1) h), for bins of width h that hold the shares p.
    """

    bins: int | None = None
    name = "histogram"

    def fit_statistic(self, statistic: Tally) -> Fit:
        n, y = require_rows(statistic.counts.sum()), statistic.values
        if self.bins is not None and (self.bins < 1 or self.bins % 1):
            raise InputError("bins must be a whole number, 1 or more")
        most = np.clip(min(len(y), np.ptp(y) / _usual_gap(y) / 2), 1, _MOST_BINS)
        through = np.append(0, np.cumsum(statistic.counts)) / n

        def shares(bins: int) -> Floats:
            # Shy of each edge by a hair, so that rounding can't move a value that lies on it.
            inner = y[0] + np.ptp(y) * (np.arange(1, bins) / bins - 1e-9)
            return np.diff([0, *through[np.searchsorted(y, inner)], through[-1]])

        tried = range(1, int(most + 1e-6) + 1)
        bins = int(self.bins or min(tried, key=lambda m: m * (2 - (n + 1) * shares(m) @ shares(m))))
        edges = np.linspace(y[0], y[-1], bins + 1)
        edges[1:-1] -= 1e-9 * np.ptp(y)
        tops = np.append(np.nextafter(edges[1:-1], -np.inf), edges[-1])
        member = distributions.Averaged(distributions.Uniform(edges[:-1], tops), shares(bins))
        return Fit(self.name, {"bins": bins}, member, n, None, None)


def _usual_gap(values: Floats) -> float:
    if len(values) < 2:
        raise InputError("all values are equal, so they have no density")
    return float(np.median(np.diff(values)))


def _bandwidth(rows: Tally, n: float) -> float:
    """Return the bandwidth of least risk, from the weight of the pairs at each distance."""
    y, least = rows.values, _usual_gap(rows.values)
    low, high = distributions.Empirical(y, rows.counts).ppf([0.25, 0.75])
    spread = min(float(np.sqrt(Moments.of(y, rows.counts).variance)), (high - low) or np.inf)
    widest = max(1.5 * spread * max(n, 1) ** -0.2, least)
    # Rows far apart don't interact, so wide gaps are closed up: an outlier can't blur the grid.
    x = np.append(0, np.cumsum(np.minimum(np.diff(y), 10 * widest)))
    place, cell = x / x[-1] * (_GRID - 1), x[-1] / (_GRID - 1)
    below, part = place.astype(int), place % 1
    binned = np.bincount(np.r_[below, below + 1], np.r_[1 - part, part] * np.tile(rows.counts, 2))
    pairs = np.correlate(binned, binned, "full")
    distance = cell * (np.arange(len(pairs)) - len(binned) + 1)
    h = np.geomspace(min(max(least, widest / 50, 2 * cell), widest), widest, 80)[:, None]
    kernel, twice = distributions.Normal(0, h**2), distributions.Normal(0, 2 * h**2)
    others = kernel.pdf(distance) @ pairs - n * kernel.pdf(0)[:, 0]
    return float(h[np.argmin(twice.pdf(distance) @ pairs / n - 2 * others / max(n - 1, 1)), 0])
