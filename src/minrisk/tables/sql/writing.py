"""Writing a database's table in one transaction.

The rows gather in a temporary table, so the real one is locked only for the last step.
"""

import json
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from minrisk.errors import InputError, listing, no_such
from minrisk.passwords import masked
from minrisk.tables.cells import are_uuids, written
from minrisk.tables.folders import TABLE_NAME
from minrisk.tables.source import Queried
from minrisk.tables.sql.address import Address
from minrisk.tables.sql.connection import Connection, quoted
from minrisk.tables.sql.dialects import connect
from minrisk.tables.table import Table

_IF_EXISTS = "fail", "append", "replace"


@dataclass(frozen=True)
class Destination:
    address: Address
    into: str
    if_exists: str

    @classmethod
    def of(
        cls, output: str | os.PathLike[str] | None, into: str | None, if_exists: str = "fail"
    ) -> "Destination | None":
        """None if the output is a file or standard output. With `into`, a path is SQLite's."""
        if if_exists not in _IF_EXISTS:
            raise no_such("--if-exists", if_exists, _IF_EXISTS)
        address = Address.of(output)
        if into is None:
            if address:
                raise InputError(f"{address.shown!r} is a database; name a table with --into")
            if if_exists != "fail":
                raise InputError("--if-exists is for a database's table, which --into names")
            return None
        if not into.strip() or "\0" in into:
            raise InputError("--into needs the name of a table")
        if address is None:
            name = "-" if output is None else os.fspath(output)
            if name == "-" or TABLE_NAME.fullmatch(Path(name).name) or masked(name) != name:
                raise InputError("--into needs a database as the output, as in -o sqlite:///out.db")
            address = Address.of_file(name)
        return cls(address, into, if_exists)

    def check(self, queried: Queried | None = None) -> None:
        """Before any long work: try to make the table, and undo that."""
        with self._connected() as database:
            database.run(*database.begin_staging, *database.begin_writing)
            self._prepare(database, {"trial": "text"}, queried)

    def write(self, tables: Iterable[Table], typed: Callable[[Table], pl.DataFrame]) -> None:
        if self.if_exists != "replace":
            self.check()
        first = next(tables := iter(tables))
        queried = first.source.queried
        if self.if_exists == "replace":  # which takes knowing what the rows were read from
            self.check(queried)
        stage = f"minrisk_{secrets.token_hex(6)}"
        with self._connected() as database:
            database.run(*database.begin_staging)
            names = _names(database, first)
            if self.if_exists == "append" and (found := database.find(self.into)):
                self._casts(database, found.sql, names)
            slots = [f"c{k}" for k in range(len(names))]
            columns = ", ".join(f"{slot} {database.stage_type}" for slot in slots)
            database.run(f"CREATE TEMP TABLE {stage} ({columns})")
            types = _staged(database, stage, chain([first], tables), typed)
            database.run(*database.begin_writing)
            table = self._prepare(database, dict(zip(names, types, strict=True)), queried)
            cells = map(str.__add__, slots, self._casts(database, table, names))
            database.run(
                f"{database.insert} INTO {table} ({', '.join(map(quoted, names))}) "
                f"SELECT {', '.join(cells)} FROM {stage}",
                f"DROP TABLE {stage}",
                "COMMIT",
            )

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        """A SQLite file that this makes stays only if a table is put in it."""
        file, database = self.address.file, connect(self.address, writing=True)
        if file and (file.is_dir() or not file.parent.is_dir()):
            raise database.fault("it is a folder" if file.is_dir() else "its folder does not exist")
        new = file is not None and not file.exists()
        try:
            with database:
                yield database
        finally:
            if file and new and file.exists() and not file.stat().st_size:
                file.unlink(missing_ok=True)

    def _prepare(self, database: Connection, types: dict[str, str], queried: Queried | None) -> str:
        """Make the table, unless it is there to be added to, and return its name for SQL."""
        found = database.find(self.into)
        table = found.sql if found else quoted(*database.split(self.into))
        if found and self.if_exists == "fail":
            raise database.fault(
                f"it already has a table {listing([found])}; choose another name, or give "
                "--if-exists append or --if-exists replace"
            )
        if found and self.if_exists == "append":
            return table
        if found:
            # By what is gone afterwards, since a table takes its partitions with it.
            inputs = (queried.reads if queried else set()) & _keys(database)
            if found.key not in inputs:
                database.run(f"DROP TABLE {table}")
            if found.key in inputs or inputs - _keys(database):
                raise database.fault(
                    f"the input is read from {listing([found])}, so it can't be replaced; "
                    "choose another name"
                )
        columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
        database.run(f"CREATE TABLE {table} ({columns})")
        return table

    def _casts(self, database: Connection, table: str, names: list[str]) -> list[str]:
        own = {database.name_key(name): cast for name, cast in database.casts(table).items()}
        if lacking := [name for name in names if database.name_key(name) not in own]:
            raise database.fault(f"table {listing([self.into])} has no column {listing(lacking)}")
        return [own[database.name_key(name)] for name in names]


def _keys(database: Connection) -> set[str]:
    return {each.key for each in database.relations()}


def _names(database: Connection, table: Table) -> list[str]:
    """A new column gives way to one that the database takes for the same, as in `extended`."""
    names: dict[str, str] = {}
    for name in table.names:
        while name in table.added and database.name_key(name) in names:
            name = "minrisk_" + name
        if not name:
            raise database.fault("a column has no name")
        if (other := names.setdefault(database.name_key(name), name)) != name:
            raise database.fault(f"it can't tell the columns {listing([other, name])} apart")
    return list(names.values())


def _staged(
    database: Connection,
    stage: str,
    tables: Iterable[Table],
    typed: Callable[[Table], pl.DataFrame],
) -> list[str]:
    """Put the rows into the temporary table, and return a type for each column."""
    seen: dict[str, set[str]] = {}
    blank: dict[str, str] = {}  # the type of a column that never has a value
    for table in tables:
        queried, columns = table.source.queried, {}
        declared = queried.declared if queried and queried.driver == database.driver else {}
        for k, series in enumerate(typed(table)):
            name = series.name
            kept = name in declared and name not in table.added
            cells, kind = database.staged(series if kept else _plain(series, table))
            columns[f"c{k}"], blank[name] = cells, declared[name] if kept else kind
            seen.setdefault(name, set()).update([blank[name]] if cells.count() else [])
        database.ingest(stage, pl.DataFrame(columns))
    return [database.common_type(types or {blank[name]}) for name, types in seen.items()]


def _plain(series: pl.Series, table: Table) -> pl.Series:
    """A column in a type that any database has, with null for what was left blank."""
    if series.dtype.is_nested():
        cells = (None if c is None else json.dumps(c, default=str) for c in series.to_list())
        return pl.Series(series.name, cells, pl.String)
    if series.dtype == pl.Object or (series.dtype == pl.Binary and are_uuids(series)):
        return written(series)
    if series.name in table.added:
        return series.fill_nan(None) if series.dtype.is_float() else series
    return (
        series.replace("", None) if table.source.is_text and series.dtype == pl.String else series
    )
