"""A distribution of numbers as a few cells, each with a value that stands for it and its chance."""

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions.base import Distribution

_KNOTS = np.array([-3.6, -2.2, -1.1, 0, 1.1, 2.2, 3.6])  # normal scores of the quantiles taken
_SCORES = np.linspace(-3.6, 3.6, 37)
_BETWEEN = np.array([np.interp(_SCORES, _KNOTS, knot) for knot in np.eye(len(_KNOTS))])


def grid(dist: Distribution) -> Floats:
    """For each row, rising numbers from far below its outcome to far above."""
    quantiles = dist.quantiles(scipy.special.ndtr(_KNOTS)).T.astype(float)
    middle = quantiles[:, 3:4]  # about which equal quantiles stay exactly equal
    numbers = middle + np.einsum("rk,kg->rg", quantiles - middle, _BETWEEN)
    return numbers.round() if dist.whole else numbers


def cells(dist: Distribution, ends: Floats) -> tuple[Floats, Floats]:
    """The middles and the chances of cells with these rising `ends`, and of one at either side.

    The chance of passing an end is then exact.
    """
    ends = np.floor(ends) if dist.whole else ends
    middles = (ends[:, 1:] + ends[:, :-1]) / 2
    middles = np.minimum(np.floor(middles + 1), ends[:, 1:]) if dist.whole else middles
    top = 2 * ends[:, -1:] - middles[:, -1:] + dist.whole
    chances = np.diff(dist.cdf(ends.T).T, prepend=0, append=1).clip(min=0)
    return np.hstack([ends[:, :1], middles, top]), chances


def tilted(values: Floats, chances: Floats, means: Floats) -> Floats:
    """The chances times exp(t value), with the t for each row that comes nearest to its mean."""
    z = values - means[:, None]
    z = z / np.maximum(np.sqrt(np.vecdot(chances, z**2)), 1e-300)[:, None]
    logs, t = np.log(np.where(chances > 0, chances, 1)) - 1e4 * (chances <= 0), np.zeros(len(z))
    low, high, rows = t - 8, t + 8, np.arange(len(z))
    for _ in range(30):  # Newton's method, kept inside a shrinking bracket
        own = scipy.special.softmax(logs[rows] + t[rows, None] * z[rows], axis=1)
        miss, spread = np.vecdot(own, z[rows]), np.vecdot(own, z[rows] ** 2)
        low[rows], high[rows] = np.where(miss < 0, [t[rows], high[rows]], [low[rows], t[rows]])
        step = t[rows] - miss / np.maximum(spread - miss**2, 1e-12)
        inside = (low[rows] < step) & (step < high[rows])
        moving = np.abs(miss) > 1e-9
        t[rows[moving]] = np.where(inside, step, (low[rows] + high[rows]) / 2)[moving]
        if not len(rows := rows[moving]):
            break
    return scipy.special.softmax(logs + t[:, None] * z, axis=1)
