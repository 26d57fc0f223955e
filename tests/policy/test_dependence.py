"""Rows that are not independent get no guarantee that ignores it."""

from datetime import date
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk as mr
from minrisk.splits.design import SamplingDesign
from minrisk.splits.search import find_dependence
from minrisk.tables import Column, Encoder, infer_schema, read_table
from minrisk.tables.inputs import Inputs
from minrisk.training.screening import leaky_columns

WORDS = np.array(["".join(letters) for letters in product("abcdefghij", repeat=3)])
SPARSE = np.random.default_rng(1).choice(10**8, 1000, replace=False) + 10**8


def encoded(frame):
    table = read_table(frame)
    encoder = Encoder.fit(table, infer_schema(table, [n for n in table.names if n != "y"]))
    return Inputs.of(table, encoder), encoder.columns


def found(frame, **given):
    """The search alone, with no fit. The target is `y`."""
    inputs, columns = encoded(frame)
    y = frame["y"].to_numpy()
    numeric = y.dtype.kind == "f"
    target = y[:, None] if numeric else (y[:, None] == np.unique(y)).astype(float)
    identity = (*columns, Column("y", "number" if numeric else "category"))
    return find_dependence(
        SamplingDesign(**given), inputs, target, identity, dict.fromkeys(frame.columns, False)
    )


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "label", "options", "role"),
    [
        ("patient_id", int, {}, "hidden"),
        ("k", int, {}, "input"),
        ("k", int, {"ignore": "k"}, "hidden"),
        ("who", "P{:04}".format, {}, "input"),
        ("who", "{}@example.com".format, {}, "hidden"),
        ("ward", str, {"group": "ward"}, "declared"),
    ],
)
def test_no_model_is_credited_with_what_it_memorised(name, label, options, role):
    table = visits(120, name, label)
    policy = mr.fit(table, "y", candidates=["boosted-trees"], effort="low", **options)
    certificate = policy.certificate
    assert (policy.design.role, certificate.unit, certificate.groups.count) == (role, name, 30)
    assert certificate.upper == certificate.new.upper > 0.5
    assert (certificate.known is None) == (role == "declared")
    assert role != "input" or certificate.known.estimate < 0.8 * certificate.new.estimate
    assert (name in policy.encoder.inputs) == (role == "input")
    assert policy.certify(table) == certificate
    assert len(policy.decide(table.drop(name))) == len(table)


def test_ids_that_say_nothing_leave_the_rows_alone(quick):
    assert quick(visits(120, effect=False), "y").certificate.groups is None
    assert quick(visits(120), "y", independent=True).certificate.groups is None


@pytest.mark.slow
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


@pytest.mark.slow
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
    certificate, (early, late) = policy.certificate, table.sort("day").iter_slices(450)
    past = quick(
        table.filter(pl.col("day").is_in(early["day"].implode())),
        "y",
        holdout=0,
        time="day",
        **options,
    )
    costs = (past.decide(late)["decision"] - late["y"]) ** 2
    assert (certificate.rows, certificate.uncapped_estimate) == (150, pytest.approx(costs.mean()))
    every = quick(table, "y", holdout=0, **options)
    assert policy.fitted_rows == 600 and policy.decide(table).equals(every.decide(table))
    assert (certificate.method, certificate.proves(1e9)) == ("backtest", False)
    assert "not a guarantee" in str(certificate)


@pytest.mark.slow
def test_steady_dates_keep_the_guarantee_and_change_no_decision(quick):
    for seed in range(10):
        table = days(400, lambda x, t, e: x + e, seed)
        policy, without = quick(table, "y"), quick(table.drop("day"), "y")
        assert policy.certificate == without.certificate
        assert policy.decide(table)["decision"].equals(without.decide(table)["decision"])


@pytest.mark.slow
def test_time_may_be_a_number_and_folds_only_look_back(quick):
    table = days(400, lambda x, t, e: 20 * t**4 + e / 10).with_columns(pl.col("day").cast(pl.Int32))
    forward = mr.fit(table, "y", time="day", candidates=["boosted-trees"], effort="low")
    assert forward.certificate.time == "day"
    assert forward.leaderboard["boosted-trees"].cv_loss > 0.5  # random folds give about 0.02


@pytest.mark.slow
def test_a_column_that_gives_the_target_away_is_named(loans, quick):
    table = loans(300)
    assert "gives the target away" not in str(quick(table, "risk").certificate)
    leaky = table.with_columns(recovered=pl.when(pl.col("risk") == "bad").then("amount"))
    assert "'recovered' gives the target away" in str(quick(leaky, "risk").certificate)


