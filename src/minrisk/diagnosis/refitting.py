"""Fitting one model to a sample of the rows, and scoring it on those rows and on others."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from minrisk import models
from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.passes import cores, one_thread, step, thread_pool
from minrisk.splits.units import Units
from minrisk.training.members import Member
from minrisk.training.problem import Problem

_MOST_SCORED_IN = 4000


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error."""

    mean: float
    se: float

    @classmethod
    def over(cls, units: Units, values: Floats) -> "Estimate":
        """Rows of one group err together, so the standard error is taken over groups."""
        mean = float(np.average(values, weights=units.weights))
        totals = units.totals(values - mean) / units.weights.sum()
        count = len(totals)
        return cls(mean, float(np.linalg.norm(totals) * np.sqrt(count / max(count - 1, 1))))

    @classmethod
    def wider(cls, units: Units, sets: Ints, values: Floats) -> "Estimate":
        """With the greater of the standard errors over the groups and over these sets of rows."""
        own = cls.over(units, values)
        return cls(own.mean, max(own.se, cls.over(replace(units, groups=sets), values).se))

    @classmethod
    def out_of_fold(cls, problem: Problem, values: Floats) -> "Estimate":
        """Of values over `problem.scored`.

        The spread between rows misses the luck of the training samples, and the spread between
        so few folds can be small by chance. The standard error is the greater of the two.
        """
        folds = np.repeat(np.arange(len(problem.folds)), [len(test) for _, test in problem.folds])
        return cls.wider(problem.units.take(problem.scored), folds, values)


@dataclass(frozen=True, eq=False)
class Draw:
    """A model, the rows to fit it on, and the fold's rows to score it on."""

    member: Member
    train: Ints
    test: Ints


@dataclass(frozen=True, eq=False)
class Refit:
    """`dist`, `actions` and `losses` are on the fold's own rows. `failed` fits are constants."""

    rows: int
    e_in: Estimate
    dist: Distribution
    actions: Array
    losses: Floats
    failed: bool


def constant(problem: Problem) -> Member:
    classes = problem.target.has_classes
    return Member(models.ConstantClassifier() if classes else models.ConstantRegressor())


def refit(problem: Problem, draw: Draw) -> Refit:
    try:
        member, failed = _fitted(problem, draw.member, draw.train), False
    except (InputError, np.linalg.LinAlgError):  # a small sample can hold just one class
        member, failed = _fitted(problem, constant(problem), draw.train), True

    def score(rows: Ints) -> tuple[Distribution, Array, Floats]:
        dist = problem.target.adapt(member.unscale(member.predict(problem.inputs.take(rows))))
        cases = problem.data.take(rows)
        actions = problem.loss.best(dist, cases.cost_columns)
        return dist, actions, cases.cost(problem.loss, actions)

    seen = np.random.default_rng(problem.seed).permutation(draw.train)[:_MOST_SCORED_IN]
    e_in = Estimate.over(problem.units.take(seen), score(seen)[2])
    return Refit(len(draw.train), e_in, *score(draw.test), failed)


def _fitted(problem: Problem, member: Member, rows: Ints) -> Member:
    inputs = problem.inputs.take(rows)
    member = member.prepared(inputs)
    X, y, w = member.matrix(inputs), member.scale(problem.y[rows]), problem.weights[rows]
    estimator = clone(member.estimator)
    if hasattr(estimator, "fit_folds"):  # its own validation must respect groups and time too
        strata = y if problem.target.has_classes else None
        estimator.fit_folds(X, y, problem.units.take(rows).folds(3, strata, problem.seed), w)
    else:
        estimator.fit(X, y, w)
    return replace(member, estimator=estimator)


def side_by_side(work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """`work` on each item, in order, one thread to each."""
    with step("refitting"), thread_pool(cores()) as pool:
        yield from pool.map(one_thread()(work), items)  # OpenMP's limit is kept thread by thread
