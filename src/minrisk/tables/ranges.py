"""A large delimited file as ranges of bytes, each of which can be read on its own."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from minrisk.errors import InputError
from minrisk.tables import grid, text
from minrisk.tables.source import ReadOptions, Source
from minrisk.words import counted

_HEAD = 4 << 20  # bytes


@dataclass(frozen=True)
class Dialect:
    """`names` has every cell of the header, and `columns` the places and names of those kept."""

    options: ReadOptions
    encoding: str
    separator: str | None
    padded: bool
    names: list[str]
    columns: dict[str, str]


@dataclass(frozen=True)
class Range:
    """`plain` says that each line is one whole row, so that Polars may split it."""

    path: Path
    dialect: Dialect
    start: int
    size: int
    line: int
    rows: int
    plain: bool

    def read(self) -> Source:
        with self.path.open("rb") as stream:
            stream.seek(self.start)
            data = stream.read(self.size)
        dialect, frame = self.dialect, None
        if dialect.encoding != "utf_8":
            data = text.decode(data, dialect.encoding)[0].encode()
        if self.plain and (frame := self._quickly(data)) is not None:
            lines = np.arange(self.line, self.line + len(frame))
        else:
            stream_of_lines = io.StringIO(text.decode(data, "utf_8")[0], newline="")
            rows = text.split(stream_of_lines, dialect.separator or ",", dialect.padded, self.line)
            skip = set(dialect.options.skip or ())
            frame, found, _ = grid.body((r for r in rows if r[0] not in skip), dialect.names)
            lines = np.array(found, np.intp)
        if len(frame) < self.rows:
            raise InputError("it has changed while it was being read")
        kept = pl.DataFrame({name: frame[place] for place, name in dialect.columns.items()})
        return Source(
            kept.head(self.rows),
            dialect.options,
            lines=lines[: self.rows],
            separator=dialect.separator,
            is_text=True,
        )

    def _quickly(self, data: bytes) -> pl.DataFrame | None:
        """None where a stray quote or cell needs the careful reader, which names the line."""
        schema = {str(place): pl.String for place in range(len(self.dialect.names))}
        try:
            frame = pl.read_csv(
                data, has_header=False, separator=self.dialect.separator or ",", schema=schema
            )
        except pl.exceptions.PolarsError:
            return None
        return frame.fill_null("") if len(frame) >= self.rows else None


def cut(path: Path, options: ReadOptions, size: int) -> tuple[list[Range], list[str]] | None:
    """Ranges of about `size` bytes, and notes. None for a file that must be read whole."""
    with path.open("rb") as stream:
        head = stream.read(_HEAD) + stream.readline(_HEAD)
        if b"\n" not in head or b"\0" in head or head.startswith(b"\x1f\x8b"):
            return None
        top, notes = text.decode(head, options.encoding)
        if text.is_json(top):
            return None
        top, separator = text.find_separator(top, options)
        padded = text.is_padded(top, separator or ",")
        skip, stream_of_lines = set(options.skip or ()), io.StringIO(top, newline="")
        split = text.split(stream_of_lines, separator or ",", padded)
        rows = list(islice(split, 1000 + (options.header or 0)))
        first = grid.from_rows(rows, replace(options, totals="keep"), separator)
        names = grid.header([row for row in rows if row[0] not in skip], options)[1]
        every = {str(j): name or grid.unnamed(j) for j, name in enumerate(names)}
        columns = {place: name for place, name in every.items() if name in first.frame.columns}
        dialect = Dialect(options, options.encoding or "utf_8", separator, padded, names, columns)

        assert first.lines is not None
        stream.seek(0)
        line, ranges, blanks = int(first.lines[0]), [], 0
        for _ in range(line - 1):
            stream.readline()
        while data := stream.read(size) + stream.readline():
            start = stream.tell() - len(data)
            if (
                options.encoding is None
                and not data.isascii()
                and (own := text.decode(data, None)[1])
            ):
                dialect, notes = replace(dialect, encoding="cp1252"), own
            if not skip and (count := _plain_lines(data, dialect)):
                lines, kept = count, count
            else:
                stream.seek(start)
                lines, kept, blank = _count(stream, start + size, line, dialect)
                blanks += blank
            plain = lines == kept and not padded and len(names) > 1
            ranges.append(Range(path, dialect, start, stream.tell() - start, line, kept, plain))
            line += lines
    ranges = [replace(each, dialect=dialect) for each in ranges if each.rows]
    notes = [*notes, *(note for note in first.notes if "blank" not in note)]
    if blanks:
        notes.append(f"left out {counted(blanks, 'blank row')}")
    ending = [each.read() for each in ranges[-2:]]
    assert ending[-1].lines is not None
    frame = pl.concat([source.frame for source in ending])
    if note := grid.totals(frame, int(ending[-1].lines[-1]), options):
        ranges[-1] = replace(ranges[-1], rows=ranges[-1].rows - 1)
        notes.append(note)
    return [each for each in ranges if each.rows], notes


def _plain_lines(data: bytes, dialect: Dialect) -> int:
    """The count of lines if, as quick searches show, each is a full row with no quotes; else 0."""
    mark, width = (dialect.separator or ",").encode(), len(dialect.names)
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    blank = rb"[ \t" + re.escape(mark) + rb"]*(\r?\n|\r|[ \t" + re.escape(mark) + rb"]\Z)"
    header = b"\n" + dialect.names[0].encode() + mark
    odd = (
        b'"' in data
        or data.count(mark) != lines * (width - 1)
        or (b"\r" in data and data.count(b"\r") != data.count(b"\r\n"))
        or re.search(b"\n" + blank, b"\n" + data)
        or header in b"\n" + data
    )
    return 0 if odd else lines


def _count(stream: BinaryIO, end: int, line: int, dialect: Dialect) -> tuple[int, int, int]:
    """Read on to the first end of a row past `end`: the lines, the rows and the blank rows."""
    lines = kept = blanks = 0

    def texts() -> Iterator[str]:
        nonlocal lines
        for raw in iter(stream.readline, b""):
            lines += 1
            yield raw.decode(dialect.encoding, "replace")

    names, skip = dialect.names, set(dialect.options.skip or ())
    for number, cells in text.split(texts(), dialect.separator or ",", dialect.padded, line):
        if number not in skip:
            blank = grid.checked(number, cells, names) is None
            kept, blanks = kept + (not blank), blanks + blank
        if stream.tell() >= end:
            break
    return lines, kept, blanks
