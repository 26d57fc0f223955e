"""Packed, columnar and JSON files give the plain file's table; others are refused by name."""

import bz2
import io
import json
import lzma
import os
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import PurePosixPath, PureWindowsPath

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from minrisk.errors import InputError
from minrisk.tables import files, infer_schema, limits, open_table, read_table
from minrisk.tables.folders import by_name

FRAME = pl.DataFrame({"city": ["Málaga", "Lyon", "Graz"], "amount": [12.5, 3.25, 7.75]})
CSV = FRAME.write_csv().encode()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def workbook(*sheets):
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows):
                for place, cell in enumerate(row):
                    if cell == "#REF!":
                        sheet.write_formula(line, place, "=A1:A9", None, cell)
                    else:
                        sheet.write(line, place, cell)
    return stream.getvalue()


FORMS = {
    "csv.bz2": bz2.compress(CSV),
    "csv.xz": lzma.compress(CSV),
    "csv.zip": zipped({"out/": b"", "out/t.csv": CSV, "__MACOSX/out/._t.csv": b"\0"}),
    "feather": written(lambda stream: feather.write_feather(FRAME.to_arrow(), stream)),
    "json": json.dumps(FRAME.to_dicts(), indent=1).encode(),
    "txt": b"```csv\n" + CSV + b"```\n",
}


@pytest.mark.parametrize("ending", FORMS)
def test_each_form_is_the_plain_table(tmp_path, monkeypatch, ending):
    for name in "ab":
        (tmp_path / f"{name}.{ending}").write_bytes(FORMS[ending])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[ending])))
    assert read_table("-").to_polars().equals(FRAME)
    assert open_table(tmp_path / f"a.{ending}").whole().to_polars().equals(FRAME)
    both = read_table(tmp_path / "*.json" if ending == "json" else tmp_path)
    assert both.to_polars().equals(pl.concat([FRAME, FRAME]))


def test_a_folders_settings_and_backups_are_no_part_of_it(tmp_path):
    for name, data in {"t.csv": CSV, "old.zip": FORMS["csv.zip"], "meta.json": b"{}"}.items():
        (tmp_path / name).write_bytes(data)
    assert len(read_table(tmp_path)) == 3


@pytest.mark.parametrize("ending", ["csv.bz2", "csv.xz", "csv.zip"])
def test_a_packed_file_has_a_limit_and_may_be_cut_short(read, monkeypatch, ending):
    with pytest.raises(InputError, match="damaged"):
        read(FORMS[ending][:-25])
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", len(CSV) - 1)
    with pytest.raises(InputError, match="unpacks to more"):
        read(FORMS[ending])


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather, None])
def test_an_offset_zone_and_a_json_column(tmp_path, monkeypatch, write):
    times = [datetime(2024, 1, day, 3, tzinfo=UTC) for day in (1, 2, 3)]
    notes = ['{"x": 1}', "[2]", "[2]"]
    data = pa.table(
        {"at": pa.array(times, pa.timestamp("us", "+05:30")), "j": pa.array(notes, pa.json_())}
    )
    before = dict(os.environ)
    if write:
        write(data, data := tmp_path / "t[1]")
        monkeypatch.setattr(files, "PIECE_CELLS", 2)
        assert len(open_table(data).pieces) == 3
    for table in read_table(data), open_table(data).whole():
        assert table.to_polars().to_dict(as_series=False) == {"at": times, "j": notes}
        assert infer_schema(table, table.names).kinds["at"] == "date"
    assert os.environ == before


def test_a_newer_spreadsheet_error_is_a_missing_cell(read):
    with zipfile.ZipFile(io.BytesIO(workbook([["a", "b"], [1, "#REF!"], [3, 4]]))) as book:
        parts = {name: book.read(name).replace(b"#REF!", b"#SPILL!") for name in book.namelist()}
    for content in zipped(parts), "a,b\n1,#SPILL!\n3,4\n":
        assert read(content).to_polars().rows() == [(1, None), (3, 4)]


def test_text_in_a_sheet_is_not_the_sheets_own_number(read):
    assert read(workbook([["a", "b"], ["1.250", "0,5"]])).numbers("a").tolist() == [1250]
    assert read(workbook([["a", "b"], [1.255, "0,5"]])).numbers("a").tolist() == [1.255]


def test_a_missing_column_may_be_on_another_sheet(read):
    with pytest.raises(InputError, match=r"no column 'a'.*--sheet"):
        read(workbook([["About"], ["us"]], [["a"], [1]])).find("a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (written(pd.DataFrame({"a": [1]}).to_stata), "Stata"),
        (written(lambda stream: pd.DataFrame({"a": [1]}).to_stata(stream, version=118)), "Stata"),
        (b"$FL2@(#) IBM SPSS STATISTICS\0", "SPSS"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
        (FRAME.to_pandas().to_html(), "HTML"),
        ("<html><body><table></table></body></html>".encode("utf-16"), "HTML"),
        ('<?xml version="1.0"?>\n<Workbook xmlns="">', "XML"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "zip of 2 files .'a.csv', 'b.csv'"),
        ('[{"a": 1},\n]', "JSON is broken at line 2"),
        ("[[1, 2], [3, 4]]", "record 1 is not a JSON object"),
        ('{"a": {"0": 1, "1": 2}}', "one JSON object"),
        ('// exported\n[{"a": 1}]', "line 1 is a comment"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_other_files_are_refused_by_name(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("kind", [PurePosixPath, PureWindowsPath])
def test_files_have_one_order_on_every_system(kind):
    names = ["B.csv", "a/z.csv", "a-b.csv", "f.csv", "e\u0301.csv"]
    assert [path.as_posix() for path in by_name(map(kind, names[::-1]))] == names
