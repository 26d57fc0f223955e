"""Rows with the decisions taken on them by a model that had not seen them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.splits.units import Units
from minrisk.tables.inputs import Inputs
from minrisk.training.data import LabelledData
from minrisk.training.predictor import Rule

if TYPE_CHECKING:
    from minrisk.training.cross_validation import CVResult
    from minrisk.training.problem import Problem


@dataclass(frozen=True, eq=False)
class DecidedRows:
    """Labelled rows. `dists` cover them in order, a run of rows each; a rule has none."""

    loss: Loss
    data: LabelledData
    inputs: Inputs
    units: Units
    actions: Array
    dists: list[Distribution]

    @classmethod
    def held_back(
        cls, problem: "Problem", decider: Decider, data: LabelledData, units: Units
    ) -> Self:
        predictor = decider.main.predictor
        kept, loss = _some(len(data), problem), problem.loss
        data, inputs = data.take(kept), Inputs.of(data.table.take(kept), problem.encoder)
        units = units.take(kept)
        units = replace(units, weights=units.weights * problem.target.class_weights(data.outcomes))
        if isinstance(predictor, Rule):
            return cls(loss, data, inputs, units, predictor.act(inputs, loss, {}), [])
        dist = predictor.predict(inputs)
        actions = decider.act(data, loss) if decider.prices else loss.best(dist, data.cost_columns)
        return cls(loss, data, inputs, units, actions, [dist])

    @classmethod
    def out_of_fold(cls, problem: "Problem", shipped: "CVResult", most: int | None = None) -> Self:
        kept = _some(len(problem.scored), problem, most)
        rows, dists, start = problem.scored[kept], [], 0
        for dist in shipped.dists or []:
            own = kept[(kept >= start) & (kept < start + len(dist))] - start
            dists += [dist[own]] if len(own) else []
            start += len(dist)
        data, inputs = problem.data.take(rows), problem.inputs.take(rows)
        units = problem.units.take(rows)
        return cls(problem.loss, data, inputs, units, shipped.actions[kept], dists)

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def losses(self) -> Floats:
        return self.data.cost(self.loss, self.actions)

    def each(self, read: Callable[[Distribution, slice], Array]) -> Array:
        """What `read` takes from each distribution and its rows, joined along the rows."""
        ends = np.cumsum([len(dist) for dist in self.dists])
        pairs = zip(self.dists, ends, strict=True)
        return np.concatenate([read(dist, slice(end - len(dist), end)) for dist, end in pairs])

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.units.weights))


def _some(rows: int, problem: "Problem", most: int | None = None) -> Ints:
    """All the rows, or `most` at random; by default, as many as are quick to work through."""
    slow = problem.loss.takes is None or problem.target.censored  # these take quadrature
    most = most or (500 if slow else 20_000 if problem.target.has_classes else 3000)
    return np.sort(np.random.default_rng([problem.seed, 2]).permutation(rows)[:most])
