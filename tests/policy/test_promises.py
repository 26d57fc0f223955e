"""Promises about future rows, and certificates by segment."""

import json

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats

import minrisk as mr
from minrisk.cli import main

pytestmark = pytest.mark.slow

MISSES = "share(decision=approve | risk=bad) <= 0.1"
EVEN = {"approve": {"good": 0, "bad": 1}, "decline": {"good": 1, "bad": 0}}
THREE = EVEN | {"review": {"good": 0.2, "bad": 0.2}}


@pytest.fixture(scope="module")
def policy(loans, quick):
    return quick(loans(4000), "risk", EVEN, limits=[MISSES], by="region")


def miss_rate(policy, loans):
    table, chance = loans(50_000, 99, truth=True)
    return np.average(policy.decide(table)["decision"] == "approve", weights=chance)


def test_one_miss_rate_allows_the_misses_that_clopper_pearson_does(policy, loans):
    (promise,) = policy.certificate.limits
    allowed = stats.binom.ppf(0.04, promise.rows, 0.1) - 1
    assert allowed - 2 <= round(promise.estimate * promise.rows) <= allowed
    assert (promise.limit, promise.holds, promise.bound) == (MISSES, True, 0.1)
    assert 0.04 < miss_rate(policy, loans) <= 0.1


def test_the_cost_bound_allows_for_the_choice(policy):
    own = policy.certificate
    errors = round(own.estimate * own.rows)
    assert stats.beta.ppf(0.99, errors + 1, own.rows - errors) < own.upper < own.estimate + 0.06


def test_a_row_gets_its_decision_alone_in_a_batch_and_from_a_file(policy, loans, tmp_path):
    rows = loans(30, 1)
    decided = policy.decide(rows)["decision"].to_list()
    assert decided == [policy.decide(rows[k])["decision"][0] for k in range(30)]
    policy.save(tmp_path / "m.minrisk")
    loaded = mr.load(tmp_path / "m.minrisk")
    assert loaded.decide(rows)["decision"].to_list() == decided
    assert str(loaded.certificate) == str(policy.certificate)
    assert (
        policy.decide(rows, limits="count(decision=approve) <= 30")["decision"].to_list() == decided
    )


def test_the_plots_show_the_point_chosen_and_the_segments(policy):
    line, _, point = mr.report.plot_limit(policy, Figure().add_subplot()).lines
    own = policy.certificate
    assert point.get_xydata()[0] == pytest.approx([own.limits[0].estimate, own.estimate])
    assert line.get_ydata()[0] > own.estimate > line.get_ydata()[-1]
    (dots,) = mr.report.plot_segments(policy, Figure().add_subplot(), "approve").lines
    assert dots.get_xdata().tolist() == [each.shares["approve"].estimate for each in own.segments]


def test_a_promise_with_room_changes_no_decision(loans, quick):
    table, rows = loans(1500), loans(200, 1)
    loose = quick(table, "risk", EVEN, limits="share(decision=approve) <= 0.99")
    assert loose.decide(rows).equals(quick(table, "risk", EVEN).decide(rows))
    assert loose.certificate.limits[0].bound < 0.9


def test_several_promises_hold_together(loans, quick):
    limits = [
        "share(decision=review) <= 0.1",
        "share(risk=bad | decision=approve) <= 0.14",
        "share(decision=approve | region=north) >= 0.5",
        "mean(amount | decision=review) <= 1400",
    ]
    policy = quick(loans(12_000), "risk", THREE, limits=limits)
    table, chance = loans(50_000, 99, truth=True)
    decision = policy.decide(table)["decision"]
    assert 0.07 < (decision == "review").mean() <= 0.1
    assert chance[decision == "approve"].mean() <= 0.14
    assert (decision == "approve").filter(table["region"] == "north").mean() >= 0.5
    assert table.filter(decision == "review")["amount"].mean() <= 1400
    assert [own.holds for own in policy.certificate.limits] == [True] * 4
    assert policy.certificate.limits[3].cap > table["amount"].quantile(0.999)
    page = mr.report.page(policy)
    assert page.count("Chart: share(") == 3
    assert "If the costs were different" not in page


def test_a_promise_on_stock_outs_raises_the_quantile(sales, quick):
    policy = quick(sales(6000), "y", "absolute", limits="share(y > decision) <= 0.05")
    rows = sales(500, 1)
    margin = (policy.decide(rows)["decision"] - 3 * rows["price"]).to_numpy()
    assert np.ptp(margin) < 0.25
    assert 0.025 < stats.norm.sf(margin).mean() <= 0.05


