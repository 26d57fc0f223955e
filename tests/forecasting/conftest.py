"""Simulated series for the forecasting tests."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

START = date(2023, 1, 2)  # a Monday
WEEK = np.array([0.8, 0.9, 0.9, 1.0, 1.2, 1.5, 0.7])


def long_table(y, **columns):
    """A row for each series (down `y`) and day (across it). NaN is an empty target."""
    y = np.atleast_2d(y)
    days = pl.date_range(START, START + timedelta(y.shape[1] - 1), eager=True)
    made = {
        "item": np.repeat([f"item {k:02}" for k in range(len(y))], y.shape[1]),
        "date": pl.concat([days] * len(y)),
        "demand": pl.Series(y.ravel().astype(float), nan_to_null=True),
    }
    return pl.DataFrame(made | {k: np.broadcast_to(v, y.shape).ravel() for k, v in columns.items()})


@pytest.fixture(scope="session")
def table_of():
    return long_table


@pytest.fixture(scope="session")
def rates():
    """Daily rates with a weekly season, for items of these sizes."""
    return lambda sizes, days: np.outer(sizes, WEEK[np.arange(days) % 7])
