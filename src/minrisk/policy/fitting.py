"""`fit`: from a table and a loss to a certified policy."""

import logging
import math
import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

from minrisk.answers import Money
from minrisk.errors import InputError
from minrisk.losses import LossLike, as_loss
from minrisk.passes import Progress, deadline, one_thread
from minrisk.policy.building import Builder, has_distant_copies
from minrisk.policy.planning import Holdout, Planner, rows_in_memory
from minrisk.policy.policy import Policy, as_policy, load
from minrisk.rules.limits import LimitsLike, parse_limits
from minrisk.splits.search import declared_design, findings, says_none
from minrisk.splits.series import series_hint
from minrisk.tables import open_table
from minrisk.tables.sampling import sample_rows
from minrisk.tables.streaming import OnePart, stream
from minrisk.training import given_scores
from minrisk.training.base_rate import BaseRate, BaseRateLike
from minrisk.training.candidates import Choices
from minrisk.training.log import NO_BASE_RATE, Log
from minrisk.training.log_signs import check_not_a_log
from minrisk.training.loss_range import check_cap
from minrisk.training.monotone import Direction, MonotoneLike
from minrisk.training.preparing import ColumnRoles, names
from minrisk.training.sklearn_adapter import fitted_classes
from minrisk.training.train import MEMORY, ModelChoice

log = logging.getLogger("minrisk")

_SMALL_SAMPLE = 30_000  # will do if every candidate learns from all the rows


