"""From a mean and a rough variance to a distribution, by the errors of earlier forecasts.

The base is negative binomial for counts, gamma for other amounts and normal for signed values. Its
variance is rescaled, and then its levels are moved to where the earlier outcomes fell.
"""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import special

from minrisk.arrays import Floats, Ints, Mask
from minrisk.distributions import Empirical

# A distribution is its values at these levels, each standing for the chances nearest to it.
_TAIL = np.array([0.0001, 0.0004, 0.001, 0.002, 0.003, 0.005, 0.0075])
_BODY = np.r_[0.01:0.0499:0.005, 0.05:0.9499:0.01, 0.95:0.9901:0.005]
LEVELS = np.round(np.concatenate([_TAIL, _BODY, 1 - _TAIL[::-1]]), 6)
_MASSES = np.diff(np.concatenate([[0], (LEVELS[1:] + LEVELS[:-1]) / 2, [1]]))
_SCORES = special.ndtri(LEVELS)
_HEAVY = special.stdtrit(7, LEVELS) / special.stdtrit(7, 0.84)  # the scores expected before any
_FAR = 7.0  # the greatest normal score
_LISTED = 128  # counts; a wider distribution is a rounded gamma
_SKEWS = np.append(0.0, np.geomspace(0.01, 30, 240))  # standard deviations over means
_NEAR_ZERO = 0.02  # of the mean: where an amount is often 0, less than this is 0
_ROWS_A_SHAPE, _MOST_SHAPES = 1500, 8
_ROWS_FOR_A_LEAN = 150


@dataclass(frozen=True, eq=False)
class Guesses:
    """Each forecast's mean and variance, the `terms` that may rescale that, and its support."""

    mean: Floats
    variance: Floats
    terms: Floats
    floored: Mask
    whole: Mask
    closed: Mask

    def take(self, rows: Any) -> Self:
        """Return some of the guesses."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})

    @property
    def centre(self) -> Floats:
        """The mean, kept above 0 where the outcome is."""
        least = np.sqrt(self.variance) / _SKEWS[-1]
        return np.where(self.floored, np.maximum(self.mean, least), self.mean)

    @property
    def skew(self) -> Floats:
        """The gamma's standard deviation over its mean, which is 0 for a normal."""
        ratio = np.sqrt(self.variance) / np.where(self.floored, self.centre, np.inf)
        return np.where(ratio < _SKEWS[1], 0, ratio)

    @property
    def listed(self) -> Mask:
        """The counts that are small, and no steadier than a negative binomial can be."""
        mean, variance = self.centre, self.variance
        small = (
            mean + 6 * np.sqrt(variance) + 6 * variance / np.where(self.floored, mean, 1) < _LISTED
        )
        return self.floored & self.whole & small & ((variance > 0.6 * mean) | (mean < 0.5))

    def _negative_binomial(self) -> tuple[Floats, Floats]:
        """The size and the chance of success."""
        variance = np.maximum(self.variance, 1.001 * self.centre)
        return self.centre**2 / (variance - self.centre), self.centre / variance

    def scores(self, y: Floats, rng: np.random.Generator) -> Floats:
        """Return each outcome's normal score in the base, drawn at random within an atom."""
        mean, sd, skew, listed = self.centre, np.sqrt(self.variance), self.skew, self.listed
        half = np.where(self.whole, 0.5, 0)
        zero = self.floored & (y <= 0)
        ends = np.stack(
            [y - half, np.where(zero, np.where(self.whole, 0.5, _NEAR_ZERO * mean), y + half)]
        )
        size = np.maximum(skew, _SKEWS[1]) ** -2
        gamma = special.gammainc(size, np.maximum(ends, 0) * size / np.where(skew, mean, np.inf))
        chance = np.where(skew > 0, gamma, special.ndtr((ends - mean) / sd))
        size, success = self.take(listed)._negative_binomial()
        chance[:, listed] = special.betainc(size, np.maximum(ends[:, listed] + 0.5, 1), success)
        chance[0, zero] = 0
        u = chance[0] + rng.random(len(y)) * (chance[1] - chance[0])
        return np.clip(special.ndtri(u), -_FAR, _FAR)

    def values(self, scores: Floats, shape: Ints) -> Floats:
        """Return the base's values at the normal scores in each guess's row `shape` of `scores`."""
        mean, sd, listed = self.centre[:, None], np.sqrt(self.variance)[:, None], self.listed
        place = np.interp(self.skew, _SKEWS, np.arange(len(_SKEWS))).clip(max=len(_SKEWS) - 1.0001)
        low, part = place.astype(np.intp), (place % 1)[:, None]
        table = _standard_gamma(scores.tobytes()).reshape(len(_SKEWS), *scores.shape)
        values = mean + sd * ((1 - part) * table[low, shape] + part * table[low + 1, shape])
        values[self.floored[:, None] & (values < _NEAR_ZERO * mean)] = 0
        values[listed] = _counts(
            *self.take(listed)._negative_binomial(), special.ndtr(scores)[shape[listed]]
        )
        values[self.whole] = np.round(values[self.whole]) + 0.0
        values[self.closed] = 0
        return values


