"""A range read from the rows, from the least to the greatest, and what that choice costs.

The verdict is then about the means of outcomes held to that range. To see that it is valid, give
each arm its own sequence of outcomes. An end of the range is a record in some arm's sequence, say
its i-th outcome. Given that value the range is fixed, and so is a fair game. Call the game lost
unless the arm's earlier outcomes are all inside. If a share t lies beyond, each of them takes at
least t / (1 + s) of the expected wealth at stake s, and on average over t that leaves (1 + s) / i.

So the arm that holds an end divides its wealth by 1 + s, and may spend w(i) of the risk if
Σ w(i) / i is at most 1. As w falls, the arm's count now can stand in for i. The extreme of the
first rows, before any verdict, counts as one record.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.sequential.experiments.outcomes import Outcomes

_RARE = 0.01


def rows_needed(arms: int, alpha: float) -> int:
    """Return the rows in each arm after which a 1 in 100 outcome is unlikely to be unseen."""
    return int(np.ceil(np.log(alpha / arms) / np.log1p(-_RARE)))


@dataclass(frozen=True, eq=False)
class Extremes:
    """A range read from rows. Each arm holds `held` ends; `share` of the risk may be spent."""

    limits: tuple[float, float]
    held: Ints
    share: float

    @classmethod
    def of(cls, rows: Outcomes, needed: int) -> Self:
        """Read the range from single outcomes, at least `needed` in each arm."""
        counts, ends = np.bincount(rows.arms), (float(rows.means.min()), float(rows.means.max()))
        # Of arms that tie, any may be called the holder.
        holders = [np.min(rows.arms[rows.means == end]) for end in ends]
        shares = weight(counts[holders], needed) / len(counts)
        return cls(ends, np.bincount(holders, minlength=len(counts)), float(shares.prod()))


def weight(count: Ints, needed: int) -> Floats:
    """w(needed) + Σ w(i) / i is below 5 w(needed). The rest covers one arm's holding both ends."""
    return 0.19 * (count / needed) ** -0.25
