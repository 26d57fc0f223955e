"""One sheet of a workbook as a table."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing, no_such
from minrisk.tables import grid, limits
from minrisk.tables.headers import Header, find_header
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.table import tidy

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell\s[^>]*?ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_ERROR = re.compile(rb'(\st="e"[^>]*(?<!/)>(?:(?!</(?:\w+:)?c>).)*?<(?:\w+:)?v>)[^<]*', re.DOTALL)
_EARLY = r"^1(89\d|9[0-2]\d)-\d\d-\d\d \d\d:"  # as the library writes a time or a duration
_DAY = 86_400_000  # in milliseconds
_DAMAGED = "it is not a workbook, or it is damaged or locked"


class _Merge(NamedTuple):
    """Cells that show one value, as ranges of places from 0."""

    rows: range
    columns: range


def from_workbook(data: bytes, options: ReadOptions, mended: bool = False) -> Source:
    import fastexcel

    try:
        archive = _opened(data) if data.startswith(b"PK") else None
        book = fastexcel.read_excel(data)
        if options.sheet not in (None, *book.sheet_names):
            raise no_such("sheet", options.sheet, book.sheet_names)
        for name in book.sheet_names if options.sheet is None else [options.sheet]:
            merges = _scan(archive, name) if archive else []
            load = partial(book.load_sheet, name, header_row=None, skip_rows=0)
            if (sheet := load(dtypes="string")).visible == "visible":
                break
        numbers = load(dtypes="float").to_polars()
        cells = _cells(sheet.to_polars(), numbers, load)
        numbers = _own_numbers(cells, numbers, load)
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        ElementTree.ParseError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        if "cell error value" in str(error) and archive and not mended:
            return from_workbook(_with_known_errors(archive), options, mended=True)
        raise InputError(_DAMAGED) from error
    header = find_header(enumerate(map(list, cells.iter_rows()), 1), options)
    left = sheet.selected_columns[0].absolute_index
    header, cells = _unmerged(header, cells, merges, left, options.header is not None)
    below = enumerate(map(list, cells[header.line :].iter_rows()), header.line + 1)
    parts, notes = grid.laid_out(header, [grid.body(below, header.names, options)], options, None)
    if options.sheet is None and len(book.sheet_names) > 1:
        sheets = listing(book.sheet_names)
        notes.insert(0, f"read {name!r}, the first visible of the sheets {sheets}; see --sheet")
    fractions = numbers[header.line :].select((pl.all() % 1 > 0).any()).row(0)
    numeric = frozenset(name for place, name in parts[0].columns.items() if fractions[int(place)])
    return replace(grid.whole(parts, notes), sheets=len(book.sheet_names), numeric=numeric)


def _opened(data: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(data))
    limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()))
    if archive.testzip():  # the sizes are as stated
        raise InputError(_DAMAGED)
    return archive


def _with_known_errors(archive: zipfile.ZipFile) -> bytes:
    """The workbook with `#N/A` for every error. The library stops at newer ones, as `#SPILL!`."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as mended:
        for name in archive.namelist():
            data = archive.read(name)
            mended.writestr(name, _ERROR.sub(rb"\1#N/A", data) if "sheets/" in name else data)
    return stream.getvalue()


def _scan(archive: zipfile.ZipFile, sheet: str) -> list[_Merge]:
    """The merged cells, which the library doesn't give, after a check of the sheet's size.

    The library sets memory aside for every cell up to the last one that is filled.
    """
    rows, letters, merged, rest = 0, {b""}, set(), b""
    for member in _members(archive, sheet):
        with archive.open(member) as stream:
            while block := stream.read(1 << 20):
                if cells := _FILLED_CELL.findall(rest + block):
                    letters.update(column for column, _ in cells)
                    rows = max(rows, int(cells[-1][1]))
                if b"mergeCell" in rest + block:
                    merged.update(_MERGED.findall(rest + block))
                rest = block[block.rfind(b"</") :][-500:]
    limits.check_span(rows, max(map(_number, letters)))
    return [
        _Merge(range(int(top) - 1, int(bottom)), range(_number(left) - 1, _number(right)))
        for left, top, right, bottom in sorted(merged)
    ]


def _number(letters: bytes) -> int:
    return sum(26**k * (letter - 64) for k, letter in enumerate(letters[::-1]))


