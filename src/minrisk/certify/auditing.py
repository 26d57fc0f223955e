"""Pick the best of some given rules on a test set, and bound its cost on those same rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.bounds.checks import whole
from minrisk.certify.audit_design import audit_design, audit_segments, best_over_units
from minrisk.certify.audit_log import LogAudit
from minrisk.certify.issuing import labels_follow_actions
from minrisk.certify.segments import Gap, Segment, gaps_of
from minrisk.errors import InputError, listing
from minrisk.labels import positions
from minrisk.losses import Loss, LossLike, ZeroOne, as_loss
from minrisk.splits.marks import marked
from minrisk.splits.search import declared_design
from minrisk.tables import Table, read_table
from minrisk.training.data import LabelledData
from minrisk.training.log import Log
from minrisk.training.loss_range import check_cap
from minrisk.training.preparing import names as column_names
from minrisk.training.target import Target
from minrisk.words import counted as counted_rows

Rule = str | Callable[[Any], Any]


@dataclass(frozen=True)
class RuleCost:
    """A rule's mean cost on the sample, and the most that its expected cost can be.

    These count each row's cost within the audit's range. `clipped_rows` lay outside it, and
    `unclipped` is the mean with them counted in full.
    """

    name: str
    estimate: float
    upper: float
    hoeffding_upper: float
    clipped_rows: int
    unclipped: float


@dataclass(frozen=True)
class Advantage:
    """How much less the best rule costs a row than the runner-up: observed, and in expectation."""

    runner_up: str
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Audit:
    """All the rules' bounds hold together with probability `confidence`. So does `lead`, apart.

    `estimate`, `upper` and `gap`, their difference, are the best rule's. `candidates` counts the
    listed rules and those tried. Costs are counted from `low` to `high`.

    With `groups`, the bounds are over that many groups, and still per row. With `drift`, the
    column along which the rows change, they are no guarantee.
    """

    best: str
    estimate: float
    gap: float
    upper: float
    hoeffding_upper: float
    rules: tuple[RuleCost, ...]  # best first
    lead: Advantage | None
    confidence: float
    candidates: int
    rows: int
    rows_without_target: int
    loss: str
    low: float
    high: float
    cap: float | None
    rows_suggested: int
    groups: int | None
    grouped_by: str | None
    largest_group: int | None
    drift: str | None
    notes: tuple[str, ...]
    by: str | None = None
    segments: tuple[Segment, ...] = ()  # of the best rule; they hold together, apart
    gaps: tuple[Gap, ...] = ()
    doubt: str | None = None  # why a log's figures are no guarantee

    def proves(self, cost: float) -> bool:
        """Whether the best rule is certified to cost no more than this a row."""
        return self.drift is None and self.doubt is None and self.upper <= cost


def audit(
    data: Any,
    target: str,
    decisions: Rule | Iterable[Rule] | Mapping[str, Rule],
    loss: LossLike | None = None,
    *,
    confidence: float = 0.95,
    tried: int = 0,
    cap: float | None = None,
    by: str | None = None,
    action: str | None = None,
    propensity: str | None = None,
    randomised: bool = False,
    ignore: str | Iterable[str] = (),
    group: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    independent: bool = False,
) -> Audit:
    """Bound the expected cost of each rule: a column of decisions, or a function of the table.

    `tried` counts further candidates that are not listed. Every candidate must have been fixed
    before any result on these rows was seen; one that was tuned on them needs fresh rows.

    Rows that share a value of `group` count as one observation. Repeated IDs, copies and drift
    are looked for as `fit` does, with its switches `groups`, `time` and `independent`. With `by`,
    the best rule's cost and its actions' shares are bounded for each value of that column. Where
    the column `action` changed the outcomes, `propensity` or `randomised` gives its chances. No
    other column may predict it, but for those to `ignore`, which were measured afterwards.
    """
    chosen = ZeroOne() if loss is None else as_loss(loss)
    table = data if isinstance(data, Table) else read_table(data)
    target = table.find(target)
    log = Log.of(action, propensity, randomised)
    if chosen.is_table and chosen.takes is None:  # the costs read the target
        values = tuple(table.labels(target).values)
        chosen = chosen.for_target(target, values if len(values) == 2 else ())
    numeric = _is_numeric(table, target, chosen, given=loss is not None)
    low, high = _range(chosen, cap)
    outcome = Target(target, "regression" if numeric else "classification")
    labelled = outcome.outcomes(table)[1]
    if not labelled.any():
        raise InputError(f"the target {listing([target])} is empty")
    suggested = marked(table)
    used = labelled & ~suggested
    if not used.any():
        raise InputError("`suggest` picked every row that has a target; a bound needs random ones")
    data = LabelledData.read(table.take(used), outcome, chosen, None)

    costs: dict[str, Floats] = {}
    decided, taken = [], {}
    for name, rule in _named(decisions).items():
        source, column = _column(table, name, rule)
        if column == target:
            raise InputError(f"{listing([target])} is the target, not a column of decisions")
        decided += [column] * (source is table)
        actions = _actions(source.take(used), column, data, chosen, numeric)
        costs[name], taken[name] = data.cost(chosen, actions), actions
    names, full = list(costs), np.column_stack(list(costs.values()))
    counted = full.clip(low, high)
    given = declared_design(table, group, groups, time, None, independent)
    if target in given.groups:
        raise InputError(f"{listing([target])} can't be both the target and the group")
    design, notes = audit_design(
        given, data, outcome, decided + (log.columns if log else []), counted
    )
    units = design.units(data.table)
    doubt, ignore = None, tuple(map(table.find, column_names(ignore)))
    if log is None:
        found, logged = best_over_units(counted, units, low, high, confidence, tried), None
        clipped, unclipped = np.sum(counted != full, axis=0), full.mean(axis=0)
    else:
        logged = LogAudit.of(
            data, outcome, chosen, log, list(taken.values()), units, (low, high), ignore, decided
        )
        done, given_one = Target(log.action, "classification").outcomes(table)
        doubt = logged.doubt
        if labels_follow_actions(log.action, done[given_one], labelled[given_one]):
            doubt = f"whether a row has an outcome depends on its {listing([log.action])}"
        found, seen = logged.best(confidence, whole(tried, "tried", 0)), logged.costs
        clipped = np.sum(
            (np.array(logged.rules) == logged.log.taken) & (seen != seen.clip(low, high)), 1
        )
        wide = replace(logged, ends=(min(low, seen.min()), max(high, seen.max())))
        unclipped = np.array([wide.summary(k).mean for k in range(len(names))])
        notes.append(
            "these are doubly robust figures, which rest on the chances that you gave; "
            f"{counted_rows(len(data) - len(seen), 'row')} only centred the scores"
        )
    columns = found.estimates, found.uppers, found.hoeffding_uppers, clipped, unclipped
    order = np.argsort(found.estimates, kind="stable")
    rules = tuple(RuleCost(names[k], *(column[k].item() for column in columns)) for k in order)
    lead = None
    if (pair := found.lead) is not None:
        lead = Advantage(names[pair.runner_up], pair.estimate, pair.lower, pair.upper)
    segments: tuple[Segment, ...] = ()
    best, alpha = order[0], (1 - found.confidence) / found.candidates
    if by is not None and logged is not None:
        segments = logged.segments(best, by, alpha)
    elif by is not None:
        labels = not numeric or chosen.choices is not None
        allowed = chosen.actions(list(dict.fromkeys(data.outcomes.tolist()))) if labels else None
        own = (
            counted[:, best],
            (low, high),
            taken[names[best]],
            () if allowed is None else allowed.tolist(),
        )
        segments = audit_segments(data.table, by, *own, units, alpha)
    return Audit(
        best=rules[0].name,
        estimate=found.estimate,
        gap=found.gap,
        upper=found.upper,
        hoeffding_upper=rules[0].hoeffding_upper,
        rules=rules,
        lead=lead,
        confidence=found.confidence,
        candidates=found.candidates,
        rows=found.rows,
        rows_without_target=int(np.sum(~labelled & ~suggested)),
        loss=str(chosen),
        low=low,
        high=high,
        cap=high if high < chosen.limits()[1] else None,
        rows_suggested=int(suggested.sum()),
        groups=units.count if design.grouped else None,
        grouped_by=design.group_names if design.grouped else None,
        largest_group=int(units.totals().max()) if design.grouped else None,
        drift=None if design.time is None else design.time.name,
        notes=tuple(notes),
        doubt=doubt,
        by=by,
        segments=segments,
        gaps=gaps_of(segments),
    )


def _is_numeric(table: Table, target: str, loss: Loss, given: bool) -> bool:
    """Whether the loss takes the outcomes as numbers, not as labels."""
    if given and loss.takes:
        return loss.takes == "numbers"
    try:
        y = table.numbers(target)
    except InputError:
        return False
    if not given and np.any(np.floor(y) < y):
        raise InputError(f"the target {listing([target])} is a number: give --loss and --cap")
    return given


def _range(loss: Loss, cap: float | None) -> tuple[float, float]:
    """The range of a row's cost, which must not depend on the rows.

    A cost below the range is raised to it, which keeps every upper bound true.
    """
    low, high = loss.limits()
    if cap is not None:
        check_cap(cap, loss)
        high = min(high, float(cap))
    if not np.isfinite(high):
        raise InputError(
            "these costs have no upper limit, so no bound exists; give one with --cap, "
            "chosen without looking at these rows"
        )
    if not np.isfinite(low):
        low = loss.limits_within(dict.fromkeys(loss.columns, (0.0, np.inf)))[0]
    if not np.isfinite(low) and high <= 0:
        raise InputError("these costs have no lower limit, and no upper one above 0")
    return (min(low, high) if np.isfinite(low) else -high), high


def _named(decisions: Rule | Iterable[Rule] | Mapping[str, Rule]) -> dict[str, Rule]:
    if isinstance(decisions, str) or callable(decisions):
        decisions = [decisions]
    rules = dict(decisions) if isinstance(decisions, Mapping) else {}
    for place, rule in enumerate(() if rules else decisions, 1):
        name = getattr(rule, "__name__", "<lambda>") if callable(rule) else str(rule)
        name = f"rule {place}" if name == "<lambda>" else name
        if name in rules:
            raise InputError(f"the decisions list {listing([name])} twice")
        rules[name] = rule
    if not rules:
        raise InputError("there are no decisions to audit")
    return {str(name): rule for name, rule in rules.items()}


def _column(table: Table, name: str, rule: Rule) -> tuple[Table, str]:
    """A table that has the rule's decisions, and their column."""
    if not callable(rule):
        return table, table.find(str(rule))
    said = rule(table.native())
    said = [said] * len(table) if np.ndim(said) == 0 else said
    if np.shape(said) != (len(table),):
        raise InputError(f"the rule {listing([name])} must give one decision, or one for each row")
    table = table.extended({name: said})
    return table, table.added[-1]


def _actions(table: Table, column: str, data: LabelledData, loss: Loss, numeric: bool) -> Array:
    numbers = numeric and loss.choices is None
    actions, present = Target(column, "regression" if numbers else "classification").outcomes(table)
    if not present.all():
        raise InputError(
            f"column {listing([column])}, {table.locate(int(present.argmin()))}: no decision; "
            "leaving such rows out would flatter the rule, so fill in what is done without one"
        )
    if numbers:
        return actions
    allowed = loss.actions(list(dict.fromkeys(data.outcomes.tolist())))
    places = positions(actions, allowed)
    hint = "; --costs can list more" if loss.statistic == "mode" else ""
    table.refuse(column, places < 0, f"is not one of the actions {listing(allowed)}{hint}")
    return allowed[places]
