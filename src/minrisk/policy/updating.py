"""Folding new rows into the parts of a policy that are built on statistics."""

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from minrisk.errors import InputError, listing
from minrisk.models.summary import Summary
from minrisk.policy.cases import Inputs
from minrisk.policy.certificates.recertifying import look_over
from minrisk.policy.large.draw import Draw, units_of
from minrisk.policy.large.ledger import LargeLedger, some_inputs
from minrisk.policy.large.prints import Printer
from minrisk.policy.large.streamed import Reader, on_statistics, statistics
from minrisk.policy.layout import Layout
from minrisk.policy.learning.members import Member
from minrisk.policy.learning.predictor import Stack
from minrisk.policy.ledgers.ledger import Ledger
from minrisk.policy.ledgers.record import Counting, Ledgers, Record, Without
from minrisk.tables import Parts, Table
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy

log = logging.getLogger("minrisk")


def update(policy: "Policy", parts: Parts, sample: int | None) -> "Policy":
    stack, layout = policy.predictor, Layout(weight=policy.layout.weight)
    members = {name: member for name, member in stack.members.items() if on_statistics(member)}
    if not isinstance(stack, Stack) or not members:
        raise InputError(
            "no part of this model is built on statistics, so none can take new rows; fit it "
            "again on all the rows"
        )
    large = len(parts) > parts.sample_size(sample)
    counting: Counting = Without(np.zeros(0, np.intp))
    printer = None
    if policy.ledger is None:
        log.warning("this model has no fingerprints, so rows that it knows would count twice")
    else:
        readings, some = look_over(policy, layout, parts)
        counting = readings[0]
        outcomes, labelled = policy.target.outcomes(some)
        if large and labelled.any():
            inputs, y = (
                Inputs.of(some.take(labelled), policy.encoder),
                policy.target.codes(outcomes),
            )
            printer = Printer.of(policy.encoder, policy.target, inputs, y[labelled], len(parts))

    reader = Reader(policy.target, policy.encoder, policy.mean_weight)
    work = partial(_learn, reader, layout, counting, members, printer)
    (rows, labelled_rows), found, sums, prints = parts.gather(work, "learning")
    if not rows:
        fault = (
            "the model has learned from all of these rows"
            if labelled_rows
            else "no row has a target"
        )
        raise InputError(fault)
    changed = {name: _with(members[name], own[0]) for name, own in found.items() if -1 not in own}
    if not changed:
        raise InputError(f"{listing(members)} can't take a target of 0 or less; fit it again")

    ledger: Record | None = None
    if policy.ledger is not None and printer is not None:
        draw = Draw(layout, 0, 0, 1)
        own: Record = LargeLedger(
            policy.ledger.columns,
            printer,
            draw,
            len(parts),
            sums,
            prints,
            some_inputs(some.take(labelled), policy.ledger.columns, False),
            (),
        )
        ledger = Ledgers.of(policy.ledger, own)
    elif policy.ledger is not None:
        table = layout.weighed(parts.whole())
        known, none = policy.target.outcomes(table)[1], np.zeros(len(table), bool)
        own = Ledger.of(table, policy.ledger.columns, none, known, False, False, ())
        ledger = Ledgers.of(policy.ledger, own)

    if labelled_rows > rows:
        log.info("left out %s that the model knew already", counted(labelled_rows - rows, "row"))
    note = f"an update added {counted(rows, 'row')} to {', '.join(changed)}, after the leaderboard"
    return replace(
        policy,
        predictor=replace(stack, members=stack.members | changed),
        rows=policy.rows + rows,
        fitted_rows=policy.fitted_rows + rows,
        certificate=None,
        why_no_certificate="the model has changed in an update; certify it on new rows",
        notes=(*policy.notes, note),
        ledger=ledger,
        insights=None,
        updated=tuple(changed),
    )


def _with(member: Member, summary: Summary) -> Member:
    return replace(member, estimator=summary.fitted(member.estimator))


def _learn(
    reader: Reader,
    layout: Layout,
    counting: Counting,
    members: dict[str, Member],
    printer: Printer | None,
    table: Table,
) -> tuple[Any, ...]:
    table, target = layout.weighed(table, part=True), reader.target
    outcomes, labelled = target.outcomes(table)
    y, weights = target.codes(outcomes), units_of(table, layout).weights
    if target.has_classes:
        fault = f"is not one of the model's classes, {listing(target.classes)}; fit it again"
        table.refuse(table.find(target.name), labelled & (y < 0), fault)
    folds = np.zeros(len(table), np.intp)
    rows = reader.rows(table, y, labelled & counting(table), folds, weights)
    found = {name: statistics(member, rows) for name, member in members.items()}
    sums = prints = None
    if printer is not None:
        coded = printer.outcomes(y, labelled)
        sums = printer.digests(table, coded)
        prints = printer.kept(rows.inputs.encoded.compact, coded[rows.order])
    return (len(rows.y), int(labelled.sum())), found, sums, prints
