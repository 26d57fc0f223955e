"""Pick the best of several given rules, and certify it on the same rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.bounds.checks import checked, risk, whole
from minrisk.bounds.mean import bound_at
from minrisk.bounds.planning import hoeffding_margin


@dataclass(frozen=True)
class Lead:
    """How much less the best rule costs a row than the runner-up: observed, and in expectation."""

    runner_up: int
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class BestRule:
    """Two claims, each true with probability `confidence` although the rows picked the winner.

    1. Every rule's E_out is at most its entry in `uppers`. Then `gap`, `hoeffding_uppers` and
       `hoeffding_gap` hold too, as Hoeffding's bound is never the tighter.
    2. The expected lead lies between `lead.lower` and `lead.upper`.

    Both are true together with probability at least 1 - 2 (1 - confidence).
    """

    best: int  # the column of least E_in; the first, on a tie
    estimates: Floats  # each rule's E_in
    uppers: Floats
    hoeffding_uppers: Floats
    hoeffding_gap: float  # the most that E_out - E_in can be, for any rule
    lead: Lead | None  # None when only one rule is listed
    confidence: float
    rows: int
    candidates: int  # listed and unlisted

    @property
    def estimate(self) -> float:
        """How large the best rule's E_in is."""
        return float(self.estimates[self.best])

    @property
    def upper(self) -> float:
        """How large the best rule's E_out can be."""
        return float(self.uppers[self.best])

    @property
    def gap(self) -> float:
        """How large the best rule's E_out - E_in can be."""
        return self.upper - self.estimate


def best_rule(
    losses: ArrayLike, low: float, high: float, confidence: float = 0.95, tried: int = 0
) -> BestRule:
    """Compare rules from their `losses`, with a row for each case and a column for each rule.

    `tried` counts further candidates that are not listed. All of them, listed or not, must have
    been fixed before any result on these rows was seen.

    For K candidates in all, each rule's bound is at level alpha / K. Each end of the lead's is at
    alpha / (K (K - 1)), since any two could have come first and second. A positive `lead.lower`
    shows that the winner beats the runner-up, and not that it beats every rule.
    """
    table, low, high = checked(losses, low, high, ndim=2)
    rows, listed = table.shape
    alpha, candidates = risk(confidence), listed + whole(tried, "tried", 0)

    def uppers(method: str) -> Floats:
        return np.array([bound_at(rule, low, high, alpha / candidates, method) for rule in table.T])

    # Summed in sorted order, so that the order of the rows can't break a tie.
    estimates = np.array([np.sort(rule).mean() for rule in table.T])
    best, *others = np.argsort(estimates, kind="stable").tolist()
    lead = None
    if others:
        # Any two candidates could have come first and second. A one-sided bound for each ordered
        # pair covers both ends of every pair's interval.
        level, span = alpha / (candidates * (candidates - 1)), high - low
        saved = table[:, others[0]] - table[:, best]
        lead = Lead(
            runner_up=others[0],
            estimate=float(estimates[others[0]] - estimates[best]),
            lower=0.0 - bound_at(-saved, -span, span, level, "gaffke"),
            upper=bound_at(saved, -span, span, level, "gaffke"),
        )
    return BestRule(
        best=best,
        estimates=estimates,
        uppers=uppers("gaffke"),
        hoeffding_uppers=uppers("hoeffding"),
        hoeffding_gap=(high - low) * hoeffding_margin(rows, confidence, rules=candidates),
        lead=lead,
        confidence=float(confidence),
        rows=rows,
        candidates=candidates,
    )
