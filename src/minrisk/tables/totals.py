"""Rows at the foot of a table that sum it up, and are no data."""

import re

import numpy as np
import polars as pl

from minrisk.errors import InputError
from minrisk.tables.numbers import Readings, are_numbers
from minrisk.tables.source import ReadOptions

FOOT = 3  # rows: the totals, and perhaps an average or a footer below them

_WORD = r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt(ergebnis|summe)?|totale|totaal)"
_LABEL = re.compile(rf"{_WORD}( (general|général|geral|complessivo))? ?:?")
_OPENING = re.compile(rf"{_WORD}\b.*|(average|mean) ?:?")


def totals(frame: pl.DataFrame, lines: list[int], options: ReadOptions) -> tuple[int, list[str]]:
    """How many of the last rows to leave out, and a note. `lines` ends with those rows' lines."""
    if options.totals == "keep" or not (rows := _foot(frame)):
        return 0, []
    line, below = lines[-rows], ", and the rest below it" * (rows > 1)
    if options.totals is None:
        raise InputError(
            f"line {line} looks like a row of totals; pass --totals drop or --totals keep"
        )
    return rows, [f"left out the totals on line {line}{below}"]


def repeats_label(frame: pl.DataFrame, row: tuple[str, ...]) -> bool:
    """Whether the row's first word is in its column already, and so is no label for totals."""
    words = [i for i, number in enumerate(are_numbers(list(row))) if row[i].strip() and not number]
    return bool(words) and row[words[0]].strip() in frame.to_series(words[0]).str.strip_chars()


def _foot(frame: pl.DataFrame) -> int:
    for rows in range(min(FOOT, len(frame) - 2), 0, -1):
        below = frame.tail(rows - 1).rows()
        if all(map(_is_footer, below)) and _ends_in_totals(frame.head(len(frame) - rows + 1)):
            return rows
    return 0


def _is_footer(row: tuple[str, ...]) -> bool:
    filled = [cell for cell in map(str.strip, row) if cell]
    lone = len(filled) == 1 < len(row) and not are_numbers(filled)[0]
    return lone or any(map(_OPENING.fullmatch, filled[:1]))


def _ends_in_totals(frame: pl.DataFrame) -> bool:
    """Whether the last row has a word such as Total, new to its column, or a sum among blanks."""
    last = [cell.strip() for cell in frame.row(-1)]
    numbers = are_numbers(last)
    words = [i for i, cell in enumerate(last) if cell and not numbers[i]]
    if words:
        label = last[words[0]]
        # Total Energies may be a customer, but then the row is filled in like any other.
        named = _LABEL.fullmatch(label) or (_OPENING.fullmatch(label) and "" in last)
        return bool(named) and not repeats_label(frame.head(-1), frame.row(-1))
    if 2 * last.count("") > len(last) and set(last) == {"", "0"}:
        return True  # a workbook's formula that no spreadsheet has worked out yet
    return "" in last and any(
        _ends_in_sum(frame.to_series(int(i))) for i in np.flatnonzero(numbers)
    )


def _ends_in_sum(column: pl.Series) -> bool:
    readings = Readings.of(column.str.strip_chars())
    for decimal in ".,":
        values = np.nan_to_num(readings.values(decimal), posinf=0, neginf=0)
        above, last = values[:-1], values[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            share = last / (above.sum() or np.nan)
        # A long column may be only the last piece of its file, which sums to less.
        fits = abs(share - 1) < 1e-3 or (len(above) >= 1000 and above.min() >= 0 and share > 1)
        if fits and np.count_nonzero(above) >= 3 and abs(last) > np.abs(above).max():
            return True
    return False
