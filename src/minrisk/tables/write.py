"""Writing a table to a database, or in the format that its file name asks for."""

import gzip
import io
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from minrisk.atomic import is_stream, rehearse, replacing
from minrisk.errors import InputError, listing
from minrisk.tables.cells import are_uuids, is_opaque, widened, written
from minrisk.tables.folders import Glob, check_apart
from minrisk.tables.formulas import guarded
from minrisk.tables.frames import stacked
from minrisk.tables.parquet import write_parquet
from minrisk.tables.sql import Destination
from minrisk.tables.table import Table

_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHEET_ROWS = 1_048_575
_FIRST_DAY = datetime(1900, 3, 1)  # that a sheet counts rightly


def write_table(
    table: Table,
    path: str | os.PathLike[str] | None,
    *,
    into: str | None = None,
    if_exists: str = "fail",
) -> None:
    """Write the whole table or nothing. With no path, write CSV to standard output.

    With `into`, a table's name, `path` is a database. `if_exists` is fail, append or replace.
    """
    _write([table], path, table.source.path, Table.to_polars, into, if_exists)


def write_blocks(
    tables: Iterable[Table],
    path: str | os.PathLike[str] | None,
    origin: Path | Glob | None,
    *,
    into: str | None = None,
    if_exists: str = "fail",
) -> None:
    """As `write_table`, for a table that comes in blocks. Its text stays text, to fit them all."""
    _write(tables, path, origin, lambda table: table.source.frame, into, if_exists)


def check_writable(
    path: str | os.PathLike[str] | None, into: str | None = None, if_exists: str = "fail"
) -> None:
    """Before any long work: the file, or the database's table, can be written as asked."""
    if destination := Destination.of(path, into, if_exists):
        destination.check()
    elif path is not None and path != "-":
        table_format(path)
        rehearse(path)


def table_format(path: str | os.PathLike[str]) -> str:
    """The suffix that says how a file is written. A name without one is CSV."""
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix or ".csv"
    if suffix not in _FORMATS:
        raise InputError(f"can't write {listing([suffix])} files; choose from {listing(_FORMATS)}")
    return suffix


def _write(
    tables: Iterable[Table],
    path: str | os.PathLike[str] | None,
    origin: Path | Glob | None,
    typed: Callable[[Table], pl.DataFrame],
    into: str | None,
    if_exists: str,
) -> None:
    if destination := Destination.of(path, into, if_exists):
        destination.write(tables, typed)
        return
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
    name, suffix = Path(path).name.lower(), table_format(path)
    check_apart(path, origin)
    with replacing(path) as file, ExitStack() as stack:
        stream: Any = file
        if name.endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        if suffix in (".csv", ".tsv"):
            stream.writelines(t.encode() for t in _delimited(tables, ",\t"[suffix == ".tsv"]))
            return
        frames = (_storable(typed(table), suffix == ".parquet") for table in tables)
        if suffix == ".xlsx":
            stream.write(_workbook(frames))
        elif suffix == ".parquet":
            write_parquet(frames, stream, None if is_stream(path) else Path(path).resolve().parent)
        else:
            stream.writelines(frame.write_ndjson().encode() for frame in frames)


def _storable(frame: pl.DataFrame, takes_bytes: bool) -> pl.DataFrame:
    odd = (s for s in frame if s.dtype in (pl.Object, pl.Binary))
    return frame.with_columns(
        written(s) for s in odd if s.dtype == pl.Object or not takes_bytes or are_uuids(s)
    )


def _delimited(tables: Iterable[Table], separator: str) -> Iterator[str]:
    for k, table in enumerate(tables):
        if not k:
            header = pl.DataFrame([_cells(pl.Series(table.names)).to_list()], orient="row")
            yield header.write_csv(separator=separator, include_header=False)
        body = pl.DataFrame([_cells(table.series(name)) for name in table.names]).fill_nan(None)
        # Unless the cells beside it are quoted too, one with tabs in its lines passes for rows.
        texts = (s for s in body if separator == "\t" and s.dtype == pl.String)
        tabs = any(s.str.contains("\t", literal=True).any() for s in texts)
        yield body.write_csv(
            separator=separator, include_header=False, quote_style="always" if tabs else None
        )


def _cells(series: pl.Series) -> pl.Series:
    if series.dtype.is_numeric():
        return series
    return guarded(written(series)).replace("", None)  # or the writer would quote it


def _workbook(frames: Iterable[pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    blocks, stream = [], io.BytesIO()
    for frame in frames:
        blocks.append(frame)
        if sum(map(len, blocks)) > _SHEET_ROWS:
            raise InputError(f"a sheet holds {_SHEET_ROWS:,} rows; write CSV or Parquet")

    with Workbook(stream, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for column, series in enumerate(stacked(blocks)):
            style = None
            if isinstance(series.dtype, pl.Datetime):
                zone = ' "UTC"' if series.dtype.time_zone else ""
                style = book.add_format({"num_format": f"yyyy-mm-dd hh:mm:ss{zone}"})
            for row, cell in enumerate([series.name, *_sheet_cells(series)]):
                if cell is None or cell == "" or cell != cell:
                    continue
                write = sheet.write_string if isinstance(cell, str) else sheet.write
                if write(row, column, cell, None if isinstance(cell, str) else style):
                    where = f"row {row} of column {listing([series.name])}"
                    raise InputError(f"{where} is past what a sheet holds; write CSV or Parquet")
    return stream.getvalue()


def _sheet_cells(series: pl.Series) -> list[Any]:
    """Each cell as a number or a date where a sheet holds it exactly, and otherwise as text."""
    if is_opaque(series) or series.dtype == pl.Time:
        return written(series).to_list()
    if series.dtype == pl.Duration:
        series = written(series).cast(pl.Float64)
    if series.dtype.is_numeric():
        return [cell and _sheet_number(cell) for cell in widened(series).to_list()]
    if series.dtype not in (pl.Date, pl.Datetime):
        return series.to_list()
    moments = series.dt.epoch("us")
    utc = moments.cast(pl.Datetime("us"))
    exact = (utc >= _FIRST_DAY) & (moments % 1000 == 0)
    cells = zip(utc.set(~exact, None), written(series), strict=True)
    return [moment or text for moment, text in cells]


def _sheet_number(number: Any) -> Any:
    """A sheet's numbers are finite, and it shows 15 digits of them."""
    if isinstance(number, float):
        return str(number) if math.isinf(number) else _AllDigits(number)
    short = abs(number) < 10**15 and Decimal(f"{number:.15g}") == number
    return number if short else f"{Decimal(number):f}"


class _AllDigits(float):
    """XlsxWriter would write 16 digits, and a float needs 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))