def _members(archive: zipfile.ZipFile, sheet: str) -> list[str]:
    """Where an xlsx file keeps this sheet."""
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book, links = (
        ElementTree.fromstring(archive.read(name))
        for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    chosen = [each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet]
    ids = [value for each in chosen[:1] for key, value in each.items() if key.endswith("}id")]
    files = [PurePosixPath(link.attrib["Target"]).name for link in links if link.get("Id") in ids]
    return [name for name in archive.namelist() if PurePosixPath(name).name in files]


def _unmerged(
    header: Header, cells: pl.DataFrame, merges: list[_Merge], left: int, fixed: bool
) -> tuple[Header, pl.DataFrame]:
    """Each merged value in all the cells that show it.

    The frame starts at the column `left`. The header is `fixed` if the caller gave its line.
    """
    merges = [m for m in merges if m.rows.start < len(cells) and m.columns.start >= left]
    if not merges:
        return header, cells
    texts, line = cells.to_numpy(writable=True), header.first or 0
    top = line - 1
    alone = (texts != "").sum(1) < 2  # a title or a footnote, and no value of the columns it spans
    # If every name is merged, down or across, then the header may have several lines.
    own = [m for m in merges if m.rows.start == top]
    if own and len(own) >= np.count_nonzero(texts[top] != "") and not fixed:
        line = max(m.rows.stop for m in own)
    named = (texts[top:line] != "").any(0) if line else np.ones(cells.width, bool)
    for rows, columns in merges:
        places = np.arange(columns.start - left, min(columns.stop - left, cells.width))
        if len(places) and not (alone[rows.start] and len(places) > 1):
            across = named[places] & (line > top + 1 or rows.start > top) | (places == places[0])
            texts[rows.start : rows.stop, places[across]] = texts[rows.start, places[0]]
    filled = pl.DataFrame(texts.T.tolist(), cells.schema, orient="col")
    if line == (header.first or 0) and header.first != header.line:  # names that took no merges
        return header, filled
    names = [tidy(" ".join(dict.fromkeys(filter(None, each)))) for each in texts[top:line].T]
    notes = header.notes[: -1 if header.first != header.line else None]  # on another reading
    return header._replace(line=line, names=names, notes=notes), filled


def _cells(texts: pl.DataFrame, numbers: pl.DataFrame, load: Callable[..., Any]) -> pl.DataFrame:
    """The sheet as text, with its times and durations as `h:mm:ss` and not as dates."""
    columns = [_column(*pair) for pair in zip(texts, numbers, strict=True)]
    early = [j for j, column in enumerate(texts) if column.str.contains(_EARLY).any()]
    spans = load(dtypes="duration").to_polars() if early else texts
    for j in early:
        span = spans.to_series(j).dt.total_milliseconds()
        if not len(days := span.drop_nulls().abs().to_numpy() / _DAY):
            continue
        # A time is a count of days from 0. Only its format tells a long duration from a date.
        one = partial(load, skip_rows=span.is_not_null().arg_max(), n_rows=1)
        if (days.min() < 1 and days.max() < 60) or one().selected_columns[j].dtype == "duration":
            clocks = pl.Series([None if ms is None else _clock(ms) for ms in span])
            columns[j] = columns[j].zip_with(span.is_null(), clocks)
    return pl.DataFrame(columns)


def _own_numbers(
    cells: pl.DataFrame, numbers: pl.DataFrame, load: Callable[..., Any]
) -> pl.DataFrame:
    """Less those that the library made from text, where `1.250` may be over a thousand."""
    if not any(column.str.contains(r"^[+-]?[1-9]\d{0,2}\.\d{3}$").any() for column in cells):
        return numbers
    truths = load(dtypes="boolean").to_polars()  # which it gives for any number, and no text
    return pl.DataFrame([a.set(b.is_null(), None) for a, b in zip(numbers, truths, strict=True)])


def _clock(milliseconds: int) -> str:
    minutes, rest = divmod(abs(milliseconds), 60_000)
    text = f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}".removesuffix(".000")
    return "-" * (milliseconds < 0) + text


def _column(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A sheet's column as text, with the digits that the library's own text rounds away."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, texts)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}").fill_null("")
