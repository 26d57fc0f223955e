"""Columns whose values repeat and matter: the model learns them, and both cases are bounded."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import minrisk as mr

EFFECTS = np.random.default_rng(0).normal(size=4080)


def rows_of(units, each, seed, name="device", label="u{}".format):
    """Simulated rows of these units. Noise has a variance of 0.25, and the units' effects of 1."""
    rng, unit = np.random.default_rng(seed), np.repeat(list(units), each)
    x = rng.normal(size=len(unit))
    y = x + EFFECTS[unit] + rng.normal(0, 0.5, len(unit))
    return pl.DataFrame({name: [label(int(u)) for u in unit], "x": x, "y": y})


def cost(policy, table):
    decided = policy.decide(table)
    return ((decided["decision"] - decided["y"]) ** 2).mean(), decided["expected_loss"].mean()


@pytest.fixture(scope="module")
def policy(quick):
    return quick(rows_of(range(80), 12, 1), "y")


@pytest.mark.slow
def test_every_unit_gets_its_effect_and_a_new_one_an_honest_expected_loss(policy):
    known, new = (
        cost(policy, rows_of(range(80), 50, 2)),
        cost(policy, rows_of(range(80, 4080), 1, 3)),
    )
    assert known[0] < 0.3 and 1.15 < new[0] < 1.35
    assert known[1] == pytest.approx(known[0], rel=0.2) and new[1] == pytest.approx(new[0], rel=0.3)
    certificate = policy.certificate
    assert known[0] < certificate.known.upper < new[0] < certificate.new.upper == certificate.upper
    assert (
        "for a known 'device'" in certificate.headline and "a new 'device'" in certificate.headline
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model", "job", "make", "Store", "store_id", "x1"])
@pytest.mark.parametrize("label", ["u{}".format, int])
@pytest.mark.some_cases(4)
def test_the_columns_name_changes_nothing(policy, quick, name, label):
    other = quick(rows_of(range(80), 12, 1, name, label), "y").certificate
    assert other.unit == name
    for ours, theirs in zip(other.bounds, policy.certificate.bounds, strict=True):
        assert ours.weakness == pytest.approx(theirs.weakness)


@pytest.mark.slow
def test_mixed_rows_come_back_in_their_order(policy, tmp_path):
    table = rows_of(range(70, 90), 2, 2).sample(fraction=1, shuffle=True, seed=0)
    policy.save(tmp_path / "m")
    decided = mr.load(tmp_path / "m").decide(table)
    alone = [policy.decide(table[k])["decision"][0] for k in range(len(table))]
    np.testing.assert_allclose(decided["decision"], alone)
    np.testing.assert_allclose(policy.predict_dist(table).mean(), alone)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["device", "patient"])
def test_certify_takes_the_case_that_fits_its_rows(quick, name):
    policy = quick(rows_of(range(80), 12, 1, name), "y")
    fitted = [u for u in range(80) if policy.certify(rows_of([u], 1, 5, name)).known][:40]
    known, new = rows_of(fitted, 5, 2, name), rows_of(range(80, 140), 5, 3, name)
    first, second, both = (policy.certify(t) for t in (known, new, pl.concat([known, new])))
    assert (first.known.rows, first.new, second.known, second.new.rows) == (200, None, None, 300)
    assert (both.known.rows, both.new.rows) == (200, 300)
    assert both.new.upper > second.upper  # the two share the chance of a miss
    strays = policy.certify(pl.concat([known, new[:5]]))
    assert strays.upper == first.upper and "leaves out 5 rows of a new" in str(strays)


@pytest.mark.slow
def test_later_rows_of_a_declared_group_do_not_pass_for_new(quick, tmp_path):
    quick(rows_of(range(80), 12, 1), "y", group="device").save(tmp_path / "m")
    certificate = mr.load(tmp_path / "m").certify(rows_of(range(120), 3, 2))
    assert (certificate.groups.count, certificate.known) == (20 + 40, None)


@pytest.mark.slow
def test_a_persons_id_stays_out_of_the_model_unless_it_is_asked_for(quick):
    asked = quick(rows_of(range(80), 12, 1, "customer"), "y", categorical="customer")
    assert asked.encoder.inputs == ("customer", "x")
    policy = quick(rows_of(range(80), 12, 1, "customer"), "y")
    assert policy.encoder.inputs == ("x",) and policy.certificate.known and policy.certificate.new


@pytest.mark.slow
def test_one_common_value_does_not_make_the_bound_useless(quick):
    table = pl.concat([rows_of(range(2), 200, 1), rows_of(range(2, 300), 4, 2)])
    certificate = quick(table, "y").certificate
    allowing_for_it = quick(table, "y", group="device", seed=1).certificate
    assert certificate.new.upper < allowing_for_it.upper / 3


@pytest.mark.slow
def test_weekly_sales_are_decided_shop_by_shop(quick):
    def weeks(first, last):
        table = rows_of(range(45), last - first, first, "Store", int)
        week = np.tile(np.arange(first, last), 45)
        days = [date(2021, 1, 4) + timedelta(7 * int(w)) for w in week]
        return table.with_columns(Date=pl.Series(days), y=pl.col("y") + week / 100)

    policy = quick(weeks(0, 60), "y")
    assert (policy.certificate.unit, policy.certificate.time) == ("Store", "Date")
    assert policy.fitted_rows == 45 * 60 and cost(policy, weeks(60, 64))[0] < 0.35
    assert policy.certificate.known.estimate < 0.4 < policy.certificate.new.estimate


@pytest.mark.slow
def test_your_own_pipeline_keeps_the_column_that_it_reads():
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["device"])), Ridge())
    table = rows_of(range(80), 12, 1).to_pandas()
    certificate = mr.fit(table, "y", candidates={"own": pipeline}, model="own").certificate
    assert "a new one may cost more" in str(certificate)


@pytest.mark.slow
def test_known_units_are_held_to_their_own_bound(quick, tmp_path):
    policy, later = quick(rows_of(range(80), 12, 1), "y"), rows_of(range(80), 12, 2)
    noisier = later.with_columns(y=pl.col("y") + np.random.default_rng(3).normal(0, 0.6, 960))
    certificate = policy.certify(noisier)
    assert policy.certificate.known.upper < certificate.estimate < policy.certificate.upper
    assert "exceeds the bound" in str(certificate)
    assert not mr.watch(policy, later, tmp_path / "a").alarm
    assert "for a known 'device'" in mr.watch(policy, noisier, tmp_path / "b").cause


@pytest.mark.slow
def test_a_unit_too_rare_to_learn_is_certified_as_it_is_decided(quick):
    policy = quick(pl.concat([rows_of(range(80), 12, 1), rows_of(range(80, 140), 1, 1)]), "y")
    later = rows_of(range(140), 2, 2)
    pooled = policy.decide(later)["caution"].str.contains("no known value").sum()
    assert policy.certify(later).new.rows == pooled == 120


@pytest.mark.slow
def test_a_backtest_is_watched_under_its_own_cap(quick, tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"day": np.arange(600.0), "y": rng.normal(0, np.linspace(1, 3, 600))})
    policy = quick(table[:500], "y", time="day")
    assert mr.watch(policy, table[500:], tmp_path / "state").cap == policy.certificate.cap
