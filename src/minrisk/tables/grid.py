"""From the rows of a text file or a sheet to a table: its header, and which rows are data."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress, islice

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing
from minrisk.tables.cells import MARKERS, WORDS
from minrisk.tables.frames import check_names
from minrisk.tables.limits import check_frame
from minrisk.tables.numbers import are_numbers
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.table import tidy
from minrisk.tables.totals import totals
from minrisk.words import counted

Row = tuple[int, list[str]]  # a line number and its cells


def from_rows(rows: Iterable[Row], options: ReadOptions, separator: str | None) -> Source:
    skip = set(options.skip or ())
    rest: Iterator[Row] = (row for row in rows if row[0] not in skip)
    top = list(islice(rest, 100 + (options.header or 0)))
    line, names = header(top, options)
    notes = [f"left out {counted(len(skip), 'line')} named by --skip"] if skip else []
    if any(number < line and _filled(cells) for number, cells in top):
        notes.append(f"took line {line} as the header, leaving out the lines above; see --header")
    if are_numbers(names).all():
        notes.append(f"line {line} holds only numbers, but was taken as the column names")

    frame, lines, blanks = body(chain((row for row in top if row[0] > line), rest), names)
    if blanks:
        notes.append(f"left out {counted(blanks, 'blank row')}")
    kept = {
        column: name or unnamed(int(column))
        for column, name in zip(frame.columns, names, strict=True)
        if name or (frame[column].str.strip_chars() != "").any()
    }
    check_names(list(kept.values()))
    frame = pl.DataFrame({name: frame[column] for column, name in kept.items()})
    check_frame(frame)
    if len(names) == 1 and (empty := (frame.to_series().str.strip_chars() == "").sum()):
        notes.append(f"read {counted(int(empty), 'blank line')} as missing cells")
    if not lines:
        raise InputError("the table has a header but no rows")

    foot, said = totals(frame, lines, options)
    frame, lines = frame.head(len(frame) - foot), lines[: len(lines) - foot]
    notes += said
    if _starts_with_units(frame):
        notes.append(
            f"line {lines[0]} has text above columns of numbers; "
            f"if it holds units and no data, pass --skip {lines[0]}, "
            f"or if it holds the names, --header {lines[0]}"
        )
    return Source(frame, options, tuple(notes), np.array(lines), separator, is_text=True)


def header(top: list[Row], options: ReadOptions) -> Row:
    """The line that holds the column names, and the names."""
    top = top[: 100 + (options.header or 0)]
    line, cells = _header([row for row in top if _filled(row[1])], options.header)
    return line, [tidy(cell) for cell in cells]


def unnamed(place: int) -> str:
    return f"Unnamed: {place}"  # as pandas names it, so that copies agree


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells) if cell]


def _header(rows: list[Row], line: int | None) -> Row:
    """The first row, unless it and those after it are too sparse to be more than a title."""
    if not rows:
        raise InputError("the file is empty")
    if line is not None:
        chosen = [row for row in rows if row[0] == line]
        if not chosen:
            raise InputError(f"--header {line}: that line holds no column names")
        return chosen[0]
    widths = [len(_filled(cells)) for _, cells in rows]
    usual = np.median(widths[len(widths) // 2 :])
    for i, (_, cells) in enumerate(rows):  # such as Customer:,ACME
        widths[i] = 1 if widths[i] < usual and cells[0].strip().endswith(":") else widths[i]
    index = next((i for i, width in enumerate(widths) if width > max(1, usual / 2)), 0)
    if usual < 2:
        return _lone_header(rows)
    numbers = are_numbers(_filled(rows[index][1]))
    titled = widths[0] == 1 and rows[0][1][0].strip() and not numbers[0]
    return rows[index] if titled or not numbers.any() else rows[0]


def _lone_header(rows: list[Row]) -> Row:
    """In one column, the header is the text between a blank line and the first number."""
    first = int(are_numbers([_filled(cells)[0] for _, cells in rows]).argmax())
    if first < 2 or rows[first - 1][0] == rows[first - 2][0] + 1:
        return rows[0]
    return rows[first - 1] if _is_text(_filled(rows[first - 1][1])[0]) else rows[0]


def _is_text(cell: str) -> bool:
    return cell.strip().lower() not in {"", *MARKERS, *WORDS}


def body(rows: Iterator[Row], names: list[str]) -> tuple[pl.DataFrame, list[int], int]:
    """The data rows, their lines, and how many blank rows lay among them."""
    schema = {str(index): pl.String for index in range(len(names))}
    parts, lines, blanks = [pl.DataFrame(schema=schema)], [], 0
    while batch := list(islice(rows, 20_000)):
        kept = []
        for line, cells in batch:
            if (row := checked(line, cells, names)) is not None:
                kept.append(row)
                lines.append(line)
        blanks += len(batch) - len(kept)
        parts.append(pl.DataFrame(kept, schema, orient="row"))
    return pl.concat(parts, rechunk=True), lines, blanks


def checked(line: int, cells: list[str], names: list[str]) -> list[str] | None:
    """A row at the header's width, or None if blank. In one column, that is a missing cell."""
    width = len(names)
    if len(cells) == width and cells[0].strip() and cells[0] != names[0]:
        return cells
    if width > 1 and not _filled(cells):
        return None
    named = max(index for index, name in enumerate(names) if name) + 1
    if (width > 1 and len(cells) < named) or _filled(cells[width:]):
        raise InputError(
            f"line {line} has {counted(len(cells), 'cell')} but the header has {width} "
            f"({listing(names, 3)}); mend it, or see --skip {line}, --header and --separator"
        )
    if width > 1 and [tidy(cell) for cell in cells] == names:
        raise InputError(f"line {line} repeats the header; leave it out with --skip {line}")
    return (cells + [""] * width)[:width]


def _starts_with_units(frame: pl.DataFrame) -> bool:
    if len(frame) < 4:
        return False
    first, *below = (are_numbers(list(row)) for row in frame.head(4).rows())
    numeric = np.all(below, axis=0)
    return not first.any() and any(map(_is_text, compress(frame.row(0), numeric)))
