"""`fit`: from a table and a loss to a certified policy."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from minrisk.bounds.checks import risk
from minrisk.errors import InputError, listing
from minrisk.losses import LossLike, as_loss
from minrisk.policy.borrowed import Borrowed, was_fitted
from minrisk.policy.candidates import SEMI_SUPERVISED, Choices, choose
from minrisk.policy.few_labels import few_label_notes, with_source
from minrisk.policy.insights import gather
from minrisk.policy.ledger import Ledger
from minrisk.policy.policy import Policy
from minrisk.policy.predictor import Stack
from minrisk.policy.preparing import Request, prepare
from minrisk.policy.screening import giveaways
from minrisk.policy.shipping import check_selection, ship
from minrisk.policy.trials import Progress, run_trials
from minrisk.policy.yardstick import Experience, Yardstick, check_cap
from minrisk.tables import read_table

log = logging.getLogger("minrisk")


def fit(
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    holdout: float = 0.25,
    confidence: float = 0.95,
    seed: int = 0,
    task: str | None = None,
    baseline: str | None = None,
    cap: float | None = None,
    model: str | None = None,
    candidates: Choices | None = None,
    select: str = "stack",
    average: bool = False,
    effort: str = "normal",
    ignore: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    independent: bool = False,
    transfer_from: Policy | str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Policy:
    """Learn the decisions with the least expected loss, and certify what they will cost.

    Args:
        data: A path, or a pandas, Polars or Arrow table.
        target: The column that holds the outcome.
        loss: A loss, its name, a table of costs or a function of guess and outcome. By default
            zero-one for classes and squared for numbers.
        holdout: The share of rows set aside for the certificate. With 0 there is none.
        confidence: The chance that the certificate's bound holds.
        seed: Fixes every random choice.
        task: classification, regression or count. By default it is inferred.
        baseline: A column of today's decisions, to prove a saving against. Never an input.
        cap: Count no row as costing more. By default an unbounded loss is capped at its
            greatest out-of-fold value.
        model: Ship this one candidate, and not the stack.
        candidates: Names of built-in models, "default" for all that suit the table, and your own
            scikit-learn estimators: a list, or a dict by name.
        select: stack, or ship the best candidate by k-fold, holdout, aic, bic or evidence.
        average: Average the candidates by their aic, bic or evidence weights, and not pick one.
        effort: low, normal or high.
        ignore: Columns not to use.
        categorical: Columns to read as categories, though they hold numbers.
        weight: A column that says how much each row matters.
        group: A column whose rows belong together, such as a patient's.
        time: A column to validate forward along. The certificate becomes a backtest.
        independent: Don't look for groups or drift.
        transfer_from: A related task's policy or model file, to start from.
        progress: Called with each finished step's name, the steps done and the steps in all.
    """
    risk(confidence)
    if not (isinstance(holdout, Real) and 0 <= holdout < 1):
        raise InputError(f"holdout must be at least 0 and below 1, not {holdout!r}")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    model = None if model == "stack" else model
    check_selection(model, select, average)
    request = Request(
        target=str(target),
        loss=None if loss is None else as_loss(loss),
        task=task,
        holdout=holdout,
        confidence=confidence,
        seed=int(seed),
        baseline=baseline,
        ignore=_names(ignore),
        categorical=_names(categorical),
        weight=weight,
        group=group,
        time=time,
        independent=independent,
    )
    # One thread to each sum, so that no result depends on the machine. Models run side by side.
    with threadpool_limits(1):
        plan = prepare(read_table(data), request)
        plan, sources = (plan, ()) if transfer_from is None else with_source(plan, transfer_from)
        problem = plan.problem
        if cap is not None:
            check_cap(cap, problem.loss)
        chosen = choose(
            problem, effort, candidates, model, list(plan.schema.kinds), select != "stack"
        )
        trials, failures = run_trials(problem, chosen, model, progress)
        predictor, shipped, leaderboard = ship(problem, trials, model, select, average)

    outcomes = problem.target.columns(problem.cases.outcomes)
    caveats = [
        f"The column {listing([name])} gives the target away. Unless it is known when the decision "
        "is made, none of this holds: leave it out with --ignore."
        for name in giveaways(problem.inputs.encoded, outcomes, problem.target.has_classes)
    ]
    estimators = [candidate.member.estimator for candidate in chosen]
    if any(isinstance(each, Borrowed) and was_fitted(each.estimator) for each in estimators):
        caveats.append("It holds only if your fitted estimator never saw any of these rows.")
    members = predictor.members if isinstance(predictor, Stack) else {}
    if "transfer" in members and problem.related:
        caveats.append("It holds only if the model transferred from never saw any of these rows.")
    ledger = Ledger.of(
        plan.cases.table,
        plan.identity,
        plan.held,
        plan.cases.labelled,
        copies=bool(plan.layout.copies),
        learned_unlabelled=not SEMI_SUPERVISED.keys().isdisjoint(members),
        sources=sources if "transfer" in members else (),
    )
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
        ledger=ledger,
        yardstick=Yardstick.of(problem, shipped),
        experience=Experience.of(problem, shipped),
        heaviest=float(plan.units.take(~plan.held).totals().max()),
        baseline=baseline,
        cap=None if cap is None else float(cap),
        confidence=float(confidence),
        caveats=tuple(caveats),
    )
    for note in policy.notes:
        log.info("%s", note)
    certified = None
    if not plan.why_no_certificate:
        actions = policy.act(plan.cases.take(plan.held), problem.loss)
        terms = policy.terms(problem.loss, confidence, cap, baseline)
        certified = terms.issue(plan.cases, plan.held, actions, plan.units), actions
        policy = replace(policy, certificate=certified[0])
    insights = gather(plan, predictor, shipped, policy.yardstick.constant, certified)
    return replace(policy, insights=insights)


def adopt(
    estimator: Any,
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    holdout: float = 0.75,
    **options: Any,
) -> Policy:
    """Give decisions and a certificate to a scikit-learn estimator that is already fitted.

    `data` must be rows that it has never seen. The estimator is not changed. The rows not held
    back set the cap and, for a regressor, the errors around its predictions. Other options are
    those of `fit`.
    """
    try:
        check_is_fitted(estimator)
    except (NotFittedError, TypeError):
        raise InputError(
            "adopt takes a fitted estimator; pass others to fit as candidates"
        ) from None
    name = type(estimator).__name__
    options.setdefault("task", "classification" if hasattr(estimator, "classes_") else "regression")
    frozen = {name: FrozenEstimator(estimator)}
    return fit(data, target, loss, holdout=holdout, candidates=frozen, model=name, **options)


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))
