"""From a plan to a certified policy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from minrisk.arrays import Mask
from minrisk.certify.issuing import CertificateSpec, Certifier
from minrisk.certify.promises import check_limits
from minrisk.certify.promising import Tradeoff
from minrisk.certify.segment_bounds import check_segments
from minrisk.errors import InputError, NotCertified, listing
from minrisk.insights import DecidedRows, Gains, Insights, gather
from minrisk.labels import label_array
from minrisk.passes import Progress, deadline, step
from minrisk.policy.planning import Plan
from minrisk.policy.policy import Policy
from minrisk.policy.promising import in_a_fit
from minrisk.rules.deciding import Decider, check_gives_beliefs
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import quoted
from minrisk.rules.space import DecisionSpace
from minrisk.splits.copies import LEAST_COPIES
from minrisk.splits.design import RowFacts
from minrisk.splits.fitted_rows import FittedRows
from minrisk.splits.identifiers import Identifiers, find_identifier
from minrisk.splits.row_index import RowIndex
from minrisk.splits.search import readable
from minrisk.splits.split import Split, too_few
from minrisk.tables import Table
from minrisk.tables.streaming import RowArrays
from minrisk.training.candidates import SEMI_SUPERVISED
from minrisk.training.data import LabelledData
from minrisk.training.given_scores import on_scores, with_gaps_noticed
from minrisk.training.log import logged_actions
from minrisk.training.predictor import Stack
from minrisk.training.preparing import prepare
from minrisk.training.problem import Problem
from minrisk.training.related import Related
from minrisk.training.train import ModelChoice, Training, train

_FOR_TRAINING = 0.75  # of a time limit; the rest is for the last fits and the certificate
_MOST_FOR_GAINS = 30_000  # rows
_LEARNED_FROM_ALL = "The saved model was then fitted in the same way to all rows, these included."


@dataclass(frozen=True, eq=False)
class Builder:
    """`source` is a policy to transfer from. `find_id` lets a column be taken as the rows' IDs."""

    plan: Plan
    choice: ModelChoice
    cap: float | None
    caveats: tuple[str, ...]
    source: Policy | None
    find_id: bool
    progress: Progress | None
    limits: tuple[Limit, ...] = ()
    by: str | None = None

    @step("certifying")
    def policy(self) -> Policy:
        plan, split, planner = self.plan, self.plan.split, self.plan.planner
        facts, sources = split.facts, self._sources()
        self._check()
        trainings, decider = self._train(plan.problem, split, 0.5 if facts.design.time else 1.0)
        tested = trainings[0]
        certifier = None if plan.why_no_certificate else self._certifier(tested, decider)
        shipped = tested
        tradeoffs: tuple[Tradeoff, ...] = ()
        if certifier and self.limits:
            check_gives_beliefs(tested.model)
            fitted = list(zip(trainings, (split.fitting, split.pooled_fitting), strict=False))
            promised = in_a_fit(certifier, decider, fitted, planner.survey)
            certifier, decider, tradeoffs = promised.certifier, promised.decider, promised.tradeoffs
        tested_decider = decider
        if certifier and facts.design.time:
            # No guarantee is at stake, and the latest rows are the most useful.
            split = Split.none(facts)
            (shipped, *_), decider = self._train(planner.problem(split.fitting), split)
            decider = replace(tested_decider, main=decider.main, pooled=decider.pooled)

        indexes = self._indexes(shipped.problem)
        works = certifier, shipped.scorer, partial(_keys, indexes, facts.labelled)
        found, costs, keys = planner.survey.stream.gather(partial(_each, works), "scoring")
        certificate = certifier.certificate(found, planner.survey.sample) if certifier else None
        counted = np.zeros(len(facts), bool)
        for case in certifier.cases if certifier and not (facts.design.time or self.limits) else ():
            if case.among != "new" or decider.pooled is None:
                counted |= case.rows
        indexes = [
            index.holding(own.joined(), facts.present, facts.present & ~counted)
            for index, own in zip(indexes, keys, strict=True)
        ]
        fair = bool(certificate.saving) if certificate else not facts.unlabelled
        problem, scorer = shipped.problem, shipped.scorer
        return Policy(
            target=problem.target,
            loss=problem.loss,
            columns=problem.schema.kinds,
            rows=int(facts.present.sum()),
            fitted_rows=int(np.sum(split.fitting & facts.labelled)),
            leaderboard=scorer.rescored(shipped.leaderboard, costs)
            if scorer
            else shipped.leaderboard,
            certificate=certificate,
            why_no_certificate=plan.why_no_certificate,
            notes=shipped.notes,
            holds_rows=self.choice.model is not None and shipped.shipped.holds_rows,
            decider=decider,
            design=facts.design,
            baseline=planner.roles.baseline,
            cap=self.cap,
            confidence=float(planner.holdout.confidence),
            caveats=(*self.caveats, *shipped.caveats),
            insights=self._insights(
                tested, tested_decider, certifier, fair or planner.roles.baseline is None
            ),
            private=_fitted_rows(indexes, split, decider, sources),
            base_rate=planner.base_rate,
            gains=self._gains(certifier),
            by=self.by,
            tradeoffs=tradeoffs,
        )

    def _check(self) -> None:
        """Name a fault in the limits or the segments now, and not after a long fit."""
        plan, problem = self.plan, self.plan.problem
        table, log = plan.planner.survey.sample, plan.planner.roles.log
        if self.by is not None:
            check_segments(table, self.by)
        check_limits(self.limits, DecisionSpace.of(problem.target, problem.loss), table, bool(log))
        if log is not None:
            labelled = plan.planner.survey.rows(plan.split.facts.labelled)
            log.taken(labelled, logged_actions(problem.loss))
            log.chances(labelled)
        if plan.why_no_certificate and self.limits:
            raise NotCertified(
                f"can't certify {quoted(self.limits)}: {plan.why_no_certificate}".removesuffix(
                    ", so all rows were used to fit"
                ),
                tuple(map(str, self.limits)),
            )

    def _train(
        self, problem: Problem, split: Split, share: float = 1.0
    ) -> tuple[list[Training], Decider]:
        """The main model's training, then any pooled one's; and the decider that they make.

        They have a `share` of the time that is left for training.
        """
        planner, facts = self.plan.planner, split.facts
        seconds = _FOR_TRAINING * share * deadline.left() / (2 if facts.design.learned_unit else 1)
        main = self._one(problem, facts, split.fitting, seconds)
        if facts.design.role != "input":
            return [main], Decider(main.model)
        facts, rows = (
            replace(facts, design=replace(facts.design, role="hidden")),
            split.pooled_fitting,
        )
        table = planner.survey.rows(rows, planner.size)
        problem = prepare(table, facts, planner.roles, problem.target, problem.loss, problem.seed)
        pooled = self._one(problem, facts, rows, seconds)
        return [main, pooled], Decider(main.model, pooled.model, facts.design.unit)

    def _one(self, problem: Problem, facts: RowFacts, rows: Mask, seconds: float) -> Training:
        if self.source is not None:
            problem = _with_source(problem, self.source)
        planner, unit = self.plan.planner, self.plan.design.learned_unit
        problem = on_scores(problem, planner.roles.scores) if planner.roles.scores else problem
        rows = rows & facts.labelled
        with deadline.within(seconds):
            training = train(
                problem,
                self.choice,
                planner.survey.stream,
                facts,
                rows,
                self.progress,
                planner.roles.log,
                unit,
            )
        return with_gaps_noticed(training) if planner.roles.scores else training

    def _sources(self) -> tuple[FittedRows, ...]:
        """The rows of every model that went into the source, none of which may be here."""
        own = self.source and self.source.seen
        sources = (replace(own, sources=()), *own.sources) if own else ()
        for source in sources:
            source.check_unseen(self.plan.planner.survey.sample)
        return sources

    def _certifier(self, training: Training, decider: Decider) -> Certifier:
        planner, split, problem = self.plan.planner, self.plan.split, training.problem
        facts, design, confidence = split.facts, split.facts.design, planner.holdout.confidence
        caveats = (*[_LEARNED_FROM_ALL] * bool(design.time), *self.caveats, *training.caveats)
        caveats += planner.real.caveats if planner.real else ()
        spec = CertificateSpec(
            problem.target,
            problem.loss,
            True,
            planner.roles.baseline,
            self.cap,
            confidence,
            caveats,
            planner.base_rate,
            self.limits,
            self.by,
            logging=effects.logging if (effects := decider.models[-1].effects) else None,
        )
        if not split.new.any():
            among = "new" if design.groups and not design.time else "all"
            return Certifier(spec, facts, [spec.case(among, split.held, facts, decider)], True)
        known, new = split.held, split.new & (split.held | (design.time is None))
        if decider.pooled is not None and facts.unit_keys is not None:
            sample = problem.data.table
            known = known & np.isin(
                facts.unit_keys, facts.unit_keys[sample.places[decider.knows(sample)]]
            )
        cases = [spec.case("known", known, facts, decider), spec.case("new", new, facts, decider)]
        enough = [case for case in cases if not too_few(case.facts, case.rows, confidence)]
        enough = enough or [spec.case("all", split.held, facts, decider)]
        return Certifier(spec, facts, enough, True)

    def _indexes(self, problem: Problem) -> list[RowIndex]:
        """Rows with scores are known by all their columns, or else by the scores alone."""
        whole = self.plan.problem
        if not self.plan.planner.roles.scores or set(whole.identity) == set(problem.identity):
            return [self._index(problem)]
        return [self._index(whole), self._index(problem)]

    def _index(self, problem: Problem) -> RowIndex:
        """An empty index that suits these rows."""
        table, roles, facts = problem.data.table, self.plan.planner.roles, self.plan.split.facts
        index = RowIndex.like(table, problem.identity, len(facts), bool(facts.design.copies))
        name = roles.id
        if name is None and self.find_id:
            others = readable(table, [*roles.ignore, *filter(table.is_index, table.names)])
            name = find_identifier(table, [*problem.schema.columns, *others])
        if name is None:
            return index
        return replace(
            index, ids=Identifiers.of(table, name, roles.id is not None, problem.encoder.columns)
        )

    def _gains(self, certifier: Certifier | None) -> Gains | None:
        if certifier is None or certifier.spec.logging is None:
            return None
        case, spec = certifier.cases[0], certifier.spec
        table = self.plan.planner.survey.rows(case.counted, _MOST_FOR_GAINS)
        rows = case.decisions(LabelledData.read(table, spec.target, spec.loss, None))
        if not (
            (log := rows.log) and (options := rows.options) and (model := case.decider.main).effects
        ):
            return None
        actions, places = options.space.actions, np.arange(len(options.space.actions))
        # What each action would cost if it changed nothing. The cheapest stands for doing nothing.
        direct = np.column_stack([rows.data.cost(spec.loss, label_array([a])) for a in actions])
        scores = [
            log.estimated(0 * log.taken + k, direct[:, k], options.losses[:, k]) for k in places
        ]
        encoded = model.encoder.encode(table) if model.effects.vary else None
        own = options.losses, np.transpose(scores), log.tried & (options.decisions == places)
        return Gains.of(
            actions, int(direct.mean(axis=0).argmin()), *own, rows.codes, rows.units, encoded
        )

    @step("measuring the inputs")
    def _insights(
        self, training: Training, decider: Decider, certifier: Certifier | None, fair: bool
    ) -> Insights | None:
        if training.model.effects is not None:
            return None
        problem = training.problem
        cases = certifier.cases if certifier else []
        case = next((c for c in reversed(cases) if c.decider.main is decider.main), None)
        if case is None:
            rows = DecidedRows.out_of_fold(problem, training.shipped)
            return None if self.limits else gather(problem, training.model, rows, False, fair)
        table = self.plan.planner.survey.rows(case.rows & case.facts.labelled)
        data = LabelledData.read(
            table, problem.target, problem.loss, self.plan.planner.roles.baseline
        )
        rows = DecidedRows.held_back(problem, decider, data, case.facts.units(table.places))
        found = gather(problem, training.model, rows, True, fair)
        # Other costs would need other prices, so their effect can't be shown.
        return replace(found, sensitivity=None) if found and self.limits else found


