"""Delimited text of any size, as runs of rows that can each be read again on their own."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.errors import InputError
from minrisk.tables import grid, limits, text
from minrisk.tables.errors import UnknownEncoding
from minrisk.tables.source import ReadOptions

CHANGED = "it has changed while it was being read"
_HEAD = 200_000  # bytes that show the separator
_QUOTED = 200  # lines to wait for a quote to close


def read_parts(
    stream: BinaryIO, options: ReadOptions, size: int, path: Path | None = None
) -> tuple[list[grid.Part], list[str]]:
    """Parts of about `size` bytes, and notes. Given the stream's path, they stay on disk."""
    top = _Reader.of(stream, options, size)
    header = grid.header(replace(top).rows(stream), options)
    next(row for row in top.rows(stream) if row[0] == header.line)
    bodies = top.bodies(stream, header.names, size, path)
    parts, notes = grid.laid_out(header, bodies, options, top.separator)
    return parts, [*text.encoding_notes(top.encoding, options.encoding), *notes]


@dataclass
class _Reader:
    """How a file is written, and a place in it: `line` starts at the byte `at`."""

    options: ReadOptions
    encoding: str
    separator: str | None  # None for one column
    padded: bool  # spaces after a separator are dropped, or a quote after one would open no cell
    at: int
    end: int
    line: int = 1

    @classmethod
    def of(cls, stream: BinaryIO, options: ReadOptions, size: int) -> "_Reader":
        """A reader at the top of the file, with what any one line can settle for all."""
        end, encodings, before_spaced_quote = _end(stream), set(), set()
        stream.seek(0)
        while data := _chunk(stream, size, end):
            limits.check_lines(data)
            encodings.add(options.encoding or text.encoding_of(data))
            if b'"' in data:
                before_spaced_quote |= {part[-1:] for part in data.split(b' "')[:-1]}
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
        padded = (separator or ",").encode(encoding, "replace")[-1:] in before_spaced_quote
        reader = cls(options, encoding, separator, padded, start, end)
        if declared:
            next(reader._lines(stream))
        return reader

    def bodies(
        self, stream: BinaryIO, names: list[str], size: int, path: Path | None
    ) -> Iterator[grid.Body]:
        """The rest of the file in runs of rows, which Polars splits where it can be relied on."""
        while self.at < self.end:
            start = replace(self)
            stream.seek(self.at)
            data = _chunk(stream, size, self.end)
            regular = self._regular(data, names)
            body = regular or grid.body(self.rows(stream, self.at + len(data)), names, self.options)
            if path:
                start.end, breaks = self.at, self.line - start.line if regular else None
                body = replace(body, again=partial(start._again, path, names, breaks))
            yield body

    def rows(self, stream: BinaryIO, stop: int | None = None) -> Iterator[grid.Row]:
        """The rows from here, up to the first that ends at or past the byte `stop`."""
        mark, line = self.separator or ",", self.line
        lines = self._lines(stream)
        try:
            for cells in csv.reader(
                lines, delimiter=mark, skipinitialspace=self.padded, strict=True
            ):
                if len(cells) > limits.MOST_COLUMNS:
                    limits.check_columns(len(cells), f"line {line}")
                yield line, cells
                if stop and self.at >= stop:
                    return
                line = self.line
        except csv.Error as error:
            raise InputError(
                f"line {line} has a stray quote or an overlong cell "
                f"(the most is {limits.MOST_CHARACTERS:,} characters)"
            ) from error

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
                return grid.body(replace(self).rows(stream), names, self.options)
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
        return grid.Body(frame, self.line + np.cumsum(spans) - spans)

    def _regular(self, raw: bytes, names: list[str]) -> grid.Body | None:
        """These lines as Polars splits them, or None if a row may be left out or refused."""
        mark, data = self.separator or ",", self._utf8(raw)
        data += b"\n"[data.endswith(b"\n") :]
        if not mark.isascii() or not _conforms(data, mark, self.padded):
            return None
        try:
            body = self._split(data, len(names), breaks := _count(data, "\n"))
        except pl.exceptions.PolarsError:  # as for a row with too many cells
            return None
        # Polars fills in a short row unasked, so every separator must be accounted for.
        spare = _count(data, mark) - len(body.lines) * (len(names) - 1)
        if spare and spare != _within(body.frame, mark).sum():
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


def _conforms(data: bytes, mark: str, padded: bool) -> bool:
    """Whether the lines follow RFC 4180. What Polars makes of others is undefined."""
    if not (padded or b'"' in data or b"\r" in data):
        return True
    mark, space = rf"\x{ord(mark):02x}", " " * padded
    cell = rf'"(?:[^"\r]|""|\r\n)*"|[^"\r\n{mark}{space}][^"\r\n{mark}]*|'
    return pl.Series([data]).cast(pl.String).str.contains(rf"^(?:(?:{cell})(?:{mark}|\r?\n))*$")[0]


def _count(data: bytes, character: str) -> int:
    """How often the character occurs, found several times as fast as by `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _within(frame: pl.DataFrame, character: str) -> Ints:
    """How often the character occurs within the cells of each row."""
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return frame.select(counts).to_series().to_numpy().astype(np.intp)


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
