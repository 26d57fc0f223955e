"""Learning and certifying from a log, whose actions changed the outcomes."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

import minrisk as mr
from minrisk.certify.scores import LoggedRows
from minrisk.cli import main
from minrisk.splits.units import Units

COSTS = {"none": "-y", "treat": "0.5 - y"}
OFFERS = {"none": "-stays", "email": "0.05 - stays", "call": "0.1 - stays"}


def log(n, seed=0, effect=lambda x: 0.5 + x, chance=lambda x, z: 0.5 + 0 * x):
    """Simulated. Treating adds its `effect`, and pays where that is over 0.5."""
    rng = np.random.default_rng(seed)
    x, z, noise = rng.normal(size=(3, n))
    treated = rng.random(n) < (p := chance(x, z))
    y = 2 * z + treated * effect(x) + noise
    table = {"x": x, "z": z, "done": np.where(treated, "treat", "none"), "y": y}
    return pl.DataFrame(table | {"p": np.where(treated, p, 1 - p)})


def offers(n, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=n), rng.choice(["old", "new"], n)
    stays = expit(np.column_stack([0 * x, 0.5 + 0 * x, 1.5 * x]))
    taken = rng.integers(3, size=n)
    table = {"x": x, "kind": kind, "offer": np.array(list(OFFERS))[taken]}
    return pl.DataFrame(table | {"stays": 1 * (rng.random(n) < stays[range(n), taken])}), stays


def fit(table, costs=COSTS, **options):
    told = {"propensity": "p"} if "p" in table.columns else {}
    quick = {"candidates": ["bayesian-linear"], "effort": "low", "independent": True}
    return mr.fit(table, "y", costs, **{"action": "done", **told, **quick, **options})


@pytest.fixture(scope="module")
def policy():
    return fit(log(4000, chance=lambda x, z: 0.2 + 0.6 * expit(2 * z)))


@pytest.fixture(scope="module")
def offering():
    quick = {"candidates": ["logistic"], "effort": "low", "by": "kind"}
    return mr.fit(offers(6000)[0], "stays", OFFERS, action="offer", randomised=True, **quick)


def test_the_scores_of_a_worked_example():
    taken, costs = np.repeat([0, 0, 1], [3, 2, 5]), np.repeat([1.0, 0, 1], [3, 2, 5])
    half, units = np.full((10, 2), 0.5), Units(np.arange(10), np.ones(10), None)
    rows = LoggedRows(taken, half[:, 0], half > 0, half, half)
    scores = rows.scores(0 * taken, costs, half, (0, 1), units, 1.0, within=(0.5, 0.5))
    assert (scores.mean, scores.upper(0.95)) == (pytest.approx(0.6), 1)
    assert scores._totals(half[:, 0], 0.5).upper(0.95) == pytest.approx(1.01496, abs=1e-5)


@pytest.mark.slow
def test_it_treats_the_rows_that_gain_and_bounds_what_that_saves(policy):
    rows = log(2000, 1)
    decided = policy.decide(rows.drop("done", "p", "y"))
    assert ((decided["decision"] == "treat") == (rows["x"] > 0)).mean() > 0.95
    gains = (decided["loss_none"] - decided["loss_treat"]).to_numpy()
    assert np.abs(gains - rows["x"].to_numpy()).mean() < 0.15
    assert (decided["loss_none"] + 2 * rows["z"]).abs().mean() < 0.25
    best, own = stats.norm.pdf(0), policy.certificate  # the mean of max(x, 0)
    assert own.estimate - 0.2 < -best < own.upper < 0
    assert [(s.against, s.action) for s in own.savings] == [
        ("log", None),
        ("constant", "none"),
        ("constant", "treat"),
    ]
    gains = policy.gains  # treating the half with x > 0 gains most, and treating all gains nothing
    assert gains.gains[[0, 10, 20]] == pytest.approx([0, best, 0], abs=0.2)
    assert [(own.column, own.gain > 0) for own in gains.who[::2]] == [("x", False), ("x", True)]
    assert all(0 < saving.lower < best and saving.proven for saving in own.savings)


@pytest.mark.slow
def test_new_costs_need_no_refit_and_a_file_keeps_it_all(policy, tmp_path):
    policy.save(tmp_path / "m.minrisk")
    loaded, rows = mr.load(tmp_path / "m.minrisk"), log(1500, 2)
    assert loaded.decide(rows).equals(policy.decide(rows))
    dearer = {"none": "-y", "treat": "1.5 - y"}
    treated = loaded.decide(rows, dearer)["decision"] == "treat"
    assert (treated == (rows["x"] > 1)).mean() > 0.95
    assert loaded.certify(rows, dearer).upper > -(stats.norm.pdf(1) - stats.norm.sf(1))
    spread = loaded.predict_dist(rows, action="treat").mean() - 2 * rows["z"] - rows["x"] - 0.5
    assert np.abs(spread.to_numpy()).mean() < 0.15
    with pytest.raises(mr.InputError, match="knows the effects of"):
        loaded.decide(rows, {"none": "-y", "visit": "1 - y"})
    assert "The gain, as more rows" in mr.report.page(loaded)


@pytest.mark.slow
def test_where_nobody_differs_all_get_the_best_action():
    policy = fit(log(2000, effect=lambda x: 0.8 + 0 * x))
    assert set(policy.decide(log(500, 9))["decision"]) == {"treat"}


@pytest.mark.slow
def test_an_action_that_widens_the_outcome_is_known_to():
    table = log(4000, effect=lambda x: 0 * x)
    wide = pl.when(done="treat").then(3 * (pl.col("y") - 2 * pl.col("z")) + 0.3)
    table = table.with_columns(y=wide.otherwise(pl.col("y") - 2 * pl.col("z")))
    policy = fit(table, {"none": "-y", "treat": "-y"})
    assert set(policy.decide(table[:50])["decision"]) == {"treat"}
    wary = dict.fromkeys(COSTS, "max(-y, 0)")
    assert set(policy.decide(table[:50], wary)["decision"]) == {"none"}


@pytest.mark.slow
@pytest.mark.parametrize("others", [False, True])
@pytest.mark.some_cases(1)
def test_an_action_that_a_kind_of_row_never_got_is_never_chosen_for_it(others):
    table, costs = log(3000, chance=lambda x, z: 0.5 * (x < 1)), COSTS
    if others:  # a third action, so that no row's chance tells what else was open to it
        calls = pl.Series(np.random.default_rng(1).random(3000) < 0.3)
        done = pl.when(calls).then(pl.lit("call")).otherwise("done")
        y = pl.when(calls).then(2 * pl.col("z")).otherwise("y")
        table = table.with_columns(
            done=done, y=y, p=pl.when(calls).then(0.3).otherwise(0.7 * pl.col("p"))
        )
        costs = COSTS | {"call": "1 - y"}
    policy, rows = fit(table, costs), log(1000, 1)
    decided = policy.decide(rows, explore=0.5, seed=0)
    assert "treat" not in set(decided.filter(pl.col("x") > 1.02)["decision"])
    assert decided.filter(pl.col("x") > 1.02)["loss_treat"].fill_nan(None).null_count() > 100
    assert "treat" in set(policy.decide(rows.filter(pl.col("x") < 0.9))["decision"])
    limited = policy.decide(rows, limits="count(decision=treat) >= 700")
    assert limited.filter(decision="treat")["x"].max() < 1.02
    assert policy.certificate.overlap[1].tried == pytest.approx(stats.norm.cdf(1), abs=0.04)
    assert policy.certificate.savings[2].rows < policy.certificate.rows


@pytest.mark.slow
def test_a_log_with_no_chances_gives_an_estimate_and_no_guarantee():
    policy = fit(log(4000, chance=lambda x, z: expit(z)).drop("p"))
    own = policy.certificate
    assert (own.guarantee, own.method, own.saving.proven) == (False, "estimate", False)
    assert own.saving.estimate == pytest.approx(stats.norm.pdf(0), abs=0.15)
    assert 1.5 < own.saving.hidden_cause < 20
    assert (own.overlap[1].low, own.overlap[1].high) == pytest.approx((0.16, 0.84), abs=0.06)
    assert "No guarantee" in str(own)
    assert "hidden cause of the outcome could undo" in mr.report.page(policy)


def test_a_hidden_cause_of_known_strength():
    """Half of the matched residuals are 1 and half -1, so a factor G raises them by 1 - 1/G."""
    taken, values = np.repeat([0, 0, 1], [50, 50, 100]), np.repeat([0.75, -1.25, 0], [50, 50, 100])
    half, units = np.full((200, 2), 0.5), Units(np.arange(200), np.ones(200), None)
    rows = LoggedRows(taken, half[:, 0], half > 0, half, half)
    scores = rows.scores(0 * taken, values, half - 0.75, (-2, 2), units, 1.0)
    assert scores.hidden_cause() == pytest.approx(2, abs=0.01)  # (1 - 1/G) / 2 = 0.25


@pytest.mark.slow
def test_limits_and_segments(offering):
    rows, stays = offers(4000, 1)
    decided = offering.decide(rows, limits="count(decision!=none) <= 300")
    gain = decided["loss_none"] - pl.min_horizontal("loss_email", "loss_call")
    gain = decided.select(gain).to_series().to_numpy()
    assert np.sort(gain)[-300] == gain[decided["decision"] != "none"].min()
    codes = offering.decide(rows)["decision"].replace_strict(list(OFFERS), range(3))
    cost = (np.array([0, 0.05, 0.1]) - stays)[range(4000), codes].mean()
    assert all(own.lower < cost < own.upper for own in offering.certificate.segments)

    limits = ["share(decision=call) <= 0.3", "share(stays=1 | decision=call) >= 0.75"]
    promised = offering.with_limits(offers(9000, 2)[0], limits)
    calls = (promised.decide(rows)["decision"] == "call").to_numpy()
    assert 0.1 < calls.mean() <= 0.31
    assert stays[calls, 2].mean() >= 0.75
    with pytest.raises(mr.InputError, match="picks its rows by the outcome"):
        offering.certify(rows, limits="share(decision=call | stays=0) <= 0.5")


@pytest.mark.slow
@pytest.mark.long
def test_explored_decisions_make_a_log_that_certifies_and_audits(offering):
    rows, stays = offers(20_000, 3)
    rows, own = rows.drop("offer", "stays"), offering.decide(rows)["decision"]
    done = offering.decide(rows, explore=0.3, seed=1)
    assert done.equals(offering.decide(rows, explore=0.3, seed=1))
    assert not done.equals(offering.decide(rows, explore=0.3))
    same = done["decision"] == own
    assert same.mean() == pytest.approx(0.8, abs=0.01)
    assert done["propensity"].to_list() == pytest.approx(np.where(same, 0.8, 0.1))
    codes = [d.replace_strict(list(OFFERS), range(3)) for d in (done["decision"], own)]
    draws = np.random.default_rng(0).random(len(rows)) < stays[range(len(rows)), codes[0]]
    done = done.with_columns(stays=1 * draws, own=own, always=pl.lit("email"))
    each = np.array([0, 0.05, 0.1]) - stays
    truth = {
        name: each[range(len(rows)), c].mean()
        for name, c in zip(("decision", "own"), codes, strict=True)
    }
    truth["always"], told = each[:, 1].mean(), {"action": "decision", "propensity": "propensity"}

    assert 0 < offering.certify(done, **told).upper - truth["own"] < 0.02
    with pytest.raises(mr.InputError, match="same chances, but 'x' predicts"):
        offering.certify(done, action="decision")
    quick = {"candidates": ["logistic"], "effort": "low"}
    again = done[:4000].drop("own", "always")
    assert set(mr.fit(again, "stays", OFFERS, **told, **quick).encoder.inputs) == {"x", "kind"}
    with pytest.raises(mr.InputError, match="still predicts 'y'"):
        rarely = log(
            3000, effect=lambda x: 2 + 0 * x, chance=lambda x, z: np.where(x > 0, 0.975, 0.025)
        )
        fit(rarely.drop("p"), action=None)
    audit = mr.audit(done, "stays", list(truth), OFFERS, by="kind", independent=True, **told)
    assert (audit.best, audit.doubt) == ("own", None)
    assert all(0 < rule.upper - truth[rule.name] < 0.04 for rule in audit.rules)
    assert audit.lead.lower < truth[audit.lead.runner_up] - truth["own"] < audit.lead.upper
    assert all(own.lower < truth["own"] < own.upper for own in audit.segments)


def after(table):
    return table.with_columns(opened=(pl.col("done") == "treat") & (pl.col("x") > 1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda t: t.with_columns(p=t["p"].scatter([7], 0)),
            {},
            "row 8: '0.0' is not a propensity",
        ),
        (lambda t: t.with_columns(p=100 * pl.col("p")), {}, "is not a propensity"),
        (
            lambda t: t.with_columns(done=t["done"].scatter([3], "visit")),
            {},
            "'visit' is an action with no",
        ),
        (lambda t: t.with_columns(done=t["done"].scatter([3], None)), {}, "say what was done"),
        (lambda t: t, {"costs": COSTS | {"call": "1 - y"}}, "'call' was taken on 0 of"),
        (lambda t: t, {"costs": "squared"}, "needs a cost file"),
        (lambda t: t, {"costs": {"none": "0", "treat": "x"}}, "no cost reads the target"),
        (lambda t: t, {"randomised": True}, "not both"),
        (lambda t: t, {"action": None}, "need --action"),
        (lambda t: t.drop("p"), {"randomised": True}, "'z' predicts 'done'"),
        (lambda t: t.with_columns(p=expit(t["z"].to_numpy())), {}, "don't fit the actions"),
        (after, {}, "'opened' predicts 'done' beyond the chances"),
    ],
)
def test_a_bad_log_gets_one_line(change, options, message):
    with pytest.raises(mr.InputError, match=message):
        fit(change(log(2000, chance=lambda x, z: expit(z))), **options)


@pytest.mark.slow
def test_chances_that_changed_part_way_are_refused():
    ramp = log(2000, chance=lambda x, z: np.repeat([0.3, 0.6], 1000)).drop("p")
    with pytest.raises(mr.InputError, match="the order of the rows predicts"):
        fit(ramp, randomised=True)
    assert fit(log(800).drop("p").sort("done"), randomised=True).certificate.guarantee


@pytest.mark.slow
def test_groups_that_got_an_action_together_are_certified_as_new_ones():
    rng, shop = np.random.default_rng(0), np.arange(2400) % 60
    y, done = rng.normal(size=60)[shop] + rng.normal(size=2400), np.where(shop % 2, "treat", "none")
    table = pl.DataFrame({"shop": [f"s{k}" for k in shop], "done": done, "y": y})
    own = fit(table, randomised=True, independent=False).certificate
    assert (own.unit, own.known) == ("shop", None)


@pytest.mark.slow
def test_an_action_barred_by_a_weighted_sum_is_not_chosen_there():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    barred = X.sum(axis=1) > 3
    taken = rng.integers(3 - barred)
    table = pl.DataFrame(X).with_columns(
        done=np.array(["none", "treat", "call"])[taken],
        p=1 / (3 - barred),
        y=2 * (taken == 2) + rng.normal(size=5000),
    )
    calls = fit(table[:4000], COSTS | {"call": "-y"}).decide(table[4000:])["decision"] == "call"
    assert np.mean(calls.to_numpy() == barred[4000:]) < 0.006


@pytest.mark.slow
def test_an_audit_doubts_a_log_that_is_not_as_it_was_said_to_be():
    costs = {"none": "-min(max(y, -9), 9)", "treat": "0.5 - min(max(y, -9), 9)"}

    def audit(table, **told):
        table = table.with_columns(rule=pl.lit("none"))
        return mr.audit(table, "y", "rule", costs, action="done", independent=True, **told)

    assert (
        "'z' predicts"
        in audit(log(1000, chance=lambda x, z: expit(z)).drop("p"), randomised=True).doubt
    )
    sure = after(log(1000, chance=lambda x, z: np.where(z > 1, 1, 0.5)))
    assert audit(sure, propensity="p", ignore="opened").proves(5)
    gaps = sure.with_columns(y=pl.when((pl.col("done") == "none") | (pl.col("y") > -1)).then("y"))
    assert not audit(gaps.drop("p", "z", "x", "opened"), randomised=True).proves(99)


@pytest.mark.slow
def test_outcomes_that_go_missing_by_action_give_no_guarantee():
    table = log(3000).drop("p")
    table = table.with_columns(y=pl.when((pl.col("done") == "none") | (pl.col("y") > -1)).then("y"))
    own = fit(table.drop("z", "x"), randomised=True).certificate
    assert (own.guarantee, own.saving) == (False, None)


@pytest.mark.slow
def test_a_plain_fit_stops_at_what_may_be_a_log(loans, costs):
    table, quick = offers(1500)[0], {"candidates": ["logistic"]}
    for options in {"baseline": "offer"}, {}, {"ignore": "offer"}:
        with pytest.raises(mr.InputError, match=r"looks randomised.*--action offer.*--no-effect"):
            mr.fit(table, "stays", OFFERS, **options, **quick)
    assert mr.fit(
        table, "stays", OFFERS, baseline="offer", no_effect=True, **quick
    ).certificate.saving
    with pytest.raises(mr.InputError, match="still predicts 'y'"):
        fit(log(2000, chance=lambda x, z: expit(2 * z)).drop("p"), action=None)
    rows, slips = loans(2000), np.random.default_rng(0).normal(size=2000)
    for score in rows["score"], rows["score"] + slips:  # a rule, and one applied by erring hands
        today = rows.with_columns(today=np.where(score > 0, "approve", "decline"))
        assert mr.fit(today, "risk", costs, baseline="today", **quick).certificate.saving


@pytest.mark.slow
def test_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log(1200).write_csv("log.csv")
    (tmp_path / "costs.csv").write_text("action,cost\nnone,-y\ntreat,0.5 - y\n")
    told = ["--target", "y", "--costs", "costs.csv", "--action", "done", "--propensity", "p"]
    assert (
        main(["fit", "log.csv", *told, "--candidates", "bayesian-linear", "-o", "m.minrisk"]) == 0
    )
    assert "against what was done in the log" in capsys.readouterr().out
    assert main(["decide", "m.minrisk", "log.csv", "--explore", "0.1", "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert list(said["columns"])[-4:] == ["loss_none", "loss_treat", "propensity", "caution"]
    assert set(said["actions"]) == {"none", "treat"}
    assert main(["audit", "log.csv", *told, "--decisions", "done", "--cap", "20"]) == 0
    for command in ["update"], ["certify", "--watch"], ["suggest"]:
        assert main([command[0], "m.minrisk", "log.csv", *command[1:]]) == 2
        assert "can't take a model of a log" in capsys.readouterr().err


@pytest.mark.slow
def test_a_trial_has_under_half_of_hoeffdings_margin(data):
    table = pl.read_csv(data / "actg175.csv")
    costs = dict.fromkeys(sorted(set(table["therapy"])), "-cd420")
    own = mr.fit(table, "cd420", costs, action="therapy", randomised=True, effort="low").certificate
    assert own.upper - own.estimate < (own.hoeffding_upper - own.estimate) / 2
