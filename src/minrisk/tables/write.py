"""Writing a table in the format that its file name asks for."""

import gzip
import io
import os
import sys
from pathlib import Path

import polars as pl

from minrisk.errors import InputError, listing
from minrisk.files import replacing
from minrisk.tables.cells import as_text, is_opaque
from minrisk.tables.numbers import Readings
from minrisk.tables.table import Table

_FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".ndjson")


def write_table(table: Table, path: str | os.PathLike[str] | None) -> None:
    """Write the whole table or nothing. With no path, write CSV to standard output."""
    if path is None or path == "-":
        text = _delimited(table, ",")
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
    origin = table.source.path
    if origin and origin.is_file() and os.path.exists(path) and origin.samefile(path):
        raise InputError(f"{os.fspath(path)!r} is the input; choose another name for the output")
    data = _contents(table, suffix)
    with replacing(path) as stream:
        stream.write(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def _contents(table: Table, suffix: str) -> bytes:
    if suffix in (".csv", ".tsv"):
        return _delimited(table, "," if suffix == ".csv" else "\t").encode()
    frame = table.to_polars()
    frame = frame.with_columns(as_text(s) for s in frame if s.dtype in (pl.Object, pl.Binary))
    stream = io.BytesIO()
    if suffix == ".xlsx":
        _workbook(frame, stream)
    elif suffix == ".parquet":
        frame.write_parquet(stream)
    else:
        frame.write_ndjson(stream)
    return stream.getvalue()


def _delimited(table: Table, separator: str) -> str:
    columns = [
        s if s.dtype.is_numeric() else _defused(as_text(s)) for s in map(table.series, table.names)
    ]
    header = pl.DataFrame([_defused(pl.Series(table.names)).to_list()], orient="row")
    body = pl.DataFrame(columns).fill_nan(None)
    return "".join(f.write_csv(separator=separator, include_header=False) for f in (header, body))


def _defused(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers and `-` need none."""
    risky = texts.str.contains(r"^\s*[=+@-]") & texts.str.contains(r"[^\s+-]")
    if risky.any():
        numbers = Readings.of(texts.fill_null("").str.strip_chars()).readable
        texts = ("'" + texts).zip_with(risky & ~pl.Series(numbers), texts).alias(texts.name)
    return texts.replace("", None)  # or the writer would quote it


def _workbook(frame: pl.DataFrame, stream: io.BytesIO) -> None:
    from xlsxwriter import Workbook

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
