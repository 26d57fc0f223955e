"""Delimited text of any size, as runs of rows that can each be read again on their own."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from minrisk.arrays import Ints, Mask
from minrisk.errors import InputError
from minrisk.tables import grid, limits, text
from minrisk.tables.errors import UnknownEncoding
from minrisk.tables.formulas import unguarded
from minrisk.tables.headers import Row, find_header
from minrisk.tables.source import ReadOptions

CHANGED = "it has changed while it was being read"
_HEAD = 200_000  # bytes that show the separator
_QUOTED = 200  # lines to wait for a quote to close


def read_parts(
    stream: BinaryIO, options: ReadOptions, size: int, path: Path | None = None
) -> tuple[list[grid.Part], list[str]]:
    """Parts of about `size` bytes, and notes. Given the stream's path, they stay on disk."""
    top = _Reader.of(stream, options, size)
    header = find_header(replace(top).rows(stream), options)
    above = top.rows(stream)
    while top.line <= header.line:
        next(above)
    top.width = len(header.names)
    joins: list[int] = []
    bodies = top.bodies(stream, header.names, size, path, joins)
    header = header._replace(names=unguarded(pl.Series(header.names)).to_list())
    parts, notes = grid.laid_out(header, bodies, options, top.separator)
    notes += [
        f"a quote on line {line} joins lines that look like rows into one cell"
        for line in joins[:1]
    ]
    return parts, [*text.encoding_notes(top.encoding, options.encoding), *notes]


