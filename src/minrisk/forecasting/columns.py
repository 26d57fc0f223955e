"""The table's other columns, as inputs that are known ahead or only afterwards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import listing
from minrisk.forecasting.closures import MOST_FLAG_LEVELS
from minrisk.forecasting.panel import Input, Panel
from minrisk.splits.search import readable
from minrisk.tables import Table
from minrisk.tables.values import categories, quantities

_MOST = 20  # of each kind
_MOST_LEVELS = 250
_MOST_STALE = 0.05  # of a series' cells, on which a value carried forward may be wrong


def read_inputs(
    table: Table, panel: Panel, names: Sequence[str], notes: list[str]
) -> tuple[Input, ...]:
    """Return the named columns that a model can read, and note how each is used."""
    found, ordered = [], panel.rows.T[panel.rows.T >= 0]
    columns = readable(table, (name for name in names if not table.is_index(name)))
    for column in columns:
        if column.kind == "number":
            found.append(as_input(column.name, quantities(table, column).values, panel))
        elif column.kind == "category":
            keys, codes = categories(table, column.name)
            blank = np.array([key == "" for key in keys])[codes]
            values = _in_order_of_arrival(codes, ordered)
            given = as_input(column.name, np.where(blank, np.nan, 1.0), panel)
            found.append(_input(column.name, values, panel, given.known, int(values.max()) + 1))
    known, past = ([each for each in found if each.known == kind] for kind in (True, False))
    known = [_without_tells(each, panel) for each in known[:_MOST]]
    used = (*known, *past[:_MOST])
    unused = [name for name in names if name not in {each.name for each in used}]
    for group, words in (
        ([each.name for each in known], "known ahead"),
        ([each.name for each in past[:_MOST]], "used only through their past"),
        (unused, "not used"),
    ):
        if group:
            notes.append(f"columns {words}: {listing(group, 12)}")
    hidden = {each.name: each.hidden[:, -1] for each in known if each.hidden is not None}
    if names := [name for name, series in hidden.items() if series.any()]:
        series = np.any(list(hidden.values()), axis=0).sum()
        notes.append(
            f"{listing(names, 12)} can't be used for {series:,} series, whose times with no "
            "sales have no row and so no value; add those rows, with a target of 0"
        )
    return used


def _without_tells(column: Input, panel: Panel) -> Input:
    """Hide a known column from a series once its values would tell which times have a row.

    Where an export leaves out its zeros, a stale value, such as yesterday's weekday, marks a time
    with no sale. The models would learn that, and the backtest would be far too good.
    """
    guessed = (panel.rows < 0) & (panel.y == 0)
    if column.by_time is not None:
        guessed &= np.isnan(column.by_time)
    if not guessed.any():
        return column
    hidden, lag = np.zeros(guessed.shape, bool), panel.horizon  # so as to rest on no later value
    for block in panel.blocks:
        changed = np.abs(np.diff(column.on(panel.rows, block), prepend=np.nan)) > 0
        given = panel.reported[block]
        changes, rows, guesses = (
            x.cumsum(axis=1) for x in (changed & given, given, guessed[block])
        )
        hidden[block, lag:] = (changes * guesses > _MOST_STALE * rows * (rows + guesses))[:, :-lag]
    return replace(column, hidden=hidden)


def as_input(name: str, values: Floats, panel: Panel) -> Input:
    """Return a column of numbers, which is known ahead if the future rows have it as others do."""
    before, after = (values[rows[rows >= 0]] for rows in np.hsplit(panel.rows, [panel.end]))
    past, future = ~np.isnan(before), ~np.isnan(after)
    known = bool(future.any() and future.mean() > past.mean() / 2)
    known = known and bool(after[future].any() or not _follows_sales(values, panel))
    return _input(name, values, panel, known, always=not known or bool(future.all()))


def _follows_sales(values: Floats, panel: Panel) -> bool:
    """Whether it is an amount that is never 0 beside a sale, such as revenue.

    A spreadsheet's formula makes that 0 in the future rows, where it means empty.
    """
    sold = values[panel.rows[panel.reported & (panel.y != 0)]]
    return bool(sold.all() and len(np.unique(sold)) > MOST_FLAG_LEVELS)


def _input(
    name: str, values: Floats, panel: Panel, known: bool, levels: int = 0, always: bool = True
) -> Input:
    by_time = None
    if known and len(panel) > 1:
        grid = np.where(panel.rows >= 0, values[panel.rows], np.nan)
        low, high = np.fmin.reduce(grid), np.fmax.reduce(grid)
        by_time = None if np.any(low < high) else low
    return Input(name, values, known, levels, by_time, always)


def _in_order_of_arrival(codes: Ints, ordered: Ints) -> Floats:
    """Number the levels as they first appear in time, so that later ones renumber none."""
    levels, first = np.unique(codes[ordered], return_index=True)
    rank = np.zeros(codes.max() + 1)
    rank[levels[np.argsort(first)]] = np.minimum(np.arange(len(levels)), _MOST_LEVELS)
    return rank[codes]
