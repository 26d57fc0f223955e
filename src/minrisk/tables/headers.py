"""Which of a file's first rows name its columns."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from minrisk.errors import InputError
from minrisk.tables.cells import MARKERS, WORDS
from minrisk.tables.errors import NeedsOption, NoRows
from minrisk.tables.likeness import FirstRows
from minrisk.tables.numbers import are_numbers
from minrisk.tables.source import ReadOptions
from minrisk.tables.table import tidy
from minrisk.words import counted

Row = tuple[int, list[str]]  # a line number and its cells


class Header(NamedTuple):
    """The column names, which stand on the lines `first` to `line`, and notes on them.

    The data starts after `line`. With no header, `first` is None.
    """

    first: int | None
    line: int
    names: list[str]
    notes: list[str]


def find_header(lines: Iterable[Row], options: ReadOptions) -> Header:
    """The header among the first rows."""
    skip = set(options.skip or ())
    top = list(
        islice((row for row in lines if row[0] not in skip), 100 + max(options.header or 0, 0))
    )
    if not (rows := [row for row in top if filled(row[1])]):
        raise NoRows("the file is empty")
    blank = [not filled(cells) for _, cells in top]
    apart = [above for above, own in pairwise([False, *blank]) if not own]
    if options.header == 0:
        found = _numbered(rows)
    elif options.header is not None:
        found = _given(rows, options.header)
    elif options.corner is not None:
        found = _of_row(rows[_with_corner(rows, apart, options.corner)])
    else:
        found = _detected(rows, apart)
    notes = [f"left out {counted(len(skip), 'line')} named by --skip"] if skip else []
    if found.first is None and rows[0][0] <= found.line:
        notes.append(f"took line {found.line + 1} as the first row, leaving out the lines above")
    elif found.first is not None and rows[0][0] < found.first:
        notes.append(
            f"took line {found.first} as the header, leaving out the lines above; see --header"
        )
    return found._replace(notes=notes + found.notes)


def filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def is_text(cell: str) -> bool:
    return cell.strip().lower() not in {"", *MARKERS, *WORDS}


def _of_row(row: Row) -> Header:
    return Header(row[0], row[0], [tidy(cell) for cell in row[1]], [])


def _given(rows: list[Row], line: int) -> Header:
    if not (chosen := [row for row in rows if row[0] == line]):
        raise InputError(f"--header {line}: that line holds no column names")
    return _of_row(chosen[0])


def _numbered(rows: list[Row]) -> Header:
    """Names for a table that has none. Rows may have gaps, so only a lone cell is a title."""
    width = Counter(len(cells) for _, cells in rows[len(rows) // 2 :]).most_common(1)[0][0]
    line, cells = next(row for row in rows if len(row[1]) > 1 or width == 1)
    names = [f"column_{place + 1}" for place in range(len(cells))]
    return Header(None, line - 1, names, [])


def _with_corner(rows: list[Row], apart: list[bool], corner: str) -> int:
    """The row that starts with this name, unless the rows above it may be the table's own."""
    for index, (_, cells) in enumerate(rows):
        own = filled(cells)
        if len(own) > 1 and own[0].casefold() == corner:
            if apart[index] or all(len(filled(above)) < len(own) for _, above in rows[:index]):
                return index
            break
    return _below_titles(rows)


def _detected(rows: list[Row], apart: list[bool]) -> Header:
    """`apart` marks the rows that follow a blank line."""
    first = FirstRows([cells for _, cells in rows])
    index = _below_preamble(rows, apart, first, _below_titles(rows))
    line = rows[index][0]
    for upper in (index, index - 1):
        adjacent = 0 <= upper < len(rows) - 1 and not apart[upper + 1]
        if adjacent and (found := _of_two_rows(rows, upper, first, upper < index)):
            return found
    if (signs := first.signs_of_data(index)) > 1:
        raise NeedsOption(
            f"line {line} looks like a row of data, so the table seems to have no header",
            f"add one, or pass --header 0 if there is none, or --header {line} if that line is it",
        )
    found = _of_row(rows[index])
    if signs or are_numbers(found.names).all():
        what = "is like the rows below it" if signs else "holds only numbers"
        found.notes.append(
            f"line {line} {what}, but was taken as the column names; if there are none, "
            "pass --header 0"
        )
    return found


