"""One distribution from the members' forecasts, by how each did on earlier origins."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats, Ints, Mask
from minrisk.distributions import Empirical
from minrisk.forecasting.errors import Errors, Guesses
from minrisk.forecasting.panel import Panel, Steps

_PRIOR = np.array([0.0, 0.25, 0.3, 0.225, 0.225])  # the weights before any errors are seen


@dataclass(frozen=True, eq=False)
class Opinions:
    """The members' forecasts of some steps, and what goes with them, before they are combined."""

    series: Ints
    origin: Ints
    time: Ints
    members: Floats
    spread: Floats
    scale: Floats
    growth: Floats
    seen: Floats
    naive: Floats
    naive_sd: Floats
    closed: Mask

    def take(self, rows: Any) -> Self:
        """Return some of the opinions."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Return the parts end to end."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def guesses(self, panel: Panel, weights: Floats) -> Guesses:
        """Return the members' weighted mean, and a variance that is yet to be put right."""
        mean, spread = self.members @ weights, np.log(self.spread)
        apart = np.var(self.members[:, 1:] / self.scale[:, None], axis=1)
        ahead, new = np.log(self.time - self.origin + 1), 2 / np.sqrt(self.seen + 1)
        terms = [np.ones(len(mean)), spread, ahead, np.log(self.growth), new, np.log1p(4 * apart)]
        variance = self.scale**2 * np.exp(0.8 * spread) * (1 + apart + 4 / (self.seen + 1))
        support = panel.floored[self.series, self.origin], panel.whole[self.series, self.origin]
        return Guesses(mean, variance, np.column_stack(terms), *support, self.closed)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A fold's forecasts, each of the sum of `cover` steps from its time, with their outcomes.

    `given` has the quantiles of any rows whose distribution doesn't come from their own guess.
    """

    steps: Steps
    guesses: Guesses
    errors: Errors
    naive: Guesses
    y: Floats
    weights: Floats
    seasons: tuple[int, ...]
    given: dict[int, Floats] = field(default_factory=dict)

    def distribution(self, rows: Ints) -> Empirical:
        """Return the distributions of these rows' outcomes."""
        dist = self.errors.distribution(self.guesses.take(rows))
        if not self.given:
            return dist
        values = [self.given.get(k, own) for k, own in zip(rows.tolist(), dist.values, strict=True)]
        return Empirical(np.array(values), dist.weights)


def combined(
    panel: Panel,
    opinions: Opinions,
    earlier: Opinions,
    cover: int,
    seasons: tuple[int, ...],
    rng: np.random.Generator,
) -> Forecasts:
    """Return the forecasts from these opinions. The `earlier` ones' outcomes are all known."""
    y = panel.y[earlier.series, earlier.time]
    used = ~np.isnan(y) & ~earlier.closed
    w = _worth(earlier.series[used], earlier.time[used])
    weights = _weights(
        earlier.take(used), y[used], w * stakes(earlier.series[used], earlier.scale[used])
    )
    old, new = earlier.guesses(panel, weights), opinions.guesses(panel, weights)
    # Errors that grow with the step are much alike from one origin to the next.
    errors = Errors.fit(old.take(used), y[used], w / earlier.growth[used], rng)
    naive = replace(new, mean=opinions.naive, variance=opinions.naive_sd**2)
    if cover > 1:
        old, new = (
            _sums(errors.rescaled(g), o.growth, cover) for g, o in ((old, earlier), (new, opinions))
        )
        y = y.reshape(-1, cover).sum(axis=1)
        used = ~np.isnan(y) & ~old.closed
        w = _worth(earlier.series[::cover][used], earlier.time[::cover][used] // cover)
        errors = Errors.fit(old.take(used), y[used], w, rng)
        mean, variance = (x.reshape(-1, cover).sum(axis=1) for x in (naive.mean, naive.variance))
        naive = replace(new, mean=mean, variance=variance)
    steps = Steps(opinions.series, opinions.origin, opinions.time)
    y = panel.y[steps.series, steps.time].reshape(-1, cover).sum(axis=1)
    return Forecasts(steps.take(slice(None, None, cover)), new, errors, naive, y, weights, seasons)


def stakes(series: Ints, scale: Floats) -> Floats:
    """Return weights that lean to the series with large errors, which cost the most."""
    if not len(series):
        return np.zeros(0)
    own = (np.bincount(series, scale)[series] / np.bincount(series)[series]) ** 0.5
    own = np.minimum(own / own.mean(), 10)
    return np.round(own / own.mean(), 3) + 0.001


def _worth(series: Ints, time: Ints) -> Floats:
    """Return what each forecast is worth as a separate row.

    Forecasts of one outcome share its worth, series at one time tend to err together, and recent
    errors count more.
    """
    if not len(time):
        return np.zeros(0)
    cells, cell, repeats = np.unique(time * (series.max() + 1) + series, False, True, True)
    together = np.bincount(cells // (series.max() + 1))[time]
    age = (time.max() - time) / (np.ptp(time) + 1)
    return 0.5**age / repeats[cell] / together**0.5


def _weights(earlier: Opinions, y: Floats, w: Floats) -> Floats:
    """Return the members' weights with the least squared error, drawn towards the prior."""
    misses = (earlier.members - y[:, None]) / earlier.scale[:, None]
    misses *= (np.sqrt(w) / np.maximum(np.abs(misses @ _PRIOR) / 2, 1) ** 0.5)[:, None]
    misses /= np.sqrt(np.sum((misses @ _PRIOR) ** 2) / max(w.sum(), 1e-9)) or 1
    pull, total = 3.0, 1e3 * np.sqrt(w.sum() + 1)
    A = np.vstack([misses, pull * np.eye(len(_PRIOR)), np.full(len(_PRIOR), total)])
    weights = optimize.nnls(A, np.concatenate([np.zeros(len(y)), pull * _PRIOR, [total]]))[0]
    return weights / weights.sum()


def _sums(guesses: Guesses, growth: Floats, cover: int) -> Guesses:
    """Return guesses of the sums of `cover` steps, with a term for their errors' correlation.

    The more a series' variance grows with the step, the more its errors last.
    """
    is_open = ~guesses.closed.reshape(-1, cover)
    mean, variance = (x.reshape(-1, cover) * is_open for x in (guesses.centre, guesses.variance))
    shut = is_open.sum(axis=1) == 0
    apart, together = variance.sum(axis=1) + shut, np.sqrt(variance).sum(axis=1) ** 2 + shut
    correlation = 0.05 + 0.7 * (1 - 1 / growth.reshape(-1, cover).mean(axis=1))
    factor = 1 + correlation * (together / apart - 1)
    terms = np.column_stack([np.ones(len(factor)), np.log(factor)])
    support = guesses.floored[::cover], guesses.whole[::cover]
    return Guesses(mean.sum(axis=1), apart * factor, terms, *support, shut)
