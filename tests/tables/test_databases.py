"""A database's rows come in as they are, and go back whole or not at all."""

import pickle
import signal
import subprocess
import sys
import threading
import traceback
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from urllib.parse import quote
from uuid import UUID

import numpy as np
import polars as pl
import pytest

from minrisk.errors import InputError
from minrisk.passwords import masked
from minrisk.tables import ReadOptions, open_table, read_table, write_blocks, write_table
from minrisk.tables.sql import reading

SMALL = read_table({"n": [1, 2], "word": ["a", None]})


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(reading, "PAGE_ROWS", 2)


def count(rows):
    steps = f"SELECT 1 AS n UNION ALL SELECT n + 1 FROM c WHERE n < {rows}"
    return f"WITH RECURSIVE c AS ({steps}) SELECT n FROM c"


def test_every_pass_sees_the_same_rows(database):
    database(f"CREATE TABLE t AS {count(7)}")
    parts = open_table(database.url, query="SELECT n, random() AS r FROM t ORDER BY n DESC; -- all")
    database("DELETE FROM t")
    first = parts.whole().to_polars()
    assert len(parts.pieces) == 4
    assert first["n"].to_list() == [7, 6, 5, 4, 3, 2, 1]
    assert first.equals(pl.concat(parts.map(lambda table: table.to_polars(), "again")))
    sent = pickle.loads(pickle.dumps(parts.pieces[1]))  # as to a cluster
    assert sent.read().frame.equals(first[2:4])
    with pytest.raises(InputError, match="no rows"):
        read_table(database.url)


def test_tables_are_found_by_name(database):
    database("CREATE TABLE loans AS SELECT 1 AS n")
    assert read_table(database.url).names == ["n"]
    database('CREATE VIEW "a.b" AS SELECT 2 AS m')
    for name in ("a.b", '"a.b"'):
        assert read_table(database.url, ReadOptions(table=name)).names == ["m"]
    assert read_table(database.url, table="LOANS").names == ["n"]
    with pytest.raises(InputError, match=r"--table, or give --query: 'a\.b', 'loans'"):
        read_table(database.url)
    with pytest.raises(InputError, match="no table 'lons'; nearest: 'loans'"):
        read_table(database.url, table="lons")
    with pytest.raises(InputError, match=r"^can't read [^\n]*column[^\n]*nope[^\n]*$"):
        read_table(database.url, query="SELECT nope FROM loans")