@pytest.mark.slow
def test_rows_of_weight_zero_are_absent_and_the_weights_scale_is_irrelevant(loans, quick):
    table = loans(300).with_columns(w=1.0 + pl.int_range(300) % 3)
    padded = pl.concat([loans(50, 1).with_columns(w=0.0), table.with_columns(pl.col("w") * 1000)])
    first, second = (quick(each, "risk", weight="w").certificate for each in (table, padded))
    assert (first.rows, first.upper) == pytest.approx((second.rows, second.upper))


@pytest.mark.parametrize("name", ["patient_nbr", "mrn", "policy_number", "loan_no", "pt"])
@pytest.mark.parametrize(
    "label",
    [lambda k: int(SPARSE[k]), lambda k: str(WORDS[k]), lambda k: int(k) if k % 40 else None],
    ids=["sparse", "words", "blanks"],
)
def test_ids_are_found_under_any_name(name, label):
    assert found(visits(120, name, label)).groups == (name,)


def test_a_patients_height_is_not_taken_for_the_id():
    table = visits(120, "pt", lambda k: int(SPARSE[k])).with_columns(h=pl.col("pt") % 199 * 3)
    assert found(table.select("h", pl.exclude("h"))).groups == ("pt",)
    assert found(table.rename({"pt": "mrn"})).groups == ("mrn",)


@pytest.mark.slow
def test_ordinary_columns_that_predict_the_target_stay_inputs():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        age, built, place, job, dish = rng.integers([[60], [60], [15], [15], [15]], size=(5, 1000))
        effects = rng.normal(size=(3, 60))
        signal = (age + built - 60) / 15 + effects[0, place] + effects[1, job] + effects[2, dish]
        table = pl.DataFrame(
            {
                "age": age + 18,
                "birth_year": 2006 - age,
                "model_year": 1965 + built,
                "zip": SPARSE[place] % 10**5,
                "latitude": effects[1, place],
                "job": WORDS[job],
                "dish": WORDS[dish],
                "y": rng.random(1000) < expit(signal),
            }
        )
        assert found(table) == SamplingDesign()
        assert len(encoded(table)[1]) == 7


@pytest.mark.slow
@pytest.mark.long
def test_false_alarms_are_few_with_a_rare_class():
    alarms = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        a, b, year = rng.integers(150, size=(3, 700))
        columns = {"mrn": SPARSE[a], "w": WORDS[b], "year": 2000 + year % 20}
        alarms += found(pl.DataFrame(columns | {"y": rng.random(700) < 0.03})) != SamplingDesign()
    assert alarms <= 6  # three searches, each at 0.5%


@pytest.mark.parametrize(("questions", "signal"), [(4, 0), (6, 0), (8, 0), (8, 2)])
def test_copies_of_coarse_rows_are_found(questions, signal):
    rng = np.random.default_rng(0)
    X = rng.integers(1, 6, (400, questions))
    table = pl.DataFrame(X).with_columns(y=rng.random(400) < expit(signal * (X[:, 0] - 3)))
    assert not found(table).copies
    assert found(pl.concat([table] * 3)).copies


@pytest.mark.parametrize("questions", [5, 16])
@pytest.mark.parametrize("noise", [0, 2])
def test_related_answers_repeat_honestly(questions, noise):
    rng = np.random.default_rng(0)
    shape, mood = (1500, questions), rng.integers(5, size=(1500, 1))
    X = np.where(rng.random(shape) < 0.9, mood, rng.integers(5, size=shape))
    table = pl.DataFrame(X).with_columns(y=X[:, :3].sum(axis=1) + rng.normal(0, noise, 1500) > 6)
    assert table.n_unique() < 1200
    assert found(table) == SamplingDesign()


def test_copies_join_the_groups_that_they_are_in():
    table = visits(120)
    renumbered = table.with_columns(pl.col("patient_id") + 1000)
    for given in {}, {"groups": ("patient_id",)}:
        both = pl.concat([table, renumbered])
        assert found(both, **given).units(read_table(both)).count == 120
        twice = pl.concat([table, table])
        assert found(twice, **given).units(read_table(twice)).count == 120


def test_copies_dont_turn_a_number_into_an_id():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.integers(10**4, size=(300, 5))).with_columns(y=rng.normal(size=300))
    layout = found(pl.concat([table] * 3))
    assert layout.copies
    assert not layout.groups


DAY = pl.col("day").dt
CLOCKS = [
    ("d", DAY.strftime("%Y%m%d").cast(pl.Int64)),
    ("timestamp", DAY.epoch("s")),
    ("created_at", DAY.epoch("ms")),
    ("year", DAY.year()),
    ("month", DAY.strftime("%Y%m").cast(pl.Int64)),
    ("day", DAY.epoch("d") - 18_000),
    ("p", pl.format("{}Q{}", DAY.year(), DAY.quarter())),
    ("p", DAY.strftime("%G-W%V")),
    ("p", DAY.strftime("%b-%y")),
    ("p", DAY.strftime("%m/%Y")),
    ("p", DAY.strftime("%Y-%m-%d 09:30:00 EST")),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "clock"), CLOCKS)
