"""minrisk beside other threads, processes and machines."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from threadpoolctl import ThreadpoolController

import minrisk as mr
from minrisk import files, passes
from minrisk.atomic import replacing
from minrisk.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and /dev/fd")
RELEASED = Path(__file__).parent / "released" / "version-1"


def sales(n, seed):
    price, noise = np.random.default_rng(seed).normal(size=(2, n))
    return pl.DataFrame({"price": price, "y": 50 - 3 * price + noise})


@pytest.fixture(scope="module")
def policy():
    return mr.fit(sales(200, 0), "y", candidates=["bayesian-linear"], model="bayesian-linear")


@pytest.fixture
def folder(policy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    policy.save("m")
    for seed in 1, 2:
        sales(40, seed).write_csv(f"{seed}.csv")
    return tmp_path


def together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: job(), jobs))


def meeting(monkeypatch, owner, name):
    """Two threads that call this wait for each other, if nothing keeps them apart."""
    barrier, real = threading.Barrier(2), getattr(owner, name)

    def wait(*arguments, **options):
        with suppress(threading.BrokenBarrierError):
            barrier.wait(0.5)
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, wait)


@pytest.mark.slow
def test_two_updates_at_once_both_count(folder, policy, monkeypatch):
    from minrisk.cli.update import update

    before = set(os.listdir())
    meeting(monkeypatch, mr.Policy, "update")
    together(lambda: update("m", "1.csv"), lambda: update("m", "2.csv"))
    assert mr.load("m").fitted_rows == policy.fitted_rows + 80
    assert mr.load("m.previous").fitted_rows == policy.fitted_rows + 40
    assert mr.load("m").seen and mr.load("m.previous").seen
    assert set(os.listdir()) - before == {"m.previous", "m.previous.private"}


@pytest.mark.slow
def test_a_model_saved_during_an_update_is_not_lost(folder, policy, monkeypatch):
    other, real = policy.update(sales(7, 3)), mr.Policy.update
    saving = threading.Thread(target=other.save, args=["m"])

    def update(*arguments, **options):
        saving.start()
        saving.join(0.5)
        return real(*arguments, **options)

    monkeypatch.setattr(mr.Policy, "update", update)
    assert main(["update", "m", "1.csv"]) == 0
    saving.join()
    assert mr.load("m").fitted_rows == other.fitted_rows


@pytest.mark.slow
def test_two_watches_on_one_state_both_count(folder, policy, monkeypatch):
    meeting(monkeypatch, files, "save")
    together(lambda: mr.watch(policy, "1.csv", "s"), lambda: mr.watch(policy, "2.csv", "s"))
    again = mr.watch(policy, "1.csv", "s")
    assert (again.rows, again.new_rows) == (80, 0)


@pytest.mark.slow
def test_a_lock_holds_between_processes_and_dies_with_its_owner(folder, policy):
    code = "from minrisk.atomic import locked\nwith locked('m'): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as owner:
        owner.stdout.readline()
        (saving := threading.Thread(target=policy.save, args=["m"])).start()
        saving.join(0.5)
        assert saving.is_alive()
        owner.kill()
    saving.join(5)
    assert not saving.is_alive()


def test_a_lock_makes_no_folder(policy, tmp_path):
    with pytest.raises(FileNotFoundError):
        policy.save(tmp_path / "absent" / "m")


FORK = """
import os, signal, sys
{before}
if not os.fork():
    signal.alarm(20)
    {after}
    sys.exit()
