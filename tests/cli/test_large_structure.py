import numpy as np
import polars as pl
import pytest

from minrisk.tables import files

pytestmark = pytest.mark.slow


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A simulated file of two groups, with one unreadable cell, that is read in several ranges."""
    monkeypatch.setattr(files, "PIECE_BYTES", 30_000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3)) + 8 * (rng.random((2000, 1)) < 0.3)
    frame = pl.DataFrame(X, schema=list("abc")).cast(pl.String)
    frame.with_columns(frame["a"].scatter([1500], "oops")).write_csv(tmp_path / "large.csv")
    return "large.csv"


@pytest.mark.parametrize(("command", "new"), [("cluster", "p_1"), ("reduce", "z1")])
def test_every_row_is_written_as_the_saved_model_places_it(run, tmp_path, large, command, new):
    outputs = "-o", "rows.csv", "--save", "m.minrisk", "--plot", "p.svg"
    done = run(command, large, "--sample", 200, *outputs)
    assert "A uniform sample of 200" in done.out
    assert done.err.count("read as missing (first on line 1502)") == 1
    assert "a sample of 200 rows" in (tmp_path / "p.svg").read_text()
    assert run("show", "m.minrisk").out == done.out
    run("decide", "m.minrisk", large, "-o", "again.csv")
    rows, again = (
        pl.read_csv(name, infer_schema_length=None) for name in ("rows.csv", "again.csv")
    )
    assert rows["a"][1500] == "oops"
    assert rows[new].to_numpy() == pytest.approx(again[new].to_numpy(), abs=1e-12)


@pytest.mark.long
def test_commands_take_a_scheduler(run, large, dask_cluster):
    for command in (["cluster", "--k", 2], ["reduce"], ["distribution", "--column", "a"]):
        arguments = *command, "--sample", 200, "--json", large
        here, there = (
            run(*arguments),
            run(*arguments, "--scheduler", dask_cluster.scheduler_address),
        )
        assert here.json["rows"] >= 1999
        assert (here.json, here.err) == (there.json, there.err)
    run("cluster", large, "--sample", 5).refused("100 or more")
