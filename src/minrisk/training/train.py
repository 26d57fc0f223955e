"""Training one model: choose the candidates, cross-validate them, and weigh them into one."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from minrisk.arrays import Mask
from minrisk.errors import InputError, listing
from minrisk.passes import Progress, deadline, step
from minrisk.splits.design import RowFacts
from minrisk.tables.streaming import Stream
from minrisk.training.candidates import SEMI_SUPERVISED, Candidate, Choices, choose
from minrisk.training.column_rule import ColumnRule
from minrisk.training.cross_validation import CVResult, cross_validate
from minrisk.training.ensemble import CRITERIA, check_selection, ship
from minrisk.training.estimator_parts import names_read, reads_columns, was_fitted
from minrisk.training.imputing import Imputer
from minrisk.training.large import LargeTable, reader_folds, with_one_fit
from minrisk.training.leaderboard import Entry, Leaderboard
from minrisk.training.log import Log
from minrisk.training.logged import EffectTraining
from minrisk.training.logging_policy import LoggingPolicy
from minrisk.training.loss_range import LossRange, ResidualSummary
from minrisk.training.model import Model
from minrisk.training.monotone import Direction, signs
from minrisk.training.predictor import Rule, Stack
from minrisk.training.problem import Problem
from minrisk.training.racing import race
from minrisk.training.scopes import amounts_of
from minrisk.training.screening import leaky_columns
from minrisk.training.sklearn_adapter import SklearnAdapter
from minrisk.training.streamed import STREAMED, FoldReader, FoldScorer
from minrisk.training.text_features import with_text_features
from minrisk.words import counted

MEMORY = 0.2  # gigabytes, for the bins of boosted trees


@dataclass(frozen=True)
class ModelChoice:
    """The arguments of `fit` that decide which models are tried and shipped."""

    model: str | None
    candidates: Choices | None
    select: str
    average: bool
    effort: str
    monotone: tuple[Direction, ...] = ()
    memory: float = MEMORY

    def __post_init__(self) -> None:
        check_selection(self.model, self.select, self.average)
        if not (isinstance(self.memory, Real) and self.memory > 0):
            raise InputError(f"memory must be a number of gigabytes above 0, not {self.memory!r}")

    @property
    def races(self) -> bool:
        """Whether the choice of models is left open, so that losers may be dropped early."""
        return self.candidates is None and self.select == "stack" and not self.one_model

    def for_large_table(self, rows: int) -> Self:
        if self.select in CRITERIA:
            raise InputError(
                f"--select {self.select} can't compare models that saw different rows; use another "
                f"rule, or hold the table in memory with --sample {rows}"
            )
        return self.alone

    @property
    def one_model(self) -> bool:
        return self.model is not None and "blend" not in self.model

    @property
    def alone(self) -> Self:
        """With a named model as the only candidate, as it is in a sampled table."""
        unnamed = self.one_model and self.candidates is None
        return replace(self, candidates=[self.model]) if unnamed else self

    @property
    def all_stream(self) -> bool:
        """Whether every candidate learns from all the rows of a sampled table."""
        wanted = self.alone.candidates
        return isinstance(wanted, list | tuple) and STREAMED.issuperset(map(str, wanted))

    @property
    def given(self) -> list[Any]:
        """The candidates that were asked for: names, and the user's own estimators."""
        wanted: Any = self.candidates
        wanted = list(wanted.values()) if isinstance(wanted, Mapping) else wanted
        each = wanted if isinstance(wanted, list | tuple) else [wanted]
        return [e[1] if isinstance(e, tuple) else e for e in each]

    def own_columns(self, usable: list[str]) -> list[str] | None:
        """The columns that the user's own estimators read by name, if any of them does."""
        own = list(filter(reads_columns, self.given))
        return names_read(own[0], usable) if own else None

    def of(self, problem: Problem) -> list[Candidate]:
        return choose(problem, self.effort, self.candidates, self.model, self.select != "stack")


@dataclass(frozen=True, eq=False)
class Training:
    """A model and how it was reached. `scorer` completes the leaderboard of a sampled table."""

    model: Model
    problem: Problem
    shipped: CVResult
    leaderboard: Leaderboard
    scorer: FoldScorer | None
    notes: tuple[str, ...]
    caveats: tuple[str, ...]


@step("training")
def train(
    problem: Problem,
    choice: ModelChoice,
    stream: Stream,
    facts: RowFacts,
    rows: Mask,
    progress: Progress | None,
    log: Log | None = None,
    unit: str | None = None,
) -> Training:
    """A model of the table's labelled `rows`, of which `problem` has all or a uniform sample.

    `unit` is the column of groups that this model, or the one that it is pooled for, learns.
    """
    problem = replace(problem, monotone=signs(choice.monotone, problem))
    large, scored = None, partial(with_text_features, unit=unit, logged=log is not None)
    if rows.sum() > len(problem):
        choice = choice.for_large_table(len(stream))
        folded = facts.within_groups if facts.design.role == "input" else facts
        reader = FoldReader.of(problem, folded, rows, 10 if choice.all_stream else 5)
        problem = replace(problem, folds=reader_folds(problem, reader))
        problem, encoders = scored(problem, folds=reader.folds(problem.units))
        reader = replace(reader, encoder=problem.encoder, encoders=encoders)
        large = LargeTable(stream, reader, 1e9 * choice.memory)
    else:
        problem = scored(problem)[0]
    plain = partial(
        _of_outcomes, choice=choice, large=large, facts=facts, rows=rows, progress=progress
    )
    return plain(problem) if log is None else _of_log(problem, choice, log, plain)


