"""Rows that end early, as some programs write those whose last cells are empty.

A row may as well have lost a cell in the middle. Its final cell would then be the last column's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from minrisk.arrays import Array, Mask
from minrisk.tables.dates import Dates
from minrisk.tables.numbers import Readings

MOST = 10_000  # such rows are judged


class ShortRow(NamedTuple):
    line: int
    cells: int
    final: str


def doubtful(rows: Sequence[ShortRow], whole: pl.DataFrame, last: int) -> ShortRow | None:
    """A row that may have its cells out of place. `whole` has rows that reach the column `last`.

    One short row is a slip. Several pass if most final cells suit their own column and not the
    last, and none suits only the last.
    """
    if len(rows) == 1 or whole.is_empty():
        return rows[0]
    finals = pl.Series([row.final for row in rows], dtype=pl.String).str.strip_chars()
    counts, stays = np.array([row.cells for row in rows]), np.zeros(len(rows), bool)
    for count in np.unique(counts).tolist():
        stays[counts == count] = _suit(finals.filter(counts == count), whole.to_series(count - 1))
    moves = _suit(finals, whole.to_series(last))
    if (moves & ~stays).any():
        return rows[int((moves & ~stays).argmax())]
    return None if 2 * np.sum(stays & ~moves) > len(rows) else rows[0]


def _suit(cells: pl.Series, column: pl.Series) -> Mask:
    """Which cells are in the column, or of its kind: numbers, dates, or text that varies."""
    column = column.str.strip_chars()
    seen = cells.is_in(column.implode()).to_numpy()
    column = column.filter(column != "")
    kinds, own = _kinds(column), _kinds(cells)
    open_ended = (own != "text") | (2 * column.n_unique() > len(column))
    return seen | (np.isin(own, kinds) & open_ended)


def _kinds(texts: pl.Series) -> Array:
    kinds = [(texts == "").to_numpy(), Readings.of(texts).readable, Dates.of(texts).readable]
    return np.select(kinds, ["empty", "number", "date"], "text")