def test_counts_stay_whole_under_a_promise():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=3000)
    table = pl.DataFrame({"x": x, "demand": rng.poisson(np.exp(1 + 2 * x))})
    limits = ["mean(max(demand - decision, 0)) <= 0.5"]
    policy = mr.fit(table, "demand", "absolute", limits=limits, candidates=["count-regression"])
    orders = policy.decide(table[:1000])["decision"]
    y = np.arange(100)[:, None]
    short = stats.poisson.pmf(y, np.exp(1 + 2 * x[:1000])) * (y - orders.to_numpy()).clip(0)
    assert orders.dtype == pl.Int64
    assert 0.15 < short.sum(axis=0).mean() <= 0.5


def test_a_refusal_names_the_limit_a_value_that_works_and_the_rows(loans, quick):
    table, tight = loans(600), "share(risk=bad | decision=approve) <= 0.06"
    easy = "share(decision=approve) <= 0.95"
    with pytest.raises(mr.NotCertified, match="rows to certify on would do") as refusal:
        quick(table, "risk", EVEN, limits=[easy, tight])
    assert refusal.value.limits == (tight,)
    assert all(
        own.holds
        for own in quick(
            table, "risk", EVEN, limits=[easy, *refusal.value.nearest]
        ).certificate.limits
    )
    quick(loans(4 * 2 * refusal.value.rows_needed), "risk", EVEN, limits=[easy, tight])


@pytest.mark.parametrize(
    ("limits", "error", "message"),
    [
        ([MISSES, "share(decision=approve) >= 0.9"], mr.NotCertified, "unlikely to help"),
        (
            ["share(decision=approve) <= 0", "share(decision=decline) <= 0"],
            mr.InputError,
            "no decision",
        ),
        (
            ["share(decision=approve) >= .7", "share(decision=decline) >= .4"],
            mr.InputError,
            "contradict",
        ),
        (["count(decision=approve) <= 5"], mr.InputError, "give it to `decide`"),
        (["share(decision=approve | risk=awful) <= 0.1"], mr.InputError, "no class 'awful'"),
        (["share(decision=approve | region=wets) <= 0.1"], mr.InputError, "nearest: 'west'"),
        (["mean(1/score | decision=approve) <= 9"], mr.InputError, "give it an end"),
    ],
)
def test_promises_that_can_not_be_made(loans, quick, limits, error, message):
    with pytest.raises(error, match=message) as found:
        quick(loans(800), "risk", EVEN, limits=limits)
    assert type(found.value) is error


def test_a_share_of_none_is_kept_on_every_row(loans, sales, quick):
    ban = "share(decision=approve | amount > 2500) <= 0"
    policy, rows = quick(loans(800), "risk", THREE, limits=ban), loans(2000, 1)
    assert [(own.holds, own.bound) for own in policy.certificate.limits] == [(True, 0)]
    for options in {}, {"limits": "count(decision=approve) >= 1500"}, {"explore": 1.0}:
        assert (
            2400 < policy.decide(rows, **options).filter(decision="approve")["amount"].max() <= 2500
        )
    policy, rows = (
        quick(sales(600), "y", "absolute", limits="share(decision > other) <= 0"),
        sales(99),
    )
    capped = np.minimum(3 * rows["price"], rows["other"]).to_numpy()
    assert policy.decide(rows)["decision"].to_numpy() == pytest.approx(capped, abs=0.4)
    assert (
        policy.decide(rows, limits="total(decision) >= -100")["decision"] <= rows["other"]
    ).all()


def test_a_batch_limit_on_promised_orders_trims_them_all(sales, quick):
    table = sales(2000).with_columns(pl.col("y") + 20)
    policy, rows = quick(table, "y", "absolute", limits="share(y > decision) <= 0.1"), table[:8]
    own = policy.decide(rows)["decision"]
    found = policy.allocate(rows, f"total(decision) <= {own.sum() - 4}")
    assert (own - found.table["decision"]).to_numpy() == pytest.approx(0.5, abs=0.1)
    assert found.priced


def test_rows_with_no_outcome_count_in_a_promise_that_reads_none(loans, quick):
    table = loans(4000).with_columns(risk=pl.when(pl.col("score") > 0).then("risk"))
    policy = quick(table, "risk", EVEN, limits="share(decision=decline) <= 0.2")
    assert 0.15 < (policy.decide(loans(20_000, 1))["decision"] == "decline").mean() <= 0.2


