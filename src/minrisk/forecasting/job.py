"""`forecast`: decisions for the next steps of some series, with a backtest."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Array, Mask
from minrisk.errors import InputError, listing
from minrisk.forecasting import members
from minrisk.forecasting.backtest import Backtest
from minrisk.forecasting.columns import as_input, read_inputs
from minrisk.forecasting.deciding import Decider, joined
from minrisk.forecasting.newcomers import with_newcomers
from minrisk.forecasting.orders import orders
from minrisk.forecasting.panel import Panel
from minrisk.forecasting.promise import Tracker
from minrisk.forecasting.reading import SeriesRows
from minrisk.forecasting.result import Forecast, History
from minrisk.forecasting.rolling import Fold, anchored_folds, backtest_folds, roll
from minrisk.losses import Loss, LossLike, Squared, as_loss
from minrisk.passes import Progress, one_thread, step
from minrisk.rules.limits import Limits, LimitsLike
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Table, read_table
from minrisk.tables.frames import to_native
from minrisk.training.data import cost_columns
from minrisk.training.target import Target
from minrisk.words import counted

log = logging.getLogger("minrisk")


def forecast(
    data: Any,
    target: str,
    loss: LossLike | None = None,
    *,
    time: str,
    series: str | Iterable[str] | None = None,
    horizon: int | None = None,
    cover: int | None = None,
    limits: LimitsLike = (),
    by: str | None = None,
    baseline: str | None = None,
    absent: str = "auto",
    season: int | None = None,
    ignore: str | Iterable[str] = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> Forecast:
    """Forecast each series, and take the decisions with the least expected loss.

    Args:
        data: A table, with a row for each series and time. Rows at the end with an empty target
            are the future, and carry what is known ahead.
        target: The column to forecast.
        loss: What a miss costs. By default, its square.
        time: The column of dates, or of numbers.
        series: The columns that tell the series apart. By default there is one series.
        horizon: The steps to decide. By default, all the future rows, or else one step.
        cover: Decide one quantity for the sum of so many steps.
        limits: Limits on the decisions, such as `total(decision) <= 500`; or one promise over
            time, such as `share(demand > decision) <= 0.05`.
        by: Each limit on the decisions holds within each value of this column.
        baseline: A column of past decisions, for the backtest to compare with.
        absent: How to read a time with no row: as "zero", as "missing", or by "auto".
        season: The steps in a season, or 1 for none. By default, it is found.
        ignore: Columns not to use.
        seed: Fixes every random choice.
        progress: Called with each finished step's name, the steps done and the steps in all.
    """
    for name, value in {"horizon": horizon, "cover": cover, "season": season}.items():
        if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
            raise InputError(f"the {name} must be a whole number of steps from 1, not {value!r}")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise InputError(f"the seed must be a whole number from 0, not {seed!r}")
    chosen, table = Squared() if loss is None else as_loss(loss), read_table(data)
    target, time, names = table.find(str(target)), table.find(str(time)), _found(table, series)
    roles = [target, time, *names, *_found(table, baseline)]
    if twice := [name for name in roles if roles.count(name) > 1]:
        raise InputError(f"the column {listing(twice[:1])} is given two roles")
    chosen = chosen.for_target(target, ())
    if target in map(table.match, chosen.columns):
        raise InputError(f"the costs read the target {listing([target])}, which the future lacks")
    actions = () if chosen.choices is None else tuple(chosen.actions(()).tolist())
    asked = Limits.of(limits, DecisionSpace(target, (), actions), table)
    if by is not None and not len(asked):
        raise InputError("--by says where the limits hold, so it needs a --limit")
    by, unused = by and table.find(by), {*roles, *_found(table, ignore)}

    with one_thread():
        read = SeriesRows.read(table, target, time, names)
        panel = read.panel(cover or horizon, absent, summed=bool(cover))
        _check(read, panel, chosen, horizon, cover, season)
        wanted, origins = read.wanted(panel)
        others = [name for name in table.names if name not in unused]
        panel = replace(panel, inputs=read_inputs(table, panel, others, read.notes))
        costs = tuple(as_input(*pair, panel) for pair in cost_columns(table, chosen).items())
        if late := [column.name for column in costs if not column.known]:
            read.notes.append(f"the costs take each series' last {listing(late)} for the future")
        tracker = Tracker.of(asked, chosen, len(panel), 1 if cover else panel.horizon)
        if tracker and by is not None and by not in names:
            raise InputError("a promise is kept for each series, so it takes no other --by")
        decider, theirs = (
            Decider(panel, chosen, costs, cover or 1, tracker),
            _baseline(table, baseline, chosen, cover),
        )

        folds = anchored_folds(panel) if tracker else backtest_folds(panel)
        own = np.flatnonzero(wanted.any(axis=1))
        folds.append(Fold(folds[-1].cutoff if tracker else panel.end, own, origins[own]))
        with step("rolling origins"):
            *past, last = roll(panel, folds, cover or 1, season, int(seed), progress)
        # The first fold only teaches the next, unless a promise must count every decision.
        past = past if tracker else past[1:] or past
        scored = [part for each in past if (part := decider.scored(each, theirs))]
        future = orders(read, decider, with_newcomers(read, panel, last), wanted, asked, by)

    labels = read.labels(panel.rows.max(axis=1))
    times = panel.clock.times(np.arange(panel.y.shape[1]))
    notes = tuple(read.notes)
    for note in notes:
        log.log(logging.WARNING if note.startswith("no ") else logging.INFO, "%s", note)
    native = table.source.native
    return Forecast(
        target=target,
        loss=str(chosen),
        step=panel.clock.name,
        seasons=last.seasons,
        horizon=panel.horizon,
        cover=cover,
        series=len(own),
        weights=dict(zip(members.NAMES, last.weights.tolist(), strict=True)),
        skipped=read.skipped,
        notes=notes,
        backtest=Backtest.of(joined(scored), pl.Series(labels), read.times.column(times))
        if scored
        else None,
        promise=tracker and tracker.promise(labels, panel.horizon),
        allocation=future.allocation,
        table=future.table,
        history=History(labels, times, read.times.dated, panel.y, panel.end, future.columns),
        like=None if native is None else to_native(native, np.zeros(0, np.intp), []),
    )


def _found(table: Table, names: str | Iterable[str] | None) -> list[str]:
    return [table.find(str(name)) for name in ([names] if isinstance(names, str) else names or ())]


def _check(
    read: SeriesRows,
    panel: Panel,
    loss: Loss,
    horizon: int | None,
    cover: int | None,
    season: int | None,
) -> None:
    """Refuse what this table can't give, and note what of the request it changes."""
    given = counted(panel.horizon, "step")
    if cover and cover > panel.horizon:
        raise InputError(f"the future rows reach {given} ahead, too few for --cover {cover}")
    if horizon and (horizon != cover if cover else horizon > panel.horizon):
        cause = "--cover sums the next" if cover else "the future rows reach only"
        read.notes.append(f"the horizon of {horizon} is not used: {cause} {given}")
    if season and 2 * season > panel.end:
        raise InputError(f"too short a history: {panel.end} steps are not two seasons of {season}")
    if loss.is_table and loss.takes == "classes":
        seen = np.unique(panel.y[~np.isnan(panel.y)]).tolist()
        loss.for_classes([int(value) if value.is_integer() else value for value in seen])


def _baseline(
    table: Table, name: str | None, loss: Loss, cover: int | None
) -> tuple[Array, Mask] | None:
    """Return each row's past decision, and whether it has one."""
    if name is None:
        return None
    if loss.is_table and cover:
        raise InputError("the actions of a cost table can't be summed; drop --baseline or --cover")
    task: Any = "classification" if loss.is_table else "regression"
    return Target(table.find(name), task).outcomes(table)
