"""Certifying a fitted policy on another table: which of its rows may count."""

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.errors import InputError
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.certificates.amounts import Totals
from minrisk.policy.certificates.certificate import Certificate
from minrisk.policy.certificates.certifying import Terms, labels_follow_actions
from minrisk.policy.certificates.findings import Findings, find
from minrisk.policy.dependence.search import find_dependence
from minrisk.policy.large.draw import units_of
from minrisk.policy.layout import Layout
from minrisk.policy.ledgers.marks import marked
from minrisk.policy.ledgers.record import Counting, Record
from minrisk.policy.target import Target
from minrisk.statistics import Tally
from minrisk.tables import Parts, Table
from minrisk.tables.sampling import RowSample, needed_share
from minrisk.words import at_most, counted, figure

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy

log = logging.getLogger("minrisk")

_SEARCHED = 30_000  # rows of a large table
_ALL_LEARNED = "the model learned from all of these rows; certify it on new ones"


def ledger_of(policy: "Policy", use: str = "certify") -> Record:
    if policy.ledger is None:
        raise InputError(
            "this model was saved without fingerprints, so it can't tell new rows from those that "
            f"it learned from; {use} with a copy that has them"
        )
    return policy.ledger


def recertify(policy: "Policy", terms: Terms, cases: Cases) -> Certificate:
    ledger, table, labelled, picked = (
        ledger_of(policy),
        cases.table,
        cases.labelled,
        marked(cases.table),
    )
    if picked[labelled].all():
        raise InputError(
            "all of these rows were picked by `suggest`, and are no random sample; certify on "
            "rows labelled at random"
        )
    readings = [rows & ~picked for rows in ledger.fresh(table, labelled)]
    readings = [rows for rows in readings if labelled[rows].any()]
    if not readings:
        raise InputError(_ALL_LEARNED)
    ledger.check_others(table, readings[0] & labelled)
    certificates = [_certify(policy, terms, cases, rows) for rows in readings]
    left_out = int(np.sum(labelled & ~readings[0] & ~picked))
    return _beside_stored(policy, terms, _covering(certificates, left_out))


def _covering(certificates: list[Certificate], left_out: int) -> Certificate:
    if len(certificates) > 1:
        return certificates[0].covering(certificates[1])
    if left_out:
        log.info("left out %s that the model learned from", counted(left_out, "row"))
    return certificates[0]


def _beside_stored(policy: "Policy", terms: Terms, new: Certificate) -> Certificate:
    """Say so if these rows cost more than the model's own certificate allows on average."""
    old = policy.certificate
    if not old or terms.loss != policy.loss or new.cap != old.cap or new.estimate <= old.upper:
        return new
    warning = (
        f"The mean cost on these rows, {figure(new.estimate)}, exceeds the bound of "
        f"{at_most(old.upper)} stored with the model. A small batch can do that by chance, and "
        "`certify --watch` tests whether it is more. If so, the stored bound no longer applies."
    )
    return replace(new, assumptions=(warning, *new.assumptions))


def _certify(policy: "Policy", terms: Terms, cases: Cases, rows: Mask) -> Certificate:
    known, given = rows & cases.labelled, terms.layout
    if rows.all() or not policy.certificate or known.sum() != policy.certificate.rows:
        terms = _for_new_rows(policy, terms, [cases.take(known)])
    layout = terms.layout
    units = layout.units(cases.table)
    if layout.grouped and not given.grouped:
        terms = replace(terms, heaviest=float(units.take(known).totals().max()))
    if layout.groups and not layout.time:
        rows = rows & ~np.isin(units.groups, units.groups[~rows & cases.labelled])
        if not np.any(rows & cases.labelled):
            raise InputError("the model learned from all of these groups; certify it on new ones")
    return terms.issue(cases, rows, policy.act(cases.take(rows), terms.loss), units)


def layout_of_new(policy: "Policy", layout: Layout, cases: Cases) -> Layout:
    """New rows can hang together in ways that the original's did not."""
    inputs, outcomes = Inputs.of(cases.table, policy.encoder), policy.target.columns(cases.outcomes)
    found, notes = find_dependence(layout, inputs, outcomes, ledger_of(policy).columns)
    for note in notes:
        log.info("%s; --independent turns this off", note)
    return found