def test_time_written_as_numbers_or_periods_is_a_clock(quick, name, clock):
    table = days(1461, lambda x, t, e: x + 5 * t + e)
    written = table.select(clock.alias(name), "x", "y")
    assert found(written).time.name == name
    assert name == "day" or found(written.rename({name: "x1"})).time.name == "x1"
    assert 300 < quick(written, "y", time=name).certificate.rows <= 366
    assert (
        found(days(1461, lambda x, t, e: x + e).select(clock.alias(name), "x", "y"))
        == SamplingDesign()
    )


def test_two_years_that_differ_get_no_guarantee(quick):
    table = days(700, lambda x, t, e: x + 5 * t + e).select(DAY.year().alias("year"), "x", "y")
    policy = quick(table, "y")
    assert policy.certificate is None or policy.certificate.method == "backtest"


@pytest.mark.parametrize(("name", "least", "most"), [("month", 1, 12), ("time", 5, 300)])
def test_a_season_or_a_duration_is_no_clock(name, least, most):
    rng = np.random.default_rng(0)
    values = rng.integers(least, most + 1, 600)
    assert (
        found(pl.DataFrame({name: values, "y": values + rng.normal(size=600)})) == SamplingDesign()
    )


def test_only_a_true_leak_gives_a_rare_class_away():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        y, state = rng.random(1200) < 0.015, rng.integers(49, size=1200)
        columns = {
            "state": WORDS[state],
            "code": WORDS[np.where(y, 50, state)],
            "sum": y + state / 99,
        }
        target = np.column_stack([y, ~y]).astype(float)
        assert leaky_columns(encoded(columns)[0].encoded, target, True) == ["code", "sum"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("german_credit", "risk"),
        ("heart", "disease"),
        ("adult", "income"),
        ("penguins", "species"),
        ("concrete", "strength"),
        ("energy", "heating_load"),
        ("power", "power_output"),
    ],
)
def test_real_tables_show_no_dependence(data, name, target):
    table = pl.read_csv(data / f"{name}.csv", infer_schema_length=None).rename({target: "y"})
    assert found(table) == SamplingDesign()
    assert len(encoded(table)[1]) == table.width - 1


@pytest.mark.parametrize("name", ["build_date", "model", "vintage", "x1"])
def test_no_name_hides_a_time_that_the_rows_are_in_the_order_of(name):
    table = days(600, lambda x, t, e: x + 3 * t + e).sort("day").rename({"day": name})
    assert found(table).time.name == name


@pytest.mark.slow
def test_weekly_periods_and_a_panels_counter_are_times():
    table = days(600, lambda x, t, e: x + 3 * t + e).sort("day").to_pandas()
    weeks = table.assign(day=table["day"].dt.to_period("W"))
    assert mr.fit(weeks, "y", candidates=["least-squares"]).certificate.time == "day"
    rng, step = np.random.default_rng(0), np.tile(np.arange(60), 8)
    assert found(pl.DataFrame({"x1": step, "y": step / 20 + rng.normal(size=480)})).time


@pytest.mark.slow
def test_measurements_are_never_units():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        kind = rng.integers(4, size=846)
        size = rng.normal(kind / 2, 1 / (1 + kind))[:, None]
        X = 100 + rng.uniform(3, 40, 18) * (size + rng.normal(0, 0.3, (846, 18)))
        frequency = np.round(rng.exponential(size=846), 2) * (rng.random(846) < 0.1 + 0.1 * kind)
        table = pl.DataFrame(X.astype(int)).with_columns(email=frequency, y=kind)
        assert found(table) == SamplingDesign()


@pytest.mark.parametrize("coarse", [False, True])
def test_one_persons_years_are_one_case(coarse):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(400, 5)) if coarse else rng.normal(size=(400, 5))
    who = np.repeat(np.arange(400), rng.integers(3, 6, 400))
    table = pl.DataFrame(X[who]).with_columns(y=X[who, 0] + rng.normal(size=len(who)))
    assert found(table) == SamplingDesign()
    design = found(personal := table.with_columns(pl.col("y") + 2 * rng.normal(size=400)[who]))
    assert 395 <= design.units(read_table(personal)).count <= 400


@pytest.mark.slow
def test_groups_and_time_have_a_switch_each(quick):
    table = visits(120).with_columns(
        day=days(720, lambda x, t, e: e)["day"], y=pl.col("y").eq("ill") + 0.0
    )
    table = table.with_columns(pl.col("y") + pl.col("day").rank() / 700)
    for options, expected in [
        ({}, (True, True)),
        ({"groups": "none"}, (False, True)),
        ({"time": "none"}, (True, False)),
        ({"independent": True}, (False, False)),
    ]:
        design = quick(table, "y", **options).design
        assert (bool(design.groups), bool(design.time)) == expected
