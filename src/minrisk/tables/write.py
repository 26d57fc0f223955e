"""Writing a table in the format that its file name asks for."""

import gzip
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from minrisk.atomic import replacing
from minrisk.errors import InputError, listing
from minrisk.tables.cells import as_text, is_opaque
from minrisk.tables.numbers import Readings
from minrisk.tables.parquet import write_parquet
from minrisk.tables.table import Table

_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHEET_ROWS = 1_048_575


def write_table(table: Table, path: str | os.PathLike[str] | None) -> None:
    """Write the whole table or nothing. With no path, write CSV to standard output."""
    _write([table], path, table.source.path, Table.to_polars)


def write_blocks(
    tables: Iterable[Table], path: str | os.PathLike[str] | None, origin: Path | None
) -> None:
    """As `write_table`, for a table that comes in blocks. Its text stays text, to fit them all."""
    _write(tables, path, origin, lambda table: table.source.frame)


def _write(
    tables: Iterable[Table],
    path: str | os.PathLike[str] | None,
    origin: Path | None,
    typed: Callable[[Table], pl.DataFrame],
) -> None:
    if path is None or path == "-":
        for text in _delimited(tables, ","):
            if sys.stdout.isatty():  # which would obey them
                text = _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
            if hasattr(sys.stdout, "buffer"):  # UTF-8 whatever the locale
                sys.stdout.flush()
                sys.stdout.buffer.write(text.encode())
            else:
                sys.stdout.write(text)
        sys.stdout.flush()
        return
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix or ".csv"
    if suffix not in _FORMATS:
        raise InputError(f"can't write {listing([suffix])} files; choose from {listing(_FORMATS)}")
    if origin and origin.is_file() and os.path.exists(path) and origin.samefile(path):
        raise InputError(f"{os.fspath(path)!r} is the input; choose another name for the output")
    if origin and origin.is_dir() and Path(path).resolve().is_relative_to(origin):
        raise InputError(f"{os.fspath(path)!r} is in the input's folder; choose another place")
    with replacing(path) as file, ExitStack() as stack:
        stream: Any = file
        if name.endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        if suffix in (".csv", ".tsv"):
            stream.writelines(t.encode() for t in _delimited(tables, ",\t"[suffix == ".tsv"]))
            return
        frames = (_storable(typed(table)) for table in tables)
        if suffix == ".xlsx":
            stream.write(_workbook(frames))
        elif suffix == ".parquet":
            write_parquet(frames, stream)
        else:
            stream.writelines(frame.write_ndjson().encode() for frame in frames)


def _storable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(as_text(s) for s in frame if s.dtype in (pl.Object, pl.Binary))


def _delimited(tables: Iterable[Table], separator: str) -> Iterator[str]:
    for k, table in enumerate(tables):
        if not k:
            header = pl.DataFrame([_defused(pl.Series(table.names)).to_list()], orient="row")
            yield header.write_csv(separator=separator, include_header=False)
        series = map(table.series, table.names)
        body = pl.DataFrame([s if s.dtype.is_numeric() else _defused(as_text(s)) for s in series])
        yield body.fill_nan(None).write_csv(separator=separator, include_header=False)


def _defused(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and `-` need none."""
    risky = texts.str.contains(r"^\s*[=+@-]") & texts.str.contains(r"[^\s+-]")
    if risky.any():
        numbers = Readings.of(texts.fill_null("").str.strip_chars()).readable
        texts = ("'" + texts).zip_with(risky & ~pl.Series(numbers), texts).alias(texts.name)
    return texts.replace("", None)  # or the writer would quote it


def _workbook(frames: Iterable[pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    blocks, stream = [], io.BytesIO()
    for frame in frames:
        blocks.append(frame)
        if sum(map(len, blocks)) > _SHEET_ROWS:
            raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows; write CSV or Parquet")
    frame = pl.concat(blocks, how="vertical_relaxed")

    settings = {"in_memory": True, "default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with Workbook(stream, settings) as book:
        sheet = book.add_worksheet()
        clock = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        for column, series in enumerate(frame):
            style = clock if series.dtype == pl.Datetime else None
            if is_opaque(series) or series.dtype in (pl.Time, pl.Duration):
                series = as_text(series)
            for row, cell in enumerate([series.name, *series.to_list()]):
                if cell is None or cell == "" or cell != cell:
                    continue
                # A sheet's numbers are finite and hold 15 digits.
                too_big = cell in (float("inf"), -float("inf")) or (
                    isinstance(cell, int) and abs(cell) >= 10**15
                )
                if isinstance(cell, str) or too_big:
                    failed = sheet.write_string(row, column, str(cell))
                else:
                    failed = sheet.write(row, column, cell, style)
                if failed:
                    where = f"row {row} of column {listing([series.name])}"
                    raise InputError(f"{where} is past what a sheet holds; write CSV or Parquet")
    return stream.getvalue()
