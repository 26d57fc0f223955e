"""Whether the leader is proven best, from the rows alone: no prior and no pooling enters."""

import numpy as np
from scipy import stats

from minrisk.arrays import Floats, Ints
from minrisk.sequential.experiments.lead import Bets, Game, PoissonBets, least_lead
from minrisk.sequential.experiments.outcomes import Outcomes
from minrisk.statistics import Moments

Limits = tuple[float, float]


def guessed_limits(values: Floats, arms: int) -> Limits:
    """Where the values might reach in a much longer run, on each side of their median.

    Few rows may not have shown their tail at all, so they get more room.
    """
    middle, ordered = float(np.median(values)), np.sort(values)
    room = 1 + 50 * arms / len(values)
    low, high = _reach(middle - ordered), _reach(ordered[::-1] - middle)
    return middle - room * low, middle + room * high


def _reach(gaps: Floats) -> float:
    """From distances in falling order: twice the furthest, and more if the tail is heavy.

    A tail with a variance grows at most about threefold for ten times the rows.
    """
    first, tenth = gaps[0], gaps[min(9, len(gaps) // 4)]
    growth = first / tenth if tenth > 0 else np.inf
    if len(gaps) >= 400 and gaps[99] > 0:  # steadier, as the furthest can fall short by luck
        growth = max(growth, tenth / gaps[99])
    return float(first * np.clip(growth**2 / 2, 2, 50))


def unevenly_missing(seen: Floats, missing: Floats) -> bool:
    """Whether the arms lose different shares of their outcomes, beyond chance."""
    return bool(missing.any() and stats.chi2_contingency([seen, missing]).pvalue < 0.01)


def bounded_lead(
    rows: Outcomes, limits: Limits, lost: Floats, order: Ints, sign: int, alpha: float
) -> float:
    """The least lead of arm `order[0]`. Each arm's `lost` rows count against that lead."""
    low, width = limits[0], (limits[1] - limits[0]) or 1.0
    means, variances = np.clip((rows.means - low) / width, 0, 1), rows.variances / width**2
    members = np.split(np.argsort(rows.arms), np.cumsum(np.bincount(rows.arms))[:-1])
    games: list[Game] = [
        Bets.of(rows.counts[own], means[own], variances[own]).with_lost(gone)
        for own, gone in zip(members, lost, strict=True)
    ]
    return width * _lead(games, order, sign, alpha)


def poisson_lead(arms: Moments, order: Ints, sign: int, alpha: float) -> float:
    events = arms.count * arms.mean
    # Only where to search: the bets refute any rate near this one by themselves.
    top = float(np.max((4 * events + 100 * np.log(len(order) / alpha)) / arms.count))
    games: list[Game] = list(map(PoissonBets, events, top * arms.count))
    return top * _lead(games, order, sign, alpha)


def _lead(games: list[Game], order: Ints, sign: int, alpha: float) -> float:
    leader, *rivals = (games[arm] if sign > 0 else games[arm].mirrored() for arm in order)
    return least_lead(leader, rivals, alpha)