def fit(
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    holdout: float | Literal["auto"] = "auto",
    confidence: float = 0.95,
    seed: int = 0,
    task: str | None = None,
    baseline: str | None = None,
    cap: float | None = None,
    base_rate: BaseRateLike | None = None,
    limits: LimitsLike = (),
    by: str | None = None,
    action: str | None = None,
    propensity: str | None = None,
    randomised: bool = False,
    no_effect: bool = False,
    scores: str | Iterable[str] | None = None,
    model: str | None = None,
    candidates: Choices | None = None,
    select: str = "stack",
    average: bool = False,
    effort: str = "normal",
    time_limit: float | None = None,
    monotone: MonotoneLike = (),
    ignore: str | Iterable[str] = (),
    categorical: str | Iterable[str] = (),
    text: str | Iterable[str] = (),
    weight: str | None = None,
    group: str | None = None,
    groups: str | None = None,
    time: str | None = None,
    id: str | None = None,
    independent: bool = False,
    transfer_from: Policy | str | os.PathLike[str] | None = None,
    sample: int | None = None,
    memory: float = MEMORY,
    scheduler: Any = None,
    progress: Progress | None = None,
    unit: str = "",
    per: int = 1,
) -> Policy:
    """Learn the decisions with the least expected loss, and certify what they will cost.

    Args:
        data: A file, a folder of files, or a pandas, Polars or Arrow table.
        target: The column that holds the outcome.
        loss: A loss, its name, a table of costs or a function of guess and outcome. By default
            zero-one for classes and squared for numbers.
        holdout: The share of rows set aside for the certificate. With 0 there is none. By default
            a quarter, or less of a table so long that more would barely narrow the bound.
        confidence: The chance that the certificate's bound holds.
        seed: Fixes every random choice.
        task: classification, regression or count. By default it is inferred.
        baseline: A column of today's decisions, to prove a saving against. Never an input.
        cap: A row that costs more counts as costing this. By default an unbounded loss is capped
            at its greatest out-of-fold value, or higher if its tail calls for that.
        base_rate: The classes' true shares, such as `{"bad": 0.03}`, if they were sampled at
            different rates; or "as-is" if the table has the true mix and no made-up rows.
        limits: Promises about future rows, such as `"share(decision=review) <= 0.05"`. The policy
            is the cheapest that can be certified to keep them; if none can, `NotCertified`.
        by: A column of segments, in each of which to bound the cost and the actions' shares.
        action: The column of what was done to each row, where that changed its outcome.
        propensity: The column of the chance with which each row's own action was taken.
        randomised: Every row had the same chances of each action. With neither this nor
            `propensity`, the chances are estimated, and there is no guarantee.
        no_effect: Your word that a column of the costs' actions did not change the outcomes.
        scores: The column of another model's output, or one for each class. They are calibrated,
            and no other column is an input. That model must never have seen these rows.
        model: Ship this one candidate, and not the stack.
        candidates: Names of built-in models, "default" for all that suit the table, and your own
            scikit-learn estimators: a list, or a dict by name.
        select: stack, or ship the best candidate by k-fold, holdout, aic, bic or evidence.
        average: Average the candidates by their aic, bic or evidence weights, and not pick one.
        effort: low, normal or high.
        time_limit: Seconds, after which the best model so far is certified and returned.
        monotone: Inputs along which the prediction may go only one way, such as "income=down".
            Of two classes, "income=down:bad" says whose chance; a note says which was taken.
        ignore: Columns not to use.
        categorical: Columns to read as categories, though they hold numbers.
        text: Columns to read as free text, though they look like names or codes.
        weight: A column that says how much each row matters.
        group: A column whose rows belong together, such as a patient's.
        groups: The same as `group`, or "none" to look for no groups.
        time: A column to validate forward along, which makes the certificate a backtest; or "none"
            to look for no drift.
        id: A column of row IDs, by which `certify` knows a fitted row even if it was edited; or
            "none". By default, any identifier that is found.
        independent: Look for neither groups nor drift.
        transfer_from: A related task's policy or model file, to start from.
        sample: The most rows for models that learn in memory, by default 200,000.
        memory: Gigabytes for the rows beyond that sample which boosted trees learn from.
        scheduler: A Dask client, or a scheduler's address, for the passes and those trees.
        progress: Called with each finished step's name, the steps done and the steps in all.
        unit: What the costs are in, such as "€", for the answer and the report.
        per: They give totals for this many rows.
    """
    if hasattr(target, "__len__") and not isinstance(target, str | tuple):
        raise InputError(
            "fit takes one table and the name of its outcome column, as in "
            'mr.fit(X.assign(outcome=y), "outcome", costs); for X and y apart, use '
            "mr.DecisionClassifier(costs).fit(X, y) or mr.DecisionRegressor(costs).fit(X, y)"
        )
    split, money = Holdout(holdout, confidence, seed), Money(str(unit), per)
    choice = ModelChoice(
        None if model == "stack" else model,
        candidates,
        select,
        average,
        effort,
        Direction.parse(monotone),
        memory,
    )
    if not (time_limit is None or (isinstance(time_limit, Real) and time_limit > 0)):
        raise InputError(f"time_limit must be a number of seconds above 0, not {time_limit!r}")
    chosen = None if loss is None else as_loss(loss)
    promises, logged = parse_limits(limits), Log.of(action, propensity, randomised)
    if logged and no_effect:
        raise InputError("give --action or --no-effect, not both")
    if choice.monotone and (logged or transfer_from is not None):
        raise InputError(
            f"--monotone can't be kept with {'--action' if logged else '--transfer-from'}"
        )
    scored = tuple(dict.fromkeys(names(() if scores is None else scores)))
    if scored and (logged or transfer_from is not None):
        raise InputError(f"--scores can't go with {'--action' if logged else '--transfer-from'}")
    rate = None if base_rate is None else BaseRate.of(base_rate)
    source = load(transfer_from) if isinstance(transfer_from, str | os.PathLike) else transfer_from
    source = None if source is None else as_policy(source, "--transfer-from")
    with (
        deadline.within(time_limit or math.inf),
        open_table(data).running(scheduler, progress) as parts,
        one_thread(),
    ):
        size = parts.sample_size(sample)
        rows = stream(parts, rows_in_memory(size))
        if choice.all_stream and not isinstance(rows, OnePart):
            size = min(size, _SMALL_SAMPLE)
        some = rows.first if time is None or rows is not parts else sample_rows(parts, 10_000, seed)
        given = declared_design(some, group, groups, time, weight, independent)
        no_id = says_none(some, id)
        roles = ColumnRoles(
            str(target), task, baseline, names(ignore), names(categorical), None if no_id else id
        )
        roles = replace(roles, classes=fitted_classes(choice.given), log=logged, text=names(text))
        roles = replace(roles, scores=scored)
        plan = Planner.of(rows, given, roles, chosen, split, size).plan().of_real_rows(rate)
        if logged and plan.planner.base_rate:
            raise InputError(NO_BASE_RATE)
        if not (logged or no_effect):
            check_not_a_log(plan.problem, baseline)
        if cap is not None:
            check_cap(cap := float(cap), plan.problem.loss)

        # Only fitting rows are searched. If they show dependence, the split is made again.
        usable, caveats = roles.usable(some, given), []
        own = list(scored) or choice.own_columns(usable)
        design = plan.searched(usable if own is None else own)
        if own is not None and design.role == "input":  # there is no pooled form of a user's model
            caveats.append(f"It is for the same {design.group_names}; a new one may cost more.")
            design = replace(design, groups=(), role="declared")
        if logged and design.groups and design.role != "declared":
            table = plan.problem.data.table
            if logged.follows_groups(table, design.units(table).groups):
                design = replace(design, role="declared")
        if design != given:
            plan = plan.planner.under(design).plan()
        plan = plan.sized()
        choice = replace(choice, monotone=tuple(d.settled(plan.problem) for d in choice.monotone))
        if scored:
            given_scores.check_directions(choice.monotone, scored)
            caveats += given_scores.caveats(plan.problem, scored)
            if candidates is None and (choice.model is None or choice.monotone):
                ways = given_scores.directions(plan.problem, scored, choice.monotone)
                choice = replace(choice, monotone=ways)
        builder = Builder(plan, choice, cap, tuple(caveats), source, not no_id, progress)
        builder = replace(builder, limits=promises, by=by)
        policy = builder.policy()
        if policy.fitted_rows > size and has_distant_copies(policy):
            design = replace(design, copies=plan.problem.identity)
            policy = replace(builder, plan=plan.planner.under(design).plan().sized()).policy()
        hint = [] if policy.target.has_classes else series_hint(some, str(target), design.time)
    policy = replace(
        policy,
        notes=(*policy.notes, *findings(given, design), *hint),
        no_effect=no_effect,
        source=getattr(parts.path, "name", None),
        money=money,
    )
    for note in policy.notes:
        log.info("%s", note)
    return policy
