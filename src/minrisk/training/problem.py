"""The labelled fitting rows, ready for the candidates."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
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
    time: str | None = None
    one_fit: bool = False  # the folds all fit on the same rows, and that fit may be shipped
    monotone: dict[str, int] = field(default_factory=dict)  # 1 or -1, by column

    def __len__(self) -> int:
        return len(self.data)

    @property
    def identity(self) -> tuple[Column, ...]:
        """The columns by which a row is recognised: the inputs, then the target."""
        return (*self.encoder.columns, self.target.column)

    def reading(self, encoder: Encoder, inputs: Inputs) -> Self:
        """The same rows, with other features."""
        spare = self.unlabelled and Inputs.of(self.unlabelled.table, encoder)
        return replace(self, encoder=encoder, inputs=inputs, unlabelled=spare)

    def held_out(self, train: Ints, test: Ints) -> Self:
        """A smaller problem of one fold, with no blends."""
        rows = np.concatenate([train, test])
        own = {name: getattr(self, name).take(rows) for name in ("data", "inputs", "units")}
        fold = np.arange(len(train)), np.arange(len(train), len(rows))
        return replace(self, **own, folds=[fold], blended=False, one_fit=True)

    @cached_property
    def fits(self) -> list[Fold]:
        """The folds, as one if they share their fit."""
        return [(self.folds[0][0], self.scored)] if self.one_fit else self.folds

    def by_fold(self, dists: list[Distribution]) -> list[Distribution]:
        """A distribution for each fold, from one for each of the `fits`."""
        if len(dists) == len(self.folds):
            return dists
        return [dists[0][test] for _, test in self.second_folds]

    def signs(self, view: str) -> list[int]:
        """For each column of a view, the way that the prediction must go along it, or 0."""
        encoded = self.inputs.encoded
        signs = np.array(
            [self.monotone.get(f.column, 0) * (f.kind == "number") for f in encoded.features], int
        )
        if view == "dense":  # a number's second column says whether it is missing
            sources = encoded.dense_sources
            signs = signs[sources] * (np.diff(sources, prepend=-1) > 0)
        return signs.tolist() or [0]

    @property
    def monotone_features(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.signs("compact")).tolist())

    @cached_property
    def latest(self) -> tuple[int, float] | None:
        """The dense column and the last value of a time that is a number. A date's is held."""
        encoded = self.inputs.encoded
        for place, feature in enumerate(encoded.features):
            if (feature.name, feature.kind) == (self.time, "number"):
                column = int(np.searchsorted(encoded.dense_sources, place))
                return column, float(np.nanmax(encoded.compact[:, place]))
        return None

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
        if not self.monotone:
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
