"""One-sided confidence bounds on the mean of a bounded loss."""

import math

from numpy.typing import ArrayLike
from scipy.special import rel_entr

from minrisk.arrays import Floats
from minrisk.bounds.betting import shuffled_depth, stream_depth
from minrisk.bounds.checks import checked, from_depth, risk, to_depths
from minrisk.bounds.gaffke import gaffke_depth
from minrisk.bounds.histogram import LossHistogram
from minrisk.bounds.search import last_true
from minrisk.errors import no_such


def upper_bound(
    losses: ArrayLike, low: float, high: float, confidence: float = 0.95, method: str = "gaffke"
) -> float:
    """A number that the expected loss does not exceed, with probability `confidence`.

    The rows must be independent draws from one distribution, and `low` and `high` the least and
    greatest loss possible, not the least and greatest seen. `method` is "gaffke", "hoeffding",
    "kl" or "betting".
    """
    return bound_at(*checked(losses, low, high), risk(confidence), method)


def lower_bound(
    losses: ArrayLike, low: float, high: float, confidence: float = 0.95, method: str = "gaffke"
) -> float:
    """The mirror image of `upper_bound`: a number that the expected loss is not below."""
    values, low, high = checked(losses, low, high)
    return 0.0 - bound_at(-values, -high, -low, risk(confidence), method)  # never -0.0


def stream_upper_bound(
    losses: ArrayLike, low: float, high: float, confidence: float = 0.95
) -> float:
    """A betting bound that may be checked after every row, stopping at any time.

    Pass all the losses so far in the order they arrived, never sorted. With probability
    `confidence`, none of the bounds along the way is below the expected loss.
    """
    values, low, high = checked(losses, low, high)
    return from_depth(stream_depth(to_depths(values, low, high), risk(confidence)), low, high)


def bound_at(losses: Floats, low: float, high: float, alpha: float, method: str) -> float:
    """The upper bound for checked input. It takes alpha, which 1 - alpha could round away."""
    if method not in _METHODS:
        raise no_such("bound method", method, _METHODS)
    return from_depth(_METHODS[method](to_depths(losses, low, high), alpha), low, high)


def _gaffke(depths: Floats, alpha: float) -> float:
    histogram = LossHistogram.of(-depths, -1, 0)
    return gaffke_depth(histogram.depths, histogram.counts, alpha)


def _hoeffding(depths: Floats, alpha: float) -> float:
    return float(depths.mean()) - math.sqrt(-math.log(alpha) / (2 * len(depths)))


def _kl(depths: Floats, alpha: float) -> float:
    """The q below the mean p with n KL(Bernoulli(p), Bernoulli(q)) = log(1/alpha)."""
    p, limit = float(depths.mean()), -math.log(alpha) / len(depths)
    return last_true(lambda q: rel_entr(p, q) + rel_entr(1 - p, 1 - q) >= limit, p)


_METHODS = {"gaffke": _gaffke, "hoeffding": _hoeffding, "kl": _kl, "betting": shuffled_depth}
