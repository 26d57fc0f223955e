"""A related task's model, whose beliefs are where a new fit starts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Categorical
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, positions
from minrisk.tables import Encoder, Table
from minrisk.tables.inputs import Inputs
from minrisk.tables.table import tidy
from minrisk.training.predictor import Stack
from minrisk.training.target import Target

_LEAST_CHANCE = 1e-3  # another task's certainty is not ours


@dataclass(frozen=True, eq=False)
class Related:
    """`places` are those of the new task's classes among its own; -1 for one that it lacks."""

    encoder: Encoder
    stack: Stack
    places: Ints | None

    @classmethod
    def of(cls, encoder: Encoder, source: Stack, target: Target, columns: list[str]) -> Self:
        """It reads only `columns`, the new task's inputs; its others count as missing."""
        if source.target.has_classes != target.has_classes:
            raise InputError(
                f"can't transfer from {listing([source.target.name])} to {listing([target.name])}: "
                "one has classes and the other is a number"
            )
        places = None
        if target.has_classes:
            theirs = source.target.classes
            places = positions(label_array(target.classes), theirs)
            if len(theirs) == len(places) == 2 and np.any(places < 0):
                places = np.arange(2)  # the fit learns which way round they go
            if np.sum(places >= 0) < 2:
                raise InputError(
                    f"the model to transfer from has the classes {listing(theirs)}, and this "
                    f"target has {listing(target.classes)}"
                )
        made = cls(encoder, source, places).reading(set(map(tidy, columns)))
        if not made.encoder.columns:
            raise InputError(
                f"the model to transfer from reads {listing(encoder.inputs)}, and none is "
                "an input here"
            )
        return made

    def reading(self, names: set[str]) -> Self:
        columns = tuple(c for c in self.encoder.columns if tidy(c.name) in names)
        members = {
            name: replace(member, related=member.related and member.related.reading(names))
            for name, member in self.stack.members.items()
        }
        return replace(
            self,
            encoder=replace(self.encoder, columns=columns),
            stack=replace(self.stack, members=members),
        )

    def scores(self, table: Table) -> Floats:
        """A column of means, or of log probabilities for each class."""
        dist = self.stack.predict(Inputs.of(table, self.encoder))
        if self.places is None:
            return dist.mean()[:, None]
        assert isinstance(dist, Categorical)
        logs = np.log(dist.probabilities[:, self.places] + _LEAST_CHANCE)
        known = self.places >= 0
        return np.where(known, logs - logs[:, known].mean(axis=1, keepdims=True), 0)
