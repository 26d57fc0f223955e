"""What `fit` draws on besides labelled rows: a related model, and rows with no target."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.errors import listing
from minrisk.policy.learning.candidates import SEMI_SUPERVISED
from minrisk.policy.learning.predictor import Rule, Stack
from minrisk.policy.learning.related import Related
from minrisk.policy.ledgers.record import Record
from minrisk.policy.policy import as_policy, load
from minrisk.policy.preparing import Plan
from minrisk.words import counted


def with_source(plan: Plan, source: Any) -> tuple[Plan, tuple[Record, ...]]:
    """The plan with a related model, and the ledgers of all that went into that."""
    model = load(source) if isinstance(source, str | os.PathLike) else source
    policy = as_policy(model, "--transfer-from")
    related = Related.of(policy, plan.problem.target, list(plan.schema.kinds))
    own: Any = policy.ledger
    ledgers = () if own is None else (replace(own, sources=()), *own.sources)
    for ledger in ledgers:
        ledger.check_unseen(plan.cases.table)
    notes = plan.notes
    if absent := [name for name in policy.encoder.inputs if name not in related.encoder.inputs]:
        notes = (*notes, f"the model to transfer from also reads {listing(absent)}, missing here")
    return replace(plan, problem=replace(plan.problem, related=related), notes=notes), ledgers


def few_label_notes(plan: Plan, predictor: Stack | Rule) -> Iterator[str]:
    """What became of the rows with no target, and of the related model."""
    members = predictor.members
    if unlabelled := int(np.sum(~plan.cases.labelled)):
        users = [name for name in members if name in SEMI_SUPERVISED]
        fate = f"their inputs help {', '.join(users)}" if users else "not learned from"
        yield f"{counted(unlabelled, 'row')} with no target: {fate}"
    if plan.problem.related is not None:
        trust = members["transfer"].estimator.trust_ if "transfer" in members else 0
        yield (
            f"the model transferred from enters with a factor of {trust:.2g}"
            if trust
            else "the model to transfer from does not help here, and is not used"
        )
