"""Reading one whole file or dataframe, of any kind."""

import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from minrisk.errors import InputError
from minrisk.tables import limits
from minrisk.tables.frames import from_frame
from minrisk.tables.grid import from_rows
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.table import Table
from minrisk.tables.text import decode, find_separator, is_json, is_padded, split
from minrisk.tables.workbook import from_workbook

FROM_THE_FILE = ReadOptions()
_HALF = re.compile(r"[\ud800-\udfff]")
_FAULTS = OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException


def read_one(source: Any, options: ReadOptions) -> Table:
    """One whole file, standard input, a dataframe or a dict of columns."""
    if isinstance(source, str | os.PathLike):
        path = None if source == "-" else Path(source).expanduser()
        with reading(repr(os.fspath(source)) if path else "standard input"):
            whole = replace(from_file(path, options), path=path and path.resolve())
    else:
        whole = from_frame(source, options)
    if whole.frame.is_empty():
        raise InputError("the table has no rows")
    return Table.of(whole)


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, *_FAULTS) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"can't read {name}: {cause}") from error


def from_file(path: Path | None, options: ReadOptions) -> Source:
    data = path.read_bytes() if path else sys.stdin.buffer.read()
    if data.startswith(b"\x1f\x8b"):
        limits.check_stream(gzip.GzipFile(fileobj=io.BytesIO(data)))
        data = gzip.decompress(data)
    if data.startswith(b"PAR1") and b"\0" in data:
        limits.check_columns(len(pl.read_parquet_schema(data)))
        return replace(from_frame(pl.read_parquet(data), options), native=None)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return from_workbook(data, options)
    limits.check_lines(data)
    text, notes = decode(data, options.encoding)
    source = _from_json(text, options) if is_json(text) else _from_text(text, options)
    return replace(source, notes=(*notes, *source.notes))


def _from_text(text: str, options: ReadOptions) -> Source:
    text, separator = find_separator(text, options)
    mark = separator or ","
    rows = split(io.StringIO(text, newline=""), mark, is_padded(text, mark))
    return from_rows(rows, options, separator)


def _from_json(text: str, options: ReadOptions) -> Source:
    records = {}
    for line, record in enumerate(io.StringIO(text, newline=None), 1):
        if record.strip():
            try:
                records[line] = json.loads(record)
            except (ValueError, RecursionError):
                records[line] = None
            if not isinstance(records[line], dict):
                raise InputError(f"line {line} is not one JSON object, as JSON Lines requires")
            if "\\u" in record and _HALF.search(json.dumps(records[line], ensure_ascii=False)):
                raise InputError(f"line {line} has half of a character, such as an emoji cut short")
    names = dict.fromkeys(name for record in records.values() for name in record)
    limits.check_span(len(records), len(names))
    columns = {name: [record.get(name) for record in records.values()] for name in names}
    return replace(from_frame(columns, options), lines=np.array(list(records)))
