"""From the rows of a text file or a sheet to a table: which rows under its header are data."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce
from itertools import compress, islice

import numpy as np
import polars as pl

from minrisk.arrays import Ints, Mask
from minrisk.errors import listing
from minrisk.tables import short_rows
from minrisk.tables.errors import NeedsOption, NoRows, RaggedRow
from minrisk.tables.footnotes import footnotes
from minrisk.tables.frames import check_names
from minrisk.tables.headers import Header, Row, filled, is_text
from minrisk.tables.limits import check_frame
from minrisk.tables.numbers import are_numbers
from minrisk.tables.short_rows import ShortRow
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.subtotals import subtotals
from minrisk.tables.table import Table, joined, tidy
from minrisk.tables.totals import END, left_out, total_rows
from minrisk.words import counted

_WINDOW = 100_000  # cells at each end of a table, which show whether it has subtotals


@dataclass(frozen=True)
class Body:
    """A run of data rows, in columns named by their places. `again` reads it anew from disk."""

    frame: pl.DataFrame
    lines: Ints
    blanks: int = 0  # rows left out
    again: Callable[[], "Body"] | None = None
    short: int | None = None  # a line of one cell, which is a fault unless it is a footnote
    early: tuple[ShortRow, ...] = ()  # longer ones that end before the last named column

    def __getitem__(self, rows: slice | Mask) -> "Body":
        chosen = self.frame[rows] if isinstance(rows, slice) else self.frame.filter(rows)
        return Body(chosen, self.lines[rows])

    def __add__(self, other: "Body") -> "Body":
        return Body(pl.concat([self.frame, other.frame]), np.append(self.lines, other.lines))

    def rows(self, chosen: slice) -> list[Row]:
        cells = map(list, self.frame[chosen].rows())
        return list(zip(self.lines[chosen].tolist(), cells, strict=True))


@dataclass(frozen=True, eq=False)
class Part:
    """The first `rows` of a body, with the names of the columns that the table keeps."""

    body: Callable[[], Body]
    rows: int
    columns: dict[str, str]
    options: ReadOptions
    separator: str | None
    header: int | None

    def read(self) -> Source:
        body = self.body()
        frame = pl.DataFrame({name: body.frame[place] for place, name in self.columns.items()})
        lines = body.lines[: self.rows]
        source = Source(frame.head(self.rows), self.options, (), lines, self.separator)
        return replace(source, is_text=True, header=self.header)


def body(rows: Iterable[Row], names: list[str], options: ReadOptions) -> Body:
    """The data among rows that lie below the header."""
    skip, schema = set(options.skip or ()), {str(place): pl.String for place in range(len(names))}
    frames, lines, count = [pl.DataFrame(schema=schema)], [], 0
    rows, short = (row for row in rows if row[0] not in skip), None
    early: list[ShortRow] = []
    named = _named(names)

    def checked(line: int, cells: list[str]) -> list[str] | None:
        nonlocal short
        if len(cells) == 1 and cells[0].strip() and any(names[1:]):
            short, cells = short or line, cells + [""] * len(names)
        elif short and len(filled(cells)) > 1:
            raise _ragged(short, 1, names)
        elif len(cells) < named and filled(cells):
            if len(early) < short_rows.MOST:
                early.append(ShortRow(line, len(cells), cells[-1]))
            cells = cells + [""] * len(names)
        return _checked(line, cells, names)

    while batch := [(line, checked(line, cells)) for line, cells in islice(rows, 20_000)]:
        frames.append(pl.DataFrame([cells for _, cells in batch if cells], schema, orient="row"))
        lines += [line for line, cells in batch if cells]
        count += len(batch)
    frame = pl.concat(frames, rechunk=True)
    return Body(
        frame, np.array(lines, np.intp), count - len(lines), short=short, early=tuple(early)
    )


def laid_out(
    header: Header, bodies: Iterable[Body], options: ReadOptions, separator: str | None
) -> tuple[list[Part], list[str]]:
    """The table's parts, with no empty unnamed column, totals or footnotes, and notes on it."""
    found, blanks, empty, short = [], 0, 0, None
    kept = {str(place) for place, name in enumerate(header.names) if name}
    size = max(_WINDOW // len(header.names), 20)
    head = tail = body([], header.names, options)
    early: list[ShortRow] = []
    for each in bodies:
        early += each.early[: short_rows.MOST - len(early)]
        head, tail = (head + each[:size])[:size], (tail + each[-size:])[-size:]
        found.append((each.again or partial(replace, each), len(each.lines)))
        kept |= {s.name for s in each.frame if s.name not in kept and _empty(s) < len(s)}
        blanks, short = blanks + each.blanks, short or each.short
        empty += _empty(each.frame["0"]) if len(header.names) == 1 else 0
    names = {str(place): name or unnamed(place) for place, name in enumerate(header.names)}
    columns = {place: name for place, name in names.items() if place in kept}
    check_names(list(columns.values()))
    parts = [Part(read, n, columns, options, separator, header.first) for read, n in found if n]
    if not parts:
        raise NoRows("the table has a header but no rows")

    notes = header.notes + [f"left out {counted(blanks, 'blank row')}"] * (blanks > 0)
    notes += [f"read {counted(empty, 'blank line')} as missing cells"] * (empty > 0)
    notes += _ending_early(early, head + tail[tail.lines > head.lines[-1]], header.names)
    head, tail = (Body(end.frame[list(columns)], end.lines) for end in (head, tail))
    foot = 0 if options.totals == "keep" else footnotes(tail.frame, tail.lines)
    if short and not (foot and short >= tail.lines[-foot]):
        raise _ragged(short, 1, header.names)
    if foot:
        notes.append(f"left out the footnotes from line {tail.lines[-foot]}; see --totals keep")
        parts, head, tail = (
            _without_last(parts, foot),
            head[head.lines < tail.lines[-foot]],
            tail[:-foot],
        )
    if options.totals != "keep":
        parts, lines = _without_totals(parts, head, tail)
        notes += left_out(lines, options)
    return parts, notes + _units(head.rows(slice(min(4, sum(part.rows for part in parts)))))


def _without_totals(parts: list[Part], head: Body, tail: Body) -> tuple[list[Part], list[int]]:
    """The parts, and the lines that they have lost. A table with subtotals is read into memory."""

    def foot(parts: list[Part], tail: Body) -> int:
        last = [cells for _, cells in tail.rows(slice(-END, None))]
        return total_rows(last, partial(_upward, parts, lru_cache(2)(Part.read)))

    count, rows, lines = foot(parts, tail), sum(part.rows for part in parts), []
    grouped = subtotals(tail.frame).any() or subtotals(head.frame.reverse()).any()
    if grouped or (count and len(tail.lines) < rows <= 100 * _WINDOW / tail.frame.width):
        every = reduce(Body.__add__, (part.body()[: part.rows] for part in parts))
        every = Body(every.frame[tail.frame.columns], every.lines)
        if not (found := subtotals(every.frame)).any():
            found = subtotals(every.frame.reverse())[::-1]
        if found.any():
            lines, tail = every.lines[found].tolist(), every[~found]
            parts = [replace(parts[0], body=partial(replace, tail), rows=len(tail.lines))]
            count = foot(parts, tail)
    return _without_last(parts, count), sorted([*lines, *tail.lines[len(tail.lines) - count :]])


def _without_last(parts: list[Part], foot: int) -> list[Part]:
    return [replace(part, rows=rows) for part, rows in _above(parts, foot)][::-1]


def _above(parts: list[Part], foot: int) -> Iterator[tuple[Part, int]]:
    """The parts from the last to the first, with their rows above the table's last `foot`."""
    for part in reversed(parts):
        if part.rows > foot:
            yield part, part.rows - foot
        foot = max(foot - part.rows, 0)


def _upward(
    parts: list[Part], read: Callable[[Part], Source], place: int, foot: int
) -> Iterator[pl.Series]:
    for part, rows in _above(parts, foot):
        yield read(part).frame.to_series(place).head(rows).str.strip_chars()


def whole(parts: list[Part], notes: list[str]) -> Source:
    """A file's parts as one source."""
    source = joined([Table.of(part.read()) for part in parts]).source
    check_frame(source.frame)
    return replace(source, notes=tuple(notes), places=0)


def unnamed(place: int) -> str:
    return f"Unnamed: {place}"  # as pandas names it, so that copies agree


def _empty(cells: pl.Series) -> int:
    return int((cells.str.strip_chars() == "").sum())


def _checked(line: int, cells: list[str], names: list[str]) -> list[str] | None:
    """A row at the header's width, or None if blank. In one column, that is a missing cell."""
    width = len(names)
    if len(cells) == width and cells[0].strip() and cells[0] != names[0]:
        return cells
    if width > 1 and not filled(cells):
        return None
    if filled(cells[width:]):
        raise _ragged(line, len(cells), names)
    if width > 1 and [tidy(cell) for cell in cells] == names:
        raise NeedsOption(f"line {line} repeats the header", f"leave it out with --skip {line}")
    return (cells + [""] * width)[:width]


def _named(names: list[str]) -> int:
    """The columns up to the last that has a name."""
    return max(index for index, name in enumerate(names) if name) + 1


def _ending_early(rows: list[ShortRow], ends: Body, names: list[str]) -> list[str]:
    """A note on these rows, if the table's `ends` show that only their last cells are missing."""
    if not rows:
        return []
    last = _named(names) - 1
    whole = ends.frame.filter(ends.frame.to_series(last).str.strip_chars() != "")
    if row := short_rows.doubtful(rows, whole, last):
        raise _ragged(row.line, row.cells, names)
    return [f"some rows end early (first on line {rows[0].line}); their last cells are missing"]


def _ragged(line: int, cells: int, names: list[str]) -> RaggedRow:
    return RaggedRow(
        f"line {line} has {counted(cells, 'cell')} but the header has {len(names)} "
        f"({listing(names, 3)})",
        f"mend it, or see --skip {line}, --header and --separator",
    )


def _units(top: list[Row]) -> list[str]:
    """A note, if the first row is text above columns of numbers."""
    if len(top) < 4:
        return []
    (line, cells), (first, *below) = top[0], (are_numbers(row) for _, row in top)
    over = filled(list(compress(cells, np.all(below, axis=0))))
    marks = over and not any(map(str.isalnum, "".join(cells)))  # as `-` for no unit
    if first.any() or not (marks or any(map(is_text, over))):
        return []
    return [
        f"line {line} has text above columns of numbers; "
        f"if it holds units and no data, pass --skip {line}, "
        f"or if it holds the names, --header {line}"
    ]
