"""From a table of an experiment to its posteriors and its verdict."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.bounds.checks import risk
from minrisk.errors import InputError, listing
from minrisk.sequential.experiments import units, verdict
from minrisk.sequential.experiments.chances import chances_and_losses
from minrisk.sequential.experiments.drift import find_drift
from minrisk.sequential.experiments.experiment import Arm, Experiment, range_words
from minrisk.sequential.experiments.extremes import Extremes, rows_needed
from minrisk.sequential.experiments.outcomes import Outcomes, read_outcomes
from minrisk.sequential.experiments.posteriors import posteriors, wants_pooling
from minrisk.tables import Table, read_table
from minrisk.tables.values import group_codes
from minrisk.words import counted

_MOST_ARMS = 10_000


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

    absent = (every.arms >= 0) & np.isnan(every.means)
    kept = (every.arms >= 0) & ~absent & (every.counts > 0)
    present, places = np.unique(every.arms[kept], return_inverse=True)
    names = [str(labels.values[code]) for code in present]
    if not 2 <= len(names) <= _MOST_ARMS:
        raise InputError(
            f"column {listing([arm])} has {counted(len(names), 'arm')} with outcomes; "
            f"a comparison takes from 2 to {_MOST_ARMS:,}"
            + f". {listing([outcome])} is missing in {counted(absent.sum(), 'row')}"
            * bool(absent.any())
        )
    rows = replace(every.take(kept), arms=places)
    if trials is None and kind != "rate" and len(places) == len(names):
        raise InputError("each arm has one row: if that is a total, give --trials COL")
    seen = rows.totals(rows.counts)
    blanks = np.bincount(every.arms[absent], every.counts[absent], len(labels.keys))
    missing = blanks[present].astype(float)
    notes, assumptions = list(labels.notes), []
    for gone, column in (every.arms < 0, arm), (absent, outcome):
        if gone.any():
            notes.append(f"left out {counted(gone.sum(), 'row')} with no {listing([column])}")

    rows, clipped = _held(rows, limits, single=trials is None)
    unused = [name for name in table.names if name not in used]
    others = [] if independent else unused
    table, lumps = table.take(kept), False
    if group is None and (group := units.find_group(table, rows, others)):
        notes.append(f"{listing([group])} repeats, so it is taken as --group; see --independent")
    drift = find_drift(table, rows, unused, group, poisson=kind == "count" and trials is not None)
    if group is not None:
        rows = units.grouped(rows, group_codes(table, group), group, notes)
        assumptions.append(
            f"Each {listing([group])} counts once, by the mean of its rows. "
            "The guarantee is strict if that mean is final when you look."
        )
    elif lumps := bool(trials and not independent and units.are_lumps(table, rows, kind, others)):
        rows = rows.by_unit(np.arange(len(table)))
        assumptions.append(
            "An arm's rows differ more than independent trials would, so each row counts once, "
            "by its mean. --independent counts every trial."
        )
    totals = trials is not None and group is None and not lumps

    arms = rows.moments()
    pool = wants_pooling(kind, arms) if pool is None else pool
    origin = float(np.median(rows.means)) if kind == "amount" else 0.0
    centred = replace(rows, means=rows.means - origin).moments()
    exact = totals or (kind == "rate" and group is None and not lumps)
    means = posteriors(kind, centred, pool, exact)
    chances, losses = chances_and_losses(means, sign)
    order = np.argsort(-sign * means.mean(), kind="stable")

    uneven = verdict.unevenly_missing(seen, missing)
    span: verdict.Limits | Extremes | None = limits
    needed, wants_range = rows_needed(len(names), alpha), kind != "rate" and not totals
    if kind == "rate":
        span = limits = 0.0, 1.0
        if inferred and not set(table.labels(outcome).keys) - {"0", "1"}:
            assumptions.append("The outcome is taken as 0 or 1. If it can be more: --kind count.")
    elif limits is not None:
        assumptions.append(range_words(limits, False, clipped))
    elif wants_range and arms.count.min() >= needed and np.ptp(rows.means):
        span = Extremes.of(rows, needed)
        assumptions.append(range_words(limits := span.limits, True, 0))
    lead = None
    if empty := sorted(set(map(str, labels.values)) - set(names)):
        assumptions.append(f"There are no outcomes yet for {listing(empty)}.")
    elif drift is not None:
        assumptions.append(
            f"Both the split and the outcomes change with {listing([drift])}, so an arm may only "
            "have had better days. Compare the rows from a time with one split."
        )
    elif span is not None:
        lost = uneven * missing * arms.count / seen
        lead = verdict.bounded_lead(rows, span, lost, order, sign, alpha)
    elif wants_range:
        assumptions.append(
            f"To read a range from the rows takes {needed:,} outcomes in each arm, not all equal, "
            f"since fewer can hide a rare large one; {listing([names[arms.count.argmin()]])} has "
            f"{arms.count.min():,.0f}. For a verdict sooner, fix --limits LOW HIGH."
        )
    elif kind == "amount":
        assumptions.append("A verdict on totals of amounts needs --limits LOW HIGH.")
    elif not uneven:
        lead = verdict.poisson_lead(arms, order, sign, alpha)
        assumptions.append("The verdict assumes that events come independently (Poisson).")
    if uneven:
        assumptions.append(
            "The arms lack different shares of their outcomes, so the verdict has to hold "
            "whatever the missing ones are. If a blank means 0, write 0."
        )
    elif missing.any():
        assumptions.append("The verdict is about recorded outcomes only.")

    centres = [origin + x for x in (means.mean(), *means.interval(confidence))]
    figures = np.column_stack([arms.count, missing, arms.mean, *centres, chances, losses])
    return Experiment(
        arms=tuple(Arm(name, *row) for name, row in zip(names, figures.tolist(), strict=True)),
        best=names[order[0]],
        stop=lead is not None and lead > 0,
        lead=lead,
        confidence=confidence,
        outcome=outcome,
        kind=kind,
        lower_is_better=lower_is_better,
        pooled=pool,
        group=group,
        limits=limits,
        limits_from_data=isinstance(span, Extremes),
        missing_rows=int(np.sum(absent | (every.arms < 0))),
        assumptions=tuple(assumptions),
        notes=tuple(notes),
    )


def _check(table: Table, used: list[str], clash: bool, limits: verdict.Limits | None) -> None:
    for name in used:
        table.require(name)
        if used.count(name) > 1:
            raise InputError(f"column {listing([name])} is given for two purposes")
    if clash:
        raise InputError("give --group or --independent, not both")
    if limits is not None and not (len(limits) == 2 and -np.inf < limits[0] < limits[1] < np.inf):
        raise InputError("--limits takes two finite numbers, the lower first")


def _held(rows: Outcomes, limits: verdict.Limits | None, single: bool) -> tuple[Outcomes, int]:
    """The rows within the limits, and how many were moved. Totals can only be checked."""
    if limits is None:
        return rows, 0
    if single:
        held = np.clip(rows.means, *limits)
        return replace(rows, means=held), int(np.sum(held != rows.means))
    room = (rows.means - limits[0]) * (limits[1] - rows.means)
    if np.any(rows.variances > 1.01 * room):
        raise InputError("these totals can't come from outcomes within --limits")
    return rows, 0
