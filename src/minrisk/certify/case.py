"""The rows that a certificate's claims cover, and what a claim is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.certify.bound import Bound
from minrisk.certify.scores import LoggedRows
from minrisk.certify.summaries import RowValues, Stratified, UnitTotals
from minrisk.labels import label_array
from minrisk.losses import Loss
from minrisk.rules.deciding import Decider
from minrisk.rules.grammar import Limit, Match
from minrisk.rules.limits import Limits
from minrisk.rules.prospects import Options
from minrisk.splits.design import RowFacts
from minrisk.splits.units import Units
from minrisk.tables.names import name_key
from minrisk.training.base_rate import BaseRate
from minrisk.training.data import LabelledData
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.loss_range import CountedRange, LossRange, Rival
from minrisk.training.scopes import RowScope
from minrisk.words import counted, figure

Classes = list[Any] | None
"""Some of the outcomes, or None for all."""


@dataclass(frozen=True, eq=False)
class Decisions:
    """A case's rows in one part of a table, and the actions taken on them.

    In a `log`, other actions may have been taken, and a value is seen only where they are the same.
    """

    loss: Loss
    data: LabelledData
    actions: Array
    units: Units
    log: LoggedRows | None = None
    options: Options | None = None  # of a log's rows

    def __len__(self) -> int:
        return len(self.data)

    def take(self, rows: Mask) -> "Decisions":
        if rows.all():
            return self
        own = self.data.take(rows), self.actions[rows], self.units.take(rows)
        return Decisions(
            self.loss,
            *own,
            self.log and self.log.take(rows),
            self.options and self.options.take(rows),
        )

    @cached_property
    def codes(self) -> Array:
        assert self.options is not None
        return self.options.space.coded(self.actions)

    def expected(self, measure: int | None = None) -> Floats | None:
        """In a log, what the model expects of each decision: its cost, or one of the `uses`."""
        if self.log is None or self.options is None:
            return None
        table = self.options.losses if measure is None else self.options.uses[measure]
        return table[np.arange(len(self)), self.codes]

    def estimated(self, values: Floats, measure: int | None = None) -> Floats:
        """The values; in a log, their doubly robust scores."""
        if self.log is None or (expected := self.expected(measure)) is None:
            return values
        return self.log.estimated(self.codes, values, expected)

    @cached_property
    def labelled(self) -> "Decisions":
        return self.take(self.data.labelled)

    @cached_property
    def costs(self) -> Floats:
        return self.data.cost(self.loss, self.actions)


@dataclass(frozen=True)
class ErrorShares:
    """The part of the chance of a miss that each kind of claim may spend.

    The `cost` and the `limits` hold together, with any tests that chose the decisions. Those are
    then `tested`, and every claim that depends on the choice has a smaller part.
    """

    cost: float = 1.0
    limits: float = 1.0
    other: float = 1.0
    tested: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    """The rows that some claims cover, and all that was fixed before those rows were looked at.

    `among` names them: all, or those of known or of new groups. Each list of `rivals` is compared
    with in one claim, by whichever of them is best. `seen` is what the fitting rows showed.
    """

    among: str
    rows: Mask
    facts: RowFacts
    decider: Decider
    loss: Loss
    seen: LossRange
    range: CountedRange
    rivals: list[list[Rival]]
    scopes: tuple[RowScope, ...]
    base_rate: BaseRate | None
    heaviest: float
    limits: Limits | None = None
    by: str | None = None
    errors: ErrorShares = field(default_factory=ErrorShares)
    logging: LoggingPolicy | None = None

    def decisions(self, data: LabelledData) -> Decisions:
        """Those on some of its rows."""
        units = self.facts.units(data.table.places)
        if self.logging is None or not len(data):
            return Decisions(self.loss, data, self.decider.act(data, self.loss), units)
        decider, log = self.decider, LoggedRows.read(data.table, self.logging)
        options = decider.options(data, self.loss, self.limits or decider.promises(self.loss))
        best = options.decisions[np.arange(len(data)), options.best]
        actions = decider.act(data, self.loss) if self.limits else options.space.decoded(best)
        return Decisions(self.loss, data, actions, units, log, options)

    def covers(self, limit: Limit) -> bool:
        """Whether the limit can count any of its rows, as one on a known unit can't of new ones."""
        named = (c for c in limit.parts[2] if isinstance(c, Match) and c.equal)
        return self.among != "new" or not any(self.is_unit(clause.name) for clause in named)

    def is_unit(self, column: str | None) -> bool:
        unit = self.facts.design.unit
        return column is not None and unit is not None and name_key(column) == name_key(unit)

    @cached_property
    def counted(self) -> Mask:
        """The rows that its claims read. One of a log with no outcome tells nothing."""
        return self.rows if self.logging is None else self.rows & self.facts.labelled

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.rows & self.facts.labelled))

    @property
    def size_limit(self) -> str | None:
        """The most that a group or a weighted row counts for, in words."""
        design = self.facts.design
        if design.weight:
            noun = "group" if design.grouped else "row"
            return f"no {noun} for more than a weight of {figure(self.heaviest)}"
        return f"no group for more than {counted(self.heaviest, 'row')}" if design.grouped else None

    def summary(
        self,
        rows: Decisions,
        values: Floats,
        low: float,
        high: float,
        covered: Mask | None = None,
        high_among: Callable[[Classes], float] = lambda classes: np.inf,
        expected: Floats | None = None,
    ) -> Any:
        """Of the values of the `covered` rows. `high_among` some classes may be below `high`.

        In a log, values that depend on the outcome come with those that the model `expected`.
        """
        if rows.log is not None and expected is not None:
            own = rows.codes, values, expected, (low, high), rows.units, self.heaviest
            return rows.log.scores(*own, covered)
        values, units = np.clip(values, low, high), rows.units
        if self.base_rate:
            highs = [max(min(high, high_among(classes)), low) for classes in self._strata]
            stratum, shares = self.base_rate.stratum(rows.data.outcomes), self.base_rate.strata
            return Stratified.of(values, low, highs, units, self.heaviest, covered, stratum, shares)
        if covered is not None:
            values, units = values[covered], units.take(covered)
        if not len(values):
            return None
        if self.facts.design.grouped or self.facts.design.weight:
            return UnitTotals.of(values, low, high, units, self.heaviest)
        return RowValues.of(values, low, high)

    @cached_property
    def _strata(self) -> list[Classes]:
        """The outcomes in each stratum of the base rate, as far as the costs list them."""
        assert self.base_rate is not None
        costs, classes = self.loss.to_dict(), self.decider.main.predictor.target.classes
        listed = label_array(next(iter(costs.values())) if costs else classes)
        stratum = self.base_rate.stratum(listed)
        return [listed[stratum == k].tolist() or None for k in range(len(self.base_rate.strata))]


