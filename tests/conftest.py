import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test marked `some_cases(n)`, all but n evenly spaced cases are `long`."""
    cases = {}
    for item in items:
        if mark := item.get_closest_marker("some_cases"):
            cases.setdefault((item.path, item.originalname, *mark.args), []).append(item)
    for (*_, count), own in cases.items():
        kept = {k * len(own) // count for k in range(count)}
        for k in set(range(len(own))) - kept:
            own[k].add_marker(pytest.mark.long)


@pytest.fixture(scope="session")
def data():
    """The folder of public tables, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public tables are not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def dask_cluster():
    """Two real worker processes, on loopback and with no dashboard."""
    import dask
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    settings["scheduler_kwargs"] = {"dashboard": False}
    # Left to watch themselves, idle workers take a tenth of a core from the other tests.
    idle = {"worker.profile.enabled": False, "admin.tick.interval": "1s"}
    idle |= {"admin.system-monitor.interval": "10s", "worker.memory.monitor-interval": "10s"}
    with (
        dask.config.set({f"distributed.{name}": value for name, value in idle.items()}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="session")
def held_back():
    """Which rows of its table a policy's certificate counts."""
    return lambda policy: ~policy.seen.indexes[0].tables[0].used


@pytest.fixture(scope="session")
def postgres_server():
    """The folder of a throwaway server's only socket. `postgres` is trusted; others log in."""
    pytest.importorskip("adbc_driver_postgresql")
    found = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))]
    if not (initdb := next(filter(None, found), None)):
        pytest.skip("PostgreSQL's server is not installed")
    folder = Path(tempfile.mkdtemp(prefix="pg"))  # a socket's path must be short
    user = {"user": "nobody"} if os.getuid() == 0 else {}  # it won't run as root
    if user:
        shutil.chown(folder, **user)

    def call(program, *arguments):
        command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **user)

    try:
        call("initdb", "-N", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C")
        rules = "local all postgres trust\nlocal all all scram-sha-256\n"
        (folder / "data" / "pg_hba.conf").write_text(rules)
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c timezone=Europe/Berlin"
        call("pg_ctl", "-w", "-l", "log", "-o", f"{settings} -c datestyle=German", "start")
        try:
            yield folder
        finally:
            call("pg_ctl", "-w", "-m", "immediate", "stop")
    finally:
        shutil.rmtree(folder)


class Database:
    """A URL, and a way to run SQL there that is not minrisk's."""

    def __init__(self, url, file=None):
        self.url, self.file = url, file

    def __call__(self, *statements):
        """Run these, and return the rows of the last."""
        if self.file:
            connection = sqlite3.connect(self.file, isolation_level=None)
        else:
            from adbc_driver_postgresql.dbapi import connect

            connection = connect(self.url, autocommit=True)
        with closing(connection), closing(connection.cursor()) as cursor:
            for sql in statements:
                cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def tables(self):
        listed = "SELECT name FROM sqlite_master WHERE type = 'table'"
        own = "SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'"
        return sorted(name for (name,) in self(listed if self.file else own))


@pytest.fixture
def postgres(postgres_server):
    database = Database(f"postgresql://postgres@/postgres?host={postgres_server}")
    database("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return database


@pytest.fixture
def sqlite(tmp_path):
    pytest.importorskip("adbc_driver_sqlite")
    return Database(f"sqlite:///{tmp_path / 'own.db'}", tmp_path / "own.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)
