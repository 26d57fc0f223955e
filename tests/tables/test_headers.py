"""The header is found under a preamble or on two rows, and a table with none is noticed."""

import pandas as pd
import pytest

from minrisk.errors import InputError
from minrisk.tables import ReadOptions, files, open_table

ROWS = [f"{['north', 'south'][k % 2]},{k * 7 % 11}.5,{k * 5 % 13}" for k in range(30)]
BODY = "\n".join(ROWS) + "\n"
SOURCE = '"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n'


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("area,x,y,\n", ["area", "x", "y"]),
        ("Source,ledger\nYear,2024\narea,x,y\n", ["area", "x", "y"]),
        ("Source,ledger,\nBy,me,\n,,\narea,x,y\n", ["area", "x", "y"]),
        (SOURCE + "area,1960,1961,\n", ["area", "1960", "1961"]),
        ("area,0,1\n", ["area", "0", "1"]),
        ("0,1,2\n", ["0", "1", "2"]),
        ("area,1/22/20,1/23/20\n", ["area", "1/22/20", "1/23/20"]),
        ("Place,Sales,\narea,x,y\n", ["area", "x", "y"]),
        ("area,Sales,\n,x,y\n", ["area", "Sales x", "Sales y"]),
        (",Sales,Sales\narea,2020,2021\n", ["area", "Sales 2020", "Sales 2021"]),
    ],
)
def test_the_header_is_found_in_small_and_large_files(read, tmp_path, monkeypatch, top, names):
    small = read(top + BODY)
    monkeypatch.setattr(files, "PIECE_BYTES", 150)
    parts = open_table(tmp_path / "table.csv")
    assert len(parts.pieces) > 1
    for table in small, parts.whole():
        assert table.names == names
        assert [",".join(row) for row in table.source.frame.rows()] == ROWS


def test_names_that_repeat_are_joined_to_their_groups(read):
    table = read(",Sales,,Costs,\nid,q1,q2,q1,q2\n" + "a,1,2,3,4\nb,5,6,7,9\n")
    assert table.names == ["id", "Sales q1", "Sales q2", "Costs q1", "Costs q2"]
    assert "joined lines 1 and 2" in table.notes[0]


def test_the_columns_and_index_that_pandas_writes(read):
    frame = pd.DataFrame({"shop": list("aabb"), "x": [1, 2, 3, 5]})
    table = read(frame.groupby("shop").agg({"x": ["min", "max"]}).to_csv())
    assert table.to_polars().to_dicts()[1] == {"shop": "b", "x min": 3, "x max": 5}


def test_two_columns_under_a_preamble(read):
    days = "day,x\n2024-01-01,1\n2024-01-02,3\n"
    assert read("Source,ledger\nBy,me\n\n" + days).names == ["day", "x"]
    with pytest.raises(InputError, match="--header 4 or --header 1"):
        read("name,x\nal,1\n\nname,y\nbo,2\ncy,3\ndi,4\n")


@pytest.mark.parametrize(
    "rows",
    [BODY, "5.1,3.5\n4.9,3.0\n6.2,2.9\n", "2024-01-01,7\n2024-01-02,9\n", "u,p\nv,p\nu,q\n" * 6],
)
def test_a_table_with_no_header_is_noticed(read, tmp_path, monkeypatch, rows):
    with pytest.raises(InputError, match=r"line 1 looks like a row of data.*--header 0"):
        read(rows)
    table = read(rows, header=0)
    assert (table.names[0], len(table)) == ("column_1", rows.count("\n"))
    monkeypatch.setattr(files, "PIECE_BYTES", 12)
    large = open_table(tmp_path / "table.csv", ReadOptions(header=0)).whole()
    assert large.source.frame.equals(table.source.frame)


def test_the_first_of_two_joined_files_is_no_preamble(read):
    with pytest.raises(InputError, match="--header 3 or --header 1"):
        read("area,y\nnorth,3\narea,x,y\n" + BODY)


def test_a_name_that_is_also_a_value_is_only_noted(read):
    table = read("spam,text\nham,see you\nspam,win now\n")
    assert table.names == ["spam", "text"] and "--header 0" in table.notes[0]


def test_a_missing_column_points_to_the_line_that_has_it(read):
    with pytest.raises(InputError, match=r"no column 'x'.*--header 2"):
        read("Place,Sales,Costs\narea,x,y\n" + BODY).find("x")


def test_rows_may_leave_out_their_empty_last_cells(read):
    table = read("id,x,remark\na,1,late\nb,2\nc,3\nd,4,lost\n")
    assert table.texts("remark") == ["late", "", "", "lost"]
    assert "end early (first on line 3)" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "id,x,remark\na,1,late\nb,late\nc,lost\nd,4,lost\n",
        "id,x,y\na,1,2\nb,2\nc,3\nd,4,5\n",
        'id,x,y\n"a,b",1,2\nb,2\nd,4,5\n',
    ],
)
def test_a_row_that_may_have_lost_another_cell_is_refused(read, text):
    with pytest.raises(InputError, match="line 3 has 2 cells"):
        read(text)
