"""What twice the rows would save, read from the end of the learning curve."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats
from minrisk.diagnosis.refitting import Estimate
from minrisk.training.problem import Problem

# A model of fixed size nears its limit as 1/n, and faster while it has few rows a parameter.
# One that grows with the rows is slower.
_FAST, _SLOW = 2.0, 0.2
_FEWEST_GROUPS = 40
_Z = 2.0
LITTLE = 0.05  # of the avoidable cost


@dataclass(frozen=True)
class Gain:
    """The likely fall in cost per row, from `low` to `high`; or neither, and `why_not`."""

    low: float | None = None
    high: float | None = None
    why_not: str | None = None


def doubling_gain(problem: Problem, rows: Floats, losses: Floats, avoidable: float) -> Gain:
    """`losses` has each scored row's cost at each number of `rows`, the fewest first.

    `avoidable` is the last cost, less that of deciding with the outcome known.
    """
    if len(rows) < 3 or problem.units.count < _FEWEST_GROUPS:
        noun = "rows" if problem.units.count == len(problem) else "groups"
        return Gain(why_not=f"there are too few {noun} to extend the curve")

    def fall(early: int, late: int) -> Estimate:
        return Estimate.out_of_fold(problem, losses[early] - losses[late])

    def extended(power: float, points: int) -> Estimate:
        # Least squares for E(n) = a + b n^-power, and then E(N) - E(2N) = b N^-power (1 - 2^-power)
        x = (rows[-points:] / len(problem)) ** -power
        slope = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
        return Estimate.out_of_fold(problem, (1 - 2**-power) * slope @ losses[-points:])

    last, overall = fall(-2, -1), fall(-3, -1)
    if min(last.mean + _Z * last.se, overall.mean + _Z * overall.se) < 0:
        return Gain(why_not="the cost rose with more rows, which a steady source does not do")
    # The last step alone is noisy, but it is the first to show a curve that has levelled off.
    low = min(each.mean - _Z * each.se for each in (extended(_FAST, 2), extended(_FAST, 3)))
    slow = extended(_SLOW, 3)
    high = max(slow.mean + _Z * slow.se, extended(_SLOW, 2).mean)
    if overall.mean <= _Z * overall.se and high > LITTLE * avoidable:
        return Gain(why_not="the curve's fall is within its error")
    if high > avoidable and low <= 0:
        return Gain(why_not="the curve allows anything from no gain to the whole cost")
    # A steep fall can end at any moment, so no more than a quarter of the cost is promised.
    return Gain(float(np.clip(low, 0, avoidable / 4)), float(np.clip(high, 0, avoidable)))
