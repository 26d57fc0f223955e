"""From a table of an experiment to its posteriors and its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.bounds.checks import risk
from minrisk.errors import InputError, listing
from minrisk.sequential.experiments.chances import chances_and_losses
from minrisk.sequential.experiments.drift import find_drift
from minrisk.sequential.experiments.experiment import Arm, Experiment
from minrisk.sequential.experiments.extremes import Extremes
from minrisk.sequential.experiments.outcomes import Outcomes, Recorded, read_outcomes
from minrisk.sequential.experiments.posteriors import posteriors, wants_pooling
from minrisk.sequential.experiments.units import by_group, by_row, find_group, is_overdispersed
from minrisk.sequential.experiments.verdict import Limits, find_lead, find_range
from minrisk.tables import Table, read_table


def compare(
    data: Any,
    arm: str,
    outcome: str,
    *,
    trials: str | None = None,
    sd: str | None = None,
    kind: str | None = None,
    success: object = None,
    lower_is_better: bool = False,
    limits: tuple[float, float] | None = None,
    pool: bool | None = None,
    group: str | None = None,
    independent: bool = False,
    confidence: float = 0.95,
) -> Experiment:
    """Compare the arms of an experiment by their mean outcome.

    `data` has a row for each event or, with `trials`, rows of totals. `kind` is "rate", "count" or
    "amount", and `limits` the range that counts and amounts are held to. By default many small
    arms are partly pooled, and rows with the same user's ID count as one.

    A rate is 0 or 1, yes or no, or a `success` label, and has a beta posterior. A count is a whole
    number up to 50, or events over an exposure, with a gamma. Any other number is an amount, with a
    Student t; its totals need `sd`, and for a verdict `limits`.

    Outcomes beyond `limits` are moved to them. By default the range is that seen so far, and the
    verdict claims nothing of a jackpot that has yet to show. There is then none until each arm
    could have shown an outcome as common as 1 in 100: 368 rows, for two arms at 95%.

    Outcomes must be independent, and each arm's mean steady. There is no verdict if both the split
    and the outcomes change along a date. A `group` counts once, by its mean, which must be final
    when you look: prefer a fixed window, such as a user's first week. Rows of totals that differ
    beyond chance count once each, unless they are periods that the arms share. If arms lack
    different shares of outcomes, the verdict must hold whatever those are. If you end an arm that
    is proven `worse`, keep its rows, so that the correction stays.

    Arms are pooled if there are five and one has under 100 events, or three and one has under 10
    rows. That can change `best`, but is never evidence for `stop`.
    """
    table, alpha, sign = read_table(data), risk(confidence), -1 if lower_is_better else 1
    used = [name for name in (arm, outcome, trials, sd, group) if name is not None]
    _check(table, used, group is not None and independent, limits)
    labels = table.labels(arm)
    inferred = kind is None and success is None and trials is None
    every, kind = read_outcomes(table, labels.codes, outcome, trials, sd, kind, success)
    if limits is not None and kind == "rate" and trials is None:
        kind = "count"  # which has been only 0 or 1 so far
    if limits is not None and kind != "amount" and trials is not None:
        raise InputError("with --trials, --limits is for amounts only, and needs --sd COL")
    recorded = Recorded.of(table, labels, every, arm, outcome)
    if trials is None and kind != "rate" and len(recorded.table) == len(recorded.names):
        raise InputError("each arm has one row: if that is a total, give --trials COL")
    rows, clipped = _clipped(recorded.rows, limits, single=trials is None)

    unused = [name for name in table.names if name not in used]
    if group is None and not independent:
        group = find_group(recorded, rows, unused)
    poisson = kind == "count" and trials is not None
    drift = find_drift(recorded.table, rows, unused, group, poisson)
    # Rows keep the noise of a coin, or that which their totals state, unless they are merged.
    exact = kind == "rate" or trials is not None
    if group is not None:
        rows, exact = by_group(recorded, rows, group), False
    elif trials and not independent and is_overdispersed(recorded.table, rows, kind, unused):
        rows, exact = by_row(recorded, rows), False

    moments = rows.moments()
    pool = wants_pooling(kind, moments) if pool is None else pool
    estimates, order = _estimates(rows, kind, pool, exact, sign, confidence)
    figures = np.column_stack([moments.count, recorded.missing, moments.mean, *estimates]).tolist()

    if kind == "rate" and inferred and set(table.labels(outcome).keys) <= {"0", "1"}:
        recorded.assumptions.append(
            "The outcome is taken as 0 or 1. If it can be more: --kind count."
        )
    span = (
        (0.0, 1.0) if kind == "rate" else find_range(recorded, rows, limits, clipped, exact, alpha)
    )
    lead, worse = find_lead(recorded, rows, kind, span, exact, drift, order, sign, alpha)
    return Experiment(
        arms=tuple(Arm(name, *row) for name, row in zip(recorded.names, figures, strict=True)),
        best=recorded.names[order[0]],
        stop=lead is not None and lead > 0,
        lead=lead,
        worse=tuple(recorded.names[arm] for arm in worse),
        confidence=confidence,
        outcome=outcome,
        kind=kind,
        lower_is_better=lower_is_better,
        pooled=pool,
        group=group,
        limits=span.limits if isinstance(span, Extremes) else span,
        limits_from_data=isinstance(span, Extremes),
        missing_rows=recorded.missing_rows,
        assumptions=tuple(recorded.assumptions),
        notes=tuple(recorded.notes),
    )


def _estimates(
    rows: Outcomes, kind: str, pool: bool, exact: bool, sign: int, confidence: float
) -> tuple[list[Floats], Ints]:
    """Return the posterior's columns of `Arm`, and the order of the arms from best to worst."""
    origin = float(np.median(rows.means)) if kind == "amount" else 0.0
    means = posteriors(kind, replace(rows, means=rows.means - origin).moments(), pool, exact)
    centres = [origin + x for x in (means.mean(), *means.interval(confidence))]
    order = np.argsort(-sign * means.mean(), kind="stable")
    return [*centres, *chances_and_losses(means, sign)], order


def _check(table: Table, used: list[str], clash: bool, limits: Limits | None) -> None:
    for name in used:
        table.require(name)
        if used.count(name) > 1:
            raise InputError(f"column {listing([name])} is given for two purposes")
    if clash:
        raise InputError("give --group or --independent, not both")
    if limits is not None and not (len(limits) == 2 and -np.inf < limits[0] < limits[1] < np.inf):
        raise InputError("--limits takes two finite numbers, the lower first")


def _clipped(rows: Outcomes, limits: Limits | None, single: bool) -> tuple[Outcomes, int]:
    """Return the rows within the limits, and how many were moved. Totals are only checked."""
    if limits is None:
        return rows, 0
    if single:
        held = np.clip(rows.means, *limits)
        return replace(rows, means=held), int(np.sum(held != rows.means))
    room = (rows.means - limits[0]) * (limits[1] - rows.means)
    if np.any(rows.variances > 1.01 * room):
        raise InputError("these totals can't come from outcomes within --limits")
    return rows, 0
