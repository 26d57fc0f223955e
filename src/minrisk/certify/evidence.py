"""Rows in memory, with every decision's expected part in some limits, and what came of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.certify.case import Decisions
from minrisk.certify.scores import LoggedRows
from minrisk.losses import Loss
from minrisk.rules.limits import Columns, Limits
from minrisk.rules.prospects import Options
from minrisk.splits.units import Units
from minrisk.training.data import LabelledData


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows to test prices on."""

    options: Options
    limits: Limits
    data: LabelledData
    units: Units
    log: LoggedRows | None = None

    def decisions(self, codes: Array, loss: Loss) -> Decisions:
        actions, options = self.limits.space.decoded(codes), self.options if self.log else None
        return Decisions(loss, self.data, actions, self.units, self.log, options)

    @cached_property
    def columns(self) -> Columns:
        return self.limits.read(self.data.table)

    @cached_property
    def outcomes(self) -> Array:
        return self.limits.space.coded_outcomes(self.data.outcomes)

    def observed(self, codes: Array) -> list[tuple[Floats, Floats]]:
        """Each limit's sum and count on each row, under these decisions."""
        return [self.limits.counted(k, self.columns, codes, self.outcomes) for k in self.limits]


@dataclass(frozen=True, eq=False)
class PlanningRows:
    """Rows to plan a test from. A limit that reads the outcome counts only the `labelled` ones."""

    options: Options
    limits: Limits
    columns: Columns
    outcomes: Array
    labelled: Mask
    units: Units
    log: LoggedRows | None

    @classmethod
    def of(cls, parts: list[Evidence]) -> Self:
        limits, options = parts[0].limits, Options.joined([part.options for part in parts])
        outcomes, labelled, groups, weights = (
            np.concatenate(each)
            for each in zip(
                *((p.outcomes, p.data.labelled, p.units.groups, p.units.weights) for p in parts),
                strict=True,
            )
        )
        columns = {key: np.concatenate([p.columns[key] for p in parts]) for key in parts[0].columns}
        counted = np.array([labelled | (not limits.reads_outcome(limit)) for limit in limits] * 2)
        options = replace(options, uses=options.uses * counted[..., None])
        units = Units(groups, weights, None)
        return cls(options, limits, columns, outcomes, labelled, units, parts[0].log)

    def observed(self, codes: Array, expected: Floats) -> list[tuple[Floats, Floats]]:
        """Each limit's sum and count on each row. The `expected` sums serve a log's scores."""
        found = []
        for limit, own in zip(self.limits, expected, strict=False):
            value, among = self.limits.counted(limit, self.columns, codes, self.outcomes)
            if self.limits.reads_outcome(limit):
                value, among = (np.where(self.labelled, each, 0.0) for each in (value, among))
                value = self.log.estimated(codes, value, own) if self.log else value
            found.append((value, among))
        return found
