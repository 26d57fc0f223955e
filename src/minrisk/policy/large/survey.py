"""The first pass: a uniform sample of the fitting rows, and every fold's statistics.

Statistics need an encoding, and a sound encoding needs the sample. So the pass is made with an
encoding guessed from the first rows, and is made again only if the sample shows that it won't do.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from minrisk.arrays import Array
from minrisk.errors import InputError
from minrisk.policy.cases import Inputs
from minrisk.policy.large.draw import HELD, Draw, units_of
from minrisk.policy.large.prints import Kept, Printer
from minrisk.policy.large.streamed import Reader, on_statistics, statistics
from minrisk.policy.layout import Layout
from minrisk.policy.learning.candidates import Candidate
from minrisk.policy.learning.members import Member
from minrisk.policy.preparing import Plan, Request, first_layout, plan_rows, searched, too_few
from minrisk.policy.target import has_target
from minrisk.statistics import Tally
from minrisk.tables import Feature, Parts, Table
from minrisk.tables.sampling import RowSample, needed_share, sample_rows

log = logging.getLogger("minrisk")

_HEAD = 10_000  # rows
_GLANCE = 20_000  # rows of all kinds, to see whether labels follow a baseline's actions

Choose = Callable[[Plan], list[Candidate]]


class Surveyed(NamedTuple):
    """`rows` counts all rows, the labelled, and those of them that are held back."""

    rows: Array
    sample: RowSample
    glance: RowSample | None
    fitted_groups: Tally | None
    held_groups: Tally | None
    heaviest: "_Most"
    digests: Array | None = None
    prints: Kept | None = None
    learned: int = 0
    statistics: dict[str, dict[int, Any]] | None = None


@dataclass(frozen=True)
class _Most:
    value: float

    def merge(self, other: "_Most") -> "_Most":
        return _Most(max(self.value, other.value))


@dataclass(frozen=True, eq=False)
class Guess:
    """An encoding, and what is learned with it."""

    reader: Reader
    printer: Printer
    members: dict[str, Member]

    @classmethod
    def of(cls, plan: Plan, choose: Choose, rows: int) -> "Guess":
        problem = plan.problem
        members = {c.name: c.member for c in choose(plan) if on_statistics(c.member)}
        return cls(
            Reader.of(plan),
            Printer.of(plan.encoder, problem.target, problem.inputs, problem.y, rows),
            {name: member.prepared(problem.inputs) for name, member in members.items()},
        )

    def serves(self, plan: Plan, choose: Choose) -> bool:
        """Whether the sample's own encoding is much the same."""
        ours, theirs = self.reader.encoder, plan.encoder
        return (
            (self.reader.target, ours.columns) == (plan.problem.target, theirs.columns)
            and len(ours.features) == len(theirs.features)
            and all(map(_alike, ours.features, theirs.features))
            and 0.5 < self.reader.mean_weight / Reader.of(plan).mean_weight < 2
            and {c.name for c in choose(plan) if on_statistics(c.member)} <= set(self.members)
        )


def _alike(a: Feature, b: Feature) -> bool:
    def shape(f: Feature) -> tuple[Any, ...]:
        return f.name, f.kind, f.has_missing, f.levels, set(f.keys), set(f.keys[: f.width])

    ends = [(f.centre + f.scale * f.low, f.centre + f.scale * f.high) for f in (a, b)]
    return (
        shape(a) == shape(b)
        and abs(a.centre - b.centre) <= 0.1 * b.scale
        and 0.8 < a.scale / b.scale < 1.25
        and np.abs(np.diff(ends, axis=0)).max() <= 0.15 * b.scale * (b.high - b.low)
    )


@dataclass(frozen=True, eq=False)
class _Survey:
    request: Request
    draw: Draw
    guess: Guess | None
    size: int
    share: float
    rows: int

    def __call__(self, table: Table) -> Surveyed:
        layout, seed, guess = self.draw.layout, self.draw.seed, self.guess
        table = layout.weighed(table, part=True)
        units = units_of(table, layout)
        folds, labelled = self.draw.folds(table, units), has_target(table, self.request.target)[0]
        fitting, held = labelled & (folds != HELD), labelled & (folds == HELD)
        glance = fitted_groups = held_groups = None
        if self.request.baseline is not None:
            glance = RowSample.of(table, True, _GLANCE, needed_share(_GLANCE, self.rows), seed)
        if layout.grouped:
            keys = units.groups.astype(float)
            fitted_groups = Tally.of(keys[fitting], units.weights[fitting])
            held_groups = Tally.of(keys[held], units.weights[held])
        found = Surveyed(
            np.array([len(table), labelled.sum(), held.sum()]),
            RowSample.of(table, fitting, self.size, self.share, seed),
            glance,
            fitted_groups,
            held_groups,
            _Most(float(units.weights[fitting].max(initial=0))),
        )
        if guess is None:
            return found
        target = guess.reader.target
        y = target.codes(target.outcomes(table)[0])
        outcomes = guess.printer.outcomes(y, labelled)
        rows = guess.reader.rows(table, y, fitting, folds, units.weights)
        for note in rows.inputs.encoded.notes:
            if "as missing" in note:
                log.info("%s", note)
        return found._replace(
            digests=guess.printer.digests(table, outcomes),
            prints=guess.printer.kept(rows.inputs.encoded.compact, outcomes[rows.order]),
            learned=len(rows.y),
            statistics={name: statistics(member, rows) for name, member in guess.members.items()},
        )