def _below_titles(rows: list[Row]) -> int:
    """The first row, unless it and those after it are too sparse to be more than a title."""
    widths = [len(filled(cells)) for _, cells in rows]
    usual = np.median(widths[len(widths) // 2 :])
    for i, (_, cells) in enumerate(rows):  # such as Customer:,ACME
        widths[i] = 1 if widths[i] < usual and cells[0].strip().endswith(":") else widths[i]
    index = next((i for i, width in enumerate(widths) if width > max(1, usual / 2)), 0)
    if usual < 2:
        return _lone_header(rows)
    numbers = are_numbers(filled(rows[index][1]))
    titled = widths[0] == 1 and rows[0][1][0].strip() and not numbers[0]
    return index if titled or not numbers.any() else 0


def _lone_header(rows: list[Row]) -> int:
    """In one column, the header is the text between a blank line and the first number."""
    first = int(are_numbers([filled(cells)[0] for _, cells in rows]).argmax())
    if first < 2 or rows[first - 1][0] == rows[first - 2][0] + 1:
        return 0
    return first - 1 if is_text(filled(rows[first - 1][1])[0]) else 0


def _below_preamble(rows: list[Row], apart: list[bool], first: FirstRows, start: int) -> int:
    """The row of names under any `key,value` lines that begin at `start`."""
    widest = 0
    for index in range(start + 1, len(rows) - 1):
        above, (line, cells) = rows[index - 1][1], rows[index]
        widest = max(widest, len(filled(above)))
        short = len(above) < len(rows[-1][1]) == len(cells)  # so it can't be the header
        if (len(filled(above)) > 2 and not short) or _indent(above) > _indent(cells):
            break
        width = len(filled(cells))
        # In two columns, only a blank line sets the table apart.
        only_gap = width == 2 and apart[index] and not any(apart[index + 1 :])
        if not (width > max(widest, 1) or only_gap) or len(rows[index + 1][1]) < width:
            continue
        if not apart[index] and are_numbers(filled(cells)).all():
            continue
        plain = short and apart[index] and not first.signs_of_data(index)
        if plain or first.are_names(index, apart[index]):
            between = [first.fits(row, index + 1) for row in range(start + 1, index)]
            again = set(filled(rows[start][1])) <= set(filled(cells))  # as in two files joined
            if between and (again or all(between)):
                raise NeedsOption(
                    f"line {line} looks like a header, and so does line {rows[start][0]}",
                    f"choose with --header {line} or --header {rows[start][0]}",
                )
            return index
    return start


def _indent(cells: list[str]) -> int:
    return next(place for place, cell in enumerate(cells) if cell.strip())


def _of_two_rows(rows: list[Row], index: int, first: FirstRows, sparse: bool) -> Header | None:
    """The header, if this row names groups of columns, and the next the columns in them.

    A `sparse` row has passed for a title, and stays one unless the names below it repeat.
    """
    (top, upper), (line, lower) = (
        (line, [tidy(cell) for cell in cells]) for line, cells in rows[index : index + 2]
    )
    named = filled(lower)
    distinct = len(set(named)) == len(named)
    if sparse and (distinct or (len(filled(upper)) == 1 and upper[0])):
        return None
    upper += [""] * (len(lower) - len(upper))
    groups = upper[: len(lower)]
    for place in range(1, len(lower)):  # a group's name is written once, over its first column
        if not groups[place] and lower[place] and lower[place - 1]:
            groups[place] = groups[place - 1]
    spans = any(a and a == b for a, b in pairwise(groups))
    if not spans or filled(upper[len(lower) :]) or not first.are_names(index + 1):
        return None
    whole = all(name or not group for group, name in zip(groups, lower, strict=True))
    if distinct and whole and len(set(filled(upper))) == len(filled(upper)):
        note = f"took line {line} as the header, leaving out the names above it; see --header"
        return Header(top, line, lower, [note])
    names = [" ".join(dict.fromkeys(filled([*pair]))) for pair in zip(groups, lower, strict=True)]
    note = f"joined lines {top} and {line} into the column names; see --header"
    if index + 2 < len(rows) and len(set(filled(upper))) < len(filled(upper)):
        # pandas, which repeats a group's name, gives the names of its index a line of their own.
        after, own = rows[index + 2][0], filled(rows[index + 2][1])
        leading = own == filled(rows[index + 2][1][: len(own)]) and len(own) < len(names)
        if leading and not any(upper[: len(own)] + lower[: len(own)]):
            names[: len(own)], line = map(tidy, own), after
            note = f"joined lines {top} to {line} into the column names; see --header"
    return Header(top, line, names, [note])