def _of_outcomes(
    problem: Problem,
    choice: ModelChoice,
    large: LargeTable | None,
    facts: RowFacts,
    rows: Mask,
    progress: Progress | None,
    score_all: bool = False,
) -> Training:
    """`score_all` asks for an out-of-fold prediction of every row of a large table's sample."""
    chosen, scorer = choice.of(problem), None
    notes = [direction.note(problem.target.name) for direction in choice.monotone]
    dropped: list[Entry] = []
    if large and not score_all and any(candidate.boosted for candidate in chosen):
        problem = with_one_fit(problem)
    if choice.races:
        names = [candidate.name for candidate in chosen]
        with deadline.within(deadline.left() / 3):
            chosen, dropped = race(problem, chosen, replace(choice, candidates=names).of, progress)
    if large:
        problem = replace(problem, blended=not choice.one_model)
        trees = 1 if choice.races and choice.effort != "high" else len(chosen)
        chosen, scorer, said = large.fitted(problem, chosen, trees)
        notes += said
    results, failures = cross_validate(problem, chosen, choice.model, progress)
    predictor, shipped, board = ship(problem, results, choice.model, choice.select, choice.average)
    board = board.with_entries(dropped)
    rule, classes = ColumnRule.of(problem), problem.target.classes
    model = Model(
        problem.encoder,
        predictor,
        LossRange.of(problem, shipped, rule),
        ResidualSummary.of(problem, shipped),
        facts.heaviest(rows),
        facts.within_groups.heaviest(rows),
        float(problem.units.weights.mean()),
        tuple(np.bincount(problem.y, problem.weights, len(classes)) / len(problem))
        if classes
        else (),
        *amounts_of(problem),
        rule,
        Imputer.of(problem, predictor) if isinstance(predictor, Stack) else None,
    )
    notes += [*failures, *_few_label_notes(problem, predictor, facts.unlabelled)]
    notes += [
        f"{name} is recalibrated on the fitting rows, so its answers differ from its own"
        for name, member in predictor.members.items()
        if isinstance(member.estimator, SklearnAdapter) and member.estimator.recalibration
    ]
    caveats = tuple(_caveats(problem, chosen, model))
    return Training(model, problem, shipped, board, scorer, (*problem.notes, *notes), caveats)


def _of_log(
    problem: Problem, choice: ModelChoice, log: Log, plain: Callable[..., Training]
) -> Training:
    """The outcome is learned as if there were no actions, and then what they do to it."""
    logging, assignment = LoggingPolicy.learned(problem, log)
    data = replace(problem.data, cost_columns={}, baseline=None)
    usual = plain(replace(problem, loss=problem.target.settle(None), data=data), score_all=True)
    if not isinstance(usual.model.predictor, Stack):
        raise InputError("--action needs a model that gives chances, which a linear rule doesn't")
    own = EffectTraining(problem, usual.shipped, logging, assignment, choice.effort)
    amounts, tails = amounts_of(problem)
    model = replace(usual.model, loss_range=own.loss_range(), rule=None, effects=own.effects)
    model = replace(model, amounts=amounts, amount_tails=tails)
    return replace(usual, model=model, problem=problem, leaderboard=own.leaderboard(), scorer=None)


def _few_label_notes(problem: Problem, predictor: Stack | Rule, unlabelled: int) -> Iterator[str]:
    """What became of the rows with no target, and of the related model."""
    members = predictor.members
    if unlabelled:
        users = [name for name in members if name in SEMI_SUPERVISED]
        fate = f"their inputs help {', '.join(users)}" if users else "not learned from"
        yield f"{counted(unlabelled, 'row')} with no target: {fate}"
    if problem.related is not None:
        trust = members["transfer"].estimator.trust_ if "transfer" in members else 0
        yield (
            f"the model transferred from enters with a factor of {trust:.2g}"
            if trust
            else "the model to transfer from does not help here, and is not used"
        )


def _caveats(problem: Problem, chosen: list[Candidate], model: Model) -> Iterator[str]:
    """What would make any certificate of this model false."""
    outcomes = problem.target.columns(problem.data.outcomes)
    for name in leaky_columns(problem.inputs.encoded, outcomes, problem.target.has_classes):
        yield (
            f"The column {listing([name])} gives the target away. Unless it is known when the "
            "decision is made, none of this holds: leave it out with --ignore."
        )
    estimators = [candidate.member.estimator for candidate in chosen]
    if any(isinstance(each, SklearnAdapter) and was_fitted(each.estimator) for each in estimators):
        yield "It holds only if your fitted estimator never saw any of these rows."
    if model.transfers:
        yield "It holds only if the model transferred from never saw any of these rows."
