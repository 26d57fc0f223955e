"""What a certificate claims. A claim has a value for each row, and a range for those values.

To add one, write its class here and list it in `claims`; then word it in `wording`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.bounds import upper_bound
from minrisk.certify.bound import Bound
from minrisk.certify.summaries import Histogram, UnitTotals
from minrisk.labels import label_array
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.splits.design import RowFacts
from minrisk.splits.units import Units
from minrisk.training.data import LabelledData
from minrisk.training.loss_range import CountedRange
from minrisk.words import counted, figure

Summary = Histogram | UnitTotals


@dataclass(frozen=True, eq=False)
class Case:
    """The rows that some claims cover, and all that was fixed before those rows were looked at.

    `among` names them: all, or those of known or of new groups. `rivals` are the constant actions
    to compare with; one of None stands for the baseline's.
    """

    among: str
    rows: Mask
    facts: RowFacts
    decider: Decider
    loss: Loss
    range: CountedRange
    rivals: list[Any]
    heaviest: float

    @property
    def size_limit(self) -> str | None:
        """The most that a group or a weighted row counts for, in words."""
        design = self.facts.design
        if design.weight:
            noun = "group" if design.grouped else "row"
            return f"no {noun} for more than a weight of {figure(self.heaviest)}"
        return f"no group for more than {counted(self.heaviest, 'row')}" if design.grouped else None

    def summary(self, values: Floats, low: float, high: float, units: Units) -> Summary:
        values = np.clip(values, low, high)
        if self.facts.design.grouped or self.facts.design.weight:
            return UnitTotals.of(values, low, high, units, self.heaviest)
        return Histogram.of(values, low, high)


@dataclass(frozen=True, eq=False)
class Decisions:
    """A case's rows in one part of a table, and the actions taken on them."""

    loss: Loss
    data: LabelledData
    actions: Array
    units: Units

    def take(self, rows: Mask) -> "Decisions":
        if rows.all():
            return self
        return Decisions(self.loss, self.data.take(rows), self.actions[rows], self.units.take(rows))

    @cached_property
    def labelled(self) -> "Decisions":
        return self.take(self.data.labelled)

    @cached_property
    def costs(self) -> Floats:
        return self.data.cost(self.loss, self.actions)


@dataclass(frozen=True, eq=False)
class Claim(ABC):
    """A statement about the mean of one quantity over a case's rows."""

    case: Case

    @abstractmethod
    def summarise(self, rows: Decisions) -> Any:
        """What these rows show, in a form that merges; None if the claim covers none of them."""

    @abstractmethod
    def conclude(self, found: Any, confidence: float) -> Bound:
        """The bound, from the merged summaries."""


def claims(case: Case) -> list[Claim]:
    made: list[Claim] = [Cost(case), Saving(case)]
    if case.facts.design.grouped:
        made.append(CostPerGroup(case))
    if case.facts.unlabelled:
        made.append(WorstCost(case))
    return made


class Cost(Claim):
    """The cost per row."""

    def summarise(self, rows: Decisions) -> tuple[Summary, Floats] | None:
        if not len((rows := rows.labelled).data):
            return None
        costs, w, limits = rows.costs, rows.units.weights, self.case.range
        sums = [w @ np.minimum(costs, limits.high), w @ costs, w.sum()]
        counts = [len(costs), np.sum(costs > limits.high), np.sum(costs < 0)]
        summary = self.case.summary(costs, limits.low, limits.high, rows.units)
        return summary, np.array([*sums, *counts], float)

    def conclude(self, found: tuple[Summary, Floats], confidence: float) -> Bound:
        summary, (capped, uncapped, weight, rows, over_cap, gains) = found[0], found[1].tolist()
        case, low = self.case, self.case.range.low
        weights = summary.weights if isinstance(summary, UnitTotals) else 0
        details = {
            "hoeffding_upper": summary.upper(confidence, "hoeffding"),
            "own_cap": case.range.own_cap,
            "uncapped_estimate": uncapped / weight,
            "rows_over_cap": int(over_cap),
            "floor": low if low > case.loss.limits()[0] and (low or gains) else None,
            "size_limit": case.size_limit,
            "over_size_limit": int(np.sum(weights > case.heaviest * (1 + 1e-9))),
        }
        upper, cap = summary.upper(confidence), case.range.cap
        return Bound("cost", case.among, capped / weight, None, upper, int(rows), cap, details)


