from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from minrisk import Custom, InputError
from minrisk.certify.auditing import audit


@pytest.fixture
def command(run):
    """200 rows. `a` is wrong on 10, and `b` on those and 50 more."""
    rows = [("bad" if i % 2 else "good", "good" if i % 2 else "bad", i) for i in range(200)]
    lines = [f"{y},{no if i < 10 else y.upper()},{no if i < 60 else y},{i}" for y, no, i in rows]
    Path("t.csv").write_text("\n".join(["y,a,b,amount", *lines]) + "\n")
    return lambda *more: run("audit", "t.csv", "--target", "y", "--decisions", *more)


def add(line):
    Path("t.csv").write_text(Path("t.csv").read_text() + line + "\n")


@pytest.mark.slow
def test_one_rule_has_the_published_bounds(command):
    found = command("a", "--json").json
    assert (found["upper"], found["hoeffding_upper"]) == approx((0.083335, 0.136541), abs=5e-7)
    assert (found["lead"], found["cap"], found["rows"]) == (None, None, 200)


def test_the_level_is_shared_among_all_candidates(command):
    found = command("b", "a", "--tried", 8, "--json").json
    assert (found["best"], found["candidates"], found["lead"]["runner_up"]) == ("a", 10, "b")
    expected = stats.beta.ppf(1 - 0.05 / 10, [11, 61], [190, 140])
    assert [rule["upper"] for rule in found["rules"]] == approx(expected)
    assert 0 < found["lead"]["lower"] < found["lead"]["estimate"] == approx(0.25)


def test_the_text_answers_both_questions(command):
    assert command("a", "b").out.startswith("What to do     Use the decisions in 'a'")
    out = command("a", "b", "--verbose").out
    for words in "costs 0.05 a row", "at most 0.04003 more: 0.09003", "is the better", "fresh rows":
        assert words in out


def test_at_most(command):
    assert command("a", "--at-most", 0.084).status == 0
    assert command("a", "--at-most", 0.083).status == 1
    assert command("a", "b", "--at-most", 0.084, "--json").json["certified"] is False
    command("a", "--at-most", "nan").refused("finite")


def test_unbounded_costs_need_a_cap(command):
    Path("c.csv").write_text("action,good,bad\ngood,0,amount\nbad,1,0\n")
    command("b", "--costs", "c.csv").refused("--cap")
    found = command("b", "--costs", "c.csv", "--cap", 50, "--json").json
    costs = np.array([i if i % 2 else 1 for i in range(60)])
    assert (found["low"], found["cap"], found["rules"][0]["clipped_rows"]) == (0, 50, 5)
    assert found["estimate"] == approx(costs.clip(0, 50).sum() / 200)
    assert found["rules"][0]["unclipped"] == approx(costs.sum() / 200)
    assert "only within 0 to 50" in command("b", "--costs", "c.csv", "--cap", 50).out


def test_the_range_is_what_could_happen(command):
    Path("c.csv").write_text("action,good,bad\ngood,0,1\nbad,1,0\nrefer,9,9\n")
    assert command("a", "--costs", "c.csv", "--json").json["high"] == 9


def test_rows_without_a_target_are_counted(command):
    add(",good,,5")
    found = command("a", "b", "--json")
    assert (found.json["rows"], found.json["rows_without_target"]) == (200, 1)
    assert "1 row with no target" in found.err


@pytest.mark.parametrize(
    ("line", "arguments", "cause"),
    [
        ("good,,good,1", ["a"], "line 202: no decision"),
        ("good,god,good,1", ["a"], "'god' is not one of the actions"),
        ("", ["a", "a"], "twice"),
        ("", ["y"], "is the target"),
        ("", ["c"], "no column"),
        ("", ["a", "--tried", -1], "tried"),
        ("", ["a", "--loss", "squared", "--cap", 1], "not a number"),
    ],
)
def test_bad_input_is_named(command, line, arguments, cause):
    add(line)
    command(*arguments).refused(cause)


