"""The betting bound of Waudby-Smith and Ramdas (2024).

Bet on each depth d being above q, with a stake chosen from earlier rows only. If q is the true mean
the game is fair, and wealth = prod (1 + stake (d - q)) ever reaches 1/alpha with chance at most
alpha (Ville's inequality). Wealth falls as q grows; the bound is where it equals 1/alpha.
"""

import math

import numpy as np

from minrisk.arrays import Floats
from minrisk.bounds.search import last_true

_MOST_AT_STAKE = 0.9  # of the wealth, on any one row


def shuffled_depth(depths: Floats, alpha: float) -> float:
    """Return the bound for a finished sample in any order, with stakes that suit its size."""
    return _bet(np.random.default_rng(0).permutation(depths), len(depths), alpha)


def stream_depth(depths: Floats, alpha: float) -> float:
    """Return the bound for rows in order of arrival. No stake depends on how many follow."""
    t = np.arange(1.0, len(depths) + 1)
    return _bet(depths, t * np.log1p(t), alpha)


def _bet(d: Floats, horizon: Floats | int, alpha: float) -> float:
    # Running moments, from one made-up row of mean 1/2 and variance 1/4.
    seen = np.arange(2, len(d) + 2)
    mean = (0.5 + np.cumsum(d)) / seen
    variance = (0.25 + np.cumsum((d - mean) ** 2)) / seen
    goal = -math.log(alpha)
    stakes = np.sqrt(2 * goal / (horizon * np.append(0.25, variance[:-1])))

    # Only the final wealth counts, not its peak, so that a lucky start can't set the bound.
    def refuted(q: float) -> bool:
        return bool(np.log1p(np.minimum(stakes, _MOST_AT_STAKE / q) * (d - q)).sum() >= goal)

    return last_true(refuted, float(d.mean()))
