"""Settling how the rows hang together, which are held back, and what is learned from the rest."""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np

from minrisk.arrays import Array, Mask
from minrisk.bounds.checks import risk
from minrisk.errors import InputError
from minrisk.losses import Loss
from minrisk.passes import step
from minrisk.splits.design import SamplingDesign
from minrisk.splits.search import find_dependence
from minrisk.splits.split import QUARTER, Split, auto_share
from minrisk.splits.survey import Survey
from minrisk.tables import Table
from minrisk.tables.streaming import Stream
from minrisk.training.base_rate import BaseRate
from minrisk.training.data import LabelledData
from minrisk.training.preparing import ColumnRoles, prepare
from minrisk.training.problem import Problem
from minrisk.training.rebalanced import RealRows, check_sampling, real_rows
from minrisk.training.target import has_target

_SPARE_ROWS = 1.5  # sampled for each that a model learns from, since some are held back


@dataclass(frozen=True)
class Holdout:
    """The arguments of `fit` that decide the split."""

    share: float | Literal["auto"]
    confidence: float
    seed: int

    def __post_init__(self) -> None:
        risk(self.confidence)
        if self.share != "auto" and not (isinstance(self.share, Real) and 0 <= self.share < 1):
            raise InputError(f"holdout must be auto, or at least 0 and below 1, not {self.share!r}")
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise InputError(f"seed must be a whole number from 0 up, not {self.seed!r}")


def rows_in_memory(size: int) -> int:
    """How many rows to keep, for models that learn from `size`."""
    return int(_SPARE_ROWS * size)


@dataclass(frozen=True, eq=False)
class Planner:
    """Makes plans for a surveyed table. A problem has at most `size` rows."""

    survey: Survey
    roles: ColumnRoles
    loss: Loss | None
    holdout: Holdout
    size: int
    base_rate: BaseRate | None = None
    real: RealRows | None = None

    @classmethod
    def of(
        cls,
        stream: Stream,
        design: SamplingDesign,
        roles: ColumnRoles,
        loss: Loss | None,
        holdout: Holdout,
        size: int,
    ) -> Self:
        roles.check(stream.first, design)
        survey = Survey.of(stream, design, partial(_labelled, roles.target), rows_in_memory(size))
        return cls(survey, roles, loss, holdout, size)

    def under(self, design: SamplingDesign) -> Self:
        return replace(self, survey=self.survey.under(design))

    @step("preparing the columns")
    def plan(self, share: float | None = None, group_share: float | None = None) -> "Plan":
        """The plan that holds back these shares of the rows and groups; by default, as asked."""
        asked = QUARTER if self.holdout.share == "auto" else float(self.holdout.share)
        facts, confidence = self.survey.facts, self.holdout.confidence
        split = Split.of(facts, share or asked, group_share or asked, self.holdout.seed, confidence)
        why_not: str | None = "no rows were held back (holdout is 0)"
        if asked:
            few = split.why_too_few(confidence)
            why_not = few and f"{few}, so all rows were used to fit"
        split = Split.none(facts) if why_not else split
        return Plan(self, split, self.problem(split.fitting), why_not or None)

    def problem(self, rows: Mask) -> Problem:
        survey, roles = self.survey, self.roles
        table = survey.rows(rows, self.size)
        target = roles.infer_target(table, self.loss)
        outcomes, labelled = target.outcomes(every := survey.rows(survey.facts.present))
        loss = target.settle(self.loss, outcomes[labelled])
        if self.base_rate:
            own = table.take(survey.facts.labelled[table.places])
            weights = survey.facts.units(own.places).weights
            odds = self.base_rate.settled(target).odds(target, target.outcomes(own)[0], weights)
            target = replace(target, odds=odds)
        problem = prepare(table, survey.facts, roles, target, loss, int(self.holdout.seed))
        # A bad cell among the other rows is named now, and not after a long fit.
        others = every.take(~rows[every.places])
        LabelledData.read(others, target, loss, roles.baseline)
        problem.encoder.encode(others)
        notes = (
            *has_target(every, roles.target)[1],
            *(self.real.notes if self.real else ()),
            *problem.notes,
        )
        return replace(problem, notes=notes)


@dataclass(frozen=True, eq=False)
class Plan:
    """A split of the table, and the problem of its fitting rows."""

    planner: Planner
    split: Split
    problem: Problem
    why_no_certificate: str | None

    @property
    def design(self) -> SamplingDesign:
        return self.split.facts.design

    def of_real_rows(self, given: BaseRate | None) -> "Plan":
        """The plan without any rows that were made up, and with the classes' true shares."""
        planner, problem = self.planner, self.problem
        real = real_rows(planner.survey, problem.target, problem.encoder.columns, given)
        if real.base_rate is None and not real.notes:
            if planner.roles.log is None:
                check_sampling(real.survey, problem.target, problem.loss)
            return self
        base_rate = None if real.base_rate is None else real.base_rate.settled(problem.target)
        return replace(planner, survey=real.survey, base_rate=base_rate, real=real).plan()

    @step("looking for groups and drift")
    def searched(self, usable: list[str]) -> SamplingDesign:
        """The design with any groups and time that the fitting rows show."""
        design, problem = self.design, self.problem
        allowed = {name: name in self.planner.roles.categorical for name in usable}
        scores = self.planner.roles.scores  # rows of one score are meant to be alike
        *heads, _ = self.planner.survey.to_search(self.split.fitting, self.planner.size)
        for inputs in (
            *(problem.inputs.of(head, problem.encoder) for head in heads),
            problem.inputs,
        ):
            outcomes = problem.target.columns(problem.target.outcomes(inputs.table)[0])
            # The first rows span too little time to show a drift, or to rule one out.
            asked = replace(design, find_time=design.find_time and inputs is problem.inputs)
            found = find_dependence(asked, inputs, outcomes, problem.identity, allowed, scores)
            design = replace(found, find_time=design.find_time)
        return design

    def sized(self) -> "Plan":
        """The plan with no more rows held back than are worth it, if that was left open.

        The rows that decide this stay among the fitting rows. A backtest keeps its quarter, since
        the model then learns from those rows too; and so does a log, whose savings are small.
        """
        problem, facts = self.problem, self.split.facts
        keeps = self.why_no_certificate or self.design.time or self.planner.roles.log
        if self.planner.holdout.share != "auto" or keeps:
            return self
        costs = problem.data.cost(problem.loss, problem.constant)
        costs = (costs - min(costs.min(), 0)) * problem.weights
        variation = float(costs.std() / costs.mean()) if costs.any() else np.inf
        rows, groups = (
            auto_share(each.count(facts.labelled), variation)
            for each in (facts.within_groups, facts)
        )
        return self if rows == QUARTER else self.planner.plan(rows, groups)


def _labelled(target: str, table: Table) -> dict[str, Array]:
    return {"labelled": has_target(table, target)[0]}