def test_known_and_new_units_have_prices_and_segments_of_their_own(loans):
    table, rng = loans(6000).drop("amount", "region"), np.random.default_rng(0)
    shop = np.arange(6000) % 60
    bad = rng.logistic(size=6000) < -1 - 2 * table["score"].to_numpy() + rng.normal(size=60)[shop]
    table = table.with_columns(
        shop=pl.Series([f"s{k}" for k in shop]), risk=np.where(bad, "bad", "good")
    )
    limits = ["share(decision=approve) <= 0.6", "share(decision=decline | shop=s1) <= 0.9"]
    policy = mr.fit(table, "risk", EVEN, limits=limits, by="shop", candidates=["logistic"])
    own = policy.certificate
    assert [(each.holds, each.among) for each in own.limits] == [(True, "all"), (True, "known")]
    assert policy.decider.prices.prices[0] < policy.decider.pooled_prices.prices[0]
    assert sum(not segment.too_small for segment in own.segments) > 50
    assert own.influence.changed > 100
    with pytest.raises(mr.InputError, match="is about one 'shop'"):
        mr.fit(table, "risk", EVEN, limits=limits, group="shop", candidates=["logistic"])


def test_no_rows_held_back_is_no_promise(loans, quick):
    with pytest.raises(mr.NotCertified, match="no rows were held back"):
        quick(loans(300), "risk", EVEN, limits=MISSES, holdout=0)


def test_the_rows_that_chose_the_prices_certify_nothing_more(policy, loans, costs):
    with pytest.raises(mr.InputError, match="set its limits by them"):
        policy.certify(loans(4000))
    with pytest.raises(mr.InputError, match="under its own costs only"):
        policy.decide(loans(5), costs)
    with pytest.raises(mr.InputError, match=r"promises .* no column 'region'"):
        limit = "share(decision=approve | region=west) <= 0.3"
        table = loans(1000)
        mr.fit(table, "risk", EVEN, limits=limit, ignore="region", candidates=["logistic"]).decide(
            table.drop("region")
        )


def test_limits_change_on_a_saved_model_with_no_refit(policy, loans, costs):
    rows, tighter = loans(4000, 2), "share(decision=approve | risk=bad) <= 0.04"
    as_it_is = policy.certify(rows, limits=tighter).limits
    assert [(own.limit, own.holds) for own in as_it_is[1:]] == [(tighter, False)]
    changed = policy.with_limits(rows, tighter)
    assert changed.predictor is policy.predictor
    assert [own.limit for own in changed.certificate.limits] == [tighter]
    assert 0.015 < miss_rate(changed, loans) <= 0.04
    with pytest.raises(mr.InputError, match="set its limits by them"):
        changed.certify(rows)
    assert policy.with_limits(rows, loss=costs).loss == costs


def test_groups_widen_the_margin_and_weights_move_the_rate(loans, quick):
    table = loans(1500).with_row_index("firm")
    alone = quick(table.drop("firm"), "risk", EVEN, limits=MISSES).certificate.limits[0]
    copied = quick(pl.concat([table] * 8), "risk", EVEN, limits=MISSES, group="firm")
    assert copied.certificate.limits[0].estimate < 0.065 > alone.estimate
    heavy = loans(6000).with_columns(w=1 + 4.0 * (pl.col("score") > 0))
    policy = quick(heavy, "risk", EVEN, limits="share(decision=approve) <= 0.5", weight="w")
    approved = policy.decide(heavy)["decision"] == "approve"
    assert 0.43 < np.average(approved, weights=heavy["w"]) <= 0.5
    assert approved.mean() < 0.35


def test_under_a_base_rate_a_class_is_bounded_on_its_own_rows(loans, quick):
    policy = quick(loans(4000), "risk", EVEN, limits=MISSES, base_rate={"bad": 0.02})
    assert 0.04 < miss_rate(policy, loans) <= 0.1


def test_under_drift_it_is_a_backtest(loans, quick):
    policy = quick(loans(3000, 1).with_row_index("day"), "risk", EVEN, limits=MISSES, time="day")
    (promise,) = policy.certificate.limits
    assert (promise.within, promise.holds) == (True, False)
    assert "Kept in the backtest" in str(policy.certificate)
    assert miss_rate(policy, loans) < 0.11


