"""Time and groups are found in a pandas index, and in a spreadsheet's day numbers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import minrisk as mr
from minrisk.certify.auditing import audit
from minrisk.diagnosis import diagnose

DAYS = pd.date_range("2021-01-01", periods=400)


def trend(slope=4.0):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    return pd.DataFrame({"x": x, "y": x + slope * np.linspace(0, 1, 400) + rng.normal(size=400)})


def visits():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(80), 5)
    x = rng.normal(size=80)[who] + rng.normal(0, 0.01, 400)
    return pd.DataFrame({"patient_id": who, "x": x, "y": (rng.random(80) < 0.5)[who]})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("index", "name"),
    [
        (DAYS.rename("date"), "date"),
        (DAYS, "index"),
        (DAYS.tz_localize("UTC"), "index"),
        (DAYS.to_period("D"), "index"),
        (DAYS.strftime("%Y-%m-%d"), "index"),
        (DAYS.rename("x"), "__index_level_0__"),
        (pd.MultiIndex.from_arrays([["a"] * 400, DAYS]), "level_1"),
    ],
)
def test_drift_along_an_index(quick, index, name):
    frame = trend().set_axis(index)
    policy = quick(frame, "y")
    assert (policy.certificate.guarantee, policy.certificate.time) == (False, name)
    assert list(policy.columns) == ["x"]
    decided = policy.decide(frame)
    pd.testing.assert_frame_equal(decided.iloc[:, :2], frame, check_freq=False)
    assert list(decided.columns[2:-1]) == ["decision", "expected_loss", "mean", "q05", "q50", "q95"]
    assert len(policy.decide(frame.reset_index(drop=True))) == 400


@pytest.mark.slow
def test_every_command_searches_the_index(quick, sales):
    frame = trend().set_axis(DAYS.rename("date"))
    steady = quick(sales(200).select(x="price", y="y"), "y")
    assert steady.certify(frame).time == "date"
    assert audit(frame.assign(d=0.0), "y", "d", "absolute", cap=10).drift == "date"
    assert diagnose(frame, "y", model="least-squares", effort="low").forward
    assert quick(frame, "y", time="date", independent=True).certificate.time == "date"
    assert quick(frame, "y", sample=200).certificate.time == "date"
    fitted = LinearRegression().fit(trend()[["x"]], trend()["y"])
    assert mr.adopt(fitted, frame, "y").certificate.time == "date"


@pytest.mark.slow
def test_groups_in_an_index_are_as_in_a_column(quick):
    frame = visits()
    expected, indexed = quick(frame, "y").certificate, frame.set_index("patient_id")
    assert expected.groups.count == 20
    assert quick(indexed, "y").certificate == expected
    assert quick(indexed, "y", group="patient_id").certificate.groups.count == 20
    assert quick(indexed.rename_axis(None), "y").certificate.upper == expected.upper
    assert quick(frame.set_index("patient_id", drop=False), "y").certificate == expected


@pytest.mark.slow
def test_an_index_of_row_numbers_changes_nothing(quick):
    frame = visits().drop(columns="patient_id").assign(x=trend()["x"]).sort_values("y")
    expected = quick(frame.reset_index(drop=True), "y").certificate
    assert expected.guarantee
    numbers = 40_000 + 3 * np.arange(400)
    assert quick(frame.set_axis(numbers), "y").certificate == expected
    assert quick(frame.assign(__index_level_0__=numbers), "y").certificate == expected
    assert quick(frame.assign(n=np.arange(1, 401)), "y").certificate == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "days", "shuffled"),
    [
        ("opened", np.arange(400), False),
        ("a", np.arange(400), True),
        ("a", 7 * np.arange(400), True),
        ("a", np.arange(400) // 4, False),
        ("opened", np.arange(400) // 4, True),
    ],
)
def test_drift_along_day_numbers(quick, name, days, shuffled):
    for slope, time in (4, name), (0, None):
        frame = trend(slope).assign(**{name: 40_544 + days})
        frame = frame.sample(frac=1, random_state=0) if shuffled else frame
        assert quick(frame, "y").certificate.time == time


@pytest.mark.parametrize(("name", "step"), [("salary", 1), ("revenue", 80)])
def test_an_amount_of_that_size_is_no_clock(quick, name, step):
    frame = trend().assign(**{name: 30_000 + step * np.arange(400)})
    assert quick(frame, "y").certificate.guarantee
