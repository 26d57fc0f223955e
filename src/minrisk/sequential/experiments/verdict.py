"""Whether the leader is proven best, from the rows alone: no prior and no pooling enters."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from minrisk.arrays import Floats, Ints
from minrisk.errors import listing
from minrisk.sequential.experiments.experiment import range_text
from minrisk.sequential.experiments.extremes import Extremes, rows_needed
from minrisk.sequential.experiments.lead import Bets, Game, PoissonBets, least_lead, proven_worse
from minrisk.sequential.experiments.outcomes import Outcomes, Recorded
from minrisk.statistics import Moments
from minrisk.words import counted

Limits = tuple[float, float]


class Proof(NamedTuple):
    """The leader's least lead, or None without a verdict, and the arms proven worse than it."""

    lead: float | None = None
    worse: tuple[int, ...] = ()


def find_range(
    recorded: Recorded,
    rows: Outcomes,
    limits: Limits | None,
    clipped: int,
    exact: bool,
    alpha: float,
) -> Limits | Extremes | None:
    """Return the range of counts or amounts: as given, or read from enough single outcomes."""
    if limits is not None:
        moved = f" ({counted(clipped, 'outcome')} moved to a limit)" if clipped else ""
        recorded.assumptions.append(
            f"All figures are for outcomes held to the range {range_text(limits)}{moved}."
        )
        return limits
    needed = rows_needed(len(recorded.names), alpha)
    if exact or np.bincount(rows.arms).min() < needed or not np.ptp(rows.means):
        return None
    extremes = Extremes.of(rows, needed)
    recorded.assumptions.append(
        f"The rows run from {range_text(extremes.limits)}, and the confidence allows for reading "
        "that range from them. An outcome beyond it, too rare to have shown yet, counts only as "
        "far as the limit. For a range of your own, and a sooner verdict, fix --limits LOW HIGH."
    )
    return extremes


def find_lead(
    recorded: Recorded,
    rows: Outcomes,
    kind: str,
    span: Limits | Extremes | None,
    exact: bool,
    drift: str | None,
    order: Ints,
    sign: int,
    alpha: float,
) -> Proof:
    """Return what is proven of arm `order[0]`. If nothing, the assumptions get the reason."""
    counts, seen = rows.totals(rows.counts), recorded.rows.totals(recorded.rows.counts)
    missing, assumptions, proof = recorded.missing, recorded.assumptions, Proof()
    uneven = bool(missing.any() and stats.chi2_contingency([seen, missing]).pvalue < 0.01)
    if recorded.empty:
        assumptions.append(f"There are no outcomes yet for {listing(recorded.empty)}.")
    elif drift is not None:
        assumptions.append(
            f"Both the split and the outcomes change with {listing([drift])}, so an arm may only "
            "have had better days. Compare the rows from a time with one split."
        )
    elif span is not None:
        proof = _bounded_lead(rows, span, uneven * missing * counts / seen, order, sign, alpha)
    elif not exact:
        needed, smallest = rows_needed(len(counts), alpha), recorded.names[counts.argmin()]
        assumptions.append(
            f"To read a range from the rows takes {needed:,} outcomes in each arm, not all equal, "
            f"since fewer can hide a rare large one; {listing([smallest])} has "
            f"{counts.min():,.0f}. For a verdict sooner, fix --limits LOW HIGH."
        )
    elif kind == "amount":
        assumptions.append("A verdict on totals of amounts needs --limits LOW HIGH.")
    elif not uneven:
        proof = _poisson_lead(rows.moments(), order, sign, alpha)
        assumptions.append("The verdict assumes that events come independently (Poisson).")
    if uneven:
        assumptions.append(
            "The arms lack different shares of their outcomes, so the verdict has to hold "
            "whatever the missing ones are. If a blank means 0, write 0."
        )
    elif missing.any():
        assumptions.append("The verdict is about recorded outcomes only.")
    return proof


def _bounded_lead(
    rows: Outcomes, limits: Limits | Extremes, lost: Floats, order: Ints, sign: int, alpha: float
) -> Proof:
    """Return what is proven of arm `order[0]`. Each arm's `lost` rows count against its lead."""
    held = np.zeros(len(order))
    if isinstance(limits, Extremes):
        held, alpha, limits = limits.held, alpha * limits.share, limits.limits
    low, width = limits[0], limits[1] - limits[0]
    means, variances = np.clip((rows.means - low) / width, 0, 1), rows.variances / width**2
    members = np.split(np.argsort(rows.arms), np.cumsum(np.bincount(rows.arms))[:-1])
    games: list[Game] = [
        Bets.of(rows.counts[own], means[own], variances[own]).with_lost(gone).holding(ends)
        for own, gone, ends in zip(members, lost, held.tolist(), strict=True)
    ]
    return _lead(games, width, order, sign, alpha)


def _poisson_lead(arms: Moments, order: Ints, sign: int, alpha: float) -> Proof:
    events = arms.count * arms.mean
    # Only where to search: the bets refute any rate near this one by themselves.
    top = float(np.max((4 * events + 100 * np.log(len(order) / alpha)) / arms.count))
    games: list[Game] = list(map(PoissonBets, events, top * arms.count))
    return _lead(games, top, order, sign, alpha)


def _lead(games: list[Game], unit: float, order: Ints, sign: int, alpha: float) -> Proof:
    leader, *rivals = (games[arm] if sign > 0 else games[arm].mirrored() for arm in order)
    lead = unit * least_lead(leader, rivals, alpha)
    worse = order[1:] if lead > 0 else order[1:][proven_worse(leader, rivals, alpha)]
    return Proof(lead, tuple(worse.tolist()))
