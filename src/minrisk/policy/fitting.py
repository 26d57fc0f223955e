"""`fit`: from a table and a loss to a certified policy."""

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from minrisk.bounds.checks import risk
from minrisk.errors import InputError
from minrisk.losses import LossLike, as_loss
from minrisk.passes import one_thread
from minrisk.policy.assembling import Options, assemble, chosen_for, sourced
from minrisk.policy.insights import gather
from minrisk.policy.large.fitting import fit_large
from minrisk.policy.learning.candidates import SEMI_SUPERVISED, Choices
from minrisk.policy.learning.shipping import check_selection
from minrisk.policy.learning.trials import Progress
from minrisk.policy.ledgers.ledger import Ledger
from minrisk.policy.policy import Policy
from minrisk.policy.preparing import Request, prepare
from minrisk.tables import Table, open_table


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
    sample: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Policy:
    """Learn the decisions with the least expected loss, and certify what they will cost.

    Args:
        data: A file, a folder of files, or a pandas, Polars or Arrow table.
        target: The column that holds the outcome.
        loss: A loss, its name, a table of costs or a function of guess and outcome. By default
            zero-one for classes and squared for numbers.
        holdout: The share of rows set aside for the certificate. With 0 there is none.
        confidence: The chance that the certificate's bound holds.
        seed: Fixes every random choice.
        task: classification, regression or count. By default it is inferred.
        baseline: A column of today's decisions, to prove a saving against. Never an input.
        cap: A row that costs more counts as costing this. By default an unbounded loss is capped
            at its greatest out-of-fold value.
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
        sample: The most rows to hold in memory, by default 200,000. A larger table is streamed.
        scheduler: A Dask client, or a scheduler's address, for the passes over the table.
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
    options = Options(model, candidates, select, average, effort, cap, transfer_from)
    with open_table(data).running(scheduler, progress) as parts, one_thread():
        if len(parts) > (size := parts.sample_size(sample)):
            return fit_large(parts, request, options, size)
        return _fit_whole(parts.whole(), request, options, progress)


def _fit_whole(
    table: Table, request: Request, options: Options, progress: Progress | None
) -> Policy:
    plan, sources = sourced(prepare(table, request), options)
    policy, shipped = assemble(plan, request, options, chosen_for(plan, options), progress)
    ledger = Ledger.of(
        plan.cases.table,
        plan.identity,
        plan.held,
        plan.cases.labelled,
        copies=bool(plan.layout.copies),
        learned_unlabelled=not SEMI_SUPERVISED.keys().isdisjoint(policy.predictor.members),
        sources=sources if policy.transfers else (),
    )
    certified, loss = None, plan.problem.loss
    if not plan.why_no_certificate:
        actions = policy.act(plan.cases.take(plan.held), loss)
        terms = policy.terms(loss, request.confidence, options.cap, request.baseline)
        certified = terms.issue(plan.cases, plan.held, actions, plan.units), actions
    insights = gather(plan, policy.predictor, shipped, policy.yardstick.constant, certified)
    return replace(policy, ledger=ledger, certificate=certified and certified[0], insights=insights)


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
