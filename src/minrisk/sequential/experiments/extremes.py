"""A range read from the rows, from the least to the greatest, and what that choice costs.

The verdict is then about the means of outcomes held to that range. To see that it is valid, give
each arm its own sequence of outcomes. An end of the range is a record in some arm's sequence, say
its i-th outcome. Given that value the range is fixed, and so is a fair game. Call the game lost
unless the arm's earlier outcomes are all inside. If a share t lies beyond, each of them takes at
least t / (1 + s) of the expected wealth at stake s, and on average over t that leaves (1 + s) / i.

So the arm that holds an end divides its wealth by 1 + s, and may spend w(i) of the risk if
Σ w(i) / i is at most 1. As w falls, the arm's count now can stand in for i. The extreme of the
first rows, before any verdict, counts as one record. Arms that tie for an end add up their shares
and split the fee, as a geometric mean is at most the arithmetic one.

An end that many rows share, such as a spend of 0, is hardly a choice. Let v be the outermost of the
arms' 1/30 quantiles, which no row can move. Save for a chance that `weight` leaves room for, the
end is v or beyond it, and it is v if a tenth of some arm's rows are at it. If the game at v keeps
a part p of its expected wealth through i rows, the same average shows that records beyond v use
only 1 - p of w(i) / i. So the game at v may spend all of Σ w(i) / i so far, and pays no fee.

Which stakes are paired depends on the range. The average still holds, since the stake that would
lose by an outcome at an end only grows as that end moves out, and so pays more at the smallest t.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.sequential.experiments.outcomes import Outcomes

_RARE = 0.01
_COMMON = 0.1


def rows_needed(arms: int, alpha: float) -> int:
    """Return the rows in each arm after which a 1 in 100 outcome is unlikely to be unseen."""
    return int(np.ceil(np.log(alpha / arms) / np.log1p(-_RARE)))


@dataclass(frozen=True, eq=False)
class Extremes:
    """A range read from rows. Each arm holds `held` ends; `share` of the risk may be spent."""

    limits: tuple[float, float]
    held: Floats
    share: float

    @classmethod
    def of(cls, rows: Outcomes, needed: int) -> Self:
        """Read the range from single outcomes, at least `needed` in each arm."""
        counts, ends = np.bincount(rows.arms), (float(rows.means.min()), float(rows.means.max()))
        held, share, weights = np.zeros(len(counts)), 1.0, weight(counts, needed)
        for end in ends:
            ties = rows.totals(rows.counts * (rows.means == end))
            if np.any(ties >= _COMMON * counts):
                shares = 5 * weight(needed, needed) - 4 * weights
            else:
                shares = weights * (ties > 0)
                held += shares / shares.sum()
            share *= float(shares.mean())
        return cls(ends, held, share)


def weight(count: Ints | int, needed: int) -> Floats:
    """Return w(count). Up to n rows, w(needed) + Σ w(i) / i is below 5 w(needed) - 4 w(n).

    The rest of the risk covers one arm's holding both ends, and an end wrongly taken for v.
    """
    return 0.19 * np.asarray(count / needed) ** -0.25
