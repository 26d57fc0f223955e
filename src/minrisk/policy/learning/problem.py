"""The labelled fitting rows, ready for the candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.losses import Loss
from minrisk.policy.cases import Cases, Inputs
from minrisk.policy.layout import Units
from minrisk.policy.learning.related import Related
from minrisk.policy.target import Target
from minrisk.selection import Fold


@dataclass(frozen=True, eq=False)
class Problem:
    target: Target
    loss: Loss
    cases: Cases
    inputs: Inputs
    units: Units
    folds: list[Fold]
    seed: int
    unlabelled: Inputs | None = None  # fitting rows with no target
    related: Related | None = None
    blended: bool = True

    def __len__(self) -> int:
        return len(self.cases)

    @cached_property
    def y(self) -> Array:
        return self.target.codes(self.cases.outcomes)

    @cached_property
    def weights(self) -> Floats:
        """Scaled to a mean of 1: a weight says how much a row matters, not how many it is."""
        return self.units.weights / self.units.weights.mean()

    @cached_property
    def scored(self) -> Ints:
        """The rows that the folds score, in the folds' order."""
        return np.concatenate([test for _, test in self.folds])

    @cached_property
    def second_folds(self) -> list[Fold]:
        """The same folds among the scored rows, for what is learned from out-of-fold results."""
        place = np.repeat(np.arange(len(self.folds)), [len(test) for _, test in self.folds])
        if len(self.folds) == 1:
            return [(np.arange(len(place)), np.arange(len(place)))]
        return [(np.flatnonzero(place != k), np.flatnonzero(place == k)) for k in np.unique(place)]

    @cached_property
    def curved(self) -> int:
        """How many inputs have enough values for a curve."""
        numbers = self.inputs.encoded.compact[:, ~self.inputs.encoded.categorical]
        return sum(len(np.unique(column)) > 3 for column in numbers.T)

    @property
    def tree_options(self) -> dict[str, Any]:
        return {"categorical_features": self.inputs.categorical, "random_state": self.seed}

    @property
    def blends(self) -> dict[str, str]:
        """The blends that this target can have, each with its kind."""
        if self.target.has_classes or len(self.scored) < 30 or not self.blended:
            return {}
        kinds = {"blend": "plain"} | ({"log-blend": "log"} if self.y.min() > 0 else {})
        return kinds | ({"count-blend": "count"} if self.target.task == "count" else {})

    def action_costs(self) -> Floats:
        """What each action would have cost on each row, for a target with classes."""
        table = self.loss.tabulate(self.target.classes, self.cases.cost_columns)
        table = np.broadcast_to(table, (len(self), *table.shape[-2:]))
        return table[np.arange(len(self)), :, self.y]
