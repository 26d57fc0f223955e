"""A query or a database's table as pieces. It runs once, and every pass reads that result."""

import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from minrisk.errors import listing, no_such
from minrisk.tables.files import Named, Piece
from minrisk.tables.frames import from_frame
from minrisk.tables.source import Queried, ReadOptions, Source
from minrisk.tables.spool import Spool
from minrisk.tables.sql.address import Address
from minrisk.tables.sql.connection import Connection, Relation, Result
from minrisk.tables.sql.dialects import connect
from minrisk.tables.sql.texts import parsed

PAGE_ROWS = 50_000
_FIRST_ROWS, _PAGE_BYTES = 2000, 8 << 20
# A last semicolon, with any comments after it.
_ENDING = re.compile(r";(?:\s|;|--[^\n']*(?:\n|\Z)|/\*[^*']*\*/)*+\Z")


@dataclass(frozen=True, eq=False)
class _Columns:
    """What all of a result's pages have in common."""

    options: ReadOptions
    parsed: dict[str, pl.DataType]
    numeric: frozenset[str]
    categorical: frozenset[str]
    queried: Queried


@dataclass(frozen=True)
class _Page:
    load: Callable[[], pl.DataFrame]
    start: int
    rows: int
    columns: _Columns

    def read(self) -> Source:
        frame, columns = self.load(), self.columns
        frame = frame.with_columns(parsed(frame[n], kind) for n, kind in columns.parsed.items())
        return replace(
            from_frame(frame, columns.options),
            native=None,
            lines=np.arange(self.start + 1, self.start + 1 + self.rows),
            unit="row",
            numeric=columns.numeric,
            categorical=columns.categorical,
            queried=columns.queried,
        )


def query_pieces(address: Address, options: ReadOptions) -> list[Piece]:
    """The rows of `options.query` or `options.table`. The connection is closed by the end."""
    with connect(address) as database:
        if options.query is not None:
            # On lines of its own, so that a comment at its end hides nothing of what wraps it.
            result = database.select(f"\n{_ENDING.sub('', options.query)}\n", None)
        else:
            table = _table(database, options.table)
            result = database.select(f"SELECT * FROM {table.sql}", table)
        try:
            spool = Spool()
            pages = [(spool.add(page), len(page)) for page in _pages(result)]
        except OSError as error:
            raise database.fault(
                f"its rows can't be set aside in {tempfile.gettempdir()!r} ({error.strerror}); "
                "TMPDIR names another place"
            ) from None
    queried = Queried(database.driver, result.declared, frozenset(result.reads))
    numeric, categorical = frozenset(result.numeric), frozenset(result.categorical)
    columns = _Columns(options, result.parsed, numeric, categorical, queried)
    pieces: list[Piece] = []
    start = 0
    for load, rows in pages:
        pieces.append(Named(_Page(load, start, rows, columns), address.shown, False))
        start += rows
    return pieces


def _pages(result: Result) -> Iterator[pl.DataFrame]:
    """The size of one page's rows sets how many the next has."""
    rows = min(_FIRST_ROWS, PAGE_ROWS)
    while len(page := result.fetch(rows)):
        yield page
        size = page.estimated_size() / len(page) + 8 * page.width
        rows = min(max(int(_PAGE_BYTES / size), 1), PAGE_ROWS)


def _table(database: Connection, name: str | None) -> Relation:
    known = database.relations()
    if not known:
        raise database.fault("it has no tables")
    if name is None:
        if len(known) > 1:
            choices = listing(known, 20)
            raise database.fault(f"name one of its tables with --table, or give --query: {choices}")
        return known[0]
    exact = [each for each in known if str(each) == name]
    if found := exact[0] if exact else database.find(name):
        return found
    near = [r for r in known if name.lower() in (str(r).lower(), f"{r.schema}.{r.name}".lower())]
    if len(near) != 1:
        raise database.fault(str(no_such("table", name, known)))
    return near[0]
