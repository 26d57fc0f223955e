"""Evidence that the mean loss has passed a limit, which may be looked at after every batch.

A bet stakes a share s of its wealth on each row, and multiplies it by 1 + s x, where
x = size (loss - limit) / (limit - low) is at least -1. If the mean loss is within the limit, no
bet gains on average, and the sum of them all ever reaches 1/alpha with chance at most alpha
(Ville's inequality). There is a bet for each stake, so that excesses of any size are found, and for
each batch to start at, so that a long quiet spell doesn't hide a change.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.bounds.checks import checked, numbers
from minrisk.errors import InputError

_STAKES = 40


@dataclass(frozen=True, eq=False)
class Bets:
    """A set of bets, made by `against`. `log_wealth` has an entry for each of `stakes`."""

    limit: float
    low: float
    high: float
    stakes: Floats
    log_wealth: Floats
    batches: int = 0

    @classmethod
    def against(cls, limit: float, low: float, high: float) -> Self:
        """Return the bets before any rows are seen. Losses lie from `low` to `high`."""
        if not -np.inf < low < limit < high < np.inf:
            raise InputError(
                f"a limit to watch must be above the least cost, {low:g}, and below the greatest "
                f"that counts, {high:g}; it is {limit:g}"
            )
        # The least stake suits a thousandth of a standard deviation, for the most varied losses.
        least = 1e-3 * np.sqrt((limit - low) / (high - low))
        odds = np.geomspace(least, 16, _STAKES)
        return cls(limit, low, high, odds / (1 + odds), np.full(_STAKES, -np.inf))

    def gains(self, losses: ArrayLike, sizes: ArrayLike = 1.0) -> Floats:
        """The log of what a batch multiplies each stake's wealth by. Order doesn't matter.

        With `sizes`, from 0 to 1, the mean is E[size loss] / E[size].
        """
        values, shares = checked(losses, self.low, self.high)[0], numbers(sizes, "sizes")
        if shares.shape not in ((), values.shape) or not np.all((shares >= 0) & (shares <= 1)):
            raise InputError("sizes must be one number for each loss, from 0 to 1")
        excess = shares * (values - self.limit) / (self.limit - self.low)
        x, counts = np.unique(excess, return_counts=True)
        return np.array([counts @ np.log1p(stake * x) for stake in self.stakes])

    def after(self, gains: Floats) -> Self:
        """Return the bets after one more batch. Those that start at t share 1 / (t (t + 1))."""
        t = self.batches + 1
        start = -np.log(t * (t + 1.0) * len(self.stakes))
        return replace(self, log_wealth=np.logaddexp(self.log_wealth, start) + gains, batches=t)

    @property
    def evidence(self) -> float:
        """The evidence is the total wealth, counting what is not yet staked. It starts at 1."""
        with np.errstate(over="ignore"):
            return float(np.exp(special.logsumexp(self.log_wealth)) + 1 / (self.batches + 1))
