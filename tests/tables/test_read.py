import contextlib
import gzip
import io
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from minrisk.errors import InputError
from minrisk.tables import Encoder, ReadOptions, canonical, infer_schema, read_table

CLEAN = "city,amount,risk\nMálaga,1250.5,good\nZürich,-3,bad\nSão Paulo,,good\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace("1250.5", "1.250,50 €").replace("-3", "\u22123"),
        SEMICOLONS.replace("1250.5", "1\u00a0250,5"),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",1250.5", ', "$1,250.50"').replace("-3", "(3)"),
        CLEAN.replace(",,", ",#N/A,"),
        CLEAN.replace("bad", " BAD"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("bad\n", "bad\n\n") + ",,\n\n",
        "Loans, March\n\n".replace(",", "") + CLEAN,
        "Loans,,\nExported today,,\n,,\n" + CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_files_as_people_save_them(read, content):
    table = read(content)
    assert table.names == ["city", "amount", "risk"]
    assert table.labels("city").keys == ["málaga", "são paulo", "zürich"]
    assert_array_equal(table.numbers("amount"), [1250.5, -3, np.nan])
    assert table.labels("risk").codes.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "more than one column is named 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ('a,b\n"x\ny",2\n3\n6,7\n', "line 4 has 1 cell"),
        ('a,b\n1,2\n"3,4\n5,6\n', "line 3 has a stray quote"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        ("a,b\nx,2\ny,3\nTotal,5\n", "line 4 .* --totals"),
        ('{"a": 1}\n{"a": \n', "line 2"),
        (b"PK\x03\x04 broken", "not a workbook"),
        (b"PAR1\0 broken", "can't read"),
        (b"\x1f\x8b broken", "can't read"),
    ],
)
def test_bad_files_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.csv.*No such file"):
        read_table(tmp_path / "nowhere.csv")


def test_options_settle_the_layout(read):
    totals = "a,b\nx,2\ny,3\nTotal,5\n"
    assert (len(read(totals, totals="drop")), len(read(totals, totals="keep"))) == (2, 3)
    assert read("a,b\n1,2\n3,4,5\n6,7\n", skip=(3,)).numbers("a").tolist() == [1, 6]
    assert read("by,me\na,b\n1,2\n", header=2).names == ["a", "b"]
    assert read("x\n1,5\n2,5\n", separator=";").numbers("x").tolist() == [1.5, 2.5]
    assert read("a,b\nжить,1\n".encode("cp1251"), encoding="cp1251").texts("a") == ["жить"]


def test_a_blank_line_in_one_column_is_a_missing_cell(read):
    assert_array_equal(read("x\n1\n\n3\n\n").numbers("x"), [1, np.nan, 3])
    assert read("Speeds\n\nx\n1\n3\n").names == ["x"]


def test_lines_survive_take(read):
    table = read('Title\n\na,b\n"x\ny",1\n\nz,oops\n').take([1, 0])
    assert [table.locate(0), table.locate(1)] == ["line 7", "line 4"]
    with pytest.raises(InputError, match="'b', line 7: 'oops' is not a number"):
        table.numbers("b")
    with pytest.raises(InputError, match="'a', row 2: 'inf' is infinite"):
        read_table({"a": [1, np.inf]}).numbers("a")


@pytest.mark.parametrize(
    ("content", "decimal"),
    [
        ("action,good,bad\napprove,0,0.6*amount\ndecline,0.1*amount,0\n", "."),
        ("action;good;bad\napprove;0;0,6*amount\ndecline;0,1*amount;0\n", ","),
        ("action;0;1\napprove;0;2,5\ndecline;1,5;0\n", ","),
        ("action,good,bad\napprove,0,5\ndecline,1,0\n", None),
    ],
)
def test_cost_files(read, content, decimal):
    table = read(content)
    assert (table.texts("action"), table.decimal) == (["approve", "decline"], decimal)


@pytest.mark.parametrize("content", ['a,b\n"1,234",1\n5,2\n', "a;b\n1.234;1\n5;2\n"])
def test_an_ambiguous_number_needs_the_option(read, content):
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        read(content).numbers("a")
    assert {read(content, decimal=mark).numbers("a")[0] for mark in ".,"} == {1.234, 1234}


def test_other_cells_settle_a_number(read):
    assert read("a;b\n1.234;0,5\n5;2\n").numbers("a")[0] == 1234
    assert read("a;b\n1,234;1\n0,5;2\n").take([0]).numbers("a")[0] == 1.234
    assert read("a,b\n1.234,7%\n").numbers("a")[0] == 1.234
    assert read("a,b\n1.234,7%\n").numbers("b")[0] == 0.07


