"""Which mixes of a row with a background row to evaluate, and how Shapley values follow.

With v(S) the value of a row that has its own cells in the columns S and the background's in the
rest, a column's Shapley value is the mean of v(S + j) - v(S) over the orders in which the columns
can be switched. The values add up to v(all) - v(none) for any one order, and so for any mean.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints, Mask

EXACT = 4  # columns, up to which every mix is evaluated
_EVALUATIONS = 256  # for each row, where the fewest background rows allow it
_FEWEST, MOST_ROWS = 8, 32


def background_rows(columns: int) -> int:
    """More rows with one pair of orders each are nearer the truth than fewer with several."""
    return int(np.clip(_EVALUATIONS // max(2 * columns - 2, 1), _FEWEST, MOST_ROWS))


@dataclass(frozen=True, eq=False)
class Coalitions:
    """For each background row, the columns that are `own` in each mix, and the mixes' `weights`.

    Both are (background rows, mixes, columns). The first mix is the background row itself.
    """

    own: Mask
    weights: Floats

    @classmethod
    def of(cls, columns: int, rows: int) -> Self:
        if columns <= EXACT:
            each = [_every_mix(columns)] * rows
        else:
            rng = np.random.default_rng(0)
            each = [_both_ways(rng.permutation(columns)) for _ in range(rows)]
        own, weights = map(np.array, zip(*each, strict=True))
        return cls(own, weights / rows)

    def shapley(self, values: Floats) -> Floats:
        """(rows, columns), from each row's values at all the mixes."""
        return np.tensordot(values - values[..., :1], self.weights, 2)


def _every_mix(d: int) -> tuple[Mask, Floats]:
    """v(S) counts (s - 1)! (d - s)! / d! for each column in S, and -s! (d - s - 1)! / d! else."""
    own = np.array(list(product([False, True], repeat=d)), bool).reshape(2**d, d)
    others = own.sum(axis=1, keepdims=True) - own
    return own, np.where(own, 1, -1) / (d * scipy.special.comb(d - 1, others))


def _both_ways(places: Ints) -> tuple[Mask, Floats]:
    """An order and its reverse, whose mean is exact unless three or more columns interact."""
    steps = np.arange(len(places) + 1)[:, None]
    own, gains = places < steps, 0.5 * (places == steps - 1) - 0.5 * (places == steps)
    return np.vstack([own, ~own]), np.vstack([gains, -gains])
