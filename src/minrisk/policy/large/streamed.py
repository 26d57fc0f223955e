"""The candidates that learn from every row: from merged statistics, or by a pass a step."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk import models
from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError
from minrisk.models.classification.newton import Newton
from minrisk.models.classification.softmax import MOST_JOINT
from minrisk.models.merging import Mergeable
from minrisk.models.summary import Summary
from minrisk.passes import merge_all
from minrisk.policy.cases import Inputs
from minrisk.policy.large.draw import HELD, Draw, units_of
from minrisk.policy.learning.candidates import Candidate
from minrisk.policy.learning.members import Member
from minrisk.policy.learning.problem import Problem
from minrisk.policy.preparing import Plan
from minrisk.policy.target import Target
from minrisk.tables import Encoder, Parts, Table

_MOST_PASSES = 15
_ENOUGH = 1e-4  # log posterior left to gain

Fits = tuple[dict[int, Member], Member]
"""A model for each fold that is scored, and one of all fitting rows."""


@dataclass(frozen=True, eq=False)
class Rows:
    """A block's labelled fitting rows, in the order of their folds."""

    inputs: Inputs
    y: Array
    weights: Floats
    folds: Ints
    order: Ints  # their places in the block

    def runs(self) -> dict[int, slice]:
        counts = np.bincount(self.folds)
        ends = np.cumsum(counts).tolist()
        return {k: slice(ends[k] - counts[k], ends[k]) for k in np.flatnonzero(counts).tolist()}


@dataclass(frozen=True, eq=False)
class Reader:
    """All that a worker needs to turn a block into rows to learn from."""

    target: Target
    encoder: Encoder
    mean_weight: float

    @classmethod
    def of(cls, plan: Plan) -> "Reader":
        return cls(plan.problem.target, plan.encoder, float(plan.problem.units.weights.mean()))

    def rows(self, table: Table, y: Array, fitting: Array, folds: Ints, weights: Floats) -> Rows:
        # A class too rare to be in the sample can't be learned.
        order = np.flatnonzero(fitting & (y >= 0) if self.target.has_classes else fitting)
        order = order[np.argsort(folds[order].astype(np.int8), kind="stable")]
        inputs = Inputs.of(table.take(order), self.encoder)
        return Rows(inputs, y[order], weights[order] / self.mean_weight, folds[order], order)

    def read(self, table: Table, draw: Draw) -> Rows:
        table = draw.layout.weighed(table, part=True)
        units = units_of(table, draw.layout)
        folds, (outcomes, labelled) = draw.folds(table, units), self.target.outcomes(table)
        y = self.target.codes(outcomes)
        return self.rows(table, y, labelled & (folds != HELD), folds, units.weights)


def on_statistics(member: Member) -> bool:
    """The constant for a number is left out, since its statistic is the rows."""
    estimator = member.estimator
    small = isinstance(estimator, Mergeable) and not isinstance(estimator, models.ConstantRegressor)
    return small and member.related is None


def statistics(member: Member, rows: Rows) -> dict[int, Any]:
    """Each fold's summary. The key -1 marks rows that the model can't take."""
    if member.log and np.any(rows.y <= 0):
        return {-1: 1}
    found = {}
    for k, run in rows.runs().items():
        X, y = member.matrix(rows.inputs.take(run)), member.scale(rows.y[run])
        found[k] = Summary.of(member.estimator, X, y, rows.weights[run])
    return found


def from_statistics(member: Member, found: dict[int, Any], draw: Draw) -> Fits | None:
    """None if the model can't be had so. It then learns from the sample, as others do."""
    if -1 in found:
        return None
    sums = {k: merge_all(found[j] for j in folds if j in found) for k, folds in draw.plan.items()}
    if not all(sums.values()):
        return None
    try:
        whole = merge_all(found[k] for k in sorted(found)).fitted()
        folds = {k: replace(member, estimator=each.fitted()) for k, each in sums.items()}
    except InputError:
        return None
    return folds, replace(member, estimator=whole)


def by_passes(
    parts: Parts, draw: Draw, reader: Reader, problem: Problem, chosen: list[Candidate]
) -> tuple[dict[str, Fits], list[str]]:
    """The logistic models, which step side by side, and the names of any that did not settle."""
    states, members = {}, {}
    for candidate in chosen:
        member = candidate.member
        if type(member.estimator) in (models.LogisticRegression, models.BayesianLogisticRegression):
            members[candidate.name] = member = member.prepared(problem.inputs)
            X = member.matrix(problem.inputs)
            if (X.shape[1] + 1) * (len(problem.target.classes) - 1) <= MOST_JOINT:
                fits = len(draw.plan) + 1
                states[candidate.name] = Newton.of(
                    member.estimator, X, problem.y, problem.weights, fits
                )
    for step in range(1, _MOST_PASSES + 1):
        if not (moving := {name: state for name, state in states.items() if state.gain > _ENOUGH}):
            break
        work = partial(_sums, draw, reader, members, moving)
        for name, sums in parts.gather(work, f"logistic, step {step}").items():
            states[name] = states[name].step(sums)
    found = {}
    for name, state in states.items():
        *folds, whole = (replace(members[name], estimator=model) for model in state.models())
        found[name] = dict(zip(draw.plan, folds, strict=True)), whole
    return found, [name for name, state in states.items() if state.gain > _ENOUGH]


def _sums(
    draw: Draw, reader: Reader, members: dict[str, Member], states: dict[str, Newton], table: Table
) -> dict[str, Any]:
    rows = reader.read(table, draw)
    if not len(rows.y):
        return {}
    masks = [*(np.isin(rows.folds, folds) for folds in draw.plan.values()), rows.folds >= 0]
    return {
        name: state.sum(members[name].matrix(rows.inputs), rows.y, rows.weights, masks)
        for name, state in states.items()
    }
