"""Setting the certificate's rows aside, and reading the rest."""

from dataclasses import dataclass, replace

import numpy as np

from minrisk.arrays import Mask
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.dependence.search import find_dependence
from minrisk.policy.layout import Layout, Units
from minrisk.policy.learning.problem import Problem
from minrisk.policy.learning.screening import idle_date_parts
from minrisk.policy.ledgers.marks import mark_columns, marked
from minrisk.policy.target import Target, has_target
from minrisk.tables import Column, Encoder, Schema, Table, infer_column, infer_schema
from minrisk.words import counted

_FEWEST_ROWS = 4
_MOST_UNLABELLED = 5000
# A certificate is of no use if, with no cost at all on its rows, its bound is still this share
# of the greatest cost. Groups are dearer to come by, so they are allowed more.
_USELESS = {"row": 0.2, "group": 0.3}


@dataclass(frozen=True)
class Request:
    """The arguments of `fit` that decide what is learned from which rows."""

    target: str
    loss: Loss | None
    task: str | None
    holdout: float
    confidence: float
    seed: int
    baseline: str | None
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    weight: str | None
    group: str | None
    time: str | None
    independent: bool


@dataclass(frozen=True, eq=False)
class Plan:
    """`cases`, `units` and `held` are for the whole table, and `problem` is the fitting rows."""

    cases: Cases
    layout: Layout
    units: Units
    held: Mask
    why_no_certificate: str | None
    schema: Schema
    encoder: Encoder
    problem: Problem
    notes: tuple[str, ...]

    @property
    def identity(self) -> tuple[Column, ...]:
        """The columns by which a row is recognised: the inputs, then the target."""
        target = self.problem.target
        return (
            *self.encoder.columns,
            Column(target.name, "category" if target.has_classes else "number"),
        )


def prepare(table: Table, request: Request) -> Plan:
    layout = first_layout(table, request)
    table = layout.weighed(table)
    plan = plan_rows(table, request, layout)
    # Only fitting rows are searched. If they show dependence, everything starts again.
    found, notes = searched(plan, request)
    if found != layout:
        plan = plan_rows(table, request, found)
    return replace(plan, notes=(*plan.notes, *notes))


def first_layout(table: Table, request: Request) -> Layout:
    _check_names(table, request)
    return Layout(
        groups=() if request.group is None else (request.group,),
        time=None if request.time is None else _clock(table, request.time),
        weight=request.weight,
        independent=request.independent,
    )


def searched(plan: Plan, request: Request) -> tuple[Layout, list[str]]:
    """The layout with any groups and time that the fitting rows show, and notes on them."""
    problem = plan.problem
    outcomes = problem.target.columns(problem.cases.outcomes)
    found, notes = find_dependence(plan.layout, problem.inputs, outcomes, plan.identity)
    if found.time and not plan.layout.time:
        drift = f"the data drift along {listing([found.time.name])}"
        if request.holdout:
            notes.append(f"{drift}, so the latest rows are held back, as with --time")
        else:
            found = replace(found, time=None)
            notes.append(
                f"{drift}, so later rows will cost more than the leaderboard says; see --time"
            )
    return found, [f"{note} (--independent turns this off)" for note in notes]


def _check_names(table: Table, request: Request) -> None:
    roles = {
        "target": request.target,
        "baseline": request.baseline,
        "weight": request.weight,
        "group": request.group,
        "time": request.time,
    }
    for name in (*roles.values(), *request.ignore, *request.categorical):
        if name is not None:
            table.require(name)
    for role, name in roles.items():
        if role != "target" and name == request.target:
            raise InputError(f"{listing([name])} can't be both the target and the {role}")


def _clock(table: Table, name: str) -> Column:
    column = infer_column(table, name)
    if column.kind == "date":
        return column
    try:
        known = ~np.isnan(table.numbers(name))
    except InputError:
        known = np.zeros(1, bool)
    if not known.any():
        raise InputError(f"the time column {listing([name])} must hold dates or numbers")
    return Column(name, "number")


