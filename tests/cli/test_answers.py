"""Commands lead with their answer, whose figures are the certificate's."""

import re
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.answers import Money, share
from minrisk.losses import expression

FIT = "fit", "t.csv", "--target", "bought", "--costs", "c.csv", "--candidates", "logistic"


@pytest.fixture
def offers(run):
    """Simulated offers, on which the decisions gain."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    table = pl.DataFrame({"x": x, "bought": (2 * x > rng.logistic(size=1200)).astype(int)})
    table.write_csv("t.csv")
    Path("c.csv").write_text("action,0,1\noffer,3,-10\nskip,0,0\n")
    return table


def amounts(text):
    return [float(each.replace(",", "")) for each in re.findall(r"€([\d,]+(?:\.\d+)?)", text)]


def test_gains_are_shown_as_gains_in_money(run, offers):
    out = run(*FIT, "-o", "m", "--unit", "€", "--per", 10_000, "--report", "r.html").out
    lines, certificate = out.splitlines(), mr.load("m").certificate
    assert lines[0].startswith("What to do     Choose 'skip' when the chance of bought = '1'")
    assert lines[1].startswith("What it gains") and "per 10,000 rows" in lines[1]
    (about, least), gain = amounts(lines[1]), -1e4 * certificate.upper
    assert about == pytest.approx(-1e4 * certificate.estimate, rel=1e-3)
    assert 0.998 * gain < least <= gain
    assert len(lines) < 10 and not re.search(r"-€|Leaderboard|Gaffke|Hoeffding|log loss", out)
    assert run("show", "m").out == out, "the model remembers its money"
    verbose = run("show", "m", "--verbose").out
    assert verbose.startswith(out) and "Leaderboard: the gain" in verbose
    assert "gain at least" in verbose and not re.search(r" -\d", verbose)
    page = Path("r.html").read_text("utf-8")
    assert all(words in page for words in ("t.csv", str(date.today().year), "Your gains"))
    assert "if <bdi>bought</bdi> is 0" in page and "€" in page


def test_the_mix_of_actions_is_that_of_the_tested_rows(run, offers, held_back):
    run(*FIT, "-o", "m")
    policy = mr.load("m")
    offered = (policy.decide(offers.filter(held_back(policy)))["decision"] == "offer").mean()
    assert policy.certificate.actions == pytest.approx({"offer": offered, "skip": 1 - offered})
    assert f"{offered:.0%} 'offer'" in run("certify", "m", "t.csv").out
    said = run("decide", "m", "t.csv", "-o", "o.csv", "--unit", "€").err
    assert "expects a gain of €" in said and "%" in said
    assert amounts(said)[1] == pytest.approx(-pl.read_csv("o.csv")["expected_loss"].sum(), abs=1)


def test_reasons_reach_the_file(run, offers):
    run(*FIT, "-o", "m")
    run("decide", "m", "t.csv", "-o", "o.csv", "--reasons", 2)
    decided = pl.read_csv("o.csv")
    assert decided.columns[-5:] == ["next_best", "margin", "reason_1", "reason_2", "caution"]
    assert decided["reason_1"].drop_nulls().str.starts_with("x = ").all()


def test_a_bad_total_is_refused_before_the_fit(run, offers):
    run(*FIT, "--per", 0).refused("--per")


def test_x_and_y_apart_are_told_what_to_write(offers):
    with pytest.raises(mr.InputError, match="DecisionClassifier"):
        mr.fit(offers.drop("bought").to_numpy(), offers["bought"].to_numpy())


def test_a_printed_bound_still_holds():
    rng = np.random.default_rng(0)
    for mean in rng.normal(size=300) * 10.0 ** rng.integers(-4, 6, 300):
        for money in Money("€"), Money("€", 10_000), Money("hours", 7):
            low, high = (
                float(re.sub(r"[€,]| hours", "", text))
                for text in (money.at_least(mean), money.at_most(mean))
            )
            assert low <= mean * money.per <= high
            assert high - low <= 0.011 * abs(mean * money.per)


@pytest.mark.parametrize(
    ("part", "words"), [(0.004, "0.4%"), (0.83, "83%"), (0.996, "99.6%"), (1, "100%")]
)
def test_a_share_is_all_or_none_only_if_it_is_so(part, words):
    assert share(part) == words


@pytest.mark.parametrize(
    "text", ["0.1 - 0.3*a", "-0.1*a", "a*-2 + min(a - 1, -b)", "$5 + 2% * [b] - -1e-3", "-(a+b)/2"]
)
def test_a_formula_as_a_gain_is_its_negative(text):
    columns = {"a": np.array([2.0, -3]), "b": np.array([5.0, 7])}
    values = (
        expression.evaluate(expression.parse(t), columns) for t in (text, expression.negated(text))
    )
    np.testing.assert_allclose(sum(values), 0, atol=1e-12)