@pytest.mark.parametrize("query", ["DELETE FROM t RETURNING n", "SELECT 1; DELETE FROM t"])
def test_reading_changes_nothing(database, query):
    database("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(InputError, match="can't read"):
        read_table(database.url, query=query)
    assert database("SELECT n FROM t") == [(1,)]


def test_a_function_cannot_write_and_a_late_fault_is_not_the_end_of_the_rows(postgres):
    postgres("CREATE SEQUENCE s")
    with pytest.raises(InputError, match="read-only transaction"):
        read_table(postgres.url, query="SELECT nextval('s')")
    with pytest.raises(InputError, match="division by zero"):
        read_table(postgres.url, query="SELECT 1 / (9 - n) FROM generate_series(1, 9) n")
    with pytest.raises(InputError, match="more than one column is named 'a'"):
        read_table(postgres.url, query="SELECT 1 AS a, 2 AS a")


def test_the_forms_of_a_sqlite_name(sqlite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sqlite("CREATE TABLE t AS SELECT 1 AS n")
    sqlite.file.rename(name := "a b#?%41.db")
    for given in (name, f"sqlite:///{name}", f"sqlite+pysqlite:///{quote(str(tmp_path / name))}"):
        assert read_table(given).names == ["n"]
    for given, cause in {
        "sqlite:///gone.db": "no such file",
        "sqlite://gone.db": "sqlite:///relative.db",
        "gone.db": "there is no file 'gone.db'",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_table(given, table="t")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with pytest.raises(InputError, match="need a database"):
        read_table({"n": [1]}, table="t")
    with pytest.raises(InputError, match="not both"):
        read_table(name, table="t", query="SELECT 1")


def test_sqlite_types_are_settled_on_all_rows(sqlite):
    third, long = 1 / 3, 2**53 + 1
    sqlite(
        "CREATE TABLE t (late REAL, wider NUMERIC, stray INTEGER, id BIGINT, mix, code TEXT, "
        'bytes BLOB, never DATE, "Odd ""one""" VARCHAR(9))',
        *["INSERT INTO t VALUES (NULL, 1, 1, 1, 1, '007', NULL, NULL, '')"] * 3,
        f"INSERT INTO t VALUES (0.5, {third}, {third}, {long}, {long}, '1.0', x'00ff', NULL, 'é')",
        "INSERT INTO t VALUES (1e999, 2, 'n/a', NULL, 0.1, NULL, x'', NULL, NULL)",
    )
    table = read_table(sqlite.url)
    assert table.series("late").to_list() == [None] * 3 + [0.5, np.inf]
    assert table.series("wider").to_list() == [1, 1, 1, third, 2]
    np.testing.assert_array_equal(table.numbers("stray"), [1, 1, 1, third, np.nan])
    assert table.series("id")[3] == long
    assert table.texts("mix")[2:] == ["1", str(long), "0.1"]
    parts = open_table(sqlite.url)
    write_blocks(parts.map(lambda block: block, "copying"), sqlite.url, parts.path, into="u")
    assert repr(sqlite("SELECT * FROM u")) == repr(sqlite("SELECT * FROM t"))
    assert sqlite("SELECT type FROM pragma_table_info('u')")[-2:] == [("DATE",), ("VARCHAR(9)",)]
    with pytest.raises(InputError, match="'x' holds both bytes and other values"):
        read_table(sqlite.url, query="SELECT x'00' AS x UNION ALL SELECT 1")
    with pytest.raises(InputError, match="'x' has text that is not UTF-8"):
        read_table(sqlite.url, query="SELECT CAST(x'ff' AS TEXT) AS x")


# For each type: a cell, and how it is read.
CELLS = {
    "numeric(10,2)": ("'-1.5'", Decimal("-1.50")),
    "numeric": ("'12345678901234567890.123'", Decimal("12345678901234567890.123")),
    "money": ("1.5", Decimal("1.5")),
    "bigint": (2**53 + 1, 2**53 + 1),
    "real": ("0.5", 0.5),
    "float8": ("'0.30000000000000004'", 0.1 + 0.2),
    "boolean": ("true", True),
    "date": ("'2024-02-01'", date(2024, 2, 1)),
    "time": ("'10:30:00.25'", time(10, 30, 0, 250000)),
    "timestamp": ("'2024-02-01 10:00:00.000001'", datetime(2024, 2, 1, 10, 0, 0, 1)),
    "timestamptz": ("'1850-02-01 10:00+02'", datetime(1850, 2, 1, 8, tzinfo=UTC)),
    "interval": ("'1 day 12:00'", "P1DT12H"),
    "uuid": (f"'{UUID(int=7)}'", str(UUID(int=7))),
    "json": ("""'{"a":  1}'""", '{"a":  1}'),
    "jsonb": ("'[1]'", "[1]"),
    "mood": ("'fine'", "fine"),
    "age": ("7", 7),
    "int[]": ("'{{1,2},{3,NULL}}'", "{{1,2},{3,NULL}}"),
    "bytea": (r"'\x00ff'", b"\0\xff"),
    "char(3)": ("'ab'", "ab"),
    "varchar(5)": ("''", ""),
    "bit(3)": ("'101'", "101"),
}


@pytest.mark.parametrize("chosen", [{"table": "t"}, {"query": "SELECT * FROM t"}])
def test_postgres_types_come_back_unharmed(postgres, chosen):
    columns = ", ".join(f'"{kind}" {kind}' for kind in CELLS)
    postgres(
        "CREATE TYPE mood AS ENUM ('fine')",
        "CREATE DOMAIN age AS int",
        f"CREATE TABLE t ({columns})",
        *["INSERT INTO t DEFAULT VALUES"] * 2,
        f"INSERT INTO t VALUES ({', '.join(str(cell) for cell, _ in CELLS.values())})",
    )
    table = read_table(postgres.url, **chosen)
    assert table.to_polars().row(2, named=True) == {k: read for k, (_, read) in CELLS.items()}
    assert table.numbers("interval")[2] == 36 * 3600
    write_table(table, postgres.url, into="u")
    differences = " OR ".join(f't."{k}"::text IS DISTINCT FROM u."{k}"::text' for k in CELLS)
    same = f"SELECT count(*) FROM t JOIN u ON t.ctid = u.ctid WHERE NOT ({differences})"
    assert postgres(same) == [(3,)]
    sizes = ", character_maximum_length::int, numeric_scale::int" * ("table" in chosen)
    types = f"SELECT udt_name::text{sizes} FROM information_schema.columns WHERE table_name = '%s'"
    assert postgres(f"{types} ORDER BY dtd_identifier" % "u") == postgres(
        f"{types} ORDER BY dtd_identifier" % "t"
    )


def test_what_no_type_holds_stays_text_and_goes_back(postgres):
    postgres(
        "CREATE TABLE t (x numeric, y numeric, z numeric, d date, s timestamptz, f float8)",
        *["INSERT INTO t VALUES (1.234, 1, 1, '2024-02-01', '2024-02-01 00:00+00', 1)"] * 2,
        "INSERT INTO t VALUES ('NaN', 1e40, 0.125, 'infinity', '-infinity', 'NaN')",
    )
    table = read_table(postgres.url)
    np.testing.assert_array_equal(table.numbers("x"), [1.234, 1.234, np.nan])
    assert table.numbers("y")[2] == 1e40
    assert table.numbers("z").tolist() == [1, 1, 0.125]
    assert table.texts("d") == ["2024-02-01", "2024-02-01", "infinity"]
    write_table(table, postgres.url, into="u")
    assert postgres("SELECT count(*) FROM (TABLE t EXCEPT ALL TABLE u) AS lost") == [(0,)]


def test_a_frame_of_any_types_is_written(database):
    frame = pl.DataFrame(
        {
            "flag": [True],
            "huge": pl.Series([2**64 - 1], dtype=pl.UInt64),
            "short": pl.Series([0.1], dtype=pl.Float32),
            "exact": [Decimal("12345678901234567.891")],
            "price": [Decimal("1.25")],
            "when": [datetime(2024, 2, 1, 10, tzinfo=UTC)],
            "span": [timedelta(hours=1)],
            "list": [["a", None]],
            "uuid": [UUID(int=7).bytes],
        }
    )
    write_table(read_table(frame).extended({"cost": [np.nan]}), database.url, into="t")
    back = read_table(database.url)
    assert [back.numbers(n)[0] for n in ("flag", "short", "price", "span")] == [1, 0.1, 1.25, 3600]
    assert [back.texts(n)[0] for n in ("huge", "exact", "when", "list", "uuid")] == [
        str(2**64 - 1),
        "12345678901234567.891",
        "2024-02-01 10:00:00+00:00",
        '["a", null]',
        str(UUID(int=7)),
    ]
    assert database("SELECT cost FROM t") == [(None,)]


def test_blocks_of_different_types_share_one(database):
    blocks = [{"a": [None], "b": [1], "c": [1]}, {"a": [2], "b": [0.5], "c": ["x"]}]
    write_blocks(map(read_table, blocks), database.url, None, into="t")
    assert read_table(database.url).to_polars().rows() == [(None, 1, "1"), (2, 0.5, "x")]


def test_names_are_quoted(database):
    name = 'Größe "x"; DROP TABLE t; --'
    database("CREATE TABLE t AS SELECT 1 AS n")
    table = read_table({name: [1], "true": [2], "it's {0} ? $1": [3]})
    write_table(table, database.url, into=name)
    assert database.tables() == [name, "t"]
    assert read_table(database.url, table=name).to_polars().equals(table.to_polars())


def test_postgres_schemas_and_long_names(postgres):
    postgres('DROP SCHEMA IF EXISTS "My data" CASCADE', 'CREATE SCHEMA "My data"')
    try:
        write_table(SMALL, postgres.url, into='My data."a.b"')
        assert postgres('SELECT count(*) FROM "My data"."a.b"') == [(2,)]
        assert len(read_table(postgres.url, table='"My data"."a.b"')) == 2
    finally:
        postgres('DROP SCHEMA "My data" CASCADE')
    for table, into in (SMALL, "é" * 32), (read_table({"é" * 32: [1]}), "t"):
        with pytest.raises(InputError, match="63 bytes"):
            write_table(table, postgres.url, into=into)
    assert postgres.tables() == []


def test_sqlite_is_blind_to_case(sqlite):
    with pytest.raises(InputError, match="can't tell the columns 'a', 'A' apart"):
        write_table(read_table({"a": [1], "A": [2]}), sqlite.url, into="t")
    assert not sqlite.file.exists()
    write_table(read_table({"Decision": [1]}).extended({"decision": [2]}), sqlite.file, into="t")
    assert read_table(sqlite.file).names == ["Decision", "minrisk_decision"]
    with pytest.raises(InputError, match="already has a table 't'"):
        write_table(SMALL, sqlite.url, into="T")


def test_a_table_is_changed_only_when_asked_and_only_whole(database):
    def broken():
        yield SMALL
        raise RuntimeError("half way")

    write_table(SMALL, database.url, into="t")
    with pytest.raises(InputError, match="already has a table 't'"):
        write_blocks(iter(pytest.fail, None), database.url, None, into="t")
    for if_exists in ("append", "replace"):
        with pytest.raises(RuntimeError, match="half way"):
            write_blocks(broken(), database.url, None, into="t", if_exists=if_exists)
    with pytest.raises(InputError, match="has no column 'other'"):
        write_table(read_table({"other": [1]}), database.url, into="t", if_exists="append")
    write_table(read_table({"word": ["c"], "n": [3.0]}), database.url, into="t", if_exists="append")
    assert database("SELECT * FROM t") == [(1, "a"), (2, None), (3, "c")]
    write_table(read_table({"other": [1]}), database.url, into="t", if_exists="replace")
    assert database("SELECT * FROM t") == [(1,)]
    assert database.tables() == ["t"]


@pytest.mark.parametrize("row", [{"n": [1.5]}, {"word": ["abc"]}])
def test_an_append_cuts_no_value_to_fit(postgres, row):
    postgres("CREATE TABLE t (n int, word varchar(2))")
    with pytest.raises(InputError, match=r"integer|too long"):
        write_table(read_table(row), postgres.url, into="t", if_exists="append")


def test_the_input_is_never_replaced(database):
    database("CREATE TABLE t AS SELECT 1 AS n", "CREATE VIEW v AS SELECT n FROM t")
    for chosen in {"table": "t"}, {"table": "v"}, {"query": "SELECT n + 1 AS n FROM T"}:
        table = read_table(database.url, **chosen)
        with pytest.raises(InputError, match=r"input is read from 't'|depend on it"):
            write_table(table, database.file or database.url, into="t", if_exists="replace")
    assert database("SELECT n FROM t") == [(1,)]


def test_nor_is_the_table_of_which_it_is_a_partition(postgres):
    postgres(
        "CREATE TABLE whole (n int) PARTITION BY LIST (n)",
        "CREATE TABLE part PARTITION OF whole DEFAULT",
        "INSERT INTO whole VALUES (1)",
    )
    table = read_table(postgres.url, table="part")
    with pytest.raises(InputError, match="input is read from 'whole'"):
        write_table(table, postgres.url, into="whole", if_exists="replace")
    assert postgres.tables() == ["part", "whole"]


KILLED = """
import os, signal, sys
sys.modules["pyarrow"] = None  # which nothing may need
from minrisk.tables import open_table, write_table
from minrisk.tables.sql.connection import Connection

def run(self, *statements, run=Connection.run):
    for sql in statements:
        os.kill(os.getpid(), signal.SIGKILL) if sql == "COMMIT" else run(self, sql)

Connection.run = run
table = open_table(sys.argv[1], query=sys.argv[2]).whole()
write_table(table, sys.argv[1], into="t", if_exists="replace")
"""


def test_a_killed_run_leaves_nothing(database, tmp_path, monkeypatch):
    """It dies at the worst time: the old table is dropped, and the new rows are all in."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    database("CREATE TABLE t AS SELECT 'old' AS word")
    # More than SQLite's cache holds, so that its file has been changed.
    query = f"SELECT n, '{'x' * 200}' AS word FROM ({count(20_000)}) AS numbers"
    died = subprocess.run([sys.executable, "-c", KILLED, database.url, query], timeout=120)
    assert died.returncode == -signal.SIGKILL
    assert read_table(database.url).texts("word") == ["old"]
    assert database.tables() == ["t"]
    assert list(scratch.iterdir()) == []


def test_an_interrupt_cancels_the_query(postgres, postgres_server):
    def interrupt():
        asleep = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        if any(postgres(asleep) for _ in range(2000)):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    (thread := threading.Thread(target=interrupt)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            read_table(postgres.url, query="SELECT pg_sleep(60)")
    finally:
        thread.join()
        signal.signal(signal.SIGINT, usual)
    assert "canceling statement due to user request" in (postgres_server / "log").read_text()


def test_the_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "adbc_driver_sqlite.dbapi", None)
    with pytest.raises(InputError, match=r'pip install "minrisk\[sql\]"'):
        write_table(SMALL, tmp_path / "new.db", into="t")


@pytest.mark.parametrize("password", ["Zq1Xk2", "Zq1@Xk2/Jv3:Wy4#Hb5?Gf6", "Zq1%zz Xk2&Jv3=é"])
def test_a_password_opens_the_database_and_is_never_shown(postgres, postgres_server, password):
    postgres("DROP ROLE IF EXISTS ann", f"CREATE ROLE ann LOGIN PASSWORD '{password}'")
    forms = [
        f"postgresql+psycopg://ann:{{}}@/postgres?host={postgres_server}",
        f"postgres://ann:{{}}@{quote(str(postgres_server), safe='')}/postgres",
        f"postgresql:///postgres?user=ann&password={{}}&host={postgres_server}",
    ]
    shown = []
    for form in forms:
        for given in password, quote(password, safe=""):
            parts = open_table(form.format(given), query="SELECT current_user AS who")
            assert parts.whole().texts("who") == ["ann"]
            shown += [repr(parts), str(pickle.dumps(parts.pieces))]
        with pytest.raises(InputError, match="password authentication failed") as refused:
            read_table(form.format(password + "x"))
        shown += [*traceback.format_exception(refused.value), repr(refused.value.__context__)]
    assert [text for text in shown if "Zq1" in text or "Xk2" in text] == []


@pytest.mark.parametrize(
    "name",
    [
        "nosuch://ann:Zq1@Xk2@host/db",
        "odbc:nosuch://host/db?a=1&PWD=Zq1;Xk2",
        "postgresql:/ann:Zq1/Xk2@host/db",
        "postgresql://ann:Zq1Xk2/db",
        "postgresql://ann:Zq1Xk2@[broken/db",
        "ann:Zq1Xk2@host/db",
        "host=h password='Zq1 Xk2' user=ann",
    ],
)
def test_nor_is_the_password_in_a_name_that_opens_nothing(name):
    for attempt in read_table, open_table:
        with pytest.raises(InputError) as refused:
            attempt(name)
        text = "".join(traceback.format_exception(refused.value))
        assert "***" in text
        assert "Zq1" not in text
        assert "Xk2" not in text


@pytest.mark.parametrize(
    "name",
    ["postgresql://ann@host:5432/db", "postgresql://host:5432", r"C:\a@b.csv", "a@b/c:d.csv"],
)
def test_a_name_with_no_password_is_shown_as_it_is(name):
    assert masked(name) == name
