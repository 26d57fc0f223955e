"""The clock, the series and the future, as they are read from a table."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import minrisk as mr
from minrisk.errors import InputError
from minrisk.forecasting.closures import Closures
from minrisk.forecasting.columns import read_inputs
from minrisk.forecasting.panel import Steps
from minrisk.forecasting.reading import SeriesRows
from minrisk.forecasting.seasons import find_season
from minrisk.splits.series import series_hint


def read(table, series=("item",), horizon=2, absent="auto"):
    rows = SeriesRows.read(mr.read_table(table), "demand", "date", series)
    return rows, rows.panel(horizon, absent)


def span(first, last, step, **options):
    make = pl.datetime_range if isinstance(first, datetime) else pl.date_range
    return make(first, last, step, eager=True, **options)


DAYS = span(date(2024, 1, 1), date(2024, 3, 1), "1d")
HOURS = span(datetime(2024, 1, 1), datetime(2024, 1, 19, 23), "1h")
BERLIN = span(datetime(2024, 2, 1), datetime(2024, 4, 9), "1d", time_zone="Europe/Berlin")
MONTHS = span(date(2021, 1, 1), date(2024, 1, 1), "1mo")
CLOCKS = {
    "days": (DAYS, "day", (7,), "2024-03-02"),
    "business": (DAYS.filter(DAYS.dt.weekday() < 6), "business day", (5,), "2024-03-04"),
    "hours": (HOURS, "hour", (24, 168), "2024-01-20 00:00:00"),
    "office": (
        HOURS.filter(HOURS.dt.hour().is_between(9, 16) & (HOURS.dt.weekday() < 6)),
        "hour, at 40 times of the week",
        (8, 40),
        "2024-01-22 09:00:00",
    ),
    "zoned": (BERLIN, "day", (7,), "2024-04-10 00:00:00+02:00"),
    "weeks": (span(date(2023, 1, 1), date(2023, 12, 31), "1w"), "week", (52,), "2024-01-07"),
    "4 weeks": (span(date(2022, 1, 2), date(2023, 12, 31), "4w"), "4 weeks", (13,), "2024-01-28"),
    "months": (MONTHS, "month", (12,), "2024-02-01"),
    "month ends": (MONTHS.dt.month_end(), "month", (12,), "2024-02-29"),
    "packed": (MONTHS.dt.strftime("%Y%m").cast(int), "month", (12,), "202402"),
    "quarters": (
        [f"{2015 + k // 4} Q{k % 4 + 1}" for k in range(20)],
        "quarter",
        (4,),
        "2020-01-01",
    ),
    "years": (span(date(2000, 1, 1), date(2015, 1, 1), "1y"), "year", (), "2016-01-01"),
    "sheet": (DAYS.cast(int) + 25_569, "day", (7,), "45353"),
    "numbers": (np.arange(1960, 2020, 5), "5", (), "2020"),
}


@pytest.mark.parametrize(("times", "step", "seasons", "following"), CLOCKS.values(), ids=CLOCKS)
def test_the_step_the_seasons_and_the_next_time(times, step, seasons, following):
    rows, panel = read({"date": times, "demand": np.arange(len(times))}, ())
    assert (panel.clock.name, panel.clock.seasons, panel.end) == (step, seasons, len(times))
    assert str(rows.times.column(panel.clock.times(np.array([panel.end])))[0]) == following
    assert rows.notes == []


@pytest.mark.parametrize("season", [1, 4, 7, 12, 30])
def test_a_season_is_found_in_plain_numbers(season):
    rng, t = np.random.default_rng(season), np.arange(300)
    y = 2 * rng.normal(size=season)[t % season] + rng.normal(size=(3, 300)).cumsum(axis=1)
    assert find_season(y) == ((season,) if season > 1 else ())


def test_an_export_without_its_zeros_is_read_as_the_full_table(table_of):
    y = np.random.default_rng(0).poisson(0.6, (4, 90))
    y[:, 0] = y[0, -1] = 1
    rows, panel = read(table_of(y).filter(pl.col("demand") > 0))
    assert np.array_equal(panel.y[:, :90], y)
    assert f"{np.sum(y == 0)} times with no row were read as 0" in rows.notes[0]


@pytest.mark.parametrize(("level", "why"), [(1, "target of 0"), (500, "never near 0")])
def test_other_gaps_are_unknown(table_of, level, why):
    y = np.random.default_rng(0).poisson(level, (2, 60))
    table = table_of(y).filter(~pl.col("date").dt.day().is_in([5, 19]))
    rows, panel = read(table)
    assert np.isnan(panel.y[:, :60]).sum() == 8 and why in rows.notes[0]
    assert np.array_equal(read(table, absent="zero")[1].y[:, 3], [0, 0])


def test_a_long_gap_in_all_series_is_no_run_of_zeros(table_of):
    y = np.random.default_rng(0).poisson(1.0, (3, 120)).astype(float)
    y[:, [0, 39, 80, -1]], y[:, 40:80] = 1, np.nan
    panel = read(table_of(y).filter(pl.col("demand") > 0))[1]
    assert np.array_equal(panel.y[:, :120], y, equal_nan=True)


def spoilt(table, column, cell):
    return table.with_columns(table[column].cast(str).scatter(3, cell))


FAULTS = {
    "two rows for": lambda t: pl.concat([t, t[3]]),
    "'soon' is not a date": lambda t: spoilt(t, "date", "soon"),
    "'2023-02-30' is not a date": lambda t: spoilt(t, "date", "2023-02-30"),
    "'lots' is not a number": lambda t: spoilt(t, "demand", "lots"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_series_gets_one_line_and_stops_no_other(table_of, cause):
    rows, panel = read(FAULTS[cause](table_of(np.ones((3, 30)))))
    assert len(panel) == 2 and list(rows.skipped) == ["item 00"]
    assert len(rows.notes) == 1 and cause in rows.notes[0]
    with pytest.raises(InputError, match=cause):
        read(FAULTS[cause](table_of(np.ones(30))))


def test_a_table_at_fault_says_why(table_of):
    with pytest.raises(InputError, match="--series"):
        read(table_of(np.ones((3, 30))), ())
    with pytest.raises(InputError, match="too short a history: it has 5 steps"):
        read(table_of(np.ones(5)))
    with pytest.raises(InputError, match="30 steps ahead needs 32"):
        read(table_of(np.ones(20)), horizon=30)
    stamps = np.random.default_rng(0).integers(10**7, size=200).astype("datetime64[s]")
    with pytest.raises(InputError, match="no regular step"):
        read({"date": stamps, "demand": np.ones(200)}, ())


def test_a_mistyped_year_ends_no_series(table_of):
    rows, panel = read(spoilt(table_of(np.zeros((3, 60))), "date", "2203-01-05"))
    assert (len(panel), panel.end) == (3, 60) and "far from all other times" in rows.notes[0]


def test_the_hour_that_comes_twice_is_averaged():
    hours = span(datetime(2023, 10, 20), datetime(2023, 11, 2), "1h", time_zone="Europe/Berlin")
    rows, panel = read({"date": hours.dt.replace_time_zone(None), "demand": [2.5] * len(hours)}, ())
    assert panel.end == len(hours) - 1 and "clocks go back" in rows.notes[0]


def test_ended_and_unstarted_series_are_named(table_of):
    table = table_of(np.random.default_rng(0).poisson(2, (3, 100)))
    last = table["date"].max()
    table = table.filter((pl.col("item") != "item 01") | (pl.col("date") < last - timedelta(30)))
    rows, panel = read(table)
    assert rows.wanted(panel)[0].sum(axis=1).tolist() == [2, 0, 2]
    assert rows.skipped == {"item 01": "it has ended, with no value since 2023-03-11"}
    y = np.ones((3, 30))
    y[0, -3:] = y[1, -5:] = y[2] = np.nan
    rows, panel = read(table_of(y), horizon=None)
    cells, origins = rows.wanted(panel)
    assert cells.sum(axis=1).tolist() == [3, 3, 3] and rows.skipped == {}
    assert origins.tolist() == [27, 27, 27]


def test_the_hint_needs_series_that_follow_themselves(table_of, rates):
    rng = np.random.default_rng(0)

    def hint(table):
        return "".join(series_hint(mr.read_table(table), "demand", None))

    shop = table_of(rng.poisson(rates([20, 50, 80], 100)))
    assert "a series for each 'item' along 'date'" in hint(shop.sample(300, shuffle=True, seed=0))
    assert "one series" in hint(table_of(rng.normal(size=100).cumsum()))
    assert hint(table_of(rng.poisson([[20], [50], [80]], (3, 100)))) == ""
    assert hint(shop.drop("item")) == ""


@pytest.mark.slow
def test_fit_says_that_forecast_suits(table_of, rates):
    shop = table_of(np.random.default_rng(0).poisson(rates([20, 50, 80], 100)))
    notes = mr.fit(shop, "demand", candidates=["least-squares"]).notes
    assert sum("`minrisk forecast` suits" in note for note in notes) == 1


def test_revenue_of_0_in_the_future_is_not_known_ahead(table_of):
    y, day = np.random.default_rng(0).poisson(9, (2, 40)), np.arange(40)
    columns = {"revenue": 2.5 * y * (day < 38), "open": day < 38, "rain": day % 19 * (day < 38)}
    rows, panel = read(table_of(np.where(day < 38, y, np.nan), **columns))
    inputs = read_inputs(rows.table, panel, list(columns), [])
    assert [each.name for each in inputs if not each.known] == ["revenue"]


def test_a_stray_value_leaves_the_future_where_it_is(table_of):
    y = np.ones((3, 60))
    y[:, -3:], y[0, -1] = np.nan, 4
    rows, panel = read(table_of(y), horizon=None)
    assert panel.end == 57 and rows.wanted(panel)[0][:, 57:].all() and "row 60" in rows.notes[0]
    y[0], y[1:, 30:] = 1, np.nan  # two items have ended, and their cells are left empty
    assert read(table_of(y))[1].end == 60


def test_the_horizon_counts_from_the_first_future_row(table_of):
    y = np.random.default_rng(0).poisson(0.7, 60).astype(float)
    y[[0, 52]], y[53:], y[57:] = 1, 0, np.nan
    export = table_of(y).filter(pl.col("demand").fill_null(1) > 0)
    for absent, end in (("auto", 57), ("missing", 53)):
        rows, panel = read(export, absent=absent)
        assert panel.end == end and np.flatnonzero(rows.wanted(panel)[0]).tolist() == [57, 58]


def test_an_empty_row_is_passed_over(table_of):
    table = table_of(np.ones(30))
    rows, panel = read(pl.concat([table, table.clear(1)]), ())
    assert panel.end == 30 and rows.notes == []


def test_one_series_may_stay_open_when_the_rest_close(table_of):
    y, holiday = np.ones((80, 40)), np.arange(40) % 5 == 4
    y[1:, holiday], y[1, 9], y[:, -1] = 0, 1, np.nan
    rows, panel = read(table_of(y, holiday=holiday))
    panel = replace(panel, inputs=read_inputs(rows.table, panel, ["holiday"], []))
    closed = Closures.of(panel, (7,)).closed(Steps.after(np.arange(3), np.full(3, 39), 1))
    assert closed.tolist() == [False, True, True]