def test_rules_as_functions_and_numeric_losses():
    table = pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [1.5, 2, 3, 9]}, index=[7, 3, 5, 1])
    found = audit(table, "y", {"x": lambda t: t.x, "three": lambda t: 3}, "absolute", cap=4)
    assert [(r.name, r.estimate) for r in found.rules] == [("x", 4.5 / 4), ("three", 6.5 / 4)]
    near = Custom(lambda guess, y: abs(guess - y) > 1, low=0, high=1)
    assert audit(table, "y", "x", near).estimate == 0.25
    with pytest.raises(InputError, match="give --loss"):
        audit(table, "y", "x")
    with pytest.raises(InputError, match="one for each row"):
        audit(table, "y", lambda t: [1, 2], near)


@pytest.mark.slow
def test_the_bound_covers_the_best_of_many_useless_rules():
    rng, names = np.random.default_rng(0), [f"r{k}" for k in range(20)]
    misses = uncorrected = false_leads = 0
    for _ in range(60):
        table = dict(zip(["y", *names], rng.integers(2, size=(21, 100)), strict=True))
        found = audit(table, "y", names, confidence=0.9)
        misses += found.upper < 0.5
        false_leads += not found.lead.lower <= 0 <= found.lead.upper
        uncorrected += audit(table, "y", found.best, confidence=0.9).upper < 0.5
    assert max(misses, false_leads) <= stats.binom.ppf(0.95, 60, 0.1)
    assert uncorrected > 30


def patients(name="patient_id"):
    """20 simulated patients with 50 rows each. `a` is wrong on two of them, and `b` on ten."""
    who = np.repeat(np.arange(20), 50)
    y = who % 2
    return pd.DataFrame({name: who, "y": y, "a": y ^ (who < 2), "b": y ^ (who < 10)})


def test_patients_count_once(run):
    patients().to_csv("t.csv", index=False)
    arguments = "audit", "t.csv", "--target", "y", "--decisions", "a", "--at-most", 0.2
    found = run(*arguments, "--json").json
    assert (found["groups"], found["rows"], found["certified"]) == (20, 1000, False)
    assert found["upper"] == approx(stats.beta.ppf(0.95, 3, 18))
    assert "groups are independent" in run(*arguments).out
    alone = run(*arguments, "--independent")
    assert alone.status == 0
    assert "rows are independent" in alone.out


def test_equal_groups_are_as_one_row_each():
    table = patients("region")
    assert audit(table, "y", "a").groups == 20  # under any name
    grouped = audit(table, "y", ["b", "a"], group="region", tried=3)
    single = audit(table[::50], "y", ["b", "a"], tried=3)
    assert [r.upper for r in grouped.rules] == approx([r.upper for r in single.rules])
    assert (grouped.lead.lower, grouped.lead.upper) == approx(
        (single.lead.lower, single.lead.upper)
    )
    with pytest.raises(InputError, match="both the target and the group"):
        audit(table, "y", "a", group="y")


def test_copies_count_once_and_decisions_are_no_ids():
    rng = np.random.default_rng(0)
    labels = np.array([f"c{k}" for k in range(30)])
    y = rng.choice(labels, 600)
    table = pd.DataFrame({"x": rng.normal(size=600), "y": y, "a": np.r_[y[:500], y[:100]]})
    table["unread"] = "inf"
    once, thrice = audit(table, "y", "a"), audit(pd.concat([table] * 3), "y", "a")
    assert (once.groups, thrice.groups, thrice.upper) == (None, 600, approx(once.upper))


def test_drifting_costs_are_not_certified(run):
    days = pd.date_range("2024-01-01", periods=400)
    y = np.random.default_rng(0).integers(2, size=400)
    pd.DataFrame({"day": days, "y": y, "a": y ^ (np.arange(400) > 370)}).to_csv(
        "t.csv", index=False
    )
    found = run("audit", "t.csv", "--target", "y", "--decisions", "a", "--at-most", 0.5)
    assert found.status == 1
    assert "drift along 'day', so this is no guarantee" in found.out


def test_a_verdict_says_that_rows_had_no_target(command):
    add(",good,,5")
    assert "Certified only for rows like those with a target" in command("a", "--at-most", 1).out


def test_suggested_rows_are_left_out(command):
    pd.read_csv("t.csv").assign(minrisk_suggested=np.arange(200) < 10).to_csv("t.csv", index=False)
    found = command("a", "--json")
    assert [found.json[key] for key in ("rows", "rows_suggested", "estimate")] == [190, 10, 0]
    assert "10 rows that `minrisk suggest` picked" in found.err
