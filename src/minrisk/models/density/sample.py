"""A column of numbers: where it lies, how it was rounded, and so how a fit to it is scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Rounded
from minrisk.distributions.base import log
from minrisk.models.density.bins import Bins
from minrisk.statistics import Moments, Tally


@dataclass(frozen=True, eq=False)
class Observations:
    """The observed values of a column of numbers, of which at least two are distinct."""

    tally: Tally
    bins: Bins | None = None

    @property
    def low(self) -> float:
        return float(self.tally.values[0])

    @property
    def high(self) -> float:
        return float(self.tally.values[-1])

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.tally.values, self.tally.counts)

    @property
    def rows(self) -> float:
        return float(self.moments.count)

    @cached_property
    def step(self) -> float:
        """The spacing of the grid that the values lie on, or 0 if there is none."""
        return grid_step(np.union1d(*self.ends), self.rows)

    @property
    def ends(self) -> tuple[Floats, Floats]:
        """The least and the greatest of the rows that each value stands for."""
        values, bins = self.tally.values, self.bins
        return (values, values) if bins is None else (bins.lows, bins.highs)

    @property
    def support(self) -> str:
        if self.low < 0:
            return "real"
        if self.step == 1 and self.low % 1 == 0:
            return "counts"
        return "unit interval" if self.high <= 1 else "positive"

    @property
    def limits(self) -> tuple[float, float]:
        """The range that the support allows."""
        return (-np.inf if self.low < 0 else 0.0), (
            1.0 if 0 <= self.low < self.high <= 1 else np.inf
        )

    @cached_property
    def coarse(self) -> bool:
        """Whether a value must be scored as the probability of all that rounds to it.

        Rounding adds step² / 12 to the variance, which matters once it is a tenth of the
        variance's standard error. It also matters at a limit, where a density can be infinite.
        """
        if not self.step:
            return False
        blurs = self.step**2 / 12 > 0.1 * np.sqrt(2 / self.rows) * self.moments.variance
        touches = self.low == self.limits[0] or self.high == self.limits[1]
        return bool(self.support == "counts" or blurs or touches)

    @cached_property
    def inner(self) -> Floats:
        """The values, with any that were rounded onto a limit moved inside it."""
        low, high = self.limits
        return np.clip(self.tally.values, low + self.step / 4, high - self.step / 4)

    def observed(self, dist: Distribution) -> Distribution:
        """Return `dist`, rounded to whole numbers if the column holds counts."""
        return Rounded(dist) if self.support == "counts" and not dist.discrete else dist

    def log_likelihood(self, dist: Distribution) -> Floats:
        """Return each distribution's log-likelihood. A rounded value scores its mass / `step`."""
        y, half = self.tally.values.reshape((-1,) + (1,) * len(dist.shape)), self.step / 2
        logs = dist.logpdf(y)
        if self.coarse and not dist.discrete:
            start = np.where((y == 0) & (self.support == "counts"), -np.inf, y - half)
            # Subtract in the nearer tail. Where a cell is too thin for that, the density serves.
            upper, tail = y > np.median(dist.ppf(0.5)), np.empty((2, *logs.shape))
            above = upper.ravel()
            tail[:, above] = dist.sf(start[above]), dist.sf(y[above] + half)
            tail[:, ~above] = dist.cdf(y[~above] + half), dist.cdf(start[~above])
            mass = np.maximum(tail[0] - tail[1], 0)
            logs = np.where(mass > 1e-4 * tail[0], log(mass) - np.log(self.step), logs)
        return self.tally.counts @ logs


def grid_step(values: Floats, rows: float) -> float:
    gaps, size = np.diff(values), np.abs(values).max()
    if size < 2**53 and np.all(values % 1 == 0):
        common = float(np.gcd.reduce(gaps.astype(np.int64)))
        # A few whole numbers share a factor by chance.
        return common if common ** min(len(gaps), 10) >= 1e3 or rows >= 20 * len(values) else 1.0
    offsets = values - values[0]
    for parts in range(1, 101 if len(values) > 2 else 0):  # any two values lie on some grid
        step = offsets[-1] / np.round(offsets[-1] * parts / gaps.min())
        slack = 1e-6 * step + 8 * np.spacing(size)
        if slack > 1e-3 * step:
            break
        if np.all(np.abs(offsets - step * np.round(offsets / step)) <= slack):
            return float(step)
    return 0.0