def has_distant_copies(policy: Policy) -> bool:
    """Whether the rows' keys show copies, which may lie too far apart for a sample to hold both."""
    private, design = policy.seen, policy.design
    if private is None or design.grouped or not design.find_groups:
        return False
    index = private.indexes[0]
    keys = index.tables[0].keys
    keys = keys[keys <= (2**64 - 1) // (len(keys) // 100_000 + 1)]  # each with all of its copies
    keys = keys[index.key.labelled(keys)]
    return index.identity != "none" and len(np.unique(keys)) < (1 - LEAST_COPIES) * len(keys)


def _fitted_rows(
    indexes: list[RowIndex], split: Split, decider: Decider, sources: tuple[FittedRows, ...]
) -> FittedRows:
    made = FittedRows(
        tuple(indexes),
        learned_unlabelled=any(
            SEMI_SUPERVISED.keys() & m.predictor.members for m in decider.models
        ),
        sources=sources if any(model.transfers for model in decider.models) else (),
    )
    if (keys := split.facts.unit_keys) is not None:
        learned = split.fitting | (split.pooled_fitting & (decider.pooled is not None))
        learned |= decider.prices is not None and decider.pooled is None  # all chose the prices
        groups = np.setdiff1d(keys[learned & split.facts.labelled], np.zeros(1, np.uint64))
        held = np.intersect1d(keys[split.new], groups) if decider.pooled else groups[:0]
        held = held[:0] if decider.prices else held
        made = replace(made, groups=groups, held_groups=held)
    return made


def _with_source(problem: Problem, source: Policy) -> Problem:
    model = source.decider.models[-1]
    if not isinstance(model.predictor, Stack) or source.holds_rows:
        raise InputError(
            "the model to transfer from must give probabilities and hold no training rows; "
            "fit it without --model"
        )
    related = Related.of(model.encoder, model.predictor, problem.target, list(problem.schema.kinds))
    notes = problem.notes
    if absent := [name for name in model.encoder.inputs if name not in related.encoder.inputs]:
        notes = (*notes, f"the model to transfer from also reads {listing(absent)}, missing here")
    return replace(problem, related=related, notes=notes)


def _keys(indexes: list[RowIndex], labelled: Mask, table: Table) -> list[RowArrays]:
    return [RowArrays.of(index.read(table, labelled[table.places])) for index in indexes]


def _each(works: tuple[Callable[[Table], Any] | None, ...], table: Table) -> list[Any]:
    return [work and work(table) for work in works]
