"""Every command takes a folder, a glob or a database as it takes a file."""

import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.tables import open_table, read_table, write_table

QUICK = "--target", "y", "--candidates", "least-squares", "--independent"


def rows(count, seed):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, count)).round(3)
    columns = {"day": range(count), "x": x, "z": z, "y": (9 + x + noise).round(3)}
    return pl.DataFrame(columns).with_columns(half=(pl.col("day") >= count // 2).cast(pl.Int64))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    pytest.importorskip("adbc_driver_sqlite")
    home, frame = tmp_path_factory.mktemp("sources"), rows(120, 0)
    frame.write_parquet(home / "one.parquet")
    for (half,), part in frame.group_by("half"):
        (home / f"hive/half={half}").mkdir(parents=True)
        part.drop("half").write_parquet(home / f"hive/half={half}/0.parquet")
    for name in "t", "u":
        write_table(read_table(frame), home / "all.db", into=name)
    mr.fit(rows(200, 1).drop("day", "half"), "y", candidates=["least-squares"]).save(home / "m")
    return home


# With DATA for the table.
COMMANDS = {
    "inspect": ("DATA",),
    "fit": ("DATA", *QUICK),
    "decide": ("MODEL", "DATA"),
    "certify": ("MODEL", "DATA", "--independent"),
    "update": ("MODEL", "DATA", "-o", "new"),
    "audit": ("DATA", "--target", "y", "--decisions", "x", "--loss", "absolute", "--cap", 20),
    "reduce": ("DATA", "--k", 1),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_result_is_that_of_one_file(run, home, command):
    def result(data, *more):
        names = {"DATA": data, "MODEL": home / "m"}
        found = run(command, *(names.get(a, a) for a in COMMANDS[command]), *more, "--json").json
        found.get("leaderboard", []).clear()  # which has the seconds taken
        return found

    expected = result(home / "one.parquet")
    if command != "fit":  # which is slow, and has its own tests on folders
        assert result(home / "hive") == expected
    assert result(home / "h*/**/*.parquet") == expected
    assert result(f"sqlite:///{home}/all.db", "--table", "t") == expected


def test_a_watch_counts_the_new_rows_of_a_glob_or_a_query(run, home):
    def new_rows(*data):
        state = "--state", f"state{len(data)}", "--independent"
        return run("certify", home / "m", *data, "--watch", *state, "--json").json["new_rows"]

    assert [new_rows(home / f"hive/half={which}/*") for which in ("0", "*", "*")] == [60, 60, 0]
    queries = (f"SELECT * FROM t WHERE day < {last}" for last in (0, 50, 120))
    assert [new_rows(home / "all.db", "--query", query) for query in queries] == [0, 50, 70]
    run("certify", home / "m", "no/*.csv", "--watch", "--state", "s").refused("no table matches")


def test_from_a_database_and_back(run, home, database):
    write_table(read_table(home / "one.parquet"), database.url, into="t")
    command = "decide", home / "m", database.url, "--table", "t", "-o", database.url, "--into"
    assert run(*command, "d", "--sample", 100, "--json").json["into"] == "d"
    expected = mr.load(home / "m").decide(open_table(database.url, table="t"))
    assert read_table(database.url, table="d").to_polars().equals(expected)
    run(*command, "d").refused("already has a table 'd'")
    run(*command, "t", "--if-exists", "replace").refused("the input is read from 't'")
    assert run(*command, "d", "--if-exists", "append").status == 0
    assert database("SELECT count(*) FROM d") == [(240,)]


@pytest.mark.long
def test_a_cluster_decides_a_query(run, home, dask_cluster):
    query = "--query", "SELECT * FROM t ORDER BY day DESC"
    command = "decide", home / "m", home / "all.db", *query, "--sample", 100
    assert run(*command, "--scheduler", dask_cluster.scheduler_address) == run(*command)


@pytest.mark.parametrize(
    ("command", "column"),
    [
        (("suggest", "MODEL", "DATA"), "day"),
        (("cluster", "DATA", "--k", 2, "--model", "k-means"), "cluster"),
        (("reduce", "DATA", "--k", 1), "day"),
        (("forecast", "DATA", "--target", "y", "--time", "day", "--ignore", "x"), "decision"),
    ],
)
def test_other_commands_write_into_a_table(run, home, command, column):
    names = {"DATA": home / "all.db", "MODEL": home / "m"}
    columns = "day, x, z" if command[0] == "suggest" else "day, y, x"
    command = (*(names.get(a, a) for a in command), "--query", f"SELECT {columns} FROM t LIMIT 12")
    run(*command, "-o", "sqlite:///out.db").refused("name a table with --into")
    assert run(*command, "-o", "out.db", "--into", "t").status == 0
    with closing(sqlite3.connect("out.db")) as own:
        assert own.execute(f"SELECT count({column}) FROM t").fetchone()[0] > 0


def test_a_bad_output_is_refused_before_the_input_is_read(run, home):
    def refused(cause, *output, data="missing.csv"):
        run("decide", "no-model", data, *output).refused(cause)

    refused("already has a table", "-o", home / "all.db", "--into", "t")
    refused("--into needs a database", "--into", "t")
    refused("--into needs a database", "-o", "out.csv", "--into", "t")
    refused("not a database", "-o", home / "m", "--into", "t")
    refused("its folder does not exist", "-o", "sqlite:///no/out.db", "--into", "t")
    refused("--if-exists is for", "-o", "out.csv", "--if-exists", "replace")
    refused("no --if-exists 'drop'", "-o", "out.db", "--into", "t", "--if-exists", "drop")
    refused("matches the input's pattern", "-o", "out.csv", data="*.csv")
    refused("in the input's folder", "-o", "out.csv", data=".")
    url = f"sqlite:///{home}/all.db"
    run("fit", url, *QUICK, "-o", home / "all.db").refused("would replace")
    run("fit", "t.csv", *QUICK, "-o", url).refused("must be a file")
    assert list(Path().iterdir()) == []


def test_a_password_reaches_no_message_and_no_file(run, home, postgres, postgres_server):
    password = "Zq1@X/k:2#'\\" + "Zq1" * 20
    postgres("DROP ROLE IF EXISTS bob", f"CREATE ROLE bob SUPERUSER LOGIN PASSWORD $${password}$$")
    url = f"postgresql://bob:{password}@/postgres?host={postgres_server}"
    write_table(read_table(home / "one.parquet"), url, into="t")
    done = [
        run("fit", url, *QUICK, "-o", "m", "--json"),
        run("certify", home / "m", url, "--watch", "--state", "state", "--independent", "--json"),
        run("decide", "m", url, f"--output={url}", "--into", "d", "--json"),
        run("reduce", url, "--table", "t", "-o", url, "--into", "r"),
    ]
    failed = [
        run("inspect", url, url),
        run(url),
        run("show", url),
        run("decide", "m", url, "--seed", url),
        run("fit", home / "one.parquet", "--target", url),
        run("fit", url, "--target", "y", "--costs", url),
        run("decide", "m", url, "-o", url.replace("X/k", "wrong"), "--into", "e"),
        run("inspect", url.replace("postgresql", "nosuch")),
        run("inspect", "t.csv", "password=Zq1"),
    ]
    assert [each.status for each in done + failed] == [0] * len(done) + [2] * len(failed)
    assert "bob:***@" in done[2].json["output"]
    assert "password authentication failed" in failed[6].err
    texts = [each.out + each.err for each in done + failed]
    for name in "m", "m.private", "state":
        with ZipFile(name) as archive:
            texts += [str(archive.read(member)) for member in archive.namelist()]
    assert [text for text in texts if "Zq1" in text] == []
