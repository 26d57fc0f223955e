"""A table of any size, as parts that a pass maps to results and merges."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import polars as pl

from minrisk.errors import InputError, listing
from minrisk.passes import (
    Progress,
    check_fork,
    connected,
    each,
    merge_all,
    one_thread,
    release_memory,
    shared_limit,
    steps,
)
from minrisk.passwords import masked
from minrisk.tables import files, sql
from minrisk.tables.errors import NoRows
from minrisk.tables.folders import Glob
from minrisk.tables.lakes import is_delta
from minrisk.tables.numbers import Readings
from minrisk.tables.read import FROM_THE_FILE, read_one, reading
from minrisk.tables.source import ReadOptions
from minrisk.tables.table import Table, joined

T = TypeVar("T")
log = logging.getLogger("minrisk")

BLOCK_CELLS = 1_300_000  # worked on at a time
_SAMPLE_ROWS, _SAMPLE_CELLS = 200_000, 10_000_000

# What is logged about one block is kept, to be said once for the whole table.
_kept: ContextVar[list[tuple[int, str]] | None] = ContextVar("notes", default=None)


def _keep(record: logging.LogRecord) -> bool:
    if (notes := _kept.get()) is not None:
        notes.append((record.levelno, record.getMessage()))
    return notes is None


log.addFilter(_keep)


@dataclass(frozen=True, eq=False)
class Parts:
    """Made by `open_table`. `loaded` is the whole table, if it is in memory."""

    pieces: tuple[files.Piece, ...]
    first: Table
    notes: tuple[str, ...]
    loaded: Table | None = None
    path: Path | Glob | None = None
    client: Any = None
    progress: Progress | None = None

    def __len__(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def names(self) -> list[str]:
        return self.first.names

    def sample_size(self, sample: int | None) -> int:
        """The most rows to hold in memory. A table with more is large, wherever it lies."""
        if sample is None:
            return min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // len(self.names), 1000))
        if not isinstance(sample, int) or sample < 100:
            raise InputError(f"sample must be a whole number of rows, 100 or more, not {sample!r}")
        return sample

    @contextmanager
    def running(self, scheduler: Any, progress: Progress | None) -> Iterator[Self]:
        """These parts, with their passes on a Dask scheduler (an address or a client) if given."""
        with connected(scheduler) as client:
            yield replace(self, client=client or self.client, progress=progress or self.progress)

    def whole(self) -> Table:
        if self.loaded is not None:
            return self.loaded
        table = joined(list(self._pass(_as_it_is, "reading")))
        return replace(
            table, source=replace(table.source, column_marks=None, notes=self.notes, path=self.path)
        )

    def head(self, rows: int) -> Table:
        tables, starts = [], self._starts
        for k, piece in enumerate(self.pieces):
            if starts[k] < rows:
                table = _table(piece, starts[k], self._top) if k else self.first
                tables.append(table.block(0, rows - starts[k]))
        return joined(tables)

    def map(self, work: Callable[[Table], T], step: str) -> Iterator[T]:
        """The result for each block of rows, in order. `work` must pickle, to reach a cluster."""
        for results in self._pass(partial(_by_block, work, list), step):
            yield from results

    def gather(self, work: Callable[[Table], T], step: str) -> T:
        """The blocks' results, merged."""
        return merge_all(self._pass(partial(_by_block, work, merge_all), step))

    @cached_property
    def _top(self) -> "_Top":
        source = self.first.source
        texts = (s.head(1000).drop_nulls() for s in source.frame if s.dtype == pl.String)
        shown = {s.name: Readings.of(s.str.strip_chars()).marks for s in texts}
        marks = {name: min(each) for name, each in shown.items() if len(each) == 1}
        return _Top(self.names, source.separator, marks)

    @property
    def _starts(self) -> list[int]:
        return [0, *accumulate(piece.rows for piece in self.pieces)]

    def _pass(self, work: Callable[[Table], Any], step: str) -> Iterator[Any]:
        task = partial(_run, work, self._top, log.getEffectiveLevel())
        items = zip(self.pieces, self._starts, strict=False)
        notes: dict[str, list[tuple[int, str]]] = {}
        # Only the limit that all threads share, since a pass may end on another thread.
        with shared_limit(), steps.step(step):
            for done, (result, own) in enumerate(each(task, items, self.client), 1):
                for note in own:
                    kind = re.sub(r"\(first on .*|\d[\d,]* \w+", "", note[1])
                    notes.setdefault(kind, []).append(note)
                if len(self.pieces) > 1 and (done % 4 == 1 or done == len(self.pieces)):
                    release_memory()
                if self.progress:
                    self.progress(step, done, len(self.pieces))
                yield result
        for (level, message), *others in notes.values():
            log.log(level, "%s%s", message, ", and more further on" if others else "")


