"""A quote changes how its own cell is read, and no other."""

import pytest

from minrisk.tables import read_table, write_table


@pytest.mark.parametrize(
    "cells",
    [
        ['"5 inch', "foo", 'bar 7"', "z"],
        ['"5 inch', "foo", "bar", "z"],
        ['"Big" Ben', "foo", '"', 'say "hi"'],
    ],
)
@pytest.mark.parametrize("row", ["{0}\t{1}\n", "{1}\t{0}\n", "{1}\t{0}\t{1}x\r\n"])
def test_marks_between_tabs_lose_no_row(read, cells, row):
    table = read(row.format("item", "n") + "".join(map(row.format, cells, range(4))))
    assert table.texts("item") == cells
    assert table.locate(3) == "line 5"


def test_a_quoted_cell_between_tabs_may_still_span_lines(read):
    assert read('a\tb\n"one\ntwo"\t1\n"x"\t2\n').texts("a") == ["one\ntwo", "x"]


def test_our_own_cells_never_pass_for_rows(tmp_path):
    write_table(read_table({"n": [1, 2], "a": ["x\n3\ty", "z"]}), tmp_path / "t.tsv")
    assert read_table(tmp_path / "t.tsv").texts("a") == ["x\n3\ty", "z"]


def test_marks_that_join_rows_between_commas_are_named(read):
    assert "line 2" in read('item,n\n"5 inch,1\nfoo,2\nbar 7",3\nz,4\n').notes[0]
    assert not read('item,n\n"Ann, hello\nthere",1\nz,4\n').notes


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('"He said, ""hi"""', 'He said, "hi"'),
        (' "x, y"', "x, y"),
        (' "x,\n ""y"", ""z"""', 'x,\n "y", "z"'),
        (' "x" and y', ' "x" and y'),
    ],
)
def test_other_cells_keep_their_spaces(read, written, cell):
    table = read(f"n,a,b\n1,{written}, c\n2, a,d\n", separator=",")
    assert (table.texts("a"), table.texts("b")) == ([cell, " a"], [" c", "d"])
