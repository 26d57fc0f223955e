"""Zones and periods are read by their values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from minrisk.tables import canonical, infer_column, read_table


def times(data, name="seen"):
    table = read_table(data)
    column = infer_column(table, name)
    assert column.kind == "date"
    return pd.to_datetime(canonical(table, column), unit="s").to_numpy()


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("1994 Oct", "1994-10-01"),
        ("1994-October-05", "1994-10-05"),
        ("2024年1月31日", "2024-01-31"),
        ("2021-03-04 10:00:00 EST", "2021-03-04T15:00"),
        ("2021-07-04 10:00:00 EDT", "2021-07-04T14:00"),
        ("04.03.2021 10:00 CET", "2021-03-04T09:00"),
        ("2021-07-04 10:00:00 CEST+0200", "2021-07-04T08:00"),
        ("3/24/2021 10:00 PM PST", "2021-03-25T06:00"),
        ("2021-03-04 10:00:00 ACST", "2021-03-04T00:30"),
        ("2021-03-04 10:00:00 GMT-05:00", "2021-03-04T15:00"),
        ("2021-03-04 10:00:00 IST", "2021-03-04T10:00"),
        ("2021-03-04 10:00:00 CST", "2021-03-04T10:00"),
        ("Thu Mar 04 10:00:00 EST 2021", "2021-03-04T15:00"),
        ("Thu Mar  4 10:00:00 2021", "2021-03-04T10:00"),
        ("2021-01-04/2021-01-10", "2021-01-04"),
    ],
)
def test_a_text_is_read_as_its_time(text, utc):
    assert times({"seen": [text]})[0] == np.datetime64(utc)


def test_a_word_after_a_time_is_no_zone():
    table = read_table({"seen": ["2021-03-04 10:00 start"] * 3})
    assert infer_column(table, "seen").kind == "category"


@pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "s"])
def test_periods_are_read_as_their_starts(frequency):
    periods = pd.period_range("2021-01-04", periods=5, freq=frequency)
    gapped = periods.insert(2, pd.NaT)
    for data in (pd.DataFrame({"seen": gapped}), {"seen": gapped}):
        assert_array_equal(times(data), gapped.start_time)
    assert_array_equal(times(pd.DataFrame({"x": 1}, periods), "index"), periods.start_time)