def test_labels(read):
    labels = read("y\n10\n9\n9.0\n9\n?\n").labels("y")
    assert (labels.keys, labels.values) == (["9", "10"], ["9", "10"])
    assert labels.codes.tolist() == [1, 0, 0, 0, -1]
    assert read("y\ngood\nGood\nGood\n").labels("y").values == ["Good"]
    assert "look alike" in read("y\nbad\nbad.\n").labels("y").notes[0]
    for cells in ([True, False, None], [3, 1, None]):
        values = read_table({"y": cells}).labels("y").values
        assert values == cells[1::-1] and type(values[0]) is type(cells[0])


def test_na_is_a_label_unless_it_marks_missing_cells_elsewhere(read):
    assert read("x,y\n1,NA\n2,EU\n3,none\n").labels("y").keys == ["eu", "na", "none"]
    from_r = "x,y\n1,NA\nNA,EU\n3,US\n"
    assert read(from_r).labels("y").keys == ["eu", "us"]
    assert "'NA' read as missing" in read(from_r).labels("y").notes[0]
    assert read(from_r, missing=()).labels("y").keys == ["eu", "na", "us"]


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet("About").write_column(0, 0, ["Loans", "March"])
        sheet = book.add_worksheet("Data")
        sheet.write_row(2, 0, ["zip", "x", "day"])
        sheet.write_row(3, 0, ["007", 1.25e-12, date(2024, 2, 1)])
        sheet.write_row(4, 0, ["010", 1 / 3, date(2024, 2, 2)])
    assert "--sheet" in read_table(path).notes[0]
    table = read_table(path, ReadOptions(sheet="Data"))
    assert table.texts("zip") == ["007", "010"]
    assert table.texts("day") == ["2024-02-01", "2024-02-02"]
    assert table.numbers("x") == pytest.approx([1.25e-12, 1 / 3], rel=1e-15, abs=0)
    assert table.locate(0) == "line 4"
    with pytest.raises(InputError, match="no sheet 'data'; nearest: 'Data'"):
        read_table(path, ReadOptions(sheet="data"))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-").texts("risk") == ["good", "bad", "good"]


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame(
        {0: [1, "two", None], "c": pd.Categorical([1, 2, 1]), "n": pd.array([1, None, 3])},
        index=[7, 7, 5],
    )
    table = read_table(frame)
    assert table.texts("0") == ["1", "two", ""]
    assert infer_schema(table, ["c", "n"]).kinds == {"c": "category", "n": "number"}
    result = table.take([2, 0]).extended({"c": ["x", "y"]}).native()
    pd.testing.assert_frame_equal(result, frame.iloc[[2, 0]].assign(minrisk_c=["x", "y"]))


@pytest.mark.slow
def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None\n"
        "import pandas as pd; from minrisk.tables import read_table\n"
        "days = pd.to_datetime(['2024-01-01', None], utc=True)\n"
        "frame = pd.DataFrame({'a': ['x', None], 'b': pd.Categorical(['u', 'v']), 'd': days})\n"
        "print(read_table(frame).extended({'e': ['p', 'q']}).native().shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "(2, 4)"


@pytest.mark.parametrize("kind", [pa.table, pl.DataFrame])
def test_native_kind(kind):
    result = read_table(kind({"a": [1], "minrisk_a": [2]})).extended({"a": [0.5]}).native()
    assert result.equals(kind({"a": [1], "minrisk_a": [2], "minrisk_minrisk_a": [0.5]}))


def test_a_path_gives_typed_polars(read):
    assert read("a;b;c\n007;1,5;1\n8;NA;2\n").native().rows() == [("007", 1.5, 1), ("8", None, 2)]


@pytest.mark.slow
def test_any_text_gives_a_table_or_an_input_error(read):
    rng = np.random.default_rng(0)
    cells = ["1", "2.5", "1,234", "x", "", " ", '"', "NA", "1/2/24", "é", "1e308", "\0", "Total"]
    encoded = 0
    for _ in range(150):
        separator = rng.choice([",", ";", "\t"])
        body = rng.choice(rng.choice(cells, 3), (rng.integers(0, 7), 2))
        with contextlib.suppress(InputError):
            table = read("\n".join(map(separator.join, [["a", "b"], *body])))
            schema = infer_schema(table, table.names)
            assert all(len(canonical(table, column)) == len(table) for column in schema.columns)
            assert np.isfinite(Encoder.fit(table, schema).encode(table).dense).all()
            encoded += 1
    assert encoded > 50


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("cells", [["x", "x", "€5"], ["é", "x"] * 30])
def test_sparse_accents_are_not_garbled(read, encoding, cells):
    text = "a,b\n" + "".join(f"{cell},983\n" for cell in cells)
    assert read(text.encode(encoding)).texts("a") == cells
