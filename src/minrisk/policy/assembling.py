"""From a plan and its candidates to a policy, as yet with no ledger and no certificate."""

import logging
from dataclasses import dataclass
from typing import Any

from minrisk.errors import listing
from minrisk.passes import Progress
from minrisk.policy.certificates.yardstick import Experience, Yardstick, check_cap
from minrisk.policy.learning.borrowed import Borrowed, was_fitted
from minrisk.policy.learning.candidates import Candidate, Choices, choose
from minrisk.policy.learning.few_labels import few_label_notes, with_source
from minrisk.policy.learning.predictor import Rule, Stack
from minrisk.policy.learning.screening import giveaways
from minrisk.policy.learning.shipping import ship
from minrisk.policy.learning.trials import Trial, run_trials
from minrisk.policy.ledgers.record import Record
from minrisk.policy.policy import Policy
from minrisk.policy.preparing import Plan, Request

log = logging.getLogger("minrisk")


@dataclass(frozen=True)
class Options:
    """The arguments of `fit` that decide which models are tried and shipped."""

    model: str | None
    candidates: Choices | None
    select: str
    average: bool
    effort: str
    cap: float | None
    transfer_from: Any


def sourced(plan: Plan, options: Options) -> tuple[Plan, tuple[Record, ...]]:
    return (plan, ()) if options.transfer_from is None else with_source(plan, options.transfer_from)


def chosen_for(plan: Plan, options: Options) -> list[Candidate]:
    if options.cap is not None:
        check_cap(options.cap, plan.problem.loss)
    columns, textbook = list(plan.schema.kinds), options.select != "stack"
    return choose(
        plan.problem, options.effort, options.candidates, options.model, columns, textbook
    )


def assemble(
    plan: Plan,
    request: Request,
    options: Options,
    chosen: list[Candidate],
    progress: Progress | None,
) -> tuple[Policy, Trial]:
    """The policy, and the out-of-fold results of what it ships."""
    problem, model = plan.problem, options.model
    trials, failures = run_trials(problem, chosen, model, progress)
    predictor, shipped, leaderboard = ship(problem, trials, model, options.select, options.average)
    policy = Policy(
        target=problem.target,
        loss=problem.loss,
        columns=plan.schema.kinds,
        rows=len(plan.cases),
        fitted_rows=len(problem),
        leaderboard=leaderboard,
        certificate=None,
        why_no_certificate=plan.why_no_certificate,
        notes=(*plan.notes, *failures, *few_label_notes(plan, predictor)),
        holds_rows=model is not None and shipped.holds_rows,
        encoder=plan.encoder,
        predictor=predictor,
        layout=plan.layout,
        ledger=None,
        yardstick=Yardstick.of(problem, shipped),
        experience=Experience.of(problem, shipped),
        heaviest=float(plan.units.take(~plan.held).totals().max()),
        mean_weight=float(problem.units.weights.mean()),
        baseline=request.baseline,
        cap=None if options.cap is None else float(options.cap),
        confidence=float(request.confidence),
        caveats=_caveats(plan, chosen, predictor),
    )
    for note in policy.notes:
        log.info("%s", note)
    return policy, shipped


def _caveats(plan: Plan, chosen: list[Candidate], predictor: Stack | Rule) -> tuple[str, ...]:
    problem = plan.problem
    outcomes = problem.target.columns(problem.cases.outcomes)
    caveats = [
        f"The column {listing([name])} gives the target away. Unless it is known when the decision "
        "is made, none of this holds: leave it out with --ignore."
        for name in giveaways(problem.inputs.encoded, outcomes, problem.target.has_classes)
    ]
    estimators = [candidate.member.estimator for candidate in chosen]
    if any(isinstance(each, Borrowed) and was_fitted(each.estimator) for each in estimators):
        caveats.append("It holds only if your fitted estimator never saw any of these rows.")
    if any(member.related for member in predictor.members.values()):
        caveats.append("It holds only if the model transferred from never saw any of these rows.")
    return tuple(caveats)
