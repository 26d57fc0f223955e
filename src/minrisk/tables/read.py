"""Reading one whole file or dataframe, of any kind."""

import io
import os
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from minrisk.errors import InputError
from minrisk.passwords import masked
from minrisk.tables import delimited, grid, limits, text
from minrisk.tables.columnar import Columnar
from minrisk.tables.errors import NoRows
from minrisk.tables.foreign import HEAD, check_kind
from minrisk.tables.frames import from_frame
from minrisk.tables.lakes import is_delta, read_delta
from minrisk.tables.packed import unpacked
from minrisk.tables.records import from_json, is_array, is_json
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.table import Table
from minrisk.tables.workbook import from_workbook

FROM_THE_FILE = ReadOptions()
_STEP = 16 << 20  # bytes of text to split at a time
_FAULTS = OSError, EOFError, zlib.error, pl.exceptions.PolarsError, pl.exceptions.PanicException


def read_one(source: Any, options: ReadOptions) -> Table:
    """One whole file, standard input, a dataframe or a dict of columns."""
    if isinstance(source, str | os.PathLike):
        path = None if source == "-" else Path(source).expanduser()
        with reading(repr(masked(os.fspath(source))) if path else "standard input"):
            whole = replace(from_file(path, options), path=path and path.resolve())
    else:
        whole = from_frame(source, options)
    if whole.frame.is_empty():
        raise NoRows("the table has no rows")
    return Table.of(whole)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Any fault within becomes bad input that names the file, and keeps its class."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"can't read {name}: {error.args[0]}", *error.args[1:]) from error
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        # An OSError repeats the name, which may be a mistyped URL with a password.
        named = None if isinstance(error, OSError) and "***" in name else error
        raise InputError(f"can't read {name}: {cause}") from named


def _unfenced(content: str) -> str:
    """Without the fence of a table that was copied from Markdown. Lines keep their numbers."""
    opening = re.match(r"```\w*[ \t]*(?=[\r\n])", content)
    return content[opening.end() :].rstrip().removesuffix("```") if opening else content


def from_file(path: Path | None, options: ReadOptions) -> Source:
    if path and is_delta(path):
        return replace(from_frame(read_delta(path), options), native=None)
    data = unpacked(path.read_bytes() if path else sys.stdin.buffer.read())
    if columnar := Columnar.of(data, data[: 1 << 20]):
        columnar.width()
        return replace(from_frame(columnar.read(), options), native=None)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return from_workbook(data, options)
    check_kind(data)
    if not is_array(data[:HEAD].decode("utf_8_sig", "replace")):  # which is often one line
        limits.check_lines(data)
    encoding = options.encoding or text.encoding_of(data)
    content = text.decode(data.removeprefix(BOM_UTF8), encoding, options.encoding)
    content = _unfenced(content.removeprefix("\ufeff"))
    check_kind(content[:HEAD].encode())  # a web page may be in UTF-16
    if is_json(content):
        source = from_json(content, options)
    else:
        stream, utf8 = io.BytesIO(content.encode()), replace(options, encoding="utf_8")
        source = grid.whole(*delimited.read_parts(stream, utf8, _STEP))
    notes = (*text.encoding_notes(encoding, options.encoding), *source.notes)
    return replace(source, options=options, notes=notes)
