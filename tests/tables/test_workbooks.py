"""What a workbook shows, as against what it stores."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from minrisk.tables import Column, ReadOptions, canonical, infer_column, read_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("corner", [{}, {"startrow": 2, "startcol": 27}])
def test_a_merged_index_reads_as_columns(path, corner):
    frame = pd.DataFrame(
        {
            "region": ["north"] * 3 + ["south"] * 3,
            "year": [2023, 2023, 2024] * 2,
            "shop": list("abcdef"),
            "sales": [5, None, 7, 8, None, 11],
        }
    )
    frame.set_index(["region", "year", "shop"]).to_excel(path, engine="xlsxwriter", **corner)
    assert read_table(path).native().rows() == read_table(frame).to_polars().fill_nan(None).rows()


def test_an_index_with_no_names_is_filled_too(path):
    index = pd.MultiIndex.from_product([["n", "s"], ["a", "b"]])
    pd.DataFrame(1, index, ["x", "y", "z"]).to_excel(path, engine="xlsxwriter")
    assert read_table(path).texts("Unnamed: 0") == ["n", "n", "s", "s"]


def test_a_box_beside_the_header_takes_no_rows(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("D1:D3", "Fill in by Friday")
        for line, row in enumerate([["a", "b"], [1, 2], [3, 4], [5, 7]]):
            sheet.write_row(line, 0, row)
    assert read_table(path).texts("a") == ["1", "3", "5"]


def test_merged_titles_names_values_and_footnotes(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        merged = {"A1:C1": "Sales", "A2:A3": "shop", "B2:C2": "sold", "B5:C5": 0}
        for cells, value in (merged | {"A7:C8": "Source: the ledger"}).items():
            sheet.merge_range(cells, value)
        sheet.write_row("B3", ["May", "June"])
        sheet.write_column("A4", ["a", "b", "c"])
        sheet.write_row("B4", [1, 2])
        sheet.write_row("B6", [3, 5])
    columns = read_table(path).native().to_dict(as_series=False)
    assert columns == {"shop": ["a", "b", "c"], "sold May": [1, 0, 3], "sold June": [2, 0, 5]}


def test_a_hidden_sheet_is_read_only_by_name(path):
    with xlsxwriter.Workbook(path) as book:
        hidden, shown = book.add_worksheet("Lists"), book.add_worksheet("Data")
        hidden.write_column("A1", ["list", 1])
        shown.write_column("A1", ["data", 2])
        shown.activate()
        hidden.hide()
    assert read_table(path).names == ["data"]
    assert read_table(path, ReadOptions(sheet="Lists")).names == ["list"]


def one_column(path, cells, style, **settings):
    with xlsxwriter.Workbook(path, settings) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B1", ["n", "x"])
        sheet.write_column("B2", [1] * len(cells))
        sheet.write_column("C2", cells, book.add_format({"num_format": style}))
    return read_table(path)


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("style", "hours"),
    [
        ("hh:mm", [9.5, 0, 24]),
        ("h:mm AM/PM", [22.25]),
        ("[h]:mm", [36]),
        ("[h]:mm:ss", [9000, 1450.5, -6]),
        ("mm:ss.0", [1.5 / 3600]),
    ],
)
def test_times_and_durations_are_seconds(path, date_1904, style, hours):
    table = one_column(path, ["n/a", *(h / 24 for h in hours)], style, date_1904=date_1904)
    column = infer_column(table, "x")
    assert column.kind == "number"
    assert canonical(table, column)[1:] == pytest.approx([3600 * h for h in hours])


def test_a_stored_number_has_no_thousands_separator(path):
    table = one_column(path, [1.234, 7], "0.000")
    assert canonical(table, Column("x", "number", decimal=",")).tolist() == [1.234, 7]


def test_early_dates_stay_dates(path):
    table = one_column(path, [date(1900, 6, 1), date(1904, 1, 2)], "yyyy-mm-dd")
    assert table.texts("x") == ["1900-06-01", "1904-01-02"]


def test_a_column_of_version_1_has_its_times_as_dates(path):
    table = one_column(path, [9.5 / 24], "hh:mm")
    column = Column("x", "date", last_year=1950, version1=True)
    then = datetime(1899, 12, 31, 9, 30, tzinfo=UTC).timestamp()
    assert_array_equal(canonical(table, column), [then])
