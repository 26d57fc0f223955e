"""Certifying a fitted policy on another table: which of its rows may count."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from minrisk.arrays import Mask
from minrisk.errors import InputError
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.certificate import Certificate
from minrisk.policy.certifying import Terms
from minrisk.policy.dependence import find_dependence
from minrisk.policy.ledger import Ledger
from minrisk.policy.marks import marked
from minrisk.words import counted

if TYPE_CHECKING:
    from minrisk.policy.policy import Policy

log = logging.getLogger("minrisk")


def recertify(policy: "Policy", terms: Terms, cases: Cases) -> Certificate:
    if (ledger := policy.ledger) is None:
        raise InputError(
            "this model was saved without fingerprints, so it can't tell new rows from those that "
            "it learned from; certify with a copy that has them"
        )
    table, labelled, picked = cases.table, cases.labelled, marked(cases.table)
    if picked[labelled].all():
        raise InputError(
            "all of these rows were picked by `suggest`, and are no random sample; certify on "
            "rows labelled at random"
        )
    readings = [rows & ~picked for rows in ledger.fresh(table, labelled)]
    readings = [rows for rows in readings if labelled[rows].any()]
    if not readings:
        raise InputError("the model learned from all of these rows; certify it on new ones")
    ledger.check_unlabelled(table.take(readings[0] & labelled))
    for source in ledger.sources:
        source.check_unseen(table)
    first, *others = (_certify(policy, ledger, terms, cases, rows) for rows in readings)
    if others:
        return first.covering(others[0])
    if left_out := int(np.sum(labelled & ~readings[0] & ~picked)):
        log.info("left out %s that the model learned from", counted(left_out, "row"))
    return first


def _certify(
    policy: "Policy", ledger: Ledger, terms: Terms, cases: Cases, rows: Mask
) -> Certificate:
    layout, known = terms.layout, rows & cases.labelled
    if known.sum() != np.sum(ledger.held & ledger.labelled) or rows.all():
        # New rows can hang together in ways that the original's did not.
        inputs = Inputs.of(cases.table.take(known), policy.encoder)
        outcomes = policy.target.columns(cases.outcomes[known])
        layout, notes = find_dependence(layout, inputs, outcomes, ledger.columns)
        for note in notes:
            log.info("%s; --independent turns this off", note)
        if policy.layout.groups and layout.groups and not layout.time:
            known_groups = (
                f"The model keeps no values of {policy.layout.group_names}. If it learned from "
                "other rows of these groups, the bound is for groups that it knows, not new ones."
            )
            terms = replace(terms, caveats=(*terms.caveats, known_groups))
    units = layout.units(cases.table)
    if layout.grouped and not terms.layout.grouped:
        terms = replace(terms, heaviest=float(units.take(known).totals().max()))
    if layout.groups and not layout.time:
        rows = rows & ~np.isin(units.groups, units.groups[~rows & cases.labelled])
        if not np.any(rows & cases.labelled):
            raise InputError("the model learned from all of these groups; certify it on new ones")
    actions = policy.act(cases.take(rows), terms.loss)
    return replace(terms, layout=layout).issue(cases, rows, actions, units)
