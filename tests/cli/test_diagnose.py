from pathlib import Path

import numpy as np
import polars as pl
import pytest

TARGET = r"$\oops$"  # Matplotlib would refuse this as mathematics


@pytest.fixture
def table(run):
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    pl.DataFrame({"x": x, TARGET: 3 * x + rng.normal(size=80)}).write_csv("t.csv")
    return "diagnose", "t.csv", "--target", TARGET, "--model", "bayesian-linear"


@pytest.mark.slow
def test_the_verdict_comes_before_the_tables_and_a_plot_is_drawn(run, table):
    done = run(*table, "--plot", "curves.png", "--verbose")
    assert done.status == 0
    assert done.out.startswith("More rows") and "The loss is mostly bias or noise" in done.out
    assert done.out.index("By sample size") < done.out.index("By complexity")
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_json(run, table):
    found = run(*table, "--loss", "absolute", "--json").json
    assert (found["rows"], found["loss"], found["model"]) == (80, "absolute", "bayesian-linear")
    assert found["by_size"][-1]["e_out"]["mean"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.2)
    assert set(found["gain"]) == {"low", "high", "why_not"}


def test_a_bad_plot_name_is_refused_first(run, table):
    run(*table, "--plot", "curves.txt").refused(".png")
    run(*table, "--plot", "t.csv").refused("would replace")
    run(*table, "--plot", "nowhere/curves.png").refused("folder")


def test_effort_reaches_the_candidates(run):
    Path("t.csv").write_text("x,y\n" + "".join(f"{k % 7},{k % 5}.5\n" for k in range(40)))
    run("diagnose", "t.csv", "--target", "y", "--effort", "most").refused("no effort 'most'")
