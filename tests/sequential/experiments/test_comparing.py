import numpy as np
import polars as pl
import pytest

from minrisk import InputError
from minrisk.distributions import Beta, Gamma, Normal, StudentT
from minrisk.sequential import compare
from minrisk.sequential.experiments.chances import chances_and_losses


def totals(hits, n, **options):
    table = {"arm": list("abcdefgh"[: len(n)]), "hits": hits, "n": n}
    return compare(table, "arm", "hits", trials="n", **options)


def events(*arms, **options):
    names = np.repeat(list("abcdefgh"[: len(arms)]), list(map(len, arms))).tolist()
    return compare({"arm": names, "y": np.concatenate(arms)}, "arm", "y", **options)


def column(result, name):
    return np.array([getattr(arm, name) for arm in result.arms])


@pytest.mark.parametrize(("yes", "no"), [("Yes", "no"), ("Y", "N"), ("t", "f"), ("WAHR", "FALSCH")])
def test_words_for_true_and_false_are_a_rate(yes, no):
    result = events([yes, no, no, no], [yes, yes, yes, no])
    assert (result.kind, *column(result, "observed")) == ("rate", 0.25, 0.75)


def test_the_worked_example():
    result = totals([100, 130], [1000, 1000])
    assert result.arms[1].p_best == pytest.approx(0.98217, abs=5e-6)
    assert column(result, "expected_loss") == pytest.approx([0.030032, 0.000092], abs=5e-7)
    assert (result.best, result.stop, result.pooled) == ("b", False, False)


@pytest.mark.parametrize("sign", [1, -1])
def test_two_normal_arms_match_the_closed_form(sign):
    chances, losses = chances_and_losses(Normal([0, 1], [1e-6, 4]), sign)
    gap = Normal(sign, 4 + 1e-6)
    assert chances[1] == pytest.approx(gap.sf(0), abs=1e-6)
    assert losses[0] == pytest.approx(gap.excess(0), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "means",
    [
        Beta([0.2, 0.3, 5, 300], [9, 20, 200, 9000]),
        Beta([3, 9, 2], [0.3, 0.2, 0.4]),
        Gamma([0.5, 40, 900], [1, 35, 1000]),
        StudentT([3, 5, 100], [0, 1, 1.2], [2, 1, 0.01]),
    ],
)
def test_awkward_posteriors_match_simulation(means, sign):
    draws = sign * means.rvs(30_000, 0)
    chances, losses = chances_and_losses(means, sign)
    assert chances == pytest.approx(
        np.bincount(draws.argmax(1), minlength=len(means)) / 3e4, abs=0.01
    )
    assert losses == pytest.approx((draws.max(1)[:, None] - draws).mean(0), rel=0.05)


def test_the_best_of_many_uniform_arms():
    chances, losses = chances_and_losses(Beta(np.ones(300), 1), 1)
    assert chances == pytest.approx(1 / 300)
    assert losses == pytest.approx(300 / 301 - 0.5, abs=1e-6)


def test_pooling_cuts_the_error_on_baseball_threefold(data):
    table = pl.read_csv(data / "baseball.csv").sort("player")
    result = compare(table, "player", "hits", trials="at_bats")
    truth = table["rest_average"].to_numpy()
    raw, pooled = (np.sum((column(result, name) - truth) ** 2) for name in ("observed", "mean"))
    assert raw >= 3 * pooled


@pytest.mark.slow
def test_hundreds_of_arms_many_with_no_successes():
    rng = np.random.default_rng(0)
    n, truth = rng.integers(1, 500, 200), rng.beta(2, 50, 200)
    table = {"arm": np.arange(200), "hits": rng.binomial(n, truth), "n": n}
    result = compare(table, "arm", "hits", trials="n")
    covered = (column(result, "low") < truth) & (truth < column(result, "high"))
    assert covered.mean() == pytest.approx(0.95, abs=0.04)


def test_two_out_of_two_does_not_win():
    hits, n = [2, 100, 130, 95, 110, 9], [2, 1000, 1000, 1000, 1000, 100]
    assert totals(hits, n).best == "c"
    assert totals(hits, n, pool=False).best == "a"
    assert not totals(hits, n, pool=False).stop


@pytest.mark.parametrize("kind", ["count", "amount"])
def test_pooling_helps_counts_and_amounts(kind):
    rng = np.random.default_rng(0)
    truth = rng.normal(4, 0.4, 60)
    arms = np.repeat(np.arange(60), 6)
    y = rng.poisson(truth[arms]) if kind == "count" else rng.normal(truth[arms], 2)
    result = compare({"arm": arms, "y": y}, "arm", "y")
    raw, pooled = (np.sum((column(result, name) - truth) ** 2) for name in ("observed", "mean"))
    assert (result.kind, result.pooled) == (kind, True)
    assert raw > 2 * pooled


