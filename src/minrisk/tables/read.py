"""One reader for every kind of file and dataframe."""

import csv
import gzip
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing, no_such
from minrisk.tables.frames import from_frame
from minrisk.tables.grid import Row, from_rows
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.table import Table

_FROM_THE_FILE = ReadOptions()
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_table(source: Any, options: ReadOptions = _FROM_THE_FILE) -> Table:
    """Read a path, "-" for standard input, a dataframe or a dict of columns."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        path = None if source == "-" else Path(source).expanduser()
        try:
            whole = replace(_from_file(path, options), path=path and path.resolve())
        except (InputError, OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
            name = repr(os.fspath(source)) if path else "standard input"
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"can't read {name}: {cause}") from error
    else:
        whole = from_frame(source, options)
    if whole.frame.is_empty():
        raise InputError("the table has no rows")
    return Table(whole, np.arange(len(whole.frame)))


def _from_file(path: Path | None, options: ReadOptions) -> Source:
    data = path.read_bytes() if path else sys.stdin.buffer.read()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if data.startswith(b"PAR1") and b"\0" in data:
        return replace(from_frame(pl.read_parquet(data), options), native=None)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(data, options)
    text, notes = _decode(data, options.encoding)
    is_json = re.match(r'\s*(\[\s*)?\{\s*"', text)
    source = _from_json(text, options) if is_json else _from_text(text, options)
    return replace(source, notes=(*notes, *source.notes))


def _decode(data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    notes = []
    if encoding is None:
        from charset_normalizer import from_bytes

        # Validity tells these apart. Judging by looks takes a lone "€5" for Windows-1252.
        valid = from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
        )
        if not valid:
            raise InputError("it isn't UTF-8, UTF-16 or Windows-1252 text; see --encoding")
        encoding = min((match.encoding for match in valid), key=_ENCODINGS.index)
        if encoding == "cp1252" and not data.isascii():
            notes.append("read as Windows-1252 text; if letters look wrong, see --encoding")
    try:
        return data.decode(encoding).removeprefix("\ufeff"), notes
    except (LookupError, UnicodeError) as error:
        raise InputError(f"--encoding {listing([encoding])}: {error}") from error


def _from_text(text: str, options: ReadOptions) -> Source:
    declared = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text)
    text = text[declared.end() if declared else 0 :].rstrip("\r\n")
    given = "\t" if options.separator == "tab" else options.separator
    separator = given or (declared[1] if declared else _separator(text))
    return from_rows(_split(text, separator or ","), options, separator)


def _separator(text: str) -> str | None:
    from clevercsv import Detector

    sample = "".join(islice(io.StringIO(text[:200_000].replace("\0", ""), newline=None), 40))
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
    return dialect.delimiter or None if dialect else None


def _split(text: str, separator: str) -> Iterator[Row]:
    padded = f'{separator} "' in text  # a quote after a space opens a cell only if spaces go
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has a stray quote or an overlong cell ({error})") from error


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
    names = dict.fromkeys(name for record in records.values() for name in record)
    columns = {name: [record.get(name) for record in records.values()] for name in names}
    return replace(from_frame(columns, options), lines=np.array(list(records)))


def _from_workbook(data: bytes, options: ReadOptions) -> Source:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        name = book.sheet_names[0] if options.sheet is None else options.sheet
        if name not in book.sheet_names:
            raise no_such("sheet", name, book.sheet_names)
        texts, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise InputError("it is not a workbook, or it is damaged or locked") from error
    cells = pl.DataFrame([_sheet_column(*pair) for pair in zip(texts, numbers, strict=True)])
    source = from_rows(enumerate(map(list, cells.iter_rows()), 1), options, None)
    if options.sheet is None and len(book.sheet_names) > 1:
        note = f"read the first of the sheets {listing(book.sheet_names)}; see --sheet"
        return replace(source, notes=(note, *source.notes))
    return source


def _sheet_column(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """A sheet's column as text, with the digits that the library's own text rounds away."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    exact = numbers.cast(pl.String).zip_with(rounded, texts)
    return exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}").fill_null("")
