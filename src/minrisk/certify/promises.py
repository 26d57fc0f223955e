"""The claims that limits on future rows make: a share or a mean, and its bound."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.certify.bound import Bound
from minrisk.certify.case import Case, Claim, Classes, Decisions, class_means, class_sums
from minrisk.certify.summaries import Summary
from minrisk.errors import InputError
from minrisk.labels import label_array
from minrisk.losses import expression
from minrisk.passes import merge
from minrisk.rules.grammar import DECISION, Limit
from minrisk.rules.limits import Limits, quoted
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Table
from minrisk.training.model import Model
from minrisk.training.scopes import under_names
from minrisk.training.tails import HEAVY


def check_limits(limits: tuple[Limit, ...], space: DecisionSpace, table: Table, log: bool) -> None:
    """Refuse any that is no promise about future rows like these."""
    for line in (own := Limits.of(limits, space, table)).absent_values(table):
        raise InputError(line)
    for limit in limits:
        if log and own.selects_by_outcome(limit):
            raise InputError(
                f"the limit {quoted([limit])} picks its rows by the outcome, which the actions "
                "change; put the outcome before the bar"
            )
        if not limit.is_ratio:
            kind = "share" if limit.kind == "count" else "mean"
            raise InputError(
                f"the limit {quoted([limit])} is on one batch, so give it to `decide`; a promise "
                f"about future rows is a {kind}"
            )


def check_covered(limits: tuple[Limit, ...], cases: list[Case]) -> None:
    for limit in (limit for limit in limits if not any(case.covers(limit) for case in cases)):
        raise InputError(
            f"the limit {quoted([limit])} is about one {cases[0].facts.design.group_names}, and "
            "these rows can certify only for new ones"
        )


@dataclass(frozen=True)
class ValueRange:
    """A limit's values, with the sign that makes it an upper limit, count from `low` to `high`."""

    low: float
    high: float
    capped: bool = False

    @classmethod
    def of(cls, limit: Limit, limits: Limits, model: Model) -> Self:
        """An amount with no limit of its own is capped where the fitting rows end."""
        if limit.kind == "share":
            return cls(*sorted([0.0, limit.sign]))  # type: ignore[arg-type]
        amount, space = ("*", limit.sign, limit.parts[1]), limits.space
        names, known = expression.names(amount), {}
        tails = under_names(names, model.amount_tails)
        fitted = {
            name: (own[0], own[-1]) for name, own in under_names(names, model.amounts).items()
        }
        for name in (name for name in names if name == DECISION or limits.is_target(name)):
            if labels := space.actions if name == DECISION else space.classes:
                known[name] = min(map(float, labels)), max(map(float, labels))
            elif seen := model.residuals:
                low, high = seen.span
                fitted[name] = max(low, 0.0 if seen.positive else low), high
                tails[name] = seen.tail.index if seen.tail else 0.0
        most = expression.span(amount, known)[1]
        low, high = expression.span(amount, fitted | known)
        if np.isfinite(most):
            return cls(low if np.isfinite(low) else min(most, 0) - 1e3 * (abs(most) or 1), most)
        heavy = [name for name, index in tails.items() if index >= HEAVY and high > 0]
        if heavy or not np.isfinite([low, high]).all():
            cause = "has too heavy a tail" if heavy else "has no known range"
            raise InputError(
                f"the amount in the limit {quoted([limit])} {cause} for its mean to be bounded; "
                f"give it an end, as in {'min' if limit.at_most else 'max'}(AMOUNT, 10000)"
            )
        return cls(low, high, True)


@dataclass(frozen=True, eq=False)
class Measured:
    """A limit's values on the `rows` that it counts. `sums` also have what lay beyond the cap."""

    summary: Summary | None
    sums: Floats
    rows: int

    @classmethod
    def of(cls, case: Case, k: int, rows: Decisions, value: Floats, among: Floats) -> Self:
        """From the sum and the count that limit `k` has on each row."""
        assert case.limits is not None
        limit, ends = case.limits.each[k], ranges(case)[k]
        value, among = np.broadcast_arrays(limit.sign * value, among, np.ones(len(rows)))[:2]
        if case.base_rate or case.limits.reads_outcome(limit):
            value, among, rows = value[rows.data.labelled], among[rows.data.labelled], rows.labelled

        def high_among(classes: Classes) -> float:
            assert case.limits is not None
            counts = classes is None or case.limits.may_count(limit, label_array(classes))
            return ends.high if counts else ends.low

        beyond, scores, expected = among * (value - ends.high).clip(min=0), value, None
        if rows.log is not None and case.limits.reads_outcome(limit):
            scores = limit.sign * rows.estimated(limit.sign * value, k)
            beyond, expected = rows.log.estimated(rows.codes, beyond, 0 * beyond), rows.expected(k)
        sums = class_sums(case.base_rate, rows.data, rows.units.weights, among, scores, beyond)
        expected = expected if expected is None else limit.sign * expected
        summary = case.summary(rows, value, ends.low, ends.high, among > 0, high_among, expected)
        return cls(summary, sums, int(among.sum()))

    def merge(self, other: Self) -> Self:
        summary = merge(self.summary, other.summary)
        return type(self)(summary, self.sums + other.sums, self.rows + other.rows)

    def means(self, case: Case) -> tuple[float, float]:
        """The mean value, and the part of it that lay beyond the cap."""
        if not self.rows:
            return np.nan, 0.0
        among, value, beyond = class_means(case.base_rate, self.sums)
        return value / among, beyond / among

    def within(self, case: Case, limit: Limit, confidence: float) -> bool:
        """Whether these rows show that the limit is kept."""
        room = limit.sign * limit.value - self.means(case)[1]
        return self.rows > 0 and self.summary is not None and self.summary.below(room, confidence)


def ranges(case: Case) -> list[ValueRange]:
    limits = case.limits
    return [ValueRange.of(each, limits, case.decider.main) for each in limits] if limits else []


class Promises(Claim):
    """Each limit's share or mean. One that the decisions were chosen to keep is known to hold."""

    budget = "limits"

    @cached_property
    def limits(self) -> Limits:
        assert self.case.limits is not None
        return self.case.limits

    def summarise(self, rows: Decisions) -> list[Measured]:
        each = self.limits.observed(rows.data.table, rows.actions, rows.data.outcomes)
        return [Measured.of(self.case, k, rows, *terms) for k, terms in enumerate(each)]

    def conclude(self, found: list[Measured], confidence: float) -> Iterator[Bound]:
        case, level = self.case, 1 - (1 - confidence) / len(found)
        for limit, ends, own in zip(self.limits, ranges(case), found, strict=True):
            if not case.covers(limit):
                continue
            (mean, beyond), sign = own.means(case), limit.sign
            most = own.summary.upper(level) + beyond if own.rows and own.summary else ends.high
            sure = case.errors.tested or limit in case.decider.promises(case.loss).bans
            most = min(most, sign * limit.value) if sure else most
            lower, upper = (None, most) if limit.at_most else (0.0 - most, None)
            details = {"limit": limit.value, "sure": sure, "weight": case.facts.design.weight}
            cap = sign * ends.high + 0.0 if ends.capped else None
            yield Bound(str(limit), case.among, sign * mean, lower, upper, own.rows, cap, details)
