"""An always-valid bound on how far one arm's mean is above another's.

For outcomes x in [0, 1] of mean at most m, a factor (1 + s x) / (1 + s m) has expectation at most
1 whatever the stake s. One such bet on the leader being above m + d, and one on the rival being
below m, multiply into a game that can't be won on average, in whatever order the arms are drawn.
So does a fixed mixture over the two stakes, whose wealth therefore ever reaches 1 / alpha with
chance at most alpha (Ville's inequality). A lead of only d is refuted when that has happened for
every m. The wealth is a product over rows, so their order plays no part.

The two factors are 1 + a (x - m - d) and 1 - b (y - m), with a = s / (1 + s (m + d)) for the
leader's stake and b = s / (1 + s (1 - m)) for the rival's. Where a = b and the split is even, m
cancels to first order and the bet is on the difference x - y itself. Half the money goes on such
pairs of stakes. The other half goes on all pairs, which serves any other split.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats, Ints

_STAKES = 2.0 ** np.arange(-18, 12.1, 0.5)
# A stake is about the relative lift that it detects best. Any weights are valid if they are fixed.
_WEIGHTS = (1 + (np.log(_STAKES / 0.25) / 3) ** 2) ** -2.0
_LOG_WEIGHTS = np.log(_WEIGHTS / _WEIGHTS.sum())

# Equal stakes give a = b mid-range. Near 0, where skewed amounts have their mean, s is matched by
# s / (1 - s). That is capped, so that one large outcome can't ruin the bet on the rival.
_MATCHES = 1 / np.maximum(1 / _STAKES - 1, np.minimum(1 / _STAKES, 0.25))
_MATCHED = np.abs(np.log(_MATCHES[:, None] / _STAKES)).argmin(axis=1)
_EQUAL = np.arange(len(_STAKES))

# For the rival's means from low to high, the places of the leader's stakes and of the rival's.
Pairing = tuple[float, float, Ints, Ints]


@dataclass(frozen=True, eq=False)
class Bets:
    """Bets on outcomes in [0, 1]. By stake, `up` is Σ log(1 + s x), and `down` that of 1 - x."""

    pairings: ClassVar[list[Pairing]] = [
        (0.0, 0.05, _EQUAL, _MATCHED),
        (0.05, 0.95, _EQUAL, _EQUAL),
        (0.95, 1.0, _MATCHED, _EQUAL),
    ]

    count: float
    up: Floats
    down: Floats

    @classmethod
    def of(cls, counts: Floats, means: Floats, variances: Floats) -> Self:
        """Bet on rows that each sum up `counts` outcomes; a single outcome has no variance."""
        return cls(
            float(counts.sum()), *(_winnings(counts, x, variances) for x in (means, 1 - means))
        )

    def mirrored(self) -> Self:
        return replace(self, up=self.down, down=self.up)

    def with_lost(self, rows: float) -> Self:
        """Return the bets with more rows, each of which goes against whichever bet is made."""
        return replace(self, count=self.count + rows)

    def holding(self, ends: float) -> Self:
        """Return the bets after paying for the ends of the range that were read from this arm."""
        fee = ends * np.log1p(_STAKES)
        return replace(self, up=self.up - fee, down=self.down - fee)

    def above(self, mean: float) -> Floats:
        """Each stake's log wealth from betting that the arm's mean is above `mean`."""
        return self.up - self.count * np.log1p(_STAKES * mean)

    def below(self, mean: float) -> Floats:
        return self.down - self.count * np.log1p(_STAKES * (1 - mean))


@dataclass(frozen=True, eq=False)
class PoissonBets:
    """Bets by likelihood ratios, for independent events. A mean of 1 is the greatest rate."""

    # The rows set the scale of the means, so the stakes must not depend on it.
    pairings: ClassVar[list[Pairing]] = [(0.0, 1.0, _EQUAL, _EQUAL)]

    events: float
    exposure: float
    flipped: bool = False

    def mirrored(self) -> Self:
        return replace(self, flipped=not self.flipped)

    def _wealth(self, mean: float, up: bool) -> Floats:
        ratio = 1 + _STAKES if up != self.flipped else 1 / (1 + _STAKES)
        expected = self.exposure * (1 - mean if self.flipped else mean)
        return self.events * np.log(ratio) - expected * (ratio - 1)

    def above(self, mean: float) -> Floats:
        return self._wealth(mean, True)

    def below(self, mean: float) -> Floats:
        return self._wealth(mean, False)


Game = Bets | PoissonBets


def log_evidence(leader: Game, rival: Game, lead: float = 0.0) -> float:
    """Return the log evidence against the leader's mean being at most `lead` above the rival's."""
    total, ends = np.logaddexp.reduce, (max(0.0, -lead), min(1.0, 1 - lead))

    def log_wealth(ups: Ints, downs: Ints, mean: float) -> float:
        up, down = leader.above(min(mean + lead, 1.0)), rival.below(mean)
        paired = total(up[ups] + down[downs] + _LOG_WEIGHTS)
        return float(np.logaddexp(paired, total(up + _LOG_WEIGHTS) + total(down + _LOG_WEIGHTS)))

    # Each term is log-convex in the mean, and so is their sum: each pairing has one minimum.
    # One that starts above the ends still counts, so that evidence never rises with the lead.
    least = np.inf
    for low, high, ups, downs in rival.pairings:
        if high >= ends[0]:
            means = max(low, ends[0]), max(low, min(high, ends[1]))
            least = min(least, _minimum(partial(log_wealth, ups, downs), *means, ends))
    return float(least - np.log(2))


def least_lead(leader: Game, rivals: list[Game], alpha: float) -> float:
    """A lower bound on the leader's mean less the best rival's. Put likely rivals first.

    For each arm as leader, only the game against its truly best rival can make the bound wrong.
    So alpha is shared among the arms, and not among their pairs.
    """
    goal, lead = np.log((len(rivals) + 1) / alpha), 1.0
    for rival in rivals:

        def surplus(d: float, rival: Game = rival) -> float:
            return log_evidence(leader, rival, d) - goal

        if surplus(lead) < 0:
            if surplus(-1.0) <= 0:
                return -1.0
            lead = optimize.brentq(surplus, -1.0, lead, xtol=1e-13)
    return float(lead)


def proven_worse(leader: Game, rivals: list[Game], alpha: float) -> list[bool]:
    """Return whether each rival's mean is proven below the leader's. All ordered pairs share alpha.

    A false claim here, like a false lead above 0, takes the mean wealth of the leader's games
    against the arms that are no worse to arms / alpha. So one alpha covers both.
    """
    goal = np.log((len(rivals) + 1) * len(rivals) / alpha)
    return [bool(log_evidence(leader, rival) >= goal) for rival in rivals]


def _minimum(
    convex: Callable[[float], float], low: float, high: float, domain: tuple[float, float]
) -> float:
    """Return the least value from `low` to `high` of a function that is convex on `domain`."""
    for end, outside in (low, low - 1e-3), (high, high + 1e-3):
        if domain[0] <= outside <= domain[1] and convex(outside) < convex(end):
            return convex(end)  # it still falls past this end, so no search is needed
    inside = optimize.minimize_scalar(convex, bounds=(low, high), options={"xatol": 1e-13}).fun
    return min(float(inside), convex(low), convex(high))


def _winnings(counts: Floats, means: Floats, variances: Floats) -> Floats:
    """The least that Σ log(1 + s x) can be: with every x either 0 or Σ x² / Σ x.

    That is exact for single outcomes, and for successes in trials.
    """
    some = means > 0
    tops = np.minimum(means[some] + variances[some] / means[some], 1)
    values, place = np.unique(tops, return_inverse=True)
    weights = np.bincount(place, counts[some] * means[some] / tops)
    return np.array([weights @ np.log1p(stake * values) for stake in _STAKES])