@dataclass
class _Reader:
    """How a file is written, and a place in it: `line` starts at the byte `at`."""

    options: ReadOptions
    encoding: str
    separator: str | None  # None for one column
    at: int
    end: int
    line: int = 1
    width: int = 0  # of the header, once it is found

    @classmethod
    def of(cls, stream: BinaryIO, options: ReadOptions, size: int) -> "_Reader":
        """A reader at the top of the file, with what any one line can settle for all."""
        end, encodings = _end(stream), set()
        stream.seek(0)
        while data := _chunk(stream, size, end):
            limits.check_lines(data)
            encodings.add(options.encoding or text.encoding_of(data))
        encoding = options.encoding or max(encodings, key=text.ENCODINGS.index, default="utf_8")
        stream.seek(0)
        start = len(BOM_UTF8) * (stream.read(len(BOM_UTF8)) == BOM_UTF8)
        stream.seek(start)
        head = text.decode(_chunk(stream, _HEAD, end), encoding, options.encoding)
        if "\0" in head[:3]:  # no name starts so
            raise UnknownEncoding(*text.UNKNOWN)
        declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', head)
        given = "\t" if options.separator == "tab" else options.separator
        separator = given or (declared[1] if declared else _separator(head))
        reader = cls(options, encoding, separator, start, end)
        if declared:
            next(reader._lines(stream))
        return reader

    def bodies(
        self, stream: BinaryIO, names: list[str], size: int, path: Path | None, joins: list[int]
    ) -> Iterator[grid.Body]:
        """The rest of the file in runs of rows, which Polars splits where it can be relied on.

        `joins` gets the lines on which a quote may have swallowed rows.
        """
        while self.at < self.end:
            start = replace(self)
            stream.seek(self.at)
            data = _chunk(stream, size, self.end)
            regular = self._regular(data, names)
            body = regular or self._body(stream, names, self.at + len(data))
            if self.line - start.line > len(body.lines):
                joins += body.lines[_holds_rows(body.frame, self.separator or ",")][:1].tolist()
            if path:
                start.end, breaks = self.at, self.line - start.line if regular else None
                body = replace(body, again=partial(start._again, path, names, breaks))
            yield body

    def rows(self, stream: BinaryIO, stop: int | None = None) -> Iterator[Row]:
        """The rows from here, up to the first that ends at or past the byte `stop`."""
        mark = self.separator or ","
        record: list[tuple[str, int]] = []  # the lines of one row, and where each ends
        # Spaces around a quoted cell are no part of it. Any other cell keeps its own.
        quoted = re.compile(
            rf'(?<![^{re.escape(mark)}]) *("(?:[^"]|"")*+)(?:(") *(?![^{re.escape(mark)}\r\n])|\Z)'
        )

        def lines() -> Iterator[str]:
            for line in self._lines(stream):
                record.append((line, self.at))
                if ' "' in line:
                    opened = '"' * (len(record) > 1)
                    line = quoted.sub(r"\1\2", opened + line).removeprefix(opened)
                yield line

        reader = csv.reader(lines(), delimiter=mark, strict=True)
        while self.at < min(stop or self.end, self.end):
            line = self.line
            record.clear()
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = None
            if (cells is None or len(record) > 1) and (bare := self._unquoted(record, cells)):
                cells, self.at, self.line = bare, record[0][1], line + 1
                reader = csv.reader(lines(), delimiter=mark, strict=True)
            if cells is None:
                raise InputError(
                    f"line {line} has a stray quote or an overlong cell "
                    f"(the most is {limits.MOST_CHARACTERS:,} characters)"
                )
            if len(cells) > limits.MOST_COLUMNS:
                limits.check_columns(len(cells), f"line {line}")
            yield line, cells

    def _unquoted(self, record: list[tuple[str, int]], cells: list[str] | None) -> list[str] | None:
        """The first of these lines split at its tabs, if its quotes are only text.

        Many programs quote nothing between tabs. Their quotes either don't parse, which leaves
        no `cells`, or join lines that are whole rows.
        """
        if self.separator != "\t" or not record:
            return None
        rows = [line.rstrip("\r\n").split("\t") for line, _ in record if line.strip("\r\n")]
        whole = all(len(row) == self.width > 1 for row in rows)
        quoting = any(re.fullmatch('".*"', cell) for cell in rows[0] + rows[-1])
        fits = max(map(len, rows[0])) <= limits.MOST_CHARACTERS
        return rows[0] if fits and (cells is None or (whole and not quoting)) else None

    def _body(self, stream: BinaryIO, names: list[str], stop: int | None = None) -> grid.Body:
        body = grid.body(self.rows(stream, stop), names, self.options)
        return replace(body, frame=_unguarded(body.frame))

    def _lines(self, stream: BinaryIO) -> Iterator[str]:
        stream.seek(self.at)
        while data := stream.readline(self.end - self.at):
            for line in data.splitlines(keepends=True):  # a lone CR ends a line too
                self.at, self.line = self.at + len(line), self.line + 1
                yield text.decode(line, self.encoding, self.options.encoding)

    def _again(self, path: Path, names: list[str], breaks: int | None) -> grid.Body:
        """The one run from here. `breaks` counts its lines, if it was found regular."""
        with path.open("rb") as stream:
            if stream.seek(0, io.SEEK_END) < self.end:
                raise InputError(CHANGED)
            if breaks is None:
                return replace(self)._body(stream, names)
            stream.seek(self.at)
            return self._split(self._utf8(stream.read(self.end - self.at)), len(names), breaks)

    def _utf8(self, data: bytes) -> bytes:
        if self.encoding == "utf_8" and not self.options.encoding:
            return data
        return text.decode(data, self.encoding, self.options.encoding).encode()

    def _split(self, data: bytes, width: int, breaks: int) -> grid.Body:
        mark, schema = self.separator or ",", {str(place): pl.String for place in range(width)}
        # Under a header of our own, Polars takes no first row for a blank or a compressed file.
        data = mark.join(schema).encode() + b"\n" + data
        frame = pl.read_csv(data, separator=mark, schema=schema, empty_string_is_null=False)
        spans = 1 + _within(frame, "\n") if breaks > len(frame) else np.ones(len(frame), np.intp)
        frame = _unguarded(frame) if b"'" in data else frame
        return grid.Body(frame, self.line + np.cumsum(spans) - spans)

    def _regular(self, raw: bytes, names: list[str]) -> grid.Body | None:
        """These lines as Polars splits them, or None if a row may be left out or refused."""
        mark, data = self.separator or ",", self._utf8(raw)
        data += b"\n"[data.endswith(b"\n") :]
        if not mark.isascii() or not _conforms(data, mark):
            return None
        try:
            body = self._split(data, len(names), breaks := _count(data, "\n"))
        except pl.exceptions.PolarsError:  # as for a row with too many cells
            return None
        # Polars fills in a short row unasked, so every separator must be accounted for.
        spare = _count(data, mark) - len(body.lines) * (len(names) - 1)
        if spare != (_within(body.frame, mark).sum() if b'"' in data else 0):
            return None
        if spare and mark == "\t" and _holds_rows(body.frame, mark).any():
            return None
        if np.isin(self.options.skip or (), body.lines).any() or not _only_data(body.frame, names):
            return None
        self.at, self.line = self.at + len(raw), self.line + breaks
        return body