@dataclass(frozen=True, eq=False)
class Survey:
    """`plan` is of the sample, in the encoding and the folds that the statistics have."""

    draw: Draw
    guess: Guess
    found: Surveyed
    plan: Plan


def survey(parts: Parts, request: Request, choose: Choose, size: int, folds: int) -> Survey:
    head = parts.head(min(size, _HEAD))
    clocks = head if request.time is None else sample_rows(parts, _HEAD, request.seed)
    layout, why_not = first_layout(clocks, request), None
    draw = Draw.of(parts, layout, request.holdout, request.seed, folds)
    plan, notes = _from_head(head, request, draw), []
    if plan is not None:  # a group's rows often lie together, where a sample would part them
        found, said = searched(plan, replace(request, holdout=0))
        if found != layout:
            layout, notes = found, [note for note in said if "drift" not in note]
            draw = replace(draw, layout=layout)
            plan = _from_head(head, request, draw)
    labelled = max(float(has_target(head, request.target)[0].mean()), 0.01)
    share = needed_share(size, len(parts) * labelled * (1 - request.holdout))

    looked = False
    for _ in range(8):
        guess = None if plan is None else Guess.of(plan, choose, len(parts))
        result = parts.gather(_Survey(request, draw, guess, size, share, len(parts)), "learning")
        fitting, found_rows = int(result.rows[1] - result.rows[2]), len(result.sample.table)
        if found_rows < 0.8 * min(size, fitting) and share < needed_share(size, fitting):
            share = needed_share(
                size, fitting
            )  # the first rows had more than their share of labels
            continue
        try:
            own = plan_rows(result.sample.table, replace(request, holdout=0), layout)
        except InputError as error:
            if found_rows == fitting or "only one class" not in str(error):
                raise
            raise InputError(
                f"{error} (in a sample of {found_rows:,} rows; see --sample)"
            ) from None
        if not looked:
            (layout, said), looked = searched(own, request), True
            notes += said
        if guess and not layout.grouped and _copied(guess, result, len(parts), layout):
            layout = replace(layout, copies=own.identity)
            notes.append("many rows repeat another exactly, so copies are kept together")
        if layout == draw.layout:
            why_not = why_not or _why_no_certificate(request, layout, result)
        holdout = 0 if why_not else request.holdout
        if (layout, holdout) != (draw.layout, draw.share):
            draw, plan = Draw.of(parts, layout, holdout, request.seed, folds), None
        elif guess is None or not guess.serves(own, choose):
            plan = own
        else:
            own = replace(own, why_no_certificate=why_not, notes=(*own.notes, *notes))
            return Survey(draw, guess, result, _recoded(own, guess, draw))
    raise InputError("the table has changed while it was being read")


def _from_head(head: Table, request: Request, draw: Draw) -> Plan | None:
    """None if the first rows are too unlike a table to learn from, as in one sorted by class."""
    try:
        head = draw.layout.weighed(head)
        fitting = draw.folds(head, units_of(head, draw.layout)) != HELD
        rows = fitting & has_target(head, request.target)[0]
        return plan_rows(head.take(rows), replace(request, holdout=0), draw.layout)
    except InputError:
        return None


def _copied(guess: Guess, found: Surveyed, rows: int, layout: Layout) -> bool:
    """Copies may be too far apart for a sample to hold both, but they have the same print."""
    if layout.independent or found.prints is None or guess.printer.twin_chance * rows > 1e-3:
        return False
    return bool(len(found.prints.tally.counts) < 0.95 * found.prints.tally.counts.sum())


def _why_no_certificate(request: Request, layout: Layout, found: Surveyed) -> str | None:
    if request.holdout and len(layout.groups) + bool(layout.copies) > 1 and not layout.time:
        return (
            f"rows hang together in several ways ({layout.group_names}), and a large table can be "
            "split by only one; give it with --group and --independent"
        )
    groups = int(found.rows[2]) if found.held_groups is None else len(found.held_groups.values)
    return too_few(request, layout, int(found.rows[2]), groups)


def _recoded(plan: Plan, guess: Guess, draw: Draw) -> Plan:
    problem, table = plan.problem, plan.problem.cases.table
    encoder = replace(guess.reader.encoder, ranges=plan.encoder.ranges)
    places = draw.folds(table, units_of(table, draw.layout))
    folds = [
        (np.flatnonzero(np.isin(places, others)), np.flatnonzero(places == k))
        for k, others in draw.plan.items()
    ]
    folds = [fold for fold in folds if all(map(len, fold))]
    if not folds:
        raise InputError("validation needs at least 2 folds, and groups or times to fill them")
    problem = replace(problem, inputs=Inputs.of(table, encoder), folds=folds)
    return replace(plan, encoder=encoder, problem=problem)