sys.exit(os.wait()[1] != 0)
"""


def forked(before, after):
    code = FORK.format(before=before, after=after)
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)


@posix
@pytest.mark.slow
def test_models_loaded_before_a_fork_decide_after_it(tmp_path):
    table = pl.read_csv(rows := RELEASED / "rows.csv").head(100)
    table = table.with_columns(day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(100)))
    table = table.with_columns(y=pl.int_range(100).sqrt())
    mr.fit(table, "y", candidates=["bayesian-linear"], independent=True).save(tmp_path / "m")
    names = "forest", "transfer", "row-costs", "mixture", "pca"
    paths = [str(RELEASED / f"{name}.minrisk") for name in names]
    done = forked(
        f"import minrisk as mr; mr.load({str(tmp_path / 'm')!r}); all = [*map(mr.load, {paths})]",
        f"print(sum(len(model.decide({str(rows)!r})) for model in all))",
    )
    assert done.stdout == f"{1400 * len(names)}\n", done.stderr


@posix
@pytest.mark.slow
@pytest.mark.parametrize(
    "before",
    [
        "import minrisk as mr; mr.read_table({0!r})",
        pytest.param(
            "import polars as pl; pl.read_csv({0!r})",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="the fork leaves no trace"),
        ),
    ],
)
def test_a_fork_that_has_lost_the_threads_of_polars_says_so(before):
    rows, model = str(RELEASED / "rows.csv"), str(RELEASED / "updated.minrisk")
    done = forked(before.format(rows), f"import minrisk as mr; mr.load({model!r}).decide({rows!r})")
    assert "RuntimeError: this process was forked" in done.stderr


@pytest.fixture
def blas_threads():
    blas = ThreadpoolController().select(user_api="blas")
    # On a thread that then ends, as one that lives on would keep others from setting any limit.
    (limiter,) = together(lambda: blas.limit(limits=2))
    yield lambda: {library["num_threads"] for library in blas.info()}
    together(limiter.restore_original_limits)


def test_the_limit_on_threads_lasts_until_the_last_caller_leaves(blas_threads):
    first, second = passes.one_thread(), passes.one_thread()
    with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        a.submit(first.__enter__).result()
        b.submit(second.__enter__).result()
        a.submit(first.__exit__, None, None, None).result()
        during = b.submit(blas_threads).result()
        b.submit(second.__exit__, None, None, None).result()
        assert (during, blas_threads()) == ({1}, {2})


@pytest.mark.slow
def test_calls_on_several_threads_leave_blas_as_it_was(folder, policy, blas_threads):
    together(
        lambda: [policy.decide("1.csv") for _ in range(20)],
        lambda: [policy.decide_into("1.csv", "out.csv") for _ in range(20)],
        lambda: mr.cluster("1.csv", 2, model="k-means"),
        lambda: mr.fit("2.csv", "y", candidates=["bayesian-linear"]),
    )
    assert blas_threads() == {2}


@pytest.fixture
def cluster(monkeypatch):
    from dask import config
    from distributed import LocalCluster

    monkeypatch.setattr("minrisk.passes.cluster._PATIENCE", 1.5)
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        config.set({"distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(1, 1, processes=False, protocol="tcp://", **settings) as made,
    ):
        yield made


@pytest.mark.slow
@pytest.mark.parametrize("as_client", [False, True])
@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_cluster_that_is_lost_in_a_pass_is_named(cluster, lost, as_client):
    from distributed import Client

    def items():
        yield from range(9)
        cluster.scale(0) if lost == "workers" else cluster.sync(cluster.scheduler.close)
        yield from range(100_000)

    address = cluster.scheduler_address
    with (
        Client(address, timeout=1, set_as_default=False) as own,
        pytest.raises(mr.InputError, match="no workers" if lost == "workers" else "lost the"),
        passes.connected(own if as_client else address) as client,
    ):
        list(passes.each(abs, items(), client))


@pytest.mark.slow
def test_a_slow_part_is_waited_for_and_its_own_error_is_kept(cluster):
    def work(seconds):
        threading.Event().wait(seconds)
        raise TimeoutError("its own")

    with passes.connected(cluster.scheduler_address) as client:  # noqa: SIM117
        with pytest.raises(TimeoutError, match="its own"):
            list(passes.each(work, [2.5], client))


@posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("link", [False, True])
def test_an_open_descriptor_is_written_where_it_stands(tmp_path, mode, link):
    with open(tmp_path / "log", mode, buffering=0) as log:
        log.write(b"before ")
        (tmp_path / "link").symlink_to(name := f"/dev/fd/{log.fileno()}")
        with replacing(tmp_path / "link" if link else name) as stream:
            stream.write(b"output ")
        log.write(b"after")
    assert (tmp_path / "log").read_text() == "before output after"


@posix
def test_a_model_and_a_table_can_be_appended_to_a_descriptor(folder, policy):
    with open("copy", "ab") as copy, open("out", "ab") as out:
        policy.save(f"/dev/fd/{copy.fileno()}")
        Path("out.parquet").symlink_to(f"/dev/fd/{out.fileno()}")
        policy.decide_into("1.csv", "out.parquet")
    assert mr.load("copy").fitted_rows == policy.fitted_rows
    assert len(pl.read_parquet("out")) == 40


@posix
@pytest.mark.slow
def test_standard_output_by_name_adds_to_a_log(folder):
    Path("log").write_text("earlier\n")
    command = [sys.executable, "-m", "minrisk", "decide", "m", "1.csv", "-o", "/dev/stdout"]
    with open("log", "a") as log:
        subprocess.run(command, stdout=log, stderr=log, check=True)
    text = Path("log").read_text()
    assert text.startswith("earlier\nprice,y,decision") and "Decided 40 rows" in text