@dataclass(frozen=True, eq=False)
class Claim(ABC):
    """A statement about the means of some quantities over a case's rows."""

    case: Case
    budget: ClassVar[str] = "other"

    @property
    def error_share(self) -> float:
        """Its part of the chance of a miss."""
        errors = self.case.errors
        with_scopes = self.budget == "cost" and self.case.limits and self.case.scopes
        return getattr(errors, self.budget) / (2 if with_scopes else 1)

    @abstractmethod
    def summarise(self, rows: Decisions) -> Any:
        """What these rows show, in a form that merges; None if the claim covers none of them."""

    @abstractmethod
    def conclude(self, found: Any, confidence: float) -> Iterable[Bound]:
        """The bounds, which hold together, from the merged summaries."""


def class_sums(base_rate: BaseRate | None, data: LabelledData, w: Floats, *values: Array) -> Floats:
    """The weight, then each value's weighted sum, for each stratum. These add up over parts."""
    if not base_rate:
        return np.array([[w.sum(), *(w @ each for each in values)]])
    stratum, count = base_rate.stratum(data.outcomes), len(base_rate.strata)
    return np.column_stack(
        [np.bincount(stratum, each, count) for each in (w, *(w * v for v in values))]
    ).astype(float)


def class_means(base_rate: BaseRate | None, sums: Floats) -> list[float]:
    """The mean of each value in `class_sums`, with the strata in their true shares."""
    shares, met = base_rate.strata if base_rate else np.ones(1), sums[:, 0] > 0
    means: list[float] = np.average(sums[met, 1:] / sums[met, :1], 0, shares[met]).tolist()
    return means
