"""The candidates that learn from every row of a sampled table: by statistics, or a pass a step."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from minrisk import models
from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.losses import Loss
from minrisk.models.classification.newton import Newton
from minrisk.models.classification.softmax import MOST_JOINT
from minrisk.models.merging import Mergeable
from minrisk.models.sklearn_bases import own_class
from minrisk.models.summary import Summary
from minrisk.passes import deadline, merge_all
from minrisk.splits.design import RowFacts
from minrisk.splits.units import Units
from minrisk.tables import Encoded, Encoder, Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.sampling import uniform
from minrisk.tables.streaming import Stream
from minrisk.training.candidates import Candidate
from minrisk.training.data import LabelledData
from minrisk.training.leaderboard import Entry, Leaderboard
from minrisk.training.members import Member
from minrisk.training.predictor import Stack
from minrisk.training.problem import Problem
from minrisk.training.target import Target

STREAMED = {"least-squares", "bayesian-linear", "splines", "naive-bayes", "lda", "qda"}
STREAMED |= {"logistic", "bayesian-logistic", "constant"}
_MOST_PASSES = 15
_ENOUGH = 1e-4  # log posterior left to gain
_SCORED = 250_000  # rows; more would only change digits that the leaderboard hardly shows
_BUCKETS = 1024  # of whole groups, whose totals give a standard error

FoldFits = tuple[dict[int, Member], Member]
"""A model for each fold that is scored, and one of all fitting rows."""


@dataclass(frozen=True, eq=False)
class Block:
    """A part's fitting rows, in the order of their folds. `runs` are the folds' slices."""

    inputs: Inputs
    y: Array
    units: Units
    runs: dict[int, slice]


@dataclass(frozen=True, eq=False)
class FoldReader:
    """Turns a part of a table into its fitting `rows`, each in a fold that follows from its group.

    With a time, `starts` begin the stretches that are scored, and fold 0 is only fitted on.
    """

    target: Target
    encoder: Encoder
    facts: RowFacts
    rows: Mask
    mean_weight: float
    count: int = 1
    seed: int = 0
    starts: tuple[float, ...] = ()
    encoders: Mapping[int, Encoder] = field(default_factory=dict)  # whose scores lack each fold

    @classmethod
    def of(cls, problem: Problem, facts: RowFacts, rows: Mask, count: int) -> Self:
        starts, units = [], problem.units
        if units.order is not None and np.ptp(units.order) > 0:
            starts = [float(units.order[test].min()) for _, test in problem.folds]
        shared = problem.target, problem.encoder, facts, rows, float(units.weights.mean())
        return cls(*shared, count, problem.seed, tuple(starts))

    @property
    def plan(self) -> dict[int, list[int]]:
        """For each fold that is scored, the folds that its model is fitted on."""
        if self.starts:
            return {k: list(range(k)) for k in range(1, len(self.starts) + 1)}
        return {k: [j for j in range(self.count) if j != k] for k in range(self.count)}

    def folds(self, units: Units) -> Ints:
        if self.starts and units.times is not None:
            return np.searchsorted(self.starts, np.nan_to_num(units.times, nan=-np.inf), "right")
        return (uniform(units.groups, self.seed, 1) * self.count).astype(np.intp)

    def __call__(self, table: Table) -> Block:
        y = self.target.codes(self.target.outcomes(table)[0])
        # A class too rare to be in the sample can't be learned.
        order = np.flatnonzero(self.rows[table.places] & (y >= 0 if self.target.classes else True))
        folds = self.folds(units := self.facts.units(table.places[order]))
        by_fold, counts = np.argsort(folds.astype(np.int8), kind="stable"), np.bincount(folds)
        ends = np.cumsum(counts).tolist()
        runs = {k: slice(ends[k] - counts[k], ends[k]) for k in np.flatnonzero(counts).tolist()}
        order, units = order[by_fold], units.take(by_fold)
        units = replace(units, weights=units.weights / self.mean_weight)
        return Block(self._inputs(table.take(order), runs), y[order], units, runs)

    def _inputs(self, table: Table, runs: dict[int, slice]) -> Inputs:
        if not (self.encoders and runs):
            return Inputs.of(table, self.encoder)
        each = [
            self.encoders.get(k, self.encoder).encode(table.take(run)) for k, run in runs.items()
        ]
        return Inputs(table, Encoded(np.vstack([own.compact for own in each]), each[0].features))


def on_statistics(member: Member) -> bool:
    """Whether it is fitted from a small statistic. That of a constant number is the rows."""
    estimator = member.estimator
    small = isinstance(estimator, Mergeable) and not isinstance(estimator, models.ConstantRegressor)
    return small and member.related is None


def statistics(
    reader: FoldReader, members: dict[str, Member], table: Table
) -> tuple[int, dict[str, dict[int, Any]]]:
    """The rows, and each member's summary of each fold; fold -1 marks rows it can't take."""
    block, found = reader(table), {}
    for name, member in members.items():
        own: dict[int, Any] = {-1: 1} if member.log and np.any(block.y <= 0) else {}
        for k, run in ({} if own else block.runs).items():
            X, y = member.matrix(block.inputs.take(run)), member.scale(block.y[run])
            own[k] = Summary.of(member.estimator, X, y, block.units.weights[run])
        found[name] = own
    return len(block.y), found


def learn_from_all(
    stream: Stream, reader: FoldReader, problem: Problem, chosen: list[Candidate]
) -> tuple[dict[str, FoldFits], int, list[str]]:
    """The fits that every row can give, how many rows that is, and the names of unsettled ones."""
    members = {c.name: c.member.prepared(problem.inputs) for c in chosen if on_statistics(c.member)}
    rows, found = stream.gather(partial(statistics, reader, members), "learning")
    fits, unsettled = _by_passes(stream, reader, problem, chosen)
    for name, member in members.items():
        if made := _from_statistics(member, found[name], reader):
            fits[name] = made
    return fits, rows, unsettled


def _from_statistics(member: Member, found: dict[int, Any], reader: FoldReader) -> FoldFits | None:
    """None if the model can't be had so. It then learns from the sample, as others do."""
    if -1 in found:
        return None
    sums = {k: merge_all(found[j] for j in folds if j in found) for k, folds in reader.plan.items()}
    if not all(sums.values()):
        return None
    try:
        whole = merge_all(found[k] for k in sorted(found)).fitted()
        folds = {k: replace(member, estimator=each.fitted()) for k, each in sums.items()}
    except InputError:
        return None
    return folds, replace(member, estimator=whole)


