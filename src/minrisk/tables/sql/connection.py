"""A connection whose faults are bad input, and what each kind of database adds to it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from operator import methodcaller
from typing import Any, ClassVar, NamedTuple, Self

import polars as pl

from minrisk.errors import InputError
from minrisk.tables.sql.address import Address

_PART = r'"(?:[^"]|"")+"|[^."][^.]*'
# What the drivers put around the database's own words.
_WRAPPING = re.compile(
    r"^[A-Z_]+: |\[(libpq|SQLite)\] |(Failed|Could not) [^:]*: |\b(ERROR|FATAL): +|\. SQLSTATE.*"
)


def quoted(*parts: str) -> str:
    """A name for SQL, whatever it holds. An empty schema is left off."""
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts if part)


def split_name(name: str) -> tuple[str, str]:
    """`schema.table` as its two parts, each as written. Double quotes keep a dot within a part."""
    if not (found := re.fullmatch(rf"(?:({_PART})\.)?({_PART})", name)):
        return "", name
    schema, table = (p[1:-1].replace('""', '"') if p[:1] == '"' else p for p in found.groups(""))
    return schema, table


class Relation(NamedTuple):
    """A table or a view. Its `key` is the same by whatever URL the database is reached."""

    schema: str
    name: str
    visible: bool  # without its schema
    key: str

    def __str__(self) -> str:
        return self.name if self.visible else f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return quoted(self.schema, self.name)


@dataclass
class Result:
    """A query's rows, a page at a time. The other fields are final once all are fetched."""

    fetch: Callable[[int], pl.DataFrame]
    declared: dict[str, str]  # each column's type in the database
    parsed: dict[str, pl.DataType]  # the types of those that are fetched as text
    numeric: set[str]  # those whose text was made from numbers
    categorical: set[str]
    reads: set[str]  # the keys of the tables that the rows come from


class Connection(ABC):
    """Closing it undoes whatever has not been committed."""

    driver: ClassVar[str]
    begin_staging: ClassVar[tuple[str, ...]]  # the SQL before rows go into a temporary table
    begin_writing: ClassVar[tuple[str, ...]]  # and before they go from there into the real one
    stage_type: ClassVar[str]
    insert: ClassVar[str]

    def __init__(self, address: Address, writing: bool) -> None:
        self.address, self.writing = address, writing
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        try:
            dbapi = import_module(f"adbc_driver_{self.driver}.dbapi")
        except ImportError:
            raise self.fault('a database needs ADBC: pip install "minrisk[sql]"') from None
        self._errors = dbapi.Error, pl.exceptions.PolarsError, UnicodeError
        with self._translating():
            self._connection = self._connect(lambda uri: dbapi.connect(uri, autocommit=True))
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(*self._errors):  # the server may have gone
            self._connection.close()
        self._thread.shutdown()

    def fault(self, cause: str) -> InputError:
        verb = "write to" if self.writing else "read"
        return InputError(f"can't {verb} {self.address.shown!r}: {cause}")

    def run(self, *statements: str) -> None:
        for sql in statements:
            self._call(methodcaller("execute", sql))

    def frame(self, sql: str, **options: str) -> pl.DataFrame:
        def fetch(cursor: Any) -> pl.DataFrame:
            cursor.adbc_statement.set_options(**options)
            cursor.execute(sql)
            return pl.DataFrame(cursor.fetch_arrow())

        return self._call(fetch)

    def ingest(self, stage: str, frame: pl.DataFrame) -> None:
        """Add rows to a temporary table."""
        self._call(lambda cursor: cursor.adbc_ingest(stage, frame, mode="append", temporary=True))

    def _call(self, work: Callable[[Any], Any]) -> Any:
        """Work with a cursor on another thread, since on the main one ADBC swallows a Ctrl-C."""
        with self._translating(), self._connection.cursor() as cursor:
            task = self._thread.submit(work, cursor)
            try:
                return task.result()
            finally:
                while not task.done():  # the cursor can't close before; SQLite can't cancel
                    with suppress(KeyboardInterrupt):
                        with suppress(*self._errors):
                            cursor.adbc_cancel()
                        wait([task], timeout=1)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            message = self.address.scrubbed(str(error))
            error.args = (message,)  # it stays within reach, as the new error's context
            raise self.fault(_WRAPPING.sub("", message.partition("\n")[0])) from None

    @abstractmethod
    def _connect(self, connect: Callable[[str], Any]) -> Any:
        """The driver's connection, given the function that makes one from a URI."""

    @abstractmethod
    def relations(self) -> list[Relation]:
        """The tables and views, but for the database's own."""

    @abstractmethod
    def split(self, name: str) -> tuple[str, str]:
        """The schema, if any, and the table that a user's name stands for."""

    @abstractmethod
    def name_key(self, name: str) -> str:
        """What names that the database can't tell apart have in common. Refuses a bad name."""

    @abstractmethod
    def select(self, query: str, table: Relation | None) -> Result:
        """Start a query, on one snapshot. `table` is given if it selects all of one."""

    @abstractmethod
    def staged(self, series: pl.Series) -> tuple[pl.Series, str]:
        """A column as the temporary table takes it, and the type that would hold it."""

    @abstractmethod
    def common_type(self, types: Collection[str]) -> str:
        """One type that holds the values of all these."""

    @abstractmethod
    def casts(self, table: str) -> dict[str, str]:
        """For each of a table's columns, the SQL to put after a staged value that goes there."""

    def find(self, name: str) -> Relation | None:
        schema, table = self.split(name)
        key = self.name_key(table)
        within = (r for r in self.relations() if (r.schema == schema if schema else r.visible))
        return next((each for each in within if self.name_key(each.name) == key), None)
