"""Rows that are not independent get no guarantee that ignores it."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import minrisk as mr


def visits(patients, name="patient_id", label=lambda k: k, effect=True):
    """Simulated visits. A patient's inputs identify them, and say nothing of a new patient."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(patients), 6))
    X = rng.normal(size=(patients, 3))[who] + rng.normal(0, 0.02, (len(who), 3))
    ill = (rng.random(patients) < 0.5)[who] if effect else rng.random(len(who)) < 0.5
    ids = pl.Series(name, [label(k) for k in who])
    return pl.DataFrame(X).with_columns(ids, y=np.where(ill, "ill", "well"))


def days(n, change, seed=0):
    rng = np.random.default_rng(seed)
    x, t = rng.normal(size=n), np.linspace(0, 1, n)
    day = pl.date_range(date(2020, 1, 1), date(2030, 1, 1), eager=True)[:n]
    table = pl.DataFrame({"day": day, "x": x, "y": change(x, t, rng.normal(size=n))})
    return table[rng.permutation(n)]


@pytest.mark.parametrize(
    ("name", "label", "options"),
    [
        ("patient_id", int, {}),
        ("subject", int, {}),
        ("k", int, {}),
        ("class_id", int, {}),
        ("who", "P{:04}".format, {}),
        ("patient_id", int, {"ignore": "patient_id"}),
        ("ward", str, {"group": "ward"}),
    ],
)
def test_repeated_ids_are_kept_together(name, label, options):
    table = visits(120, name, label)
    policy = mr.fit(table, "y", candidates=["boosted-trees"], effort="low", **options)
    held = policy.ledger.held
    assert not set(table.filter(held)[name]) & set(table.filter(~held)[name])
    assert policy.certificate.groups.count == 30
    assert policy.certificate.upper > 0.5
    assert policy.leaderboard.shipped.cv_loss > 0.35
    assert "per row" in str(policy.certificate)
    assert policy.certify(table) == policy.certificate
    assert len(policy.decide(table.drop(name))) == len(table)


def test_ids_that_say_nothing_leave_the_rows_alone(quick):
    assert quick(visits(120, effect=False), "y").certificate.groups is None
    assert quick(visits(120), "y", independent=True).certificate.groups is None


@pytest.mark.parametrize("name", ["zip", "PostCode", "icd10_code", "product_type_id"])
def test_places_and_kinds_are_categories(quick, name):
    assert quick(visits(120, name, "A{:03}".format), "y").certificate.groups is None


def test_an_amount_with_repeats_is_no_id(quick):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 80, 2000)
    policy = quick(pl.DataFrame({"k": age, "y": np.sin(age / 8) + rng.normal(0, 0.1, 2000)}), "y")
    assert policy.certificate.groups is None


def test_too_few_groups_get_no_certificate(quick):
    policy = quick(visits(12), "y")
    assert policy.certificate is None
    assert "too few groups" in policy.why_no_certificate


def test_groups_in_new_rows_are_found_too(quick):
    policy = quick(visits(120, effect=False).drop("patient_id"), "y")
    assert policy.certify(visits(50)).groups.count == 50


def test_a_table_pasted_in_twice_counts_once(loans, quick):
    certificate = quick(pl.concat([loans(400)] * 2), "risk").certificate
    assert certificate.groups.count == 100


@pytest.mark.parametrize(
    "change",
    [
        lambda x, t, e: x + 2 * t + e,
        lambda x, t, e: x * (2 - 4 * t) + e,
        lambda x, t, e: x + e * (0.5 + 2 * t),
        lambda x, t, e: 10 * x + e + 2 * (t > 0.9),
    ],
    ids=["level", "slope", "spread", "late step"],
)
@pytest.mark.parametrize("options", [{}, {"ignore": "day"}])
def test_drift_gives_a_backtest_on_the_latest_rows(quick, change, options):
    table = days(600, change)
    policy = quick(table, "y", cap=100, **options)
    held, certificate = policy.ledger.held, policy.certificate
    assert table.filter(held)["day"].min() > table.filter(~held)["day"].max()
    assert (certificate.method, certificate.proves(1e9)) == ("backtest", False)
    assert "not a guarantee" in str(certificate)


def test_steady_dates_keep_the_guarantee_and_change_no_decision(quick):
    for seed in range(10):
        table = days(400, lambda x, t, e: x + e, seed)
        policy, without = quick(table, "y"), quick(table.drop("day"), "y")
        assert policy.certificate == without.certificate
        assert policy.decide(table)["decision"].equals(without.decide(table)["decision"])


def test_time_may_be_a_number_and_folds_only_look_back(quick):
    table = days(400, lambda x, t, e: 20 * t**4 + e / 10).with_columns(pl.col("day").cast(pl.Int32))
    forward = mr.fit(table, "y", time="day", candidates=["boosted-trees"], effort="low")
    assert forward.certificate.time == "day"
    assert forward.leaderboard["boosted-trees"].cv_loss > 0.5  # random folds give about 0.02


def test_a_column_that_gives_the_target_away_is_named(loans, quick):
    table = loans(300)
    assert "gives the target away" not in str(quick(table, "risk").certificate)
    leaky = table.with_columns(recovered=pl.when(pl.col("risk") == "bad").then("amount"))
    assert "'recovered' gives the target away" in str(quick(leaky, "risk").certificate)


def test_rows_of_weight_zero_are_absent_and_the_weights_scale_is_irrelevant(loans, quick):
    table = loans(300).with_columns(w=1.0 + pl.int_range(300) % 3)
    padded = pl.concat([loans(50, 1).with_columns(w=0.0), table.with_columns(pl.col("w") * 1000)])
    first, second = (quick(each, "risk", weight="w").certificate for each in (table, padded))
    assert (first.rows, first.upper) == pytest.approx((second.rows, second.upper))