class _Top(NamedTuple):
    """What the first rows settle for every part."""

    names: list[str]
    separator: str | None
    marks: dict[str, str]


def _as_it_is(table: Table) -> Table:
    return table


def _table(piece: files.Piece, start: int, top: _Top) -> Table:
    source, names = piece.read(), top.names
    if odd := set(names) ^ set(source.frame.columns):
        raise InputError(
            f"{source.file!r} and the folder's first file don't both have the column "
            f"{listing(sorted(odd))}"
        )
    frame = source.frame if source.frame.columns == names else source.frame[names]
    marks = top.marks if source.separator == top.separator else None
    return Table.of(replace(source, frame=frame, places=start, column_marks=marks))


def _run(
    work: Callable[[Table], Any], top: _Top, level: int, item: tuple[files.Piece, int]
) -> tuple[Any, list[tuple[int, str]]]:
    if log.getEffectiveLevel() > level:  # on a worker
        log.setLevel(level)
    notes: list[tuple[int, str]] = []
    token = _kept.set(notes)
    try:
        with one_thread():
            return work(_table(*item, top)), notes
    finally:
        _kept.reset(token)


def _by_block(work: Callable[[Table], Any], join: Callable[[Any], Any], table: Table) -> Any:
    count = -(-len(table) // max(BLOCK_CELLS // max(len(table.names), 20), 100))
    ends = [len(table) * k // count for k in range(count + 1)]
    return join(work(table.block(a, b)) for a, b in pairwise(ends))


def open_table(
    data: Any,
    options: ReadOptions = FROM_THE_FILE,
    *,
    query: str | None = None,
    table: str | None = None,
) -> Parts:
    """As `read_table`, but the rows of a large file, a folder, a glob or a query stay on disk."""
    check_fork()
    options = _with(options, query, table)
    address = database_of(data, options)
    if isinstance(data, Parts):
        return data
    found: tuple[list[files.Piece], list[str]] | None = None
    path: Path | Glob | None = None
    if address:
        path, found = address.file, (sql.query_pieces(address, options), [])
    elif isinstance(data, str | os.PathLike) and data != "-":
        path, name = Glob.of(data) or Path(data).expanduser().resolve(), masked(os.fspath(data))
        with reading(repr(name)):
            if isinstance(path, Glob) or (path.is_dir() and not is_delta(path)):
                found = files.folder_pieces(path, options)
            elif own := files.pieces(path, options):
                found = [files.Named(piece, name, False) for piece in own[0]], own[1]
    if found is None:
        whole = data if isinstance(data, Table) else read_one(data, options)
        step = max(files.PIECE_CELLS // len(whole.names), 1)
        blocks = [whole.block(start, start + step) for start in range(0, len(whole), step)]
        pieces = tuple(files.Loaded(block.source) for block in blocks)
        first = Table.of(replace(blocks[0].source, places=0))
        return Parts(pieces, first, tuple(whole.notes), whole, whole.source.path)
    if not found[0]:
        raise NoRows("the table has no rows")
    return Parts(tuple(found[0]), Table.of(found[0][0].read()), tuple(found[1]), None, path)


def read_table(
    source: Any,
    options: ReadOptions = FROM_THE_FILE,
    *,
    query: str | None = None,
    table: str | None = None,
) -> Table:
    """Read a file, a folder or glob of them, a database, a dataframe or a dict of columns.

    "-" is standard input. `query` and `table` are short for those fields of `options`.
    """
    check_fork()
    options = _with(options, query, table)
    address = database_of(source, options)
    if isinstance(source, Table):
        return source
    is_name = isinstance(source, str | os.PathLike)
    several = is_name and (os.path.isdir(os.path.expanduser(source)) or Glob.of(source))
    if address or several or isinstance(source, Parts):
        return open_table(source, options).whole()
    return read_one(source, options)


def database_of(data: Any, options: ReadOptions) -> sql.Address | None:
    """The database that `data` names, which it must if the options choose rows from one."""
    address = sql.Address.of(data)
    if address is None and (options.query is not None or options.table is not None):
        fault = "the data is none"
        if isinstance(data, str | os.PathLike):
            name, there = repr(masked(os.fspath(data))), data == "-" or os.path.exists(data)
            fault = f"{name} is none" if there else f"there is no file {name}"
        raise InputError(f"--query and --table need a database's URL or a SQLite file, and {fault}")
    return address


def _with(options: ReadOptions, query: str | None, table: str | None) -> ReadOptions:
    return (
        options if query is None and table is None else replace(options, query=query, table=table)
    )