def test_a_table_in_parts_gets_the_same_prices(loans, tmp_path):
    (table := loans(6000)).write_parquet(path := tmp_path / "loans.parquet", row_group_size=1000)
    policy = mr.fit(
        table[:300].with_columns(pl.col("score") + 1e-3), "risk", EVEN, candidates=["logistic"]
    )
    whole, parts = (policy.with_limits(path, MISSES, sample=n, all_new=True) for n in (9000, 1000))
    assert whole.decider.prices == parts.decider.prices
    assert whole.certificate.upper == pytest.approx(parts.certificate.upper)


def test_a_watch_tells_when_a_promise_is_broken(loans, quick, tmp_path):
    policy = quick(loans(2000), "risk", THREE, limits="share(decision=review) <= 0.1")
    assert not mr.watch(policy, loans(1500, 3), tmp_path / "sound").alarm
    rows = loans(3000, 4)
    doubtful = rows.filter(policy.decide(rows)["decision"] == "review")
    easy = loans(6000, 5).filter(pl.col("score").abs() > 1.7)
    verdict = mr.watch(
        policy, pl.concat([doubtful, easy]).sample(fraction=1, shuffle=True, seed=0), tmp_path / "w"
    )
    assert "the promise" in verdict.cause


def test_segments_are_clopper_pearson_intervals_that_share_the_error(loans, quick):
    policy, rows = quick(loans(500), "risk", EVEN), loans(900, 1)
    rows = rows.with_columns(region=rows["region"].scatter([0, 1, 2], "east"))
    found, decided = policy.certify(rows, by="region"), policy.decide(rows)
    assert [(own.name, own.rows, own.upper) for own in found.segments if own.too_small] == [
        ("east", 3, None)
    ]
    for segment in found.segments[:3]:
        own = decided.filter(region=segment.name)
        approved = own["decision"] == "approve"
        for interval, hits in (
            (segment, approved == (own["risk"] == "bad")),
            (segment.shares["approve"], approved),
        ):
            exact = stats.binomtest(hits.sum(), len(own)).proportion_ci(1 - 0.05 / 6)
            assert (interval.lower, interval.upper) == pytest.approx(tuple(exact), abs=1e-6)
    shares = [own.shares["decline"] for own in found.segments[:3]]
    gap = next(gap for gap in found.gaps if gap.action == "decline")
    assert gap.highest == found.segments[np.argmax([own.estimate for own in shares])].name
    assert gap.estimate == pytest.approx(np.ptp([own.estimate for own in shares]))
    assert "Too small for a bound: 'east'" in str(found)

    others = [rows.with_columns(region=pl.lit(name)) for name in ("north", "south", "west", "east")]
    changed = np.any([policy.decide(each)["decision"] != decided["decision"] for each in others], 0)
    assert (found.influence.rows, found.influence.changed) == (900, changed.sum())

    audit = mr.audit(decided, "risk", "decision", EVEN, by="region", independent=True)
    assert [own.upper for own in audit.segments] == pytest.approx([s.upper for s in found.segments])


def test_the_column_of_segments_need_not_be_an_input(loans, quick):
    found = quick(loans(600), "risk", EVEN, by="region", ignore="region").certificate
    assert (len(found.segments), found.influence) == (3, None)
    assert "don't read 'region'" in str(found)
    with pytest.raises(mr.InputError, match="too many for segments"):
        quick(loans(600), "risk", EVEN, by="score")


def test_the_commands(loans, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in ("loans.csv", 0), ("new.csv", 1):
        loans(1200, seed).write_csv(name)
    (tmp_path / "costs.csv").write_text("action,good,bad\napprove,0,1\ndecline,1,0\n")
    fit = ["fit", "loans.csv", "--target", "risk", "--costs", "costs.csv", "-o", "m.minrisk"]
    fit += ["--candidates", "logistic"]
    assert main([*fit, "--json", "--limit", "share(risk=bad | decision=approve) <= 0.001"]) == 1
    assert json.loads(capsys.readouterr().out)["nearest"]
    assert not (tmp_path / "m.minrisk").exists()
    assert main(fit) == 0
    certify = ["certify", "m.minrisk", "new.csv", "--limit", MISSES, "--by", "region", "--json"]
    assert main(certify) == 1
    assert main([*certify, "-o", "new.minrisk"]) == 0
    capsys.readouterr()
    assert main(["show", "new.minrisk", "--json"]) == 0
    said = json.loads(capsys.readouterr().out)["certificate"]
    assert [own["holds"] for own in said["limits"]] == [True]
    assert len(said["segments"]) == 3
