from pathlib import Path

import pytest

from minrisk.sequential import Thompson


def compare(run, text, *options):
    Path("ab.csv").write_text(text)
    return run("compare", "ab.csv", "--arm", "page", "--outcome", "bought", *options)


def test_json(run):
    text = "page,bought,visits\nold,100,1000\nnew,130,1000\n"
    result = compare(run, text, "--trials", "visits", "--json").json
    new, old = result["arms"]
    assert (result["best"], result["stop"], new["name"]) == ("new", False, "new")
    assert result["worse"] == []
    assert (new["mean"], new["p_best"]) == pytest.approx((131 / 1002, 0.98217), abs=5e-6)
    assert old["expected_loss"] == pytest.approx(0.030032, abs=5e-7)


def test_the_words_agree_with_the_verdict(run):
    early = compare(run, "page,bought,n\nold,100,1000\nnew,130,1000\n", "--trials", "n").out
    assert "No winner yet. 'new' is the best guess" in early
    assert "Stop" not in early
    text = "page,bought,n\nold,1000,10000\nnew,1300,10000\n"
    assert "Stop: 'new' is best" in compare(run, text, "--trials", "n").out
    assert "Stop: 'old' is best" in compare(run, text, "--trials", "n", "--lower-is-better").out


def test_words_for_outcomes_and_blanks(run):
    text = "page,bought\n" + "old,Yes\nold,no\nold,no\nnew,yes\nnew,\nnew,no\n,yes\n" * 3
    done = compare(run, text, "--json")
    assert [(arm["observed"], arm["missing"]) for arm in done.json["arms"]] == [
        (0.5, 3),
        (pytest.approx(1 / 3), 0),
    ]
    assert "3 rows with no 'bought'" in done.err
    assert "3 rows with no 'page'" in done.err
    text = "page,bought\nold,left\nold,paid\nnew,paid\nnew,paid\n"
    compare(run, text).refused("--success")
    assert compare(run, text, "--success", "paid", "--json").json["best"] == "new"


def test_limits_and_pooling_options(run):
    text = "page,bought\n" + "a,-1.5\na,9\nb,2\nb,3.5\nc,1\nc,4\n"
    assert compare(run, text, "--json").json["pooled"]
    result = compare(run, text, "--no-pool", "--limits", "-1", "5", "--json").json
    assert (result["pooled"], result["limits"], result["arms"][0]["mean"]) == (False, [-1, 5], 2)


def test_totals_without_trials_are_refused(run):
    compare(run, "page,bought,n\nold,100,1000\nnew,130,1000\n").refused("--trials")
    compare(run, "page,sold\nold,1\nnew,0\n").refused("no column 'bought'")


def test_a_bandits_file(run):
    Thompson(["old", "new"]).update(["new", "new"], [1, 0]).save("b.minrisk")
    Path("rows.csv").write_text("x\n1\n")
    assert run("show", "b.minrisk", "--json").json["arms"][1]["observed"] == 0.5
    assert "2 rewards" in run("show", "b.minrisk").out
    run("show", "b.minrisk", "--report", "page.html").refused("learns by acting")
    for command in "decide", "certify":
        run(command, "b.minrisk", "rows.csv").refused("learns by acting")
