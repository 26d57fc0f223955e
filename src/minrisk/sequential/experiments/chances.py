"""Each arm's chance of being best, and what choosing it would lose, by quadrature."""

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.distributions import Distribution

_LEVELS = special.ndtr(np.arange(-7, 7.1, 0.5))
_STEPS = 32  # in each panel; even, so that every other point makes a coarser grid


def chances_and_losses(means: Distribution, sign: int) -> tuple[Floats, Floats]:
    """P(arm i is best) and E |best - arm i|, for independent arms. `sign` is -1 if low is good."""
    x = _grid(np.sort(sign * means.quantiles(_LEVELS), axis=0))
    cdfs = means.cdf(x[:, None]) if sign > 0 else means.sf(-x[:, None])
    logs = np.log(np.maximum(cdfs, 1e-300))
    # Both sums err by the square of the step, which Richardson's rule takes out.
    fine, coarse = _sums(x, logs), _sums(x[::2], logs[::2])
    chances, beyond = ((4 * a - b) / 3 for a, b in zip(fine, coarse, strict=True))
    chances = np.maximum(chances, 0)
    losses = x[0] - sign * means.mean() + beyond
    return chances / chances.sum(), np.where(losses > 1e-7 * means.std(), losses, 0.0)


def _sums(x: Floats, logs: Floats) -> tuple[Floats, Floats]:
    """The best has the distribution G = Π F, and is arm i's in the share d log F_i / d log G.

    No density enters, so one that is infinite at an end does no harm.
    """
    best, rises = np.exp(logs.sum(axis=1)), np.diff(logs, axis=0)
    shares = rises / np.maximum(rises.sum(axis=1, keepdims=True), 1e-300)
    return np.diff(best) @ shares, np.asarray(np.trapezoid(1 - best, x))


def _grid(knots: Floats) -> Floats:
    """Where the best may lie, in panels that each pass at most one of any arm's quantiles."""
    end, arms = knots[-1].max(), np.arange(knots.shape[1])
    edges = [np.nextafter(knots[0].max(), -np.inf)]
    knots = np.vstack([knots, np.full((2, len(arms)), end)])
    while edges[-1] < end:
        edges.append(knots[np.sum(knots <= edges[-1], axis=0) + 1, arms].min())
    places = np.arange((len(edges) - 1) * _STEPS + 1) / _STEPS
    return np.interp(places, np.arange(len(edges)), edges)
