"""Blocks are written as their table would be, whole or not at all."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from minrisk.errors import InputError
from minrisk.tables import read_table, write_blocks, write_table

FORMATS = ["csv", "tsv", "csv.gz", "parquet", "jsonl", "xlsx"]


@pytest.fixture
def table():
    words = [None] * 100 + ["a,b", "=1+1", 'say "hi"\nthen', "é"] * 50
    return read_table({"n": range(300), "x": np.arange(300) / 7, "w": words})


def blocks(table):
    return (table.block(start, start + 100) for start in range(0, 300, 100))


@pytest.mark.parametrize("suffix", FORMATS)
def test_blocks_make_the_same_file(tmp_path, table, suffix):
    write_table(table, whole := tmp_path / f"whole.{suffix}")
    write_blocks(blocks(table), streamed := tmp_path / f"blocks.{suffix}", None)
    assert read_table(streamed).to_polars().equals(read_table(whole).to_polars())
    assert read_table(streamed).numbers("x") == pytest.approx(np.arange(300) / 7, rel=1e-14)


@pytest.mark.parametrize("error", [InputError("a bad cell"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failure_leaves_the_old_file(tmp_path, table, suffix, error):
    def failing():
        yield from blocks(table)
        raise error

    (path := tmp_path / f"out.{suffix}").write_text("old")
    with pytest.raises(type(error)) as raised:
        write_blocks(failing(), path, None)
    assert raised.value is error
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_parquet_takes_other_types_only_without_loss(tmp_path):
    path, first = tmp_path / "out.parquet", read_table({"x": [1, 2]})
    write_blocks([first, read_table({"x": [3.0]})], path, None)
    assert pl.read_parquet(path)["x"].to_list() == [1, 2, 3]
    with pytest.raises(InputError, match="one type"):
        write_blocks([first, read_table({"x": [3.5]})], path, None)


def test_the_input_is_never_written_over(tmp_path, table):
    write_table(table, path := tmp_path / "in.csv")
    for origin in (path, tmp_path):
        with pytest.raises(InputError, match="input"):
            write_blocks(blocks(table), path, origin)


STOPPED = """
import errno, os, resource, signal, sys, time
import numpy as np
from minrisk.tables import read_table, write_blocks

block = read_table({"x": np.random.default_rng(0).random(5000)})

def interrupted():
    for count in range(500):
        if count == 3:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)
        yield block
    print("the interrupt had to wait")

signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
for path in sys.argv[2:]:
    try:
        write_blocks([block] * 3 if sys.argv[1] == "full" else interrupted(), path, None)
    except OSError as error:
        print("full" if (error.errno, error.filename) == (errno.EFBIG, path) else error)
    except KeyboardInterrupt:
        print("interrupt")
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")
@pytest.mark.parametrize("cause", ["full", "interrupt"])
def test_a_full_disk_or_an_interrupt_leaves_the_old_file(tmp_path, cause):
    paths = [tmp_path / f"out.{suffix}" for suffix in FORMATS]
    for path in paths:
        path.write_text("old")
    command = [sys.executable, "-c", STOPPED, cause, *paths]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert (done.stdout.split(), done.stderr, done.returncode) == ([cause] * len(paths), "", 0)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"] * len(paths)
