"""How a log's rows were given their actions, as far as the rows themselves show."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.labels import label_array
from minrisk.losses import ZeroOne
from minrisk.tables import Encoder
from minrisk.tables.inputs import Inputs
from minrisk.training.log import Log, check_counts, logged_actions
from minrisk.training.predictor import Stack
from minrisk.training.support import Assignment, Untried, allowed_actions
from minrisk.training.target import Target

if TYPE_CHECKING:
    from minrisk.training.problem import Problem

_MOST_CHANCES = 12
_MOST_ROWS = 20_000
_OVERLAP = 0.05  # the estimated chance below which a common action counts as untried


@dataclass(frozen=True, eq=False)
class LoggingPolicy:
    """`model` gives each action's chance, or is None if the `shares` were every row's chances.

    An action is ruled out on the `untried` kinds of row, and where its chance is below its `least`.
    Those kinds may be bounded along some `directions` among the inputs.
    `rarest` is the least chance with which any row got its action.
    """

    log: Log
    actions: tuple[Any, ...]
    encoder: Encoder
    shares: Floats
    model: Stack | None
    least: Floats
    directions: Floats
    untried: tuple[Untried, ...]
    rarest: float

    @classmethod
    def learned(cls, problem: "Problem", log: Log) -> tuple[Self, Assignment]:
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
        chances, dense = chances if given is None else given[rows], inputs.view("dense")
        directions = np.zeros((dense.shape[1], 0)) if given is None else _directions(dense, chances)
        X = np.hstack([dense, likely, dense @ directions])
        untried = tuple(Untried.find(X, taken, chances, len(actions), given is not None))
        own = None if log.randomised else model, least, directions, untried, float(chances.min())
        made = cls(log, actions, problem.encoder, shares, *own)
        allowed = made.allowed(inputs, likely)
        if given is not None:  # a row whose chance was 1 could have had no other action
            allowed &= (chances[:, None] < 1 - 1e-9) | (taken[:, None] == np.arange(len(actions)))
        assignment = Assignment(log, actions, taken, chances, likely, allowed, units)
        if not log.observational:
            tested = replace(assignment, allowed=allowed | log.randomised)
            others = _besides_inputs(problem, log, rows)
            tested.check(inputs.encoded, others, joint if log.randomised else None)
        return made, assignment

    def likely(self, inputs: Inputs) -> Floats:
        """Each action's chance on each row."""
        if self.model is None:
            return np.tile(self.shares, (len(inputs), 1))
        return self.model.predict(inputs).pdf(label_array(self.actions)[:, None]).T

    def allowed(self, inputs: Inputs, likely: Floats) -> Mask:
        """The actions that such rows got. The likeliest is never ruled out with all the others."""
        X = np.hstack([dense := inputs.view("dense"), likely, dense @ self.directions])
        allowed = allowed_actions(self.untried, X, len(self.actions)) & (likely >= self.least)
        likeliest = likely == likely.max(axis=1, keepdims=True)
        return np.where(allowed.any(axis=1, keepdims=True), allowed, likeliest)


def _directions(X: Floats, chances: Floats) -> Floats:
    """Weights on the inputs that part the rows by their chances, if those have few values.

    A rule that bars an action changes the others' chances, which show its edge with no noise.
    """
    from sklearn.linear_model import LogisticRegression

    values, counts = np.unique(chances.round(6), return_counts=True)
    if not 1 < len(values) <= _MOST_CHANCES:
        return np.zeros((X.shape[1], 0))
    each = [chances[:_MOST_ROWS].round(6) == value for value in values[counts >= 5]]
    sharp = LogisticRegression(C=1e3, max_iter=200)
    with warnings.catch_warnings(action="ignore"):  # a clean edge never converges
        found = [sharp.fit(X[:_MOST_ROWS], own).coef_[0] for own in each if 0 < own.mean() < 1]
    return np.reshape(found, (-1, X.shape[1])).T.round(6)


def _besides_inputs(problem: "Problem", log: Log, rows: Ints) -> dict[str, Floats]:
    """What else must not predict the action. A log may have been sorted by action or outcome."""
    units, table, y = problem.units, problem.data.table, problem.y
    found = {"the weight": units.weights[rows]}
    if units.times is not None:
        found["the time"] = np.nan_to_num(units.times[rows])
    codes = table.labels(table.find(log.action)).codes
    if np.mean(codes[1:] != codes[:-1]) > 0.25 * (
        1 - np.sum((np.bincount(codes) / len(codes)) ** 2)
    ):
        one_way = np.mean(y[1:] > y[:-1]), np.mean(y[1:] < y[:-1])
        found |= (
            {"the order of the rows": table.places[rows].astype(float)}
            if min(one_way) * len(y) > 2
            else {}
        )
    return found


def predicted(
    problem: "Problem", name: str, labels: Array, classes: tuple[Any, ...], effort: str
) -> tuple[Stack, Floats]:
    """A quick model of these `labels` from the problem's inputs, and its chances out of fold."""
    from minrisk.training.candidates import choose
    from minrisk.training.cross_validation import cross_validate
    from minrisk.training.ensemble import ship

    data = replace(problem.data, outcomes=labels, cost_columns={})
    target = Target(name, "classification", classes)
    own = replace(problem, target=target, loss=ZeroOne(), data=data, unlabelled=None, related=None)
    wanted = ["bayesian-logistic", "boosted-trees"] if problem.encoder.features else ["constant"]
    results = cross_validate(own, choose(own, effort, wanted, None, False), None, None)[0]
    model, shipped, _ = ship(own, results, None, "stack", False)
    assert isinstance(model, Stack)
    return model, np.vstack([d.pdf(label_array(classes)[:, None]).T for d in shipped.dists or ()])
