"""A column keeps what it says about the target, however it is written."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minrisk as mr
from minrisk.tables import Encoder, canonical, infer_column, infer_schema, read_table, write_table

RNG = np.random.default_rng(0)
S = RNG.permutation((np.arange(300) + 0.5) / 300)
Y = np.where((S > 0.5) ^ (np.arange(300) % 20 == 0), "bad", "good")
SPANS = [timedelta(minutes=int(1440 * s)) for s in S]
CLOCKS = [datetime(2024, 1, 1) + span for span in SPANS]
WIDE = {
    **{f"10^-{k}": 10.0 ** (-k * S) for k in (10, 20, 30, 100, 300)},
    "10^30": 10.0 ** (30 * S),
    "either sign": np.where(np.arange(300) % 2, 1, -1) * 10.0 ** (-30 * S),
    "up to 1": 1 - 10.0 ** (-12 * S),
    "two clusters": S + 1e9 * (np.arange(300) % 2),
    "four doses": 10.0 ** (-20 * np.floor(4 * S)),
}
COLUMNS = WIDE | {
    "tiny": S * 1e-300,
    "huge": S * 1e300,
    "22:50": [f"{clock:%H:%M}" for clock in CLOCKS],
    "10:50 PM": [f"{clock:%I:%M %p}" for clock in CLOCKS],
    "time": [clock.time() for clock in CLOCKS],
    "timedelta": [str(3 * span) for span in SPANS],
}


def encoder(cells, **options):
    table = read_table({"x": cells})
    return Encoder.fit(table, infer_schema(table, ["x"], **options))


def encode(fitted, cells):
    return fitted.encode(read_table({"x": cells})).compact


def error(cells, **options):
    policy = mr.fit({"x": cells, "y": Y}, "y", effort="low", **options)
    return np.mean(policy.decide({"x": cells})["decision"].to_numpy() != Y)


@pytest.mark.slow
@pytest.mark.parametrize("way", COLUMNS)
@pytest.mark.some_cases(4)
def test_the_signal_is_learned(way):
    assert error(COLUMNS[way]) < 0.09


@pytest.mark.parametrize("way", WIDE)
def test_values_of_any_range_stay_apart(way):
    codes = encode(encoder(WIDE[way]), WIDE[way])
    assert len(np.unique(codes, axis=0)) >= 0.97 * len(np.unique(WIDE[way]))


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1e3, 1.7e9)])
def test_ranks_do_not_depend_on_units(scale, shift):
    x, moved = WIDE["two clusters"], scale * WIDE["two clusters"] + shift
    assert_allclose(encode(encoder(moved), moved), encode(encoder(x), x), atol=1e-4)


def test_ranks_store_no_cell_and_keep_gaps():
    fitted = encoder(WIDE["10^-30"])
    assert not set(fitted.features[1].knots) & set(WIDE["10^-30"])
    assert np.isnan(encode(fitted, [None, 1.0])[0]).all()


@pytest.mark.parametrize(
    "x", [S, RNG.lognormal(0, 2, 9000), np.arange(99) % 7 * 0.1 + S[:99] - S[:99]]
)
def test_ordinary_numbers_get_no_rank(x):
    assert len(encoder(x).features) == 1


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["22:50", "0:10", "9:30:36"], [22 + 5 / 6, 1 / 6, 9.51]),
        (["12:30 AM", "12:30pm", "5 p.m.", "22h30"], [0.5, 12.5, 17, 22.5]),
        (["36:00", "-6:30", "0"], [36, -6.5, 0]),
        (["1 day, 12:00:00", "2 days 01:30:00", "-1 days +23:00:00"], [36, 49.5, -1]),
        (["PT1H30M", "P1DT12H", "-PT36S"], [1.5, 36, -0.01]),
        (["1h 30m", "45 min", "2d 6h"], [1.5, 0.75, 54]),
        (["1 day", "2 days", "90 min"], [24, 48, 1.5]),
        (["1:03:00", "57:00", "0:36.0"], [1.05, 0.95, 0.01]),
    ],
)
def test_times_and_durations_are_seconds(cells, hours):
    table = read_table({"x": cells})
    assert_allclose(canonical(table, infer_column(table, "x")) / 3600, hours)


@pytest.mark.parametrize("cells", [["16:9", "4:3"], ["5m", "10m"], ["P1M", "P3M"], ["2D", "3D"]])
def test_codes_are_no_times(cells):
    assert infer_column(read_table({"x": cells * 5}), "x").kind == "category"


def test_a_duration_reads_alike_in_every_spelling():
    fitted, spans = encoder(SPANS), pd.Series(SPANS)
    for cells in (spans.astype(str), COLUMNS["time"], COLUMNS["22:50"], spans.dt.total_seconds()):
        assert_array_equal(encode(fitted, cells), encode(fitted, SPANS))


def test_a_duration_takes_the_unit_that_was_fitted():
    fitted = encoder([f"{k} days" for k in range(2, 30)])
    assert encode(fitted, [timedelta(9)]) == encode(fitted, ["9 days"])


def test_a_target_may_be_a_duration():
    assert read_table({"y": ["1:30", "", "0:10"]}).numbers("y")[::2].tolist() == [5400, 600]


def test_times_are_not_taken_for_the_numbers_that_were_fitted():
    with pytest.raises(mr.InputError, match="'09:30' is a time"):
        encode(encoder(24 * S), ["09:30"])


PAIRS = [("3.1", "3.10"), ("01", "1"), ("007", "07"), ("1.0", "1"), ("AA", "Aa")]


@pytest.mark.parametrize("pair", PAIRS)
def test_declared_categories_count_as_written(pair):
    cells = np.where(S > 0.5, *pair)
    for fitted in encoder(cells, categorical=["x"]), encoder(pd.Series(cells, dtype="category")):
        assert sorted(encode(fitted, list(pair))[:, 0]) == [0, 1]


@pytest.mark.slow
@pytest.mark.parametrize("pair", PAIRS[:2])
def test_declared_categories_are_learned(pair):
    assert error(np.where(S > 0.5, *pair), categorical="x") < 0.09


def test_lost_zeros_count_only_where_they_told_categories_apart():
    fitted = encoder(["007", "3.1", "3.10"] * 5, categorical=["x"])
    assert encode(fitted, [7]) == encode(fitted, ["007"])
    with pytest.raises(mr.InputError, match=r"may have been '3\.10'"):
        encode(fitted, [3.1])


def test_output_keeps_a_spelling_that_counts(read, tmp_path):
    fitted = encoder(["3.1", "3.10"] * 5, categorical=["x"])
    table = read("x,n\n3.10,1\n").extended({"p": [1]}, fitted.spelled)
    write_table(table, tmp_path / "out.xlsx")
    assert read_table(tmp_path / "out.xlsx").texts("x") == ["3.10"]


def test_spellings_that_are_merged_are_named():
    table = read_table({"x": ["AAA", "Aaa", "B"] * 5})
    assert "'AAA', 'Aaa'" in infer_schema(table, ["x"]).notes[0]
    assert "'AAA', 'Aaa' differ only in case" in table.labels("x").notes[0]


@pytest.mark.slow
def test_a_fit_names_classes_that_differ_only_in_case():
    grades = np.array(["AAA", "Aaa", "B"])[(3 * S).astype(int)]
    notes = mr.fit({"x": S, "y": grades}, "y", effort="low").notes
    assert any("differ only in case" in note for note in notes)