def _by_passes(
    stream: Stream, reader: FoldReader, problem: Problem, chosen: list[Candidate]
) -> tuple[dict[str, FoldFits], list[str]]:
    """The logistic models, which step side by side, and the names of any that did not settle."""
    states, members = {}, {}
    for candidate in chosen:
        member = candidate.member
        if own_class(member.estimator) in (
            models.LogisticRegression,
            models.BayesianLogisticRegression,
        ):
            members[candidate.name] = member = member.prepared(problem.inputs)
            X = member.matrix(problem.inputs)
            if (X.shape[1] + 1) * (len(problem.target.classes) - 1) <= MOST_JOINT:
                fits = len(reader.plan) + 1
                states[candidate.name] = Newton.of(
                    member.estimator, X, problem.y, problem.fitting_weights, fits
                )
    for step in range(1, _MOST_PASSES + 1):
        if not (moving := {name: state for name, state in states.items() if state.gain > _ENOUGH}):
            break
        if step > 1 and deadline.passed():
            break
        work = partial(_sums, reader, members, moving)
        for name, sums in stream.gather(work, f"logistic, step {step}").items():
            states[name] = states[name].step(sums)
    found = {}
    for name, state in states.items():
        *folds, whole = (replace(members[name], estimator=model) for model in state.models())
        found[name] = dict(zip(reader.plan, folds, strict=True)), whole
    return found, [name for name, state in states.items() if state.gain > _ENOUGH]


def _sums(
    reader: FoldReader, members: dict[str, Member], states: dict[str, Newton], table: Table
) -> dict[str, Any]:
    if not len((block := reader(table)).y):
        return {}
    folds = reader.folds(block.units)
    masks = [*(np.isin(folds, fitted) for fitted in reader.plan.values()), folds >= 0]
    return {
        name: state.sum(members[name].matrix(block.inputs), block.y, block.units.weights, masks)
        for name, state in states.items()
    }


@dataclass(frozen=True, eq=False)
class FoldScorer:
    """Scores the models that learned from all `rows` on those rows, fold by fold."""

    reader: FoldReader
    loss: Loss
    models: dict[str, dict[int, Member]]
    rows: int
    sampled: int

    def __call__(self, table: Table) -> dict[str, Floats]:
        """For each model, the weights and the weighted costs of some buckets of groups."""
        if not self.models:
            return {}
        drawn = uniform(self.reader.facts.units(table.places).groups, self.reader.seed, 5)
        block, target = self.reader(table.take(drawn < _SCORED / self.rows)), self.reader.target
        data = LabelledData.read(block.inputs.table, target, self.loss, None)
        buckets = (uniform(block.units.groups, self.reader.seed, 3) * _BUCKETS).astype(np.intp)
        found = {name: np.zeros((2, _BUCKETS)) for name in self.models}
        for k in block.runs.keys() & self.reader.plan.keys():
            run = block.runs[k]
            inputs, own, weights = block.inputs.take(run), data.take(run), block.units.weights[run]
            weights = weights * target.class_weights(own.outcomes)
            for name, members in self.models.items():
                alone = Stack(target, {name: members[k]}, {}, {name: 1.0})
                costs = own.cost(self.loss, alone.act(inputs, self.loss, own.cost_columns))
                found[name] += [
                    np.bincount(buckets[run], w, _BUCKETS) for w in (weights, weights * costs)
                ]
        return found

    def rescored(self, board: Leaderboard, costs: dict[str, Floats]) -> Leaderboard:
        """With the rows that each model learned from, and its cost over them."""

        def entry(old: Entry) -> Entry:
            if old.name not in costs:
                return replace(old, rows=old.rows or self.sampled)
            weights, sums = costs[old.name][:, costs[old.name][0] > 0]
            mean, error = Units(np.arange(len(sums)), weights, None).mean_and_error(sums / weights)
            return replace(old, cv_loss=mean, cv_se=error, rows=self.rows)

        entries = sorted(map(entry, board.entries), key=lambda each: each.cv_loss)
        return Leaderboard(tuple(entries), entry(board.shipped))
