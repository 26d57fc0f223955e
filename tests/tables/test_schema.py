from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from minrisk.errors import InputError
from minrisk.tables import canonical, infer_column, infer_schema, read_table

N = 200
RNG = np.random.default_rng(0)
DISTINCT = RNG.choice(10**6, N, replace=False)
FITTING = RNG.permutation(N)[:150]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("amount", DISTINCT, "number"),
        ("paid", DISTINCT, "number"),
        ("amount", np.arange(N), "number"),
        ("x", np.sort(DISTINCT), "number"),
        ("x", np.arange(N) + 1001, "identifier"),
        ("x", RNG.permutation(N), "identifier"),
        ("patientId", DISTINCT, "identifier"),
        ("invoice_no", DISTINCT, "identifier"),
        ("customer_id", np.arange(N) // 3, "identifier"),
        ("customer", [f"C{k % 30}" for k in range(N)], "identifier"),
        ("ssn", [f"123-45-{k % 60:04}" for k in range(N)], "identifier"),
        ("x", [f"p{k % 8}@example.com" for k in range(N)], "identifier"),
        ("policy_number", DISTINCT[np.arange(N) // 3], "identifier"),
        ("customer", ["new", "old"] * 100, "category"),
        ("zip_code", [f"A{k % 60}" for k in range(N)], "category"),
        ("week_no", np.arange(N) % 52, "number"),
        ("x", 20110101 + np.arange(N) % 12 * 100 + np.arange(N) % 7, "date"),
        ("x", 20110101 + np.arange(N) % 70, "number"),
        ("x", 20110101 + np.arange(N) % 20, "number"),
        ("store_id", np.arange(N) % 5, "category"),
        ("education_num", np.arange(N) % 16, "number"),
        ("x", [f"said {value}" for value in DISTINCT], "identifier"),
        ("x", ["02134", "10001"] * 100, "category"),
        ("x", ["07", *map(str, DISTINCT[1:])], "number"),
        ("x", ["1", "2", "3", "4+"] * 50, "category"),
        ("x", ["1", "2", "3", "***"] * 50, "number"),
        ("x", [f"{value} kg" for value in DISTINCT], "number"),
        ("x", ["none", "NA"] * 100, "category"),
        ("x", [True, False] * 100, "category"),
        ("x", np.datetime64("2024-01-01") + np.arange(N), "date"),
        ("x", ["", "N/A"] * 100, "empty"),
        ("x", np.full(N, np.nan), "empty"),
        ("x", [[1, 2]] * N, "empty"),
    ],
)
def test_kinds(name, cells, kind):
    table = read_table({name: cells, "other": np.arange(N) % 7}).take(FITTING)
    assert infer_schema(table, table.names).kinds[name] == kind


def test_a_running_number_that_is_the_only_input_stays_a_number():
    table = read_table({"x": np.arange(N), "id": DISTINCT})
    assert infer_schema(table, table.names).kinds == {"x": "number", "id": "identifier"}
    assert infer_schema(table, ["x"], categorical=["x"]).kinds == {"x": "category"}


def test_stray_text_among_numbers_is_noted():
    table = read_table({"x": [*map(str, DISTINCT), "about 5"]})
    assert infer_schema(table, ["x"]).notes == (
        "column 'x': 1 cell with no number read as missing (first on row 201)",
    )


@pytest.mark.parametrize(
    ("text", "hour"),
    [
        ("2024-01-31", 0),
        ("2024/1/31", 0),
        ("31/01/2024", 0),
        ("1/31/24", 0),
        ("31.01.2024 15:00", 15),
        ("31-Jan-24", 0),
        ("Wednesday, January 31st, 2024", 0),
        ("1/31/2024 3:00 PM", 15),
        ("1/31/2024 12:00:00 AM", 0),
        ("2024-01-31T15:00:00.000Z", 15),
        ("2024-01-31 10:00:00-05:00", 15),
    ],
)
def test_date_spellings(text, hour):
    table = read_table({"day": [text]})
    seconds = datetime(2024, 1, 31, hour, tzinfo=UTC).timestamp()
    assert canonical(table, infer_column(table, "day")).tolist() == [seconds]


@pytest.mark.parametrize(
    ("cell", "start"),
    [
        (20210131, datetime(2021, 1, 31)),
        (20210131.0, datetime(2021, 1, 31)),
        ("20210131", datetime(2021, 1, 31)),
        ("2021Q3", datetime(2021, 7, 1)),
        ("Q4 2021", datetime(2021, 10, 1)),
        ("2020-W53", datetime.fromisocalendar(2020, 53, 1)),
        ("2019W01", datetime.fromisocalendar(2019, 1, 1)),
        ("Feb-21", datetime(2021, 2, 1)),
        ("02/2021", datetime(2021, 2, 1)),
        ("2021M02", datetime(2021, 2, 1)),
    ],
)
def test_a_period_is_its_first_day(cell, start):
    table = read_table({"period": [cell]})
    seconds = start.replace(tzinfo=UTC).timestamp()
    assert canonical(table, infer_column(table, "period")).tolist() == [seconds]


def test_day_or_month_first(read):
    february = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    unclear = "day\n01/02/2024\n"
    with pytest.raises(InputError, match=r"line 2.*--dayfirst"):
        infer_column(read(unclear), "day")
    with pytest.raises(InputError, match="one way"):
        infer_column(read("day\n13/02/2024\n02/13/2024\n"), "day")
    assert infer_column(read(unclear, dayfirst=False), "day").dayfirst is False
    column = infer_column(read(unclear + "13/02/2024\n").take([0]), "day")
    for new in (unclear, "day\n2024-02-01\n", "day\n2/1/2024\n2/13/2024\n", "day\n45323\n"):
        assert canonical(read(new), column)[0] == february


def test_new_rows_use_the_stored_decimal_mark_only_where_they_are_unclear(read):
    column = infer_column(read("x;y\n1,5;a\n"), "x")
    assert canonical(read("x;y\n1.234;a\n"), column)[0] == 1234
    assert canonical(read("x,y\n1.234,0.5\n"), column)[0] == 1.234
    assert canonical(read_table({"x": [1.234]}), column)[0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        canonical(read("x,y\n1.234,a\n"), column)


def test_copies_of_a_table_agree(tmp_path):
    path = tmp_path / "table.csv"
    pd.DataFrame(
        {
            "id": [f"{value:08}" for value in DISTINCT],
            "x": np.where(np.arange(N) % 9, RNG.normal(size=N), np.nan),
            "grade": ["1", "2", "", "3"] * 50,
            "region": ["NA", "EU", "None", ""] * 50,
            "ok": [True, False] * 100,
            "at": pd.date_range("2024-03-01", periods=N, freq="7h", tz="Europe/Paris"),
        }
    ).to_csv(path, index=False)
    table = read_table(path)
    schema = infer_schema(table, table.names, categorical=["grade"])
    zoned = pd.read_csv(path).assign(at=lambda frame: pd.to_datetime(frame["at"], utc=True))
    for copy in (pd.read_csv(path), zoned, pl.read_csv(path, try_parse_dates=True)):
        for column in schema.columns:
            assert_array_equal(canonical(read_table(copy), column), canonical(table, column))
