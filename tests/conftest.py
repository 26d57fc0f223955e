from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public tables, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public tables are not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def dask_cluster():
    """Two real worker processes, on loopback and with no dashboard."""
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    settings["scheduler_kwargs"] = {"dashboard": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def held_back():
    """Which rows of its table a policy's certificate counts."""
    return lambda policy: ~policy.seen.indexes[0].tables[0].used