def test_pooling_has_no_part_in_the_verdict():
    hits, n = [30, 35, 28, 33, 120], [300] * 5
    pooled, alone = totals(hits, n), totals(hits, n, pool=False)
    assert (pooled.pooled, pooled.stop) == (True, True)
    assert pooled.lead == pytest.approx(alone.lead)


def test_a_clear_loser_is_named_before_there_is_a_winner():
    close = totals([300, 100, 295], [1000] * 3)
    assert (close.best, close.stop, close.worse) == ("a", False, ("b",))
    assert "It is proven better than 'b'." in close.verdict
    assert totals([300, 100, 295], [1000] * 3, lower_is_better=True).worse == ("c", "a")
    assert totals([300, 290, 295], [1000] * 3).worse == ()
    assert totals([100, 300, 0], [1000, 1000, 0]).worse == ()


def test_events_in_any_order_equal_their_totals():
    rows = pl.DataFrame({"arm": ["a"] * 900 + ["b"] * 700, "y": [1] * 90 + [0] * 1370 + [1] * 140})
    summed = totals([90, 140], [900, 700])
    assert summed.stop
    for table in rows, rows.sort("y"), rows.sample(fraction=1, shuffle=True, seed=0):
        result = compare(table, "arm", "y")
        assert result.lead == pytest.approx(summed.lead)
        assert column(result, "p_best") == pytest.approx(column(summed, "p_best"))


def test_lower_is_better_mirrors_the_outcome():
    low = totals([90, 140], [900, 700], lower_is_better=True)
    high = totals([810, 560], [900, 700])
    assert (low.best, low.stop) == ("a", True)
    assert low.lead == pytest.approx(high.lead)
    assert column(low, "p_best") == pytest.approx(column(high, "p_best"), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1.7e9), (-1, 0)])
def test_units_and_offsets_change_nothing(scale, shift, pool):
    arms = np.random.default_rng(0).gamma(2, [[1], [1.1], [1.05]], (3, 450))
    plain = events(*arms, pool=pool)
    moved = events(*(arms * scale + shift), pool=pool, lower_is_better=scale < 0)
    assert column(moved, "p_best") == pytest.approx(column(plain, "p_best"), abs=1e-5)
    assert moved.lead == pytest.approx(abs(scale) * plain.lead, rel=1e-4)


def test_amounts_say_what_range_they_assume():
    arms = np.random.default_rng(0).exponential([[10], [14]], (2, 2000))
    guessed, held = events(*arms), events(*arms, limits=(0, 30))
    assert (guessed.stop, guessed.limits_from_data) == (True, True)
    assert guessed.limits == (arms.min(), arms.max())
    assert "held to the range 0.003676 to 122.1" in guessed.verdict
    assert "held to the range 0 to 30" in held.verdict
    assert (held.stop, held.limits_from_data) == (True, False)
    assert f"{np.sum(arms > 30)} outcomes moved" in held.assumptions[0]
    assert column(held, "observed") == pytest.approx(arms.clip(0, 30).mean(axis=1))


def test_totals_of_amounts_need_limits_for_a_verdict():
    arms = np.random.default_rng(0).uniform(0, [[10], [11]], (2, 4000))
    table = {"arm": ["a", "b"], "y": arms.sum(1), "n": [4000] * 2, "sd": arms.std(1, ddof=1)}
    assert compare(table, "arm", "y", trials="n", sd="sd").lead is None
    summed = compare(table, "arm", "y", trials="n", sd="sd", limits=(0, 11))
    rows = events(*arms, limits=(0, 11))
    assert column(summed, "low") == pytest.approx(column(rows, "low"))
    assert 0 < summed.lead <= rows.lead


def test_totals_of_counts():
    for lower, best in (False, "b"), (True, "a"):
        result = totals([400, 1200], [20, 40.0], kind="count", lower_is_better=lower)
        assert (result.best, result.stop) == (best, True)
        assert 4 < result.lead < 10
    assert not totals([400, 830], [20, 40], kind="count").stop


def test_bursty_counts_widen_the_posterior():
    arms = np.random.default_rng(0).negative_binomial(0.3, 0.15, (2, 3000))
    result = events(*arms, kind="count")
    width = column(result, "high") - column(result, "low")
    assert width == pytest.approx(2 * 1.96 * arms.std(axis=1) / np.sqrt(3000), rel=0.1)


def visits(name, seed=1):
    """Equal arms of 60 users, each with a habit and 100 rows."""
    rng, users = np.random.default_rng(seed), np.repeat(np.arange(120), 100)
    y = rng.random(len(users)) < rng.beta(0.3, 0.7, 120)[users]
    return pl.DataFrame({name: users * 7 + 1000, "arm": users % 2, "y": y})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["user_id", "visitor"])
