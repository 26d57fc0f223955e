"""How rows, margin and confidence trade against each other.

For a loss in [0, 1], n rows and M rules fixed beforehand, Hoeffding and the union bound give

    P(some rule has E_out - E_in > margin) <= M exp(-2 margin^2 n),

and twice that for |E_out - E_in|. Margins here are shares of the loss's range.
"""

import math
from bisect import bisect_left
from numbers import Real

from numpy.typing import ArrayLike
from scipy.special import betaincinv

from minrisk.bounds.checks import checked, from_depth, risk, whole
from minrisk.bounds.gaffke import gaffke_depth
from minrisk.bounds.histogram import LossHistogram
from minrisk.errors import InputError, listing

_MOST_ROWS = 10**9
_LEAST_MARGIN = 1e-6


def hoeffding_margin(
    rows: int, confidence: float = 0.95, *, rules: int = 1, two_sided: bool = False
) -> float:
    """The margin that holds for all the rules at once."""
    alpha = risk(confidence) / _events(rules, two_sided)
    return math.sqrt(-math.log(alpha) / (2 * whole(rows, "rows", 1)))


def hoeffding_rows(
    margin: float, confidence: float = 0.95, *, rules: int = 1, two_sided: bool = False
) -> int:
    """The fewest rows for which `margin` holds."""
    alpha = risk(confidence) / _events(rules, two_sided)
    return math.ceil(-math.log(alpha) / (2 * _share(margin, "margin", _LEAST_MARGIN) ** 2))


def hoeffding_probability(
    margin: float, rows: int, *, rules: int = 1, two_sided: bool = False
) -> float:
    """A bound on the chance that some rule's gap exceeds `margin`."""
    exponent = -2 * _share(margin, "margin", 0) ** 2 * whole(rows, "rows", 1)
    return min(1.0, _events(rules, two_sided) * math.exp(exponent))


def binomial_margin(
    rows: int,
    error_rate: float,
    confidence: float = 0.95,
    *,
    rules: int = 1,
    two_sided: bool = False,
) -> float:
    """How far the exact binomial bound will lie from `error_rate`, if the sample shows that rate.

    The count of errors is not rounded, so that the margin shrinks smoothly with the rows.
    """
    alpha = risk(confidence) / _events(rules, two_sided)
    n, rate = whole(rows, "rows", 1), _share(error_rate, "error rate", 0)
    # Each end is Clopper-Pearson's lower bound on a share: of right answers, or of errors.
    shares = [1 - rate, rate] if two_sided else [1 - rate]
    return max(p and p - float(betaincinv(n * p, n * (1 - p) + 1, alpha)) for p in shares)


def binomial_rows(
    margin: float,
    error_rate: float,
    confidence: float = 0.95,
    *,
    rules: int = 1,
    two_sided: bool = False,
) -> int:
    """The fewest rows that bring `binomial_margin` down to `margin`."""

    def enough(n: int) -> bool:
        return (
            binomial_margin(n, error_rate, confidence, rules=rules, two_sided=two_sided) <= margin
        )

    most = hoeffding_rows(margin, confidence, rules=rules, two_sided=two_sided)
    return bisect_left(range(most + 1), True, lo=1, key=enough)


def rows_to_prove(
    savings: ArrayLike, low: float, high: float, confidence: float = 0.95
) -> int | None:
    """About how many rows like these, in all, would lift Gaffke's lower bound above 0.

    None if the mean saving is not positive, or if it would take over a billion rows.
    """
    values, low, high = checked(savings, low, high)
    alpha, costs = risk(confidence), LossHistogram.of(-values, -high, -low)

    def proven(n: int) -> bool:
        depth = gaffke_depth(costs.depths, costs.counts * n / costs.rows, alpha)
        return from_depth(depth, costs.low, costs.high) < 0

    if values.mean() <= 0 or not proven(_MOST_ROWS):
        return None
    # Bisect the logarithm, and stop at a thousandth: the answer is only a forecast.
    few, enough = 0, _MOST_ROWS
    while enough - few > max(1, enough // 1000):
        middle = max(few + 1, math.isqrt(max(few, 1) * enough))
        few, enough = (few, middle) if proven(middle) else (middle, enough)
    return enough


def _events(rules: int, two_sided: bool) -> int:
    return whole(rules, "rules", 1) * (2 if two_sided else 1)


def _share(value: float, name: str, least: float) -> float:
    if not (isinstance(value, Real) and least <= value <= 1):
        raise InputError(f"{name} must be from {least:g} to 1, not {listing([value])}")
    return float(value)
