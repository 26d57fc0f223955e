import csv
import zipfile

import pytest

from minrisk.errors import InputError
from minrisk.tables import read_table, write_table

RISKY = {"=h": ["=1+1", "@x", "-2+3", "{=A1}", "-5", "-1,5", "-"]}


def test_output_repeats_the_cells(read, capsys):
    text = 'id,x,note\n007,1.50, a \n8,NA,"b,""c"""\n9,,\n'
    write_table(read(text), None)
    assert capsys.readouterr().out == text


@pytest.mark.parametrize("suffix", ["csv", "TSV", "csv.gz", "xlsx", "parquet", "jsonl"])
def test_round_trip(read, tmp_path, suffix):
    table = read("id;x\n007;-1,5\n8;2\n").extended({"p": [-1e-12, 0.25], "x": ["é", "b"]})
    write_table(table, tmp_path / f"out.{suffix}")
    back = read_table(tmp_path / f"out.{suffix}")
    assert (back.texts("id"), back.texts("minrisk_x")) == (["007", "8"], ["é", "b"])
    assert (back.numbers("x").tolist(), back.numbers("p").tolist()) == ([-1.5, 2], [-1e-12, 0.25])


def test_formulas_stay_text_in_csv(tmp_path):
    write_table(read_table(RISKY), tmp_path / "out.csv")
    cells = [cell for (cell,) in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["'=h", "'=1+1", "'@x", "'-2+3", "{=A1}", "-5", "-1,5", "-"]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_typed_formats_are_exact(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_table(read_table(RISKY), path)
    assert read_table(path).texts("=h") == RISKY["=h"]
    if suffix == "xlsx":
        with zipfile.ZipFile(path) as book:
            assert b"<f" not in book.read("xl/worksheets/sheet1.xml")


def test_refusals_leave_files_alone(read, tmp_path):
    with pytest.raises(InputError, match="is the input"):
        write_table(read("a\n1\n").extended({"b": [2]}), tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "a\n1\n"
    with pytest.raises(InputError, match=r"can't write '\.doc'"):
        write_table(read_table(RISKY), tmp_path / "out.doc")
    with pytest.raises(InputError, match="past what a sheet holds"):
        write_table(read_table({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
