"""How a log's rows were given their actions, as far as the rows themselves show."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.labels import label_array
from minrisk.losses import ZeroOne
from minrisk.tables import Encoder
from minrisk.tables.inputs import Inputs
from minrisk.training.candidates import choose
from minrisk.training.cross_validation import cross_validate
from minrisk.training.ensemble import ship
from minrisk.training.log import Log, check_counts, logged_actions
from minrisk.training.predictor import Stack
from minrisk.training.problem import Problem
from minrisk.training.support import Assignment, Untried, allowed_actions
from minrisk.training.target import Target

_OVERLAP = 0.05  # the estimated chance below which a common action counts as untried


@dataclass(frozen=True, eq=False)
class LoggingPolicy:
    """`model` gives each action's chance, or is None if the `shares` were every row's chances.

    An action is ruled out on the `untried` kinds of row, and where its chance is below its `least`.
    `rarest` is the least chance with which any row got its action.
    """

    log: Log
    actions: tuple[Any, ...]
    encoder: Encoder
    shares: Floats
    model: Stack | None
    least: Floats
    untried: tuple[Untried, ...]
    rarest: float

    @classmethod
    def learned(cls, problem: Problem, log: Log) -> tuple[Self, Assignment]:
        """With the rows that the folds score. A log that is not as it was said to be is refused."""
        actions, table, rows = logged_actions(problem.loss), problem.data.table, problem.scored
        taken, given = log.taken(table, actions), log.chances(table)
        check_counts(taken[rows], actions)
        effort = "normal" if log.observational else "low"
        model, likely = predicted(problem, log.action, label_array(actions)[taken], actions, effort)
        taken, inputs, units = taken[rows], problem.inputs.take(rows), problem.units.take(rows)
        shares, joint = np.bincount(taken) / len(taken), likely
        least = np.minimum(_OVERLAP, shares / 4) * log.observational
        likely = np.tile(shares, (len(rows), 1)) if log.randomised else likely
        chances = np.maximum(likely, least)[np.arange(len(rows)), taken]
        chances, untried = chances if given is None else given[rows], []
        if not log.randomised:
            X = np.hstack([inputs.view("dense"), likely])
            untried = Untried.find(X, taken, chances, len(actions), given is not None)
        own = None if log.randomised else model, least, tuple(untried), float(chances.min())
        made = cls(log, actions, problem.encoder, shares, *own)
        allowed = made.allowed(inputs, likely)
        assignment = Assignment(log, actions, taken, chances, likely, allowed, units)
        if not log.observational:
            assignment.check(inputs.encoded, joint if log.randomised else None)
        return made, assignment

    def likely(self, inputs: Inputs) -> Floats:
        """Each action's chance on each row."""
        if self.model is None:
            return np.tile(self.shares, (len(inputs), 1))
        return self.model.predict(inputs).pdf(label_array(self.actions)[:, None]).T

    def allowed(self, inputs: Inputs, likely: Floats) -> Mask:
        """The actions that such rows got. The likeliest is never ruled out with all the others."""
        X = np.hstack([inputs.view("dense"), likely])
        allowed = allowed_actions(self.untried, X, len(self.actions)) & (likely >= self.least)
        likeliest = likely == likely.max(axis=1, keepdims=True)
        return np.where(allowed.any(axis=1, keepdims=True), allowed, likeliest)


def predicted(
    problem: Problem, name: str, labels: Array, classes: tuple[Any, ...], effort: str
) -> tuple[Stack, Floats]:
    """A quick model of these `labels` from the problem's inputs, and its chances out of fold."""
    data = replace(problem.data, outcomes=labels, cost_columns={})
    target = Target(name, "classification", classes)
    own = replace(problem, target=target, loss=ZeroOne(), data=data, unlabelled=None, related=None)
    wanted = ["bayesian-logistic", "boosted-trees"] if problem.encoder.features else ["constant"]
    results = cross_validate(own, choose(own, effort, wanted, None, False), None, None)[0]
    model, shipped, _ = ship(own, results, None, "stack", False)
    assert isinstance(model, Stack)
    return model, np.vstack([d.pdf(label_array(classes)[:, None]).T for d in shipped.dists or ()])
