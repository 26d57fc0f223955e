"""SQLite, where a cell may have any type. A column's is settled on all its rows, before reading.

The driver would go by the first rows, and keep 7 digits of a number that stands among text.
"""

import os
import secrets
from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from minrisk.errors import listing
from minrisk.tables.cells import widened, written
from minrisk.tables.frames import check_names
from minrisk.tables.sql.connection import Connection, Relation, Result, quoted, split_name

_WAIT = "PRAGMA busy_timeout = 30000"  # milliseconds, for another writer to finish
# `long` is an integer that no float holds, and `digits` is text that looks like a number.
_KIND = (
    "CASE WHEN typeof({0}) = 'integer' AND {0} <> CAST({0} AS REAL) THEN 'long' "
    "WHEN typeof({0}) = 'text' AND {0} = CAST({0} AS NUMERIC) THEN 'digits' ELSE typeof({0}) END"
)
_NUMBERS, _TEXTS = {"integer", "long", "real"}, {"text", "digits"}


class Sqlite(Connection):
    driver, stage_type, insert = "sqlite", "", "INSERT OR ABORT"
    begin_staging, begin_writing = (), ("BEGIN IMMEDIATE",)

    def _connect(self, connect: Callable[[str], Any]) -> Any:
        file = self.address.file
        assert file is not None
        if not self.writing and not file.is_file():
            raise self.fault("it is a folder" if file.is_dir() else "there is no such file")
        if not self.writing and os.path.exists(f"{file}-journal"):
            # A writer may have been killed, and no reader is let in until its work is undone.
            with connect(f"{file.as_uri()}?mode=rw") as own, own.cursor() as cursor:
                cursor.execute(_WAIT)
                cursor.execute("SELECT count(*) FROM sqlite_master")
        connection = connect(f"{file.as_uri()}?mode={'rwc' if self.writing else 'ro'}")
        with connection.cursor() as cursor:
            cursor.execute(_WAIT)
        return connection

    def _all(self, sql: str, most: int = 100_000) -> pl.DataFrame:
        """The rows as one batch, in which the driver finds each column's type."""
        return self.frame(sql, **{"adbc.sqlite.query.batch_rows": str(most)})

    def relations(self) -> list[Relation]:
        assert self.address.file is not None
        found = self._all(
            "SELECT name FROM main.sqlite_master "
            "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        file = self.address.file.stat()
        return [
            Relation("main", n, True, f"{file.st_dev}/{file.st_ino}/{n}") for n in found["name"]
        ]

    def split(self, name: str) -> tuple[str, str]:
        schema, table = split_name(name)
        return "main", table if schema in ("", "main") else name

    def name_key(self, name: str) -> str:
        return "".join(c.lower() if c.isascii() else c for c in name)

    def select(self, query: str, table: Relation | None) -> Result:
        view, copy = (f"minrisk_{secrets.token_hex(6)}" for _ in range(2))
        self.run(f"CREATE TEMP VIEW {view} AS SELECT * FROM ({query})")
        inner, types = self._all(f"SELECT name, type FROM pragma_table_info('{view}')")
        # A view renames a column that is called `true` or `false`.
        names = list(self.casts(table.sql) if table else inner)
        check_names(names)
        declared = dict(zip(names, types, strict=True))
        # With the plus, the copy's columns have no type to convert a value to.
        cells = ", ".join(f"+{quoted(name)} AS c{k}" for k, name in enumerate(inner))
        self.run(f"CREATE TEMP TABLE {copy} AS SELECT {cells} FROM {view}")
        each = (
            f"group_concat(DISTINCT {_KIND.format(f'c{k}')}) AS c{k}" for k in range(len(names))
        )
        found = self._all(f"SELECT {', '.join(each)} FROM {copy}", 1).row(0)
        kinds = [set((own or "null").split(",")) - {"null"} for own in found]
        schema = {n: self._type(n, own) for n, own in zip(names, kinds, strict=True)}
        mixed = {
            name: own
            for name, own in zip(names, kinds, strict=True)
            if schema[name] == pl.String and own & _NUMBERS
        }
        for name, kind in declared.items():
            if kind.upper() in ("", "ANY", "BLOB"):  # NUMERIC makes numbers of a mix's text again
                plain = "BLOB" * (kind.upper() == "BLOB")
                declared[name] = "NUMERIC" if "digits" not in mixed.get(name, _TEXTS) else plain
        text = "CASE WHEN typeof({0}) IN ('integer', 'real') THEN quote({0}) ELSE {0} END AS {0}"
        cells = ", ".join(
            (text if n in mixed else "{0}").format(f"c{k}") for k, n in enumerate(names)
        )
        done = 0

        def fetch(rows: int) -> pl.DataFrame:
            nonlocal done
            page = self._all(f"SELECT {cells} FROM {copy} WHERE rowid > {done} LIMIT {rows}", rows)
            done += len(page)
            return pl.DataFrame(map(self._checked, page, names, schema.values()))

        reads = self._reads(view) | ({table.key} if table else set())
        return Result(fetch, declared, {}, set(mixed), set(), reads)

    def _type(self, name: str, kinds: set[str]) -> type[pl.DataType]:
        if "blob" in kinds:
            if len(kinds) > 1:
                raise self.fault(
                    f"column {listing([name])} holds both bytes and other values; "
                    "cast it or leave it out with --query"
                )
            return pl.Binary
        if not kinds or kinds & _TEXTS or kinds >= {"long", "real"}:
            return pl.String
        return pl.Float64 if "real" in kinds else pl.Int64

    def _checked(self, series: pl.Series, name: str, kind: type[pl.DataType]) -> pl.Series:
        try:  # SQLite stores any bytes as text, and the driver passes them on
            plain = series.cast(pl.Binary) if series.dtype == pl.String else series
            return plain.cast(kind).alias(name)
        except pl.exceptions.PolarsError:
            raise self.fault(f"column {listing([name])} has text that is not UTF-8") from None

    def _reads(self, view: str) -> set[str]:
        """The tables that the query's program opens. A virtual one has no page, and counts as 0."""
        steps = self._all(f"EXPLAIN SELECT * FROM {view}").select("opcode", "p2").rows()
        pages = [page for step, page in steps if step in ("OpenRead", "ReopenIdx")]
        pages += [0] * any(step == "VOpen" for step, _ in steps)
        among = ", ".join(map(str, pages))
        found = self._all(f"SELECT tbl_name FROM main.sqlite_master WHERE rootpage IN ({among})")
        names = set(map(self.name_key, found["tbl_name"]))
        return {each.key for each in self.relations() if self.name_key(each.name) in names}

    def staged(self, series: pl.Series) -> tuple[pl.Series, str]:
        kind = series.dtype
        if kind.is_float() or kind == pl.Duration:
            return widened(series) if kind.is_float() else written(series).cast(pl.Float64), "REAL"
        if kind.is_integer() or kind == pl.Boolean:
            whole = series.cast(pl.Int64, strict=False)
            if whole.null_count() == series.null_count():
                return whole, "INTEGER"
        if kind.is_decimal():  # a number only if that loses no digit
            number = series.cast(pl.String).cast(pl.Float64)
            if number.cast(pl.String).cast(kind, strict=False).equals(series):
                return written(series), "NUMERIC"
        return (series, "BLOB") if kind == pl.Binary else (written(series), "TEXT")

    def common_type(self, types: Collection[str]) -> str:
        if len(types) > 1:
            return "NUMERIC" if set(types) <= {"INTEGER", "REAL", "NUMERIC"} else "TEXT"
        (kind,) = types
        return kind if kind in ("INTEGER", "REAL", "TEXT", "NUMERIC", "BLOB") else quoted(kind)

    def casts(self, table: str) -> dict[str, str]:
        return dict.fromkeys(self._all(f"SELECT * FROM {table} LIMIT 0", 1).columns, "")