def _separator(head: str) -> str | None:
    from clevercsv import Detector

    sample = "".join(islice(io.StringIO(head[:_HEAD].replace("\0", ""), newline=None), 40))
    # CleverCSV takes time in the square of the length of a cell that isn't ASCII.
    sample = re.sub(r"""([^,;\t|\n"']{100})[^,;\t|\n"']+""", r"\1", sample)
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
    return dialect.delimiter or None if dialect else None


def _end(stream: BinaryIO) -> int:
    """Where the file ends, but for its last line breaks."""
    end = stream.seek(0, io.SEEK_END)
    while end:
        start = stream.seek(max(end - 4096, 0))
        if (end := start + len(stream.read(end - start).rstrip(b"\r\n"))) > start:
            break
    return end


def _chunk(stream: BinaryIO, size: int, end: int) -> bytes:
    """Whole lines, and a few more if those would close a quote."""
    parts = [stream.read(min(size, end - stream.tell()))]
    quotes = b'"' in parts[0] and _count(parts[0], '"')
    while len(parts) == 1 or (quotes % 2 and len(parts) < _QUOTED):
        parts.append(stream.readline(min(end - stream.tell(), limits.MOST_LINE_BYTES + 1)))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _conforms(data: bytes, mark: str) -> bool:
    """Whether the lines follow RFC 4180. What Polars makes of others is undefined."""
    if not (b'"' in data or b"\r" in data):
        return True
    mark = rf"\x{ord(mark):02x}"
    cell = rf'"(?:[^"\r]|""|\r\n)*"|[^"\r\n{mark}]*'
    return pl.Series([data]).cast(pl.String).str.contains(rf"^(?:(?:{cell})(?:{mark}|\r?\n))*$")[0]


def _count(data: bytes, character: str) -> int:
    """How often the character occurs, found several times as fast as by `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _within(frame: pl.DataFrame, character: str) -> Ints:
    """How often the character occurs within the cells of each row."""
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return frame.select(counts).to_series().to_numpy().astype(np.intp)


def _holds_rows(frame: pl.DataFrame, mark: str) -> Mask:
    """The rows with a cell that has a row's worth of separators to a line, and isn't prose."""
    breaks, marks = (pl.all().str.count_matches(each, literal=True) for each in ("\n", mark))
    rows = (breaks > 0) & (marks == breaks * (frame.width - 1))
    prose = pl.all().str.contains(", ", literal=True) & (mark == ",")
    return frame.select(pl.any_horizontal(rows & ~prose)).to_series().to_numpy()


def _unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    marked = frame.select(pl.all().str.starts_with("'").any()).row(0)
    return frame.with_columns(map(unguarded, compress(frame, marked)))


def _only_data(frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether surely no cell is overlong, and no row is blank or repeats the header."""
    if max(frame.select(pl.all().str.len_bytes().max()).row(0)) > limits.MOST_CHARACTERS:
        return False
    for column, name in zip(frame.columns, names, strict=True):
        cell = pl.col(column).str.strip_chars().str.normalize("NFC")
        frame = frame.filter((cell == name) | cell.str.contains(r"^[\s\x1c-\x1f]*$"))
        if frame.is_empty():
            return True
    return len(names) == 1  # where such rows are data
