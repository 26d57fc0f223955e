"""The labelled fitting rows, ready for the candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.losses import Loss
from minrisk.selection import Fold
from minrisk.splits.units import Units
from minrisk.tables import Column, Encoder, Schema
from minrisk.tables.inputs import Inputs
from minrisk.training.data import LabelledData
from minrisk.training.related import Related
from minrisk.training.target import Target


@dataclass(frozen=True, eq=False)
class Problem:
    """`schema` says how each column was read, and `notes` what its owner may not expect."""

    target: Target
    loss: Loss
    data: LabelledData
    inputs: Inputs
    units: Units
    folds: list[Fold]
    seed: int
    encoder: Encoder
    schema: Schema
    notes: tuple[str, ...] = ()
    unlabelled: Inputs | None = None  # fitting rows with no target
    related: Related | None = None
    blended: bool = True
    latest: tuple[int, float] | None = (
        None  # the dense column of a numeric time, and its last value
    )

    def __len__(self) -> int:
        return len(self.data)

    @property
    def identity(self) -> tuple[Column, ...]:
        """The columns by which a row is recognised: the inputs, then the target."""
        return (*self.encoder.columns, self.target.column)

    @cached_property
    def y(self) -> Array:
        return self.target.codes(self.data.outcomes)

    @cached_property
    def weights(self) -> Floats:
        """Scaled to a mean of 1: a weight says how much a row matters, not how many it is."""
        return self.units.weights / self.units.weights.mean()

    @cached_property
    def fitting_weights(self) -> Floats:
        """Without a base rate's part. A model learns best from the table's own mix of classes."""
        weights = self.weights / self.target.class_weights(self.data.outcomes)
        return weights / weights.mean()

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
        kinds["free-form-blend"] = "free-form"
        return kinds | ({"count-blend": "count"} if self.target.task == "count" else {})

    def action_costs(self) -> Floats:
        """What each action would have cost on each row, for a target with classes."""
        table = self.loss.tabulate(self.target.classes, self.data.cost_columns)
        table = np.broadcast_to(table, (len(self), *table.shape[-2:]))
        return table[np.arange(len(self)), :, self.y]

    @cached_property
    def constant(self) -> Any:
        """The one action that costs least over all these rows."""
        if self.target.has_classes:
            best = np.argmin(self.weights @ self.action_costs())
            return self.loss.actions(self.target.classes)[[best]]
        return self.loss.best_constant(self.data.outcomes, self.weights, self.data.cost_columns)