@lru_cache(4)
def _standard_gamma(scores: bytes) -> Floats:
    """The gamma's quantiles at these normal scores, less its mean and over its deviation."""
    z, size = np.frombuffer(scores), _SKEWS[1:, None] ** -2
    return np.vstack([z, (special.gammainccinv(size, special.ndtr(-z)) - size) / np.sqrt(size)])


def _counts(size: Floats, success: Floats, levels: Floats) -> Floats:
    """Negative binomial quantiles, from the chances of the first counts."""
    k, rows = np.arange(_LISTED - 1), np.arange(len(size))[:, None]
    ratios = (k + size[:, None]) / (k + 1) * (1 - success[:, None])
    chances = np.hstack([(success**size)[:, None], ratios]).cumprod(axis=1).cumsum(axis=1)
    # One search serves all rows, each in a stretch of its own.
    places = np.searchsorted((chances + 2 * rows).ravel(), levels + 2 * rows)
    return (places - _LISTED * rows).astype(float)


@dataclass(frozen=True, eq=False)
class Errors:
    """The variance is multiplied by exp(terms · `slopes`).

    `edges` part the guesses by skew, and each part has a row of `scores`, one for each level.
    """

    slopes: Floats
    edges: Floats
    scores: Floats

    @classmethod
    def fit(cls, guesses: Guesses, y: Floats, w: Floats, rng: np.random.Generator) -> Self:
        """Learn from earlier guesses, whose weights `w` add up to their worth in separate rows."""
        terms, slopes = guesses.terms, np.zeros(guesses.terms.shape[1])
        penalty = np.diag([4.0] + [30.0] * (len(slopes) - 1))
        squares, inverse = (y - guesses.mean) ** 2, np.linalg.inv((terms.T * w) @ terms + penalty)
        for _ in range(12):  # Fisher scoring, with a limit on what one outlier can do
            ratio = np.minimum(squares / (guesses.variance * np.exp(terms @ slopes)), 9)
            step = inverse @ (terms.T @ (w * (ratio - 1)) - penalty @ slopes)
            slopes += step / max(np.abs(step).max(), 1)
        made = cls(slopes, np.zeros(0), _HEAVY[None])
        if not len(y):
            return made
        guesses = made.rescaled(guesses)
        z, skew = guesses.scores(y, rng), guesses.skew
        count = int(np.clip(w.sum() / _ROWS_A_SHAPE, 1, _MOST_SHAPES))
        edges = np.unique(np.quantile(skew, np.arange(1, count) / count).round(6))
        part, pooled = np.searchsorted(edges, skew), _shape(z, w, _HEAVY)
        own = [_shape(z[part == k], w[part == k], pooled) for k in range(len(edges) + 1)]
        return cls(slopes, edges, np.array(own if len(edges) else [pooled]))

    def rescaled(self, guesses: Guesses) -> Guesses:
        """Return the guesses with their variances put right."""
        factor = np.exp(np.clip(guesses.terms @ self.slopes, -6, 6))
        return replace(guesses, variance=guesses.variance * factor)

    def distribution(self, guesses: Guesses) -> Empirical:
        """Return the distribution of each guess's outcome."""
        guesses = self.rescaled(guesses)
        return Empirical(
            guesses.values(self.scores, np.searchsorted(self.edges, guesses.skew)), _MASSES
        )


def normal(guesses: Guesses) -> Empirical:
    """Return the usual normal errors about each mean, on the outcome's own support."""
    values = guesses.mean[:, None] + np.sqrt(guesses.variance)[:, None] * _SCORES
    values = np.where(guesses.floored[:, None], np.maximum(values, 0), values)
    return Empirical(np.where(guesses.whole[:, None], np.round(values), values), _MASSES)


def _shape(z: Floats, w: Floats, prior: Floats) -> Floats:
    """The quantiles of the scores, each drawn to the prior as far as few rows lie beyond it."""
    if not len(z):
        return prior
    # A lean to one side seldom lasts, so until many rows show it, it counts as spread.
    mirrored = 0.5 * _ROWS_FOR_A_LEAN / (_ROWS_FOR_A_LEAN + w.sum())
    z, w = np.append(z, -z), np.append(w * (1 - mirrored), w * mirrored)
    order = np.argsort(z)
    own = np.interp(LEVELS, (np.cumsum(w[order]) - w[order] / 2) / w.sum(), z[order])
    beyond = w.sum() * LEVELS * (1 - LEVELS)
    return np.sort(np.clip(prior + (own - prior) * beyond / (beyond + 5), -_FAR, _FAR))