def test_repeated_users_make_no_false_winner(name):
    fooled = 0
    for seed in range(6):
        result = compare(visits(name, seed), "arm", "y")
        assert (result.group, result.stop, result.arms[0].n) == (name, False, 60)
        fooled += compare(visits(name, seed), "arm", "y", independent=True).stop
    assert fooled >= 2


def test_one_busy_user_makes_no_false_winner():
    users = np.append(np.arange(2000), np.zeros(300, int))
    table = {"user": users, "arm": users % 2, "y": (users % 20 < 2).astype(int)}
    assert compare(table, "arm", "y", independent=True).stop
    assert not compare(table, "arm", "y").stop


def test_columns_that_were_not_assigned_are_not_groups():
    rng = np.random.default_rng(0)
    arm, product = rng.integers(2, size=6000), rng.integers(40, size=6000)
    y = rng.random(6000) < 0.1 + 0.1 * arm + product / 200
    spent = y * rng.integers(1, 900, 6000)
    table = {"arm": arm, "y": y, "product_id": product, "variant_id": arm + 7, "spent": spent}
    result = compare(table, "arm", "y")
    assert (result.group, result.stop) == (None, True)


def test_rows_of_totals_are_units_unless_they_are_shared_days():
    users = visits("who").group_by("who", "arm").agg(pl.col("y").sum(), n=pl.len())
    assert compare(users, "arm", "y", trials="n").arms[0].n == 60
    day, arm = np.divmod(np.arange(28), 2)
    days = {"day": day, "arm": arm, "y": 100 + 30 * arm + 20 * (day % 7), "n": [1000] * 28}
    assert compare(days, "arm", "y", trials="n").stop


def ramp(shares, rates):
    """Equal arms, with a split and a rate for each day."""
    rng, day = np.random.default_rng(0), np.repeat(np.arange(len(rates)), 4000)
    arm, y = (rng.random(len(day)) < np.take(p, day) for p in (shares, rates))
    return pl.DataFrame({"date": np.datetime64("2024-03-01") + day, "arm": arm, "y": y})


@pytest.mark.slow
@pytest.mark.parametrize("form", ["rows", "totals", "numbered", "ambiguous"])
def test_a_ramp_into_better_days_makes_no_false_winner(form):
    table, options = ramp([0.05, 0.1, 0.5, 0.5], [0.05, 0.06, 0.15, 0.16]), {}
    if form == "totals":
        table = table.group_by("date", "arm").agg(pl.col("y").sum(), n=pl.len())
        options = {"trials": "n", "independent": True}
    assert compare(table.drop("date"), "arm", "y", **options).stop
    if form == "numbered":
        table = table.select("arm", "y", day=pl.col("date").dt.day())
    if form == "ambiguous":
        table = table.with_columns(pl.col("date").dt.strftime("%d/%m/%Y"))
    result = compare(table, "arm", "y", **options)
    assert (result.stop, result.lead) == (False, None)
    assert "Both the split and the outcomes change" in result.assumptions[-1]


def test_a_ramp_or_a_season_alone_keeps_the_verdict():
    for table in ramp([0.1, 0.5], [0.1, 0.1]), ramp([0.5, 0.5], [0.05, 0.2]):
        assert compare(table, "arm", "y").lead < 0


def test_missing_outcomes_are_counted_and_can_not_make_a_winner():
    a = np.tile([1.0] + [0] * 4, 400)
    hidden = np.where(np.arange(2000) % 5 > 2, np.nan, a)
    result = events(a, hidden)
    assert (column(result, "missing").tolist(), result.missing_rows) == ([0, 800], 800)
    assert result.arms[1].p_best > 0.999
    assert not result.stop
    assert events(a, hidden[~np.isnan(hidden)]).stop


def test_an_arm_with_no_outcomes_is_not_beaten():
    result = totals([100, 300, 0], [1000, 1000, 0])
    assert (result.best, result.stop) == ("b", False)
    assert "'c'" in result.assumptions[0]


@pytest.mark.parametrize(
    ("hits", "n", "options", "cause"),
    [
        ([5, 30], [10, 20], {}, "more than its trials"),
        ([5, -1], [10, 20], {}, "whole number"),
        ([5, 1], [10, None], {}, "number of trials"),
        ([5], [10], {}, "1 arm"),
        ([5, None], [10, 20], {}, "missing in 1 row"),
        ([5, 1], [10, 20], {"kind": "amount"}, "--sd"),
        ([5, 1], [10, 20], {"kind": "rates"}, "nearest"),
        ([5, 1], [10, 20], {"confidence": 95}, "confidence"),
        ([5, 1], [10, 20], {"kind": "count", "limits": (0, 9)}, "amounts only"),
        ([5, 1], [10, 20], {"limits": (1, 0)}, "lower first"),
    ],
)
def test_bad_input(hits, n, options, cause):
    with pytest.raises(InputError, match=cause):
        totals(hits, n, **options)
