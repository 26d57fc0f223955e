"""The decisions for the future, as a table, under any limits on them as a batch."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.forecasting.combining import Forecasts
from minrisk.forecasting.deciding import Columns, Decider
from minrisk.forecasting.panel import Steps
from minrisk.forecasting.reading import SeriesRows
from minrisk.forecasting.windows import latest
from minrisk.rules.allocation import Allocation
from minrisk.rules.batch import allocate
from minrisk.rules.limits import Limits
from minrisk.rules.menu import Batch
from minrisk.rules.prospects import Prospects
from minrisk.tables import Table
from minrisk.tables.cells import written
from minrisk.training.data import why_uncosted
from minrisk.words import counted


@dataclass(frozen=True, eq=False)
class Orders:
    """The `table` to hand back, and the same rows as columns by series and tick."""

    table: Table
    columns: Columns
    allocation: Allocation | None


def orders(
    read: SeriesRows,
    decider: Decider,
    found: Forecasts,
    wanted: Mask,
    limits: Limits,
    by: str | None,
) -> Orders:
    """Decide the `wanted` cells of the last fold, in the order of the series and then of time."""
    loss, panel = decider.loss, decider.panel
    rows = np.flatnonzero(wanted[decider.window(found.steps)].any(axis=1))
    rows = rows[
        np.argsort(read.codes[panel.rows.max(axis=1)][found.steps.series[rows]], kind="stable")
    ]
    steps, guesses = found.steps.take(rows), found.guesses.take(rows)
    costs, costed = decider.cost_columns(found.steps, ahead=True)
    if not (costed := costed[rows]).any():
        raise InputError(f"no future row can be decided: {why_uncosted(loss)}")
    if not costed.all():
        read.notes.append(
            f"no decision for {counted(np.sum(~costed), 'row')}: {why_uncosted(loss)}"
        )
    made = decider.decided(found, rows, costs, rival=False)
    whole = bool(guesses.whole.all())
    space = replace(limits.space, floor=0.0 if guesses.floored.all() else -np.inf)
    space = replace(space, whole=whole and loss.statistic in ("quantile", "mode"))

    allocation = None
    if len(limits) and not decider.tracker:
        limits = replace(limits, space=space)
        table = _future(read, decider, steps, [*limits.columns, *filter(None, [by])])
        prospects = [
            Prospects(dist, loss, own, limits, {})
            for _, dist, own in decider.beliefs(found, rows, costs)
        ]
        batch = Batch(prospects, space.coded(made["decision"]), table, limits, costed)
        allocation = allocate(batch, by, guesses.closed)
        made["decision"] = space.decoded(allocation.codes)
    expected, start = np.empty(len(rows)), 0
    for own, dist, columns in decider.beliefs(found, rows, costs):
        part = slice(start, start := start + len(own))
        expected[part] = loss.expected(made["decision"][part], dist, columns)

    def shown(values: Floats, as_counts: bool) -> Array:
        return values.clip(-(2.0**62), 2.0**62).astype(np.int64) if as_counts else values

    decisions = shown(made["decision"], space.whole)
    new: dict[str, Array] = {
        "decision": decisions
        if costed.all()
        else np.where(costed, decisions.astype(object), np.array(None)),
        "expected_loss": np.where(costed, expected, np.nan),
        "mean": made["mean"],
    }
    new |= {name: shown(made[name], whole) for name in ("q05", "q50", "q95")}
    if loss.choices is None:
        made["decision"] = np.where(costed, made["decision"], np.nan)
    table = _future(read, decider, steps, []).extended(new)
    if closed := int(guesses.closed.sum()):
        read.notes.append(
            f"no sales are expected on {counted(closed, 'row')}, as closed or not begun"
        )
    return Orders(table, steps._asdict() | made, allocation)


def _future(read: SeriesRows, decider: Decider, steps: Steps, more: list[str]) -> Table:
    """Return the steps' series and times, and the latest value of `more` columns in each series."""
    table, panel, time = read.table, decider.panel, read.times.name

    def last_rows(given: Mask) -> Ints:
        ticks = latest(given)[steps.series, steps.time]
        return np.where(
            ticks >= 0, panel.rows[steps.series, ticks], panel.rows.max(axis=1)[steps.series]
        )

    own, rows = panel.rows[steps.series, steps.time], last_rows(panel.rows >= 0)
    columns = {name: table.series(name).gather(rows) for name in read.names}
    if np.all(own >= 0):
        columns[time] = table.series(time).gather(own)
    else:
        columns[time] = read.times.column(panel.clock.times(steps.time))
    for name in map(table.find, more):
        if name not in columns:
            filled = (written(table.series(name)).fill_null("") != "").to_numpy()
            columns[name] = table.series(name).gather(
                last_rows((panel.rows >= 0) & filled[panel.rows])
            )
    options = replace(table.source.options, decimal=table.decimal if more else None)
    source = replace(table.source, frame=pl.DataFrame(columns), options=options, native=None)
    lines = None if source.lines is None else source.lines[table.rows[rows]]
    return Table.of(replace(source, lines=lines, places=table.places[rows], levels=frozenset()))