class CostPerGroup(Cost):
    """The mean of the groups' costs per row, in which every group counts once."""

    def conclude(self, found: tuple[Summary, Floats], confidence: float) -> Bound:
        groups, case = found[0], self.case
        assert isinstance(groups, UnitTotals)
        upper = upper_bound(groups.values, groups.low, groups.high, confidence)
        details = {"by": case.facts.design.group_names, "count": len(groups)}
        mean, rows = float(groups.values.mean()), int(found[1][3])
        return Bound("group cost", case.among, mean, None, upper, rows, case.range.cap, details)


class WorstCost(Claim):
    """The cost per row, with each row that has no target at the worst cost of its decision."""

    def summarise(self, rows: Decisions) -> tuple[Summary, int]:
        costs, limits = rows.loss.worst(rows.actions, rows.data.cost_columns), self.case.range
        if rows.data.labelled.any():
            costs[rows.data.labelled] = rows.labelled.costs
        return self.case.summary(costs, limits.low, limits.high, rows.units), len(costs)

    def conclude(self, found: tuple[Summary, int], confidence: float) -> Bound:
        (summary, rows), case = found, self.case
        upper = summary.upper(confidence)
        return Bound("worst cost", case.among, summary.mean, None, upper, rows, case.range.cap, {})


class Saving(Claim):
    """A rival's cost less the decisions', row by row. Its summaries are of the opposite."""

    def summarise(self, rows: Decisions) -> list[tuple[Summary, Floats]] | None:
        rows = rows.labelled
        rows = rows if rows.data.baseline is None else rows.take(rows.data.has_baseline)
        return (
            [self._against(rival, rows) for rival in self.case.rivals] if len(rows.data) else None
        )

    def _against(self, rival: Any, rows: Decisions) -> tuple[Summary, Floats]:
        case, ours, w = self.case, rows.costs, rows.units.weights
        theirs = rows.data.cost(
            case.loss, rows.data.baseline if rival is None else label_array([rival])
        )
        low, high = case.range.low, case.range.saving_high
        excess = np.clip(ours, low, high) - np.clip(theirs, low, high)
        summary = case.summary(
            excess, low - high, -case.loss.least_saving(rival, low, high), rows.units
        )
        saved = w @ (np.minimum(theirs, high) - np.minimum(ours, high))
        return summary, np.array([saved, w.sum(), np.sum(theirs < low), len(ours)], float)

    def conclude(self, found: list[tuple[Summary, Floats]], confidence: float) -> Bound:
        estimates, lowers, needs = [], [], []
        for summary, sums in found:
            saved, weight, floored, rows = sums.tolist()
            estimates.append(estimate := saved / weight)
            # The floor must not pass off gains that the rival made beyond it as a saving.
            lost = max(-summary.mean - estimate, 0.0) if floored else 0.0
            lowers.append(lower := 0.0 - summary.upper(confidence) - lost)
            if lower <= 0:
                units = summary.units_to_prove(-lost, confidence) if estimate > 0 else None
                needs.append(round(units * rows / len(summary)) if units else np.inf)
        # Whichever constant action is truly best, its bound holds, and the least is no higher.
        case, needed = self.case, max(needs, default=np.inf)
        details = {
            "action": case.rivals[int(np.argmin(estimates))],
            "rows_needed": int(needed) if np.isfinite(needed) else None,
        }
        cap = case.range.saving_high if case.range.capped else None
        return Bound(
            "saving", case.among, min(estimates), min(lowers), None, int(rows), cap, details
        )
