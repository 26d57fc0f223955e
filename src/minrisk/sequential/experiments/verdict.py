"""Whether the leader is proven best, from the rows alone: no prior and no pooling enters."""

import numpy as np
from scipy import stats

from minrisk.arrays import Floats, Ints
from minrisk.sequential.experiments.extremes import Extremes
from minrisk.sequential.experiments.lead import Bets, Game, PoissonBets, least_lead
from minrisk.sequential.experiments.outcomes import Outcomes
from minrisk.statistics import Moments

Limits = tuple[float, float]


def unevenly_missing(seen: Floats, missing: Floats) -> bool:
    """Whether the arms lose different shares of their outcomes, beyond chance."""
    return bool(missing.any() and stats.chi2_contingency([seen, missing]).pvalue < 0.01)


def bounded_lead(
    rows: Outcomes, limits: Limits | Extremes, lost: Floats, order: Ints, sign: int, alpha: float
) -> float:
    """The least lead of arm `order[0]`. Each arm's `lost` rows count against that lead."""
    held = np.zeros(len(order), np.intp)
    if isinstance(limits, Extremes):
        held, alpha, limits = limits.held, alpha * limits.share, limits.limits
    low, width = limits[0], limits[1] - limits[0]
    means, variances = np.clip((rows.means - low) / width, 0, 1), rows.variances / width**2
    members = np.split(np.argsort(rows.arms), np.cumsum(np.bincount(rows.arms))[:-1])
    games: list[Game] = [
        Bets.of(rows.counts[own], means[own], variances[own]).with_lost(gone).holding(ends)
        for own, gone, ends in zip(members, lost, held.tolist(), strict=True)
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