def plan_rows(table: Table, request: Request, layout: Layout) -> Plan:
    units = layout.units(table)
    known, target_notes = has_target(table, request.target)
    held = _hold_back(units, marked(table), known, request)
    counting = units.take(held & known)
    why_not = too_few(request, layout, len(counting.groups), counting.count)
    if why_not:
        held = np.zeros(len(table), bool)

    task = "classification" if request.target in request.categorical else request.task
    target = Target.infer(table.take(~held), request.target, request.loss, task)
    outcomes, labelled = target.outcomes(table)
    loss = target.settle(request.loss, outcomes[labelled])
    cases = Cases.read(table, target, loss, request.baseline)
    rows = labelled & ~held
    if rows.sum() < _FEWEST_ROWS:
        have = counted(rows.sum(), "row")
        raise InputError(f"only {have} with a target to fit on; at least {_FEWEST_ROWS} are needed")

    fitting = cases.take(rows)
    unused = {request.target, request.baseline, request.weight, *layout.groups, *request.ignore}
    unused |= set(mark_columns(table))
    names = [name for name in table.names if name not in unused and not table.is_index(name)]
    schema = infer_schema(fitting.table, names, [n for n in request.categorical if n in names])
    encoder = Encoder.fit(fitting.table, schema)
    encoder.encode(table.take(~rows))  # a bad cell is named now, and not after a long fit
    inputs = Inputs.of(fitting.table, encoder)
    varied = set(encoder.inputs)
    if idle := idle_date_parts(inputs.encoded, target.columns(fitting.outcomes)):
        encoder = encoder.without(idle)
        inputs = Inputs.of(fitting.table, encoder)

    notes = [*target_notes, *schema.notes]
    usable = [c.name for c in schema.columns if c.kind not in ("identifier", "empty")]
    if flat := [name for name in usable if name not in varied]:
        notes.append(f"{listing(flat)}: left out as constant, or nearly so")
    if unlinked := sorted(varied - set(encoder.inputs)):
        notes.append(f"{listing(unlinked)}: left out, as the dates show no link to the target")
    unlabelled = None
    if target.has_classes and len(spare := np.flatnonzero(~labelled & ~held)):
        spare = np.random.default_rng(request.seed).permutation(spare)[:_MOST_UNLABELLED]
        unlabelled = Inputs.of(table.take(spare), encoder)
    strata = target.codes(fitting.outcomes) if target.has_classes else None
    # Errors are learned from the folds, and on a small table a fit to four fifths errs more.
    count = 10 if strata is None and len(fitting) <= 1000 else 5
    folds = units.take(rows).folds(count, strata, request.seed)
    problem = Problem(
        target, loss, fitting, inputs, units.take(rows), folds, request.seed, unlabelled
    )
    return Plan(cases, layout, units, held, why_not, schema, encoder, problem, tuple(notes))


def _hold_back(units: Units, picked: Mask, labelled: Mask, request: Request) -> Mask:
    """Rows that `suggest` picked are fitted, with the rest of their groups.

    The draw is the one made before they were picked, whether they have since been added to the
    table or labelled in place, so the model that picked them never saw a held-back row.
    """
    added = labelled.all() or np.all(picked[picked.argmax() :])
    before = ~picked if added else np.ones(len(picked), bool)
    held = np.zeros(len(picked), bool)
    if before.any():
        held[before] = units.take(before).hold_back(request.holdout, request.seed)
    return held & ~(
        picked if units.times is not None else np.isin(units.groups, units.groups[picked])
    )


def too_few(request: Request, layout: Layout, rows: int, groups: int) -> str | None:
    """Why so many labelled rows and groups held back give no certificate, if they don't."""
    if not request.holdout:
        return "no rows were held back (holdout is 0)"
    noun = "group" if layout.grouped and not layout.time else "row"
    count = groups if noun == "group" else rows
    needed = int(np.ceil(np.log(1 - request.confidence) / np.log(1 - _USELESS[noun])))
    if count >= needed:
        return None
    by = f" ({layout.group_names})" if noun == "group" else ""
    return (
        f"too few {noun}s{by}: {count} would be held back, and a useful bound needs at least "
        f"{needed}, so all rows were used to fit"
    )
