"""PostgreSQL. All but the plainest types travel as text, since the driver misreads some.

It would give money in cents, flatten a matrix, and turn `infinity` into a day long ago.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import polars as pl

from minrisk.errors import listing
from minrisk.tables.cells import written
from minrisk.tables.frames import check_names
from minrisk.tables.sql.connection import Connection, Relation, Result, quoted, split_name
from minrisk.tables.sql.texts import TextTypes

_MOST_NAME_BYTES = 63
_WHOLE, _REAL = ["smallint", "integer", "bigint"], ["real", "double precision"]
_PLAIN = {*_WHOLE, *_REAL, "boolean", "bytea", "text"}
_PARSED: dict[str, pl.DataType] = {
    "numeric": pl.Decimal(38, 0),
    "money": pl.Decimal(38, 0),
    "date": pl.Date(),
    "time without time zone": pl.Time(),
    "timestamp without time zone": pl.Datetime("us"),
    "timestamp with time zone": pl.Datetime("us", "UTC"),
}
# The session keeps its own time zone, on which a query's meaning may depend.
_AS_TEXT = {
    "money": "{0}::numeric::text",
    "timestamp with time zone": "CASE WHEN isfinite({0}) AND {0} >= '0001-01-01 00:00+00' "
    "THEN ({0} AT TIME ZONE 'UTC')::text || '+00:00' ELSE {0}::text END",
}
_TYPES: dict[Any, str] = {
    pl.Boolean: "boolean",
    pl.Int16: "smallint",
    pl.Int32: "integer",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Duration: "double precision",
    pl.Binary: "bytea",
    pl.Date: "date",
    pl.Time: "time",
    pl.Datetime: "timestamp",
    **dict.fromkeys([pl.Int8, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32], "bigint"),
    **dict.fromkeys([pl.Decimal, pl.UInt64, pl.Int128], "numeric"),
}
_KEY = "concat_ws('/', current_database(), c.oid, c.relname)"
_SETTINGS = (
    "SET LOCAL client_encoding = 'UTF8'",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL IntervalStyle = iso_8601",
    "SET LOCAL idle_in_transaction_session_timeout = 0",
)


class _Type(NamedTuple):
    name: str  # without a length or a precision; for a domain, its base
    kind: str  # as in pg_type.typtype


class Postgres(Connection):
    driver, stage_type, insert = "postgresql", "text", "INSERT"
    begin_staging, begin_writing = ("BEGIN", *_SETTINGS), ()

    def _connect(self, connect: Callable[[str], Any]) -> Any:
        return connect(self.address.uri)

    def relations(self) -> list[Relation]:
        found = self.frame(
            f"SELECT n.nspname::text, c.relname::text, pg_table_is_visible(c.oid), {_KEY} "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') "
            "AND n.nspname !~ '^(pg_|information_schema$)' ORDER BY 3 DESC, 1, 2"
        )
        return [Relation(*row) for row in found.rows()]

    def split(self, name: str) -> tuple[str, str]:
        schema, table = split_name(name)
        return self.name_key(schema), table

    def name_key(self, name: str) -> str:
        if len(name.encode(errors="replace")) > _MOST_NAME_BYTES:  # the server would cut it short
            raise self.fault(
                f"the name {listing([name])} is longer than PostgreSQL's {_MOST_NAME_BYTES} bytes"
            )
        return name

    def select(self, query: str, table: Relation | None) -> Result:
        self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", *_SETTINGS)
        # Or a large table would start wherever another scan of it has got to.
        self.run("SET LOCAL synchronize_seqscans = off", "SET LOCAL cursor_tuple_fraction = 1")
        types = self._types(query)
        cells = ", ".join(f"{_cell(n, own.name)} AS {quoted(n)}" for n, own in types.items())
        self.run(f"DECLARE minrisk NO SCROLL CURSOR FOR SELECT {cells} FROM ({query}) AS q")
        texts = TextTypes({n: _PARSED[own.name] for n, own in types.items() if own.name in _PARSED})
        declared = {name: "text" if own.kind == "p" else own.name for name, own in types.items()}

        def fetch(rows: int) -> pl.DataFrame:
            sql = f"FETCH {rows} FROM minrisk"
            page = self.frame(sql, **{"adbc.postgresql.use_copy": "false"})
            texts.add(page)
            if len(page) < rows:
                result.reads |= self._locked()
            return page

        result = Result(
            fetch,
            declared | (self._declared(table) if table else {}),
            texts.types,
            {name for name, kind in texts.types.items() if kind.is_decimal()},
            {name for name, own in types.items() if own.kind == "e"},
            set(),
        )
        return result

    def _types(self, query: str) -> dict[str, _Type]:
        """A query's columns, from a row of nulls, for which it need not run."""
        empty = f"SELECT * FROM ({query}) AS q LIMIT 0"
        nulls = f"(SELECT q.* FROM (SELECT 1) AS one LEFT JOIN ({empty}) AS q ON true) AS minrisk"
        keys = self.frame(f"SELECT json_object_keys(row_to_json(minrisk.*)) FROM {nulls}")
        if not (names := keys.to_series().to_list()):
            raise self.fault("it has no columns")
        check_names(names)
        # COALESCE sees through a domain.
        oids = ", ".join(f"pg_typeof(COALESCE(minrisk.{quoted(name)}, NULL))" for name in names)
        found = self.frame(
            "SELECT format_type(t.oid, -1), t.typtype::text "
            f"FROM unnest((SELECT ARRAY[{oids}] FROM {nulls})) WITH ORDINALITY AS c(type, place) "
            "JOIN pg_type t ON t.oid = c.type ORDER BY c.place"
        )
        return {name: _Type(*row) for name, row in zip(names, found.rows(), strict=True)}

    def _declared(self, table: Relation) -> dict[str, str]:
        """A table's types in full, such as numeric(10,2)."""
        found = self.frame(
            "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute "
            f"WHERE attrelid = {_literal(table.sql)}::regclass AND attnum > 0 AND NOT attisdropped"
        )
        return dict(found.rows())

    def _locked(self) -> set[str]:
        """Every table that this transaction has read, if only through a view or a function."""
        found = self.frame(
            f"SELECT {_KEY} FROM pg_locks l JOIN pg_class c ON c.oid = l.relation "
            "WHERE l.pid = pg_backend_pid()"
        )
        return set(found.to_series())

    def staged(self, series: pl.Series) -> tuple[pl.Series, str]:
        kind = _TYPES.get(series.dtype.base_type(), "text")
        if kind == "bytea":
            return ("\\x" + series.bin.encode("hex")).alias(series.name), kind
        if getattr(series.dtype, "time_zone", None):
            return written(series.dt.convert_time_zone("UTC")), "timestamptz"
        if series.dtype.is_float():  # NaN stays, and 3.0 may go into a column of integers
            return series.cast(pl.String).str.strip_suffix(".0"), kind
        return written(series), kind

    def common_type(self, types: Collection[str]) -> str:
        if len(types) > 1:
            if set(types) <= set(_WHOLE):
                return "bigint"
            return "numeric" if set(types) <= {*_WHOLE, *_REAL, "numeric"} else "text"
        (kind,) = types  # which may be an enum of another database
        usual = kind in _PLAIN or kind in _TYPES.values()
        known = usual or self.frame(f"SELECT to_regtype({_literal(kind)}) IS NOT NULL").item()
        return kind if known else "text"

    def casts(self, table: str) -> dict[str, str]:
        # Not to varchar(10), since such a cast cuts a value short where an insert would refuse it.
        types = self._types(f"SELECT * FROM {table}")
        return {n: "::numeric" * (t.name == "money") + f"::{t.name}" for n, t in types.items()}


def _cell(name: str, kind: str) -> str:
    plain = "{0}::" + (kind if kind in _PLAIN else "text")
    return _AS_TEXT.get(kind, plain).format(f"q.{quoted(name)}")


def _literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
