"""The saving of a new policy over an old one."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk as mr
from minrisk.answers import Money
from minrisk.bounds import upper_bound
from minrisk.certify.champion import verdict
from minrisk.cli import main
from minrisk.tables import files

pytestmark = pytest.mark.slow

CAUTIOUS = {"approve": {"good": 0, "bad": 50}, "decline": {"good": 1, "bad": 0}}


@pytest.fixture(scope="module")
def new(loans, costs, quick):
    return quick(loans(600, 1), "risk", costs, independent=True)


@pytest.fixture(scope="module")
def old(loans, quick):
    """It reads other columns, and decides by costs of its own."""
    return quick(loans(400, 2), "risk", CAUTIOUS, ignore="region", independent=True)


def excess(new, old, rows, loss, target="risk"):
    ours, theirs = (loss(p.decide(rows)["decision"], rows[target]) for p in (new, old))
    return ours - theirs


def test_the_saving_is_that_of_the_two_policies_own_decisions(new, old, loans, costs):
    rows = loans(1500, 3)
    certificate, gaps = new.certify(rows, against=old), excess(new, old, rows, costs)
    saving = certificate.saving
    assert (saving.against, saving.rows, saving.proven) == ("policy", 1500, True)
    assert saving.estimate == pytest.approx(-gaps.mean())
    assert saving.lower == pytest.approx(-upper_bound(gaps, -5, 5, 0.95), abs=1e-3)
    assert certificate.upper == new.certify(rows).upper

    rows = rows.with_columns(today=old.decide(rows)["decision"])
    both = new.certify(rows, against=old, baseline="today", no_effect=True).savings
    assert [each.against for each in both] == ["policy", "baseline", "constant"]
    assert both[0].lower == both[1].lower


def test_other_costs_move_only_the_new_policy(new, old, loans):
    rows = loans(500, 3)
    loss = mr.CostMatrix({"approve": {"good": 0, "bad": 2}, "decline": {"good": 1, "bad": 0}})
    ours, theirs = new.decide(rows, loss)["decision"], old.decide(rows)["decision"]
    wanted = np.mean(loss(theirs, rows["risk"]) - loss(ours, rows["risk"]))
    assert new.certify(rows, loss, against=old).saving.estimate == pytest.approx(wanted)


def test_the_old_policy_keeps_its_limits(new, loans, costs, quick):
    limit = "share(decision=decline) <= 0.3"
    old, rows = quick(loans(800, 2), "risk", costs, limits=limit), loans(500, 3)
    saving = new.certify(rows, against=old).saving
    assert saving.estimate == pytest.approx(-excess(new, old, rows, costs).mean())
    assert saving.estimate > 0.1


def test_no_row_that_either_learned_from_counts(new, old, loans, costs, held_back):
    own = loans(600, 1), loans(400, 2), loans(200, 3)
    counted = pl.concat([own[0].filter(held_back(new)), own[1].filter(held_back(old)), own[2]])
    certificate = new.certify(pl.concat(own).sample(fraction=1, shuffle=True, seed=0), against=old)
    assert certificate.rows == certificate.saving.rows == len(counted)
    assert certificate.saving.estimate == pytest.approx(-excess(new, old, counted, costs).mean())
    with pytest.raises(mr.InputError, match="new to both"):
        new.certify(own[1].filter(~held_back(old)), against=old)


def test_a_streamed_table_gives_the_same(new, old, loans, monkeypatch):
    rows = pl.concat([loans(400, 2), loans(2000, 3)])
    whole = new.certify(rows, against=old).saving
    monkeypatch.setattr(files, "PIECE_CELLS", 2000)
    parted = new.certify(rows, against=old, sample=500).saving
    assert (parted.rows, parted.lower) == (whole.rows, pytest.approx(whole.lower))


def test_groups_that_the_old_policy_met_are_not_new(loans, costs, quick):
    def visits(n, seed, first):
        return loans(n, seed).with_columns(who=first + pl.int_range(n) // 2)

    old = quick(visits(200, 1, 0), "risk", costs, group="who", holdout=0)
    grouped = quick(visits(200, 2, 1000), "risk", costs, group="who")
    plain = quick(loans(200, 2), "risk", costs)
    for new in (grouped, plain):
        certificate = new.certify(visits(400, 3, 50), against=old)
        assert (certificate.saving.rows, certificate.groups.count) == (300, 150)


def test_weights_and_a_base_rate_weigh_the_saving(old, loans, costs, quick):
    def weighted(n, seed):
        return loans(n, seed).with_columns(w=1.0 + 2 * (pl.col("score") > 0))

    new, rows = quick(weighted(400, 1), "risk", costs, weight="w"), weighted(500, 3)
    gaps, w, bad = excess(new, old, rows, costs), rows["w"].to_numpy(), rows["risk"] == "bad"
    saving = new.certify(rows, against=old).saving
    assert saving.estimate == pytest.approx(-np.average(gaps, weights=w))
    each = [np.average(gaps[own], weights=w[own]) for own in (bad.to_numpy(), ~bad.to_numpy())]
    saving = new.certify(rows, against=old, base_rate={"bad": 0.05}).saving
    assert saving.estimate == pytest.approx(-np.dot([0.05, 0.95], each))


def test_numbers_are_compared_under_a_cap(sales, quick):
    new, old = quick(sales(300, 1), "y"), quick(sales(300, 2), "y", "under=20,over=1")
    rows = sales(600, 3)
    certificate = new.certify(rows, against=old)
    wanted = -excess(new, old, rows, mr.Squared(), "y").mean()
    assert certificate.saving.estimate == pytest.approx(wanted)
    assert verdict(certificate, Money()).split("over the old one")[1].startswith(", under a cap of")


@pytest.mark.parametrize("cause", ["rare, very large costs", "backtest", "old policy's decision"])
def test_a_saving_that_the_rows_cannot_vouch_for_is_not_proven(cause, new, old, loans, quick):
    rows, options = loans(1500, 3), {}
    if cause == "backtest":
        rows, options = rows.with_columns(day=pl.int_range(1500)), {"time": "day"}
    elif cause == "old policy's decision":  # most loans that it declined have no outcome
        lost = (old.decide(rows)["decision"].to_numpy() == "decline") & (np.arange(1500) % 4 > 0)
        rows = rows.with_columns(risk=pl.when(pl.Series(~lost)).then("risk"))
    else:
        stakes = {"approve": {"good": 0, "bad": "5*x"}, "decline": {"good": "x", "bad": 0}}
        x = np.random.default_rng(0).uniform(size=(2, 1500)) ** -1.3
        new = quick(loans(1500, 1).with_columns(x=x[0]), "risk", stakes)
        rows = rows.with_columns(x=x[1])
    certificate = new.certify(rows, against=old, **options)
    assert not (certificate.saving and certificate.saving.proven)
    assert verdict(certificate, Money()).startswith("Not proven")
    assert cause in verdict(certificate, Money())


@pytest.mark.long
def test_on_a_log_the_saving_is_doubly_robust():
    def log(n, seed):
        rng = np.random.default_rng(seed)
        x, treated = rng.normal(size=n), rng.random(n) < 0.5
        stays = 1 * (rng.random(n) < expit(2 * x * treated))
        return pl.DataFrame({"x": x, "done": np.where(treated, "call", "none"), "stays": stays})

    def fit(seed, price):
        costs = {"none": "-stays", "call": f"{price} - stays"}
        quick = {"candidates": ["logistic"], "effort": "low", "independent": True}
        return mr.fit(log(1500, seed), "stays", costs, action="done", randomised=True, **quick)

    new, old, rows = fit(1, 0.05), fit(2, -0.3), log(6000, 3)
    calls = [policy.decide(rows)["decision"].to_numpy() == "call" for policy in (new, old)]
    truth = np.mean((1 * calls[0] - calls[1]) * (expit(2 * rows["x"].to_numpy()) - 0.55))
    savings = new.certify(rows, against=old).savings
    assert [each.against for each in savings[:2]] == ["policy", "log"]
    assert 0 < savings[0].lower < truth
    assert savings[0].estimate == pytest.approx(truth, abs=0.02)
    plain = mr.fit(rows.drop("done"), "stays", model="logistic", candidates=["logistic"])
    with pytest.raises(mr.InputError, match="fit that with --action too"):
        plain.certify(log(100, 4), against=old)


def test_policies_that_cannot_be_compared_are_refused(new, old, loans, quick):
    rows, table = loans(100, 3), loans(200, 2)
    review = CAUTIOUS | {"review": {"good": 0.2, "bad": 0.2}}
    for other, data, cause in [
        (quick(table, "risk", review), rows, "may decide 'review'"),
        (quick(table, "risk"), rows, "may decide '(good|bad)'"),
        (quick(table, "region"), rows, "its target is 'region'"),
        (quick(table.with_columns(age=table["score"] ** 2), "risk"), rows, "old.*no column 'age'"),
        (replace(old, private=None), rows, "old policy.*no private file"),
        (replace(old, loss=None), rows, "holds no loss"),
    ]:
        with pytest.raises(mr.InputError, match=cause):
            new.certify(data, against=other)
    with pytest.raises(mr.InputError, match="may decide 'approve'"):
        quick(table, "risk").certify(rows, against=old)


def test_the_command_exits_with_the_verdict(new, old, loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    new.save("new"), old.save("old"), old.save("bare", fingerprints=False)
    loans(1500, 3).write_csv("rows.csv")

    def run(model, rival, *more):
        return main(["certify", model, "rows.csv", "--against", rival, *more]), capsys.readouterr()

    status, said = run("new", "old")
    assert (status, "Proven: with 95% confidence" in said.out) == (0, True)
    status, said = run("new", "new")
    assert (status, "the two policies cost the same" in said.out) == (1, True)
    status, said = run("new", "old", "--json", "--at-most", "0.01")
    found = json.loads(said.out)
    assert (status, found["certified"], found["saving"]["proven"]) == (1, False, True)
    assert [run("new", "bare", *more)[0] for more in ([], ["--all-new"])] == [2, 0]
    for more, cause in [(["--watch"], "leave out --against"), (["-o", "out"], "save that first")]:
        status, said = run("new", "old", *more)
        assert (status, cause in said.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_a_cap_does_not_pass_a_policy_that_cost_more(quick):
    """Simulated loans, in which only the old policy sees the flag on the rare large losses."""

    def rows(n, seed):
        rng = np.random.default_rng(seed)
        score, flag = rng.normal(size=n), rng.random(n) < 0.03
        risk = np.where(3 * score < rng.logistic(size=n), "late", "good")
        return pl.DataFrame({"score": score, "flag": flag, "risk": np.where(flag, "fraud", risk)})

    loss = mr.CostMatrix(
        {
            "approve": {"good": 0, "late": 1, "fraud": 90},
            "decline": {"good": 1, "late": 0, "fraud": 0},
        }
    )
    later = rows(3000, 3)
    old = quick(rows(900, 2), "risk", loss, ignore="score", independent=True)
    new = quick(rows(900, 1).filter(~pl.col("flag")), "risk", loss, independent=True)
    assert excess(new, old, later, loss).mean() > 0
    saving = new.certify(later, cap=1, against=old).saving
    assert saving.lower > 0 and not saving.proven
