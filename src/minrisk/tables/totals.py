"""Rows at the foot of a table that sum it up, and are no data."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.tables.numbers import Readings, are_numbers
from minrisk.tables.source import ReadOptions
from minrisk.words import counted

END = 5  # rows: two of data, the totals, and perhaps an average and a footer below them

Above = Callable[[int, int], Iterable[pl.Series]]
"""Given a column's place and a count of last rows, the cells above those, in parts going up."""

_WORD = r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt(ergebnis|summe)?|totale|totaal)"
_LABEL = re.compile(rf"{_WORD}( (general|général|geral|complessivo))? ?:?")
_OPENING = re.compile(rf"{_WORD}\b.*|(average|mean) ?:?")


def left_out(lines: list[int], options: ReadOptions) -> list[str]:
    """A note on the lines of totals, which are left out only if the options say so."""
    if not lines:
        return []
    more = f", and {counted(len(lines) - 1, 'more line')} below it" * (len(lines) > 1)
    if options.totals is None:
        raise InputError(
            f"line {lines[0]} looks like a row of totals{more}; pass --totals drop or --totals keep"
        )
    return [f"left out the totals on line {lines[0]}{more}"]


def total_rows(last: list[list[str]], above: Above) -> int:
    """How many of the last `END` rows are the totals, or lie below them."""
    last = [[cell.strip() for cell in row] for row in last]
    for rows in range(len(last) - 2, 0, -1):
        row, *below = last[-rows:]
        if all(map(_is_footer, below)) and _are_totals(row, rows, above):
            return rows
    return 0


def _is_footer(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    lone = len(filled) == 1 < len(row) and not are_numbers(filled)[0]
    return lone or any(map(_OPENING.fullmatch, filled[:1]))


def _are_totals(row: list[str], foot: int, above: Above) -> bool:
    """Whether the row has a word such as Total, new to its column, or a sum among blanks."""
    numbers = are_numbers(row)
    words = [i for i, cell in enumerate(row) if cell and not numbers[i]]
    if words:
        label = row[words[0]]
        # Total Energies may be a customer, but then the row is filled in like any other.
        named = _LABEL.fullmatch(label) or (_OPENING.fullmatch(label) and "" in row)
        return bool(named) and not any(label in cells for cells in above(words[0], foot))
    if 2 * row.count("") > len(row) and set(row) == {"", "0"}:
        return True  # a workbook's formula that no spreadsheet has worked out yet
    return "" in row and any(_is_sum(row[i], above(int(i), foot)) for i in np.flatnonzero(numbers))


@np.errstate(all="ignore")
def _is_sum(cell: str, above: Iterable[pl.Series]) -> bool:
    """Whether the cell sums three or more smaller numbers, with either decimal mark."""
    last, total, count, largest = _values(pl.Series([cell]))[:, 0], 0.0, 0, 0.0
    for values in map(_values, above):
        total, count = total + values.sum(1), count + np.count_nonzero(values, 1)
        largest = np.maximum(largest, np.abs(values).max(1))
        passed = (count >= 1000) & (values.min(1) >= 0) & (total > 2 * np.abs(last))
        if np.all(passed | (largest >= np.abs(last))):  # which spares reading a long file again
            return False
    return bool(np.any((np.abs(last / total - 1) < 1e-3) & (count >= 3) & (largest < np.abs(last))))


def _values(cells: pl.Series) -> Floats:
    readings = Readings.of(cells)
    return np.nan_to_num([readings.values(decimal) for decimal in ".,"], posinf=0, neginf=0)
