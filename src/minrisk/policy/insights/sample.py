"""Rows with the decisions taken on them by a model that had not seen them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
from minrisk.losses import Loss
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.layout import Units
from minrisk.policy.learning.predictor import Stack
from minrisk.policy.learning.problem import Problem
from minrisk.policy.learning.trials import Trial
from minrisk.policy.preparing import Plan


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. `dists` cover them in order, a run of rows each; a rule has none."""

    loss: Loss
    cases: Cases
    inputs: Inputs
    units: Units
    actions: Array
    dists: list[Distribution]

    @classmethod
    def held_back(cls, plan: Plan, predictor: object, actions: Array) -> Self:
        """`actions` are those taken on all the held-back rows."""
        held = np.flatnonzero(plan.held)
        known = np.flatnonzero(plan.cases.labelled[held])
        kept = known[_some(len(known), plan.problem)]
        cases, units = plan.cases.take(held[kept]), plan.units.take(held[kept])
        inputs = Inputs.of(cases.table, plan.encoder)
        dists = [predictor.predict(inputs)] if isinstance(predictor, Stack) else []
        return cls(plan.problem.loss, cases, inputs, units, actions[kept], dists)

    @classmethod
    def out_of_fold(cls, problem: Problem, shipped: Trial) -> Self:
        kept = _some(len(problem.scored), problem)
        rows, dists, start = problem.scored[kept], [], 0
        for dist in shipped.dists or []:
            own = kept[(kept >= start) & (kept < start + len(dist))] - start
            dists += [dist[own]] if len(own) else []
            start += len(dist)
        cases, inputs = problem.cases.take(rows), problem.inputs.take(rows)
        units = problem.units.take(rows)
        return cls(problem.loss, cases, inputs, units, shipped.actions[kept], dists)

    def __len__(self) -> int:
        return len(self.cases)

    @cached_property
    def losses(self) -> Floats:
        return self.cases.cost(self.loss, self.actions)

    def each(self, read: Callable[[Distribution, slice], Array]) -> Array:
        """What `read` takes from each distribution and its rows, joined along the rows."""
        ends = np.cumsum([len(dist) for dist in self.dists])
        pairs = zip(self.dists, ends, strict=True)
        return np.concatenate([read(dist, slice(end - len(dist), end)) for dist, end in pairs])

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.units.weights))


def _some(rows: int, problem: Problem) -> Ints:
    """All the rows, or as many at random as are quick to work through."""
    most = 20_000 if problem.target.has_classes else 3000
    if problem.loss.takes is None or problem.target.censored:  # these take quadrature
        most = 500
    return np.sort(np.random.default_rng([problem.seed, 2]).permutation(rows)[:most])
