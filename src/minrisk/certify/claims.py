"""The claims about costs. A claim has a value for each row, and a range for those values.

To add one, write its class here and list it in `claims`; then word it in `wording`.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Floats
from minrisk.bounds import upper_bound
from minrisk.certify.bound import Bound
from minrisk.certify.calibration import Calibration
from minrisk.certify.case import Case, Claim, Classes, Decisions, class_means, class_sums
from minrisk.certify.logged import LoggedCost, LoggedSaving
from minrisk.certify.promises import Promises
from minrisk.certify.savings import Saving, ScopedSavings
from minrisk.certify.segment_bounds import Segments
from minrisk.certify.summaries import Summary, UnitTotals
from minrisk.errors import InputError
from minrisk.losses import Loss
from minrisk.training.loss_range import Rival


def claims(case: Case) -> list[Claim]:
    # A new unit is in none of the segments that the units themselves make.
    parted = case.by is not None and not (
        case.is_unit(case.by) and case.facts.design.role != "declared" and case.among == "new"
    )
    asked = [Promises(case)] * bool(case.limits) + [Segments(case)] * parted
    if case.logging is not None:
        rivals = [Rival("log"), *(rival for each in case.rivals for rival in each)]
        rivals.sort(key=lambda rival: rival.kind != "policy")
        return [LoggedCost(case), *(LoggedSaving(case, rival) for rival in rivals), *asked]
    made: list[Claim] = [Cost(case), *(Saving(case, rivals) for rivals in case.rivals)]
    if case.range.capped:
        made.append(OverCap(case))
    if case.scopes:
        made += [ScopedCosts(case), ScopedSavings(case, case.rivals[0])]
    if case.facts.design.grouped and not case.base_rate:
        made.append(CostPerGroup(case))
    if case.facts.unlabelled and not case.base_rate:  # such a row is in no class
        made.append(WorstCost(case))
    return [*made, *asked, Calibration(case)]


def _most(loss: Loss, ranges: dict[str, tuple[float, float]], classes: Classes) -> float:
    return loss.limits_within(ranges, classes)[1]


class Cost(Claim):
    """The cost per row."""

    budget = "cost"

    def summarise(self, rows: Decisions) -> tuple[Summary | None, Floats, Floats] | None:
        if not len(rows := rows.labelled):
            return None
        case, costs, low, high = self.case, rows.costs, self.case.range.low, self.case.range.high
        space = case.decider.space(case.loss)
        codes = space.coded(rows.actions)
        taken = [codes == k for k in range(len(space.actions))] or [codes]
        sums = class_sums(
            case.base_rate, rows.data, rows.units.weights, costs.clip(max=high), costs, *taken
        )
        counts = np.array([len(costs), np.sum(costs > high), np.sum(costs < 0)], float)
        most = partial(_most, case.loss, {})
        return case.summary(rows, costs, low, high, high_among=most), sums, counts

    def conclude(self, found: tuple[Summary, Floats, Floats], confidence: float) -> Iterator[Bound]:
        case, summary, (rows, over_cap, gains) = self.case, found[0], found[2].tolist()
        if not found[1][:, 0].all():
            raise InputError(
                "under a base rate each class is bounded on its own, and one of them has no rows "
                "to certify on"
            )
        (capped, uncapped, *taken), low = class_means(case.base_rate, found[1]), case.range.low
        weights = summary.weights if isinstance(summary, UnitTotals) else 0
        upper, cap, tail = summary.upper(confidence), case.range.cap, case.seen.tail
        # These rows may only take a claim away, which can't make another one false.
        shown = not case.range.own_cap and uncapped > upper
        details: dict[str, Any] = {
            "hoeffding_upper": summary.upper(confidence, "hoeffding"),
            "own_cap": case.range.own_cap,
            "uncapped_estimate": uncapped,
            "rows_over_cap": int(over_cap),
            "heavy_tail": cap is not None and bool(shown or (tail and tail.heavy)),
            "floor": low if low > case.loss.limits()[0] and (low or gains) else None,
            "size_limit": case.size_limit,
            "over_size_limit": int(np.sum(weights > case.heaviest * (1 + 1e-9))),
        }
        if actions := case.decider.space(case.loss).actions:
            details["actions"] = [[a, round(s, 12)] for a, s in zip(actions, taken, strict=True)]
        else:
            details["mean_decision"] = taken[0]
        yield Bound("cost", case.among, capped, None, upper, int(rows), cap, details)


class CostPerGroup(Cost):
    """The mean of the groups' costs per row, in which every group counts once."""

    budget = "other"

    def conclude(self, found: tuple[Summary, Floats, Floats], confidence: float) -> Iterator[Bound]:
        groups, case = found[0], self.case
        assert isinstance(groups, UnitTotals)
        upper = upper_bound(groups.values, groups.low, groups.high, confidence)
        details = {"by": case.facts.design.group_names, "count": len(groups)}
        mean = float(groups.values.mean())
        yield Bound(
            "group cost", case.among, mean, None, upper, case.count, case.range.cap, details
        )


class OverCap(Claim):
    """The share of rows that cost more than the cap."""

    def summarise(self, rows: Decisions) -> Summary | None:
        if not len(rows := rows.labelled):
            return None
        return self.case.summary(rows, (rows.costs > self.case.range.high).astype(float), 0, 1)

    def conclude(self, found: Summary, confidence: float) -> Iterator[Bound]:
        case, upper = self.case, found.upper(confidence)
        yield Bound("over cap", case.among, found.mean, None, upper, case.count, case.range.cap, {})


class WorstCost(Claim):
    """The cost per row, with each row that has no target at the worst cost of its decision."""

    def summarise(self, rows: Decisions) -> tuple[Summary | None, int]:
        costs, limits = rows.loss.worst(rows.actions, rows.data.cost_columns), self.case.range
        if rows.data.labelled.any():
            costs[rows.data.labelled] = rows.labelled.costs
        return self.case.summary(rows, costs, limits.low, limits.high), len(costs)

    def conclude(self, found: tuple[Summary, int], confidence: float) -> Iterator[Bound]:
        (summary, rows), case = found, self.case
        upper = summary.upper(confidence)
        yield Bound("worst cost", case.among, summary.mean, None, upper, rows, case.range.cap, {})


class ScopedCosts(Claim):
    """The cost per row in each scope, where it needs no cap."""

    budget = "cost"

    def summarise(self, rows: Decisions) -> list[tuple[Summary | None, int]] | None:
        if not len(rows := rows.labelled):
            return None
        case, found = self.case, []
        for scope in case.scopes:
            inside, most = (
                scope.holds(rows.data.cost_columns),
                partial(_most, case.loss, scope.limits),
            )
            limits = case.loss.limits_within(scope.limits)
            found.append((case.summary(rows, rows.costs, *limits, inside, most), int(inside.sum())))
        return found

    def conclude(self, found: list[tuple[Summary, int]], confidence: float) -> Iterator[Bound]:
        level = 1 - (1 - confidence) / len(found)
        for scope, (summary, rows) in zip(self.case.scopes, found, strict=True):
            if rows:
                upper = summary.upper(level)
                yield Bound(
                    "cost", self.case.among, summary.mean, None, upper, rows, None, {}, scope
                )
