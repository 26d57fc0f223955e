from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats


def column(values, name="y"):
    Path("t.csv").write_text(f"{name},other\n" + "".join(f"{value},x\n" for value in values))
    return "distribution", "t.csv", "--column", name


@pytest.mark.slow
def test_json(run):
    y = np.random.default_rng(0).poisson(3, 200)
    done = run(*column([*y, "", "NA"]), "--loss", "under=4,over=1", "--json")
    result, best = done.json, done.json["candidates"][0]
    assert (result["rows"], result["missing"], result["fits"]) == (200, 2, True)
    assert "2 missing cells" in done.err
    assert (best["name"], best["parameters"]) == ("poisson", approx({"rate": y.mean()}))
    assert best["log_likelihood"] == approx(stats.poisson(y.mean()).logpmf(y).sum())
    assert best["bic"] - best["aic"] == approx(np.log(200) - 2)
    assert result["decision"]["action"] == stats.poisson(y.mean()).ppf(0.8)


@pytest.mark.slow
@pytest.mark.parametrize(("prior", "call"), [("beta(1,1)", "yes"), ("beta(0.1,0.1)", "no")])
def test_a_prior_and_costs(run, prior, call):
    Path("costs.csv").write_text("action,yes,no\nyes,0,1\nno,1.8,0\n")
    command = *column(["yes"] * 2 + ["no"] * 4), "--prior", prior, "--costs", "costs.csv"
    assert run(*command, "--json").json["decision"]["action"] == call
    assert "P(yes)" in run(*command).out


def test_the_posterior_and_evidence(run):
    found = run(*column([1, 1, 0, 0, 0, 0]), "--prior", "beta(1,1)", "--json").json["posterior"]
    assert (found["mean"]["p"], found["log_evidence"]) == approx((0.375, -np.log(105)))


@pytest.mark.slow
def test_it_says_when_nothing_fits(run):
    y = np.random.default_rng(0).exponential(size=600) + np.tile([0, 50], 300)
    out = run(*column(y), "--loss", "absolute").out
    assert "None of these families fits" in out
    assert "the rows' own" in out


@pytest.mark.slow
@pytest.mark.parametrize("values", [[1.5, 2.25, 2.6, 7.1], [0, 1, 1, 4], ["$\\a$", "b"] * 3])
def test_a_plot_takes_names_as_plain_text(run, values):
    assert run(*column(values, "$\\cost$"), "--plot", "fit.png").status == 0
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_bad_input(run):
    run(*column([3, 3, 3])).refused("are equal")
    run(*column(["", ""])).refused("is empty")
    run(*column([1, 2, 4])[:-1], "z").refused("no column 'z'")
    run(*column([1, 2, 4]), "--plot", "t.csv").refused("would replace")
    run(*column([1, 2, 4]), "--plot", "fit.doc").refused(".png")
    run(*column([1, 2, 4]), "--prior", "print(1)").refused("no prior")