def _for_new_rows(policy: "Policy", terms: Terms, samples: list[Cases]) -> Terms:
    layout, caveats = terms.layout, terms.caveats
    for cases in samples:
        layout = layout_of_new(policy, layout, cases)
    if policy.layout.groups and layout.groups and not layout.time:
        caveats += (
            f"The model keeps no values of {policy.layout.group_names}. If it learned from other "
            "rows of these groups, the bound is for groups that it knows, not new ones.",
        )
    return replace(terms, layout=layout, caveats=caveats)


def look_over(policy: "Policy", layout: Layout, parts: Parts) -> tuple[list[Counting], Table]:
    """One pass over a large table: the readings of which rows are new, and a sample of its rows."""
    work = partial(
        _look, replace(policy, insights=None), layout, needed_share(_SEARCHED, len(parts))
    )
    traces, sample = parts.gather(work, "looking for known rows")
    return ledger_of(policy).judge(traces, lambda place: f"row {place + 1}"), sample.table


def _look(policy: "Policy", layout: Layout, share: float, table: Table) -> tuple[Any, RowSample]:
    table = layout.weighed(table, part=True)
    traces = ledger_of(policy).trace(table, policy.target.outcomes(table)[1])
    return traces, RowSample.of(table, True, _SEARCHED, share, 0)


def recertify_large(policy: "Policy", terms: Terms, parts: Parts) -> Certificate:
    readings, sample = look_over(policy, terms.layout, parts)
    head = terms.layout.weighed(parts.head(_SEARCHED // 3), part=True)
    samples = []
    for table in (head, sample):
        cases = Cases.read(table, policy.target, terms.loss, terms.baseline, part=True)
        samples.append(cases.take(cases.labelled & readings[0](table) & ~marked(table)))
    ledger_of(policy).check_others(sample, cases.labelled & readings[0](sample))
    given, searched = terms.layout, _for_new_rows(policy, terms, samples)
    layout = searched.layout
    if len(layout.groups) + bool(layout.copies) > 1 and not layout.time:
        raise InputError(
            f"these rows hang together in several ways ({layout.group_names}), and a large table "
            f"can be certified over only one; hold it in memory with --sample {len(parts)}"
        )
    certificates = []
    for counting in readings:
        if layout.groups and not layout.time:
            fitted = parts.gather(
                partial(_fitted_groups, policy.target, layout, counting), "groups"
            )
            counting = partial(_outside, layout, counting, fitted.values)
        work = partial(_find, replace(policy, insights=None, ledger=None), searched, counting)
        found, labelled = parts.gather(work, "certifying")
        if found.rows:
            own = policy.certificate and policy.certificate.rows == found.rows < labelled
            final = replace(searched, caveats=terms.caveats) if own else searched
            if layout.grouped and not given.grouped and isinstance(found.cost, Totals):
                final = replace(final, heaviest=float(found.cost.weights.max()))
            certificates.append(final.conclude(found, labels_follow_actions(cases)))
    if not certificates:
        raise InputError(_ALL_LEARNED if labelled else "no row has a target")
    left_out = labelled - found.rows - found.picked
    return _beside_stored(policy, terms, _covering(certificates, left_out))


def _fitted_groups(target: Target, layout: Layout, counting: Counting, table: Table) -> Tally:
    table = layout.weighed(table, part=True)
    keys = units_of(table, layout).groups[target.outcomes(table)[1] & ~counting(table)]
    return Tally.of(keys.astype(float), np.ones(len(keys)))


def _outside(layout: Layout, counting: Counting, groups: Floats, table: Table) -> Mask:
    return counting(table) & ~np.isin(units_of(table, layout).groups.astype(float), groups)


def _find(policy: "Policy", terms: Terms, counting: Counting, table: Table) -> tuple[Findings, int]:
    table = terms.layout.weighed(table, part=True)
    cases = Cases.read(table, policy.target, terms.loss, terms.baseline, part=True)
    rows = counting(table) & ~marked(table)
    actions, units = policy.act(cases.take(rows), terms.loss), units_of(table, terms.layout)
    return find(terms, cases, rows, actions, units, large=True), int(cases.labelled.sum())
