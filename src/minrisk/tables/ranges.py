"""A large delimited file as ranges of bytes, each of which can be read on its own.

The cells, lines, notes and errors are those that reading it whole would give.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.errors import InputError, listing
from minrisk.tables import grid, limits, regular, text
from minrisk.tables.frames import check_names
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.totals import FOOT, repeats_label, totals
from minrisk.words import counted

_HEAD = 1 << 20  # bytes that show the separator
_TOP = 110  # filled rows that show the header, and any units below it
_QUOTED = 200  # lines to wait for a quote to close


@dataclass(frozen=True)
class Dialect:
    """`names` has every cell of the header, and `columns` the places and names of those kept."""

    options: ReadOptions
    encoding: str
    separator: str | None
    padded: bool
    names: list[str]
    columns: dict[str, str]

    @property
    def mark(self) -> str:
        return self.separator or ","

    def utf8(self, data: bytes) -> bytes:
        return data if self.encoding == "utf_8" else data.decode(self.encoding).encode()


@dataclass(frozen=True)
class Range:
    """`plain` says that each line is one whole row, so that Polars may split it unchecked."""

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
        dialect = self.dialect
        if len(data) < self.size:
            raise InputError("it has changed while it was being read")
        if self.plain:
            frame = regular.cells(dialect.utf8(data), dialect.mark, len(dialect.names))
            lines = np.arange(self.line, self.line + len(frame))
        else:
            frame, lines = (
                _quickly(data, self.line, dialect)
                or _carefully(io.BytesIO(data), self.size, self.size, self.line, dialect)[:2]
            )
        kept = pl.DataFrame({name: frame[place] for place, name in dialect.columns.items()})
        return Source(
            kept.head(self.rows),
            dialect.options,
            lines=lines[: self.rows],
            separator=dialect.separator,
            is_text=True,
        )


def cut(path: Path, options: ReadOptions, size: int) -> tuple[list[Range], list[str]] | None:
    """Ranges of about `size` bytes, and notes. None for a file that must be read whole."""
    with path.open("rb") as stream:
        end = _end(stream)
        if (found := _top(stream, end, size, options)) is None:
            return None
        dialect, line, (above, below) = found
        stream.seek(0)
        stream.seek(sum(map(len, islice(_lines(stream, end), line - 1))))
        ranges, blanks, empty = [], 0, 0
        filled = {str(place) for place, name in enumerate(dialect.names) if name}
        while (start := stream.tell()) < end:
            data, blank = _chunk(stream, size, end), 0
            if quick := _quickly(data, line, dialect):
                frame, length = quick[0], _count(data, b"\n") + (not data.endswith(b"\n"))
            else:
                stream.seek(start)
                frame, _, blank, length = _carefully(stream, start + size, end, line, dialect)
            plain = quick is not None and length == len(frame)
            ranges.append(
                Range(path, dialect, start, stream.tell() - start, line, len(frame), plain)
            )
            line, blanks = line + length, blanks + blank
            filled |= {c for c in frame.columns if c not in filled and _filled(frame[c])}
            empty += len(frame) - _filled(frame["0"]) if frame.width == 1 else 0
    every = {str(j): name or grid.unnamed(j) for j, name in enumerate(dialect.names)}
    dialect = replace(dialect, columns={j: name for j, name in every.items() if j in filled})
    check_names(list(dialect.columns.values()))
    ranges = [replace(each, dialect=dialect) for each in ranges if each.rows]
    notes = [f"left out {counted(blanks, 'blank row')}"] if blanks else []
    if empty:
        notes.append(f"read {counted(empty, 'blank line')} as missing cells")
    foot, said = _totals(ranges)
    notes += said
    for k in reversed(range(len(ranges))):
        gone = min(foot, ranges[k].rows)
        ranges[k], foot = replace(ranges[k], rows=ranges[k].rows - gone), foot - gone
    return [each for each in ranges if each.rows], [*above, *notes, *below]


def _top(
    stream: BinaryIO, end: int, size: int, options: ReadOptions
) -> tuple[Dialect, int, tuple[list[str], list[str]]] | None:
    """The dialect, the first line below the header, and notes on the header and on units."""
    stream.seek(0)
    head = stream.read(_HEAD) + stream.readline(_HEAD)
    if (
        b"\n" not in head
        or b"\0" in head
        or head.startswith((b"\x1f\x8b", b"\xff\xfe", b"\xfe\xff"))
    ):
        return None
    head = head[: head.rindex(b"\n") + 1]
    if text.is_json(head[:1000].decode("utf_8_sig", "replace")):
        return None
    encoding, notes, padding = _survey(stream, end, size, options)
    top, separator = text.find_separator(text.decode(head, encoding)[0], options)
    padded = (separator or ",") in padding

    stream.seek(0)
    others = (line.decode(encoding) for line in islice(_lines(stream, end), 1, None))
    lines = chain([io.StringIO(top, newline="").readline()], others)  # less any BOM or sep=
    skip, rows, wanted = set(options.skip or ()), [], _TOP + (options.header or 0)
    for row in text.split(lines, separator or ",", padded):
        if row[0] not in skip:
            rows.append(row)
            if not (wanted := wanted - any(map(str.strip, row[1]))):
                break
    else:
        return None
    first = grid.from_rows(rows, replace(options, totals="keep"), separator)
    line, names = grid.header(rows, options)
    units = [note for note in first.notes if "units" in note]
    notes += [note for note in first.notes if "blank" not in note and note not in units]
    below = next(number for number, _ in rows if number > line)
    return Dialect(options, encoding, separator, padded, names, {}), below, (notes, units)


def _survey(
    stream: BinaryIO, end: int, size: int, options: ReadOptions
) -> tuple[str, list[str], set[str]]:
    """What any one line can settle for all: the encoding, with its notes, and the separators
    that are somewhere followed by a space and a quote."""
    for encoding in [options.encoding] if options.encoding else ["utf_8", "cp1252"]:
        stream.seek(0)
        padding: set[str] = set()
        try:
            while data := _chunk(stream, size, end):
                if b'"' in data and b' "' in data:
                    padding |= {part[-1:] for part in data.decode(encoding).split(' "')[:-1]}
                elif not data.isascii():
                    data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            fault = error
            continue
        return encoding, [text.GUESSED] * (encoding == "cp1252" and not options.encoding), padding
    raise InputError(
        f"--encoding {listing([encoding])}: {fault}" if options.encoding else text.UNKNOWN
    )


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
    start = stream.tell()
    stop = stream.seek(min(start + size, end))
    stop += len(stream.readline(min(end - stop, limits.MOST_LINE_BYTES + 1)))
    stream.seek(start)
    parts = [stream.read(stop - start)]
    limits.check_lines(parts[0])
    quotes = b'"' in parts[0] and _count(parts[0], b'"')
    while quotes % 2 and len(parts) < _QUOTED:
        parts.append(stream.readline(end - stream.tell()))
        quotes += parts[-1].count(b'"')
    return b"".join(parts)


def _lines(stream: BinaryIO, end: int) -> Iterator[bytes]:
    while raw := stream.readline(end - stream.tell()):
        yield from raw.splitlines(keepends=True)  # a lone CR ends a line too


def _count(data: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


def _filled(cells: pl.Series) -> int:
    return int((cells.str.strip_chars() != "").sum())


def _quickly(data: bytes, line: int, dialect: Dialect) -> tuple[pl.DataFrame, Ints] | None:
    """The cells and their lines. None if a row is to be left out, mended or refused."""
    data, width = dialect.utf8(data), len(dialect.names)
    lines = regular.row_lines(data, dialect.mark, width, dialect.padded)
    if lines is None or np.isin(dialect.options.skip or (), line + lines).any():
        return None
    frame = regular.cells(data, dialect.mark, width)
    agrees = len(frame) == len(lines) and regular.only_data(frame, dialect.names)
    return (frame, line + lines) if agrees else None


def _carefully(
    stream: BinaryIO, stop: int, end: int, line: int, dialect: Dialect
) -> tuple[pl.DataFrame, Ints, int, int]:
    """Read to the first end of a row past `stop`: cells, their lines, blank rows, lines read."""
    at, count, skip = stream.tell(), 0, set(dialect.options.skip or ())

    def texts() -> Iterator[str]:
        nonlocal at, count
        for raw in _lines(stream, end):
            at, count = at + len(raw), count + 1
            yield raw.decode(dialect.encoding)

    def rows() -> Iterator[grid.Row]:
        for row in text.split(texts(), dialect.mark, dialect.padded, line):
            if row[0] not in skip:
                yield row
            if at >= stop:
                return

    frame, lines, blanks = grid.body(rows(), dialect.names)
    stream.seek(at)
    return frame, np.array(lines, np.intp), blanks, count


def _totals(ranges: list[Range]) -> tuple[int, list[str]]:
    """The word for totals must be new to its column, so a likely row is held against all."""
    ends = [each.read() for each in ranges[-2:]]  # the foot may start in the piece before the last
    frame = pl.concat([each.frame for each in ends])
    lines = [int(line) for each in ends if each.lines is not None for line in each.lines[-FOOT:]]
    options = ranges[-1].dialect.options
    if not (rows := totals(frame, lines, replace(options, totals=options.totals or "drop"))[0]):
        return 0, []
    if any(repeats_label(each.read().frame, frame.row(-rows)) for each in ranges[:-2]):
        return 0, []
    return totals(frame, lines, options)
