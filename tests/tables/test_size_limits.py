"""Past a limit, a refusal comes within a cap on memory and processor time."""

import gzip
import json
import os
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import minrisk as mr
from minrisk.storage.archive import MOST_BYTES
from minrisk.tables import limits
from minrisk.training.target import MOST_CLASSES

MB = 1 << 20
WIDE = {f"x{j}": [1] for j in range(limits.MOST_COLUMNS + 1)}
LONG = "é" * (limits.MOST_CHARACTERS + 1)
CAPPED = """
import contextlib, io, json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (900 << 20, 900 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from minrisk.cli import main
for command in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main(command.split())
    print(json.dumps([status, errors.getvalue()]), flush=True)
"""
CASES = {
    "inspect wide.csv": "line 1 has 20,001 columns, and the most is 20,000",
    "inspect wide.jsonl": "20,001 columns",
    "inspect wide.parquet": "20,001 columns",
    "inspect commas.csv": "5,000,001 columns",
    "inspect long.csv": "the most is 131,072 characters",
    "inspect long.jsonl": "'a' has a cell of more than 131,072 characters",
    "inspect long.parquet": "'a' has a cell of more than 131,072 characters",
    "inspect long.xlsx": "'a' has a cell of more than 131,072 characters",
    "inspect line.csv": "longer than 16 MB",
    "inspect line.csv.gz": "longer than 16 MB",
    "inspect huge.csv.gz": "unpacks to more than 1 GB",
    "inspect huge.xlsx": "unpacks to more than 1 GB",
    "inspect corner.xlsx": "spans 1,048,576 rows and 16,384 columns",
    "inspect sparse.jsonl": "spans 10,000 rows and 10,000 columns",
    "fit classes.csv --target y": "too many for classes (the most is 100)",
    "show huge.minrisk": "unpacks to more than a model file's 2 GB",
}


def with_stated_size(path, size):
    """Make the last member of a zip archive say that it is this large."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    path.write_bytes(data)


def workbook(path, *cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.xls_strmax = len(LONG)
        for cell in ((0, 0, "a"), (1, 0, 1), *cells):
            sheet.write(*cell)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, frame in (("wide", pl.DataFrame(WIDE)), ("long", pl.DataFrame({"a": [LONG]}))):
        frame.write_csv(folder / f"{name}.csv")
        frame.write_ndjson(folder / f"{name}.jsonl")
        frame.write_parquet(folder / f"{name}.parquet")
    line = b"a,b\n" + b"1,2\n" * 500 + b"," * (17 * MB)
    files = {
        "commas.csv": b"x," * 5_000_000 + b"y\n1,2\n",
        "line.csv": line,
        "line.csv.gz": gzip.compress(line, 1),
        "huge.csv.gz": gzip.compress(b"1,2\n" * MB) * 1000,
        "sparse.jsonl": b"".join(b'{"x%d": 1}\n' % j for j in range(10_000)),
        "classes.csv": b"x,y\n" + b"".join(b"%d,c%d\n" % (k % 7, k // 4) for k in range(40_000)),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    workbook(folder / "long.xlsx", (2, 0, LONG))
    workbook(folder / "corner.xlsx", (2**20 - 1, 2**14 - 1, "stray"))
    workbook(folder / "huge.xlsx")
    with_stated_size(folder / "huge.xlsx", limits.MOST_UNPACKED_BYTES)
    with zipfile.ZipFile(folder / "huge.minrisk", "w") as archive:
        archive.writestr("model.json", "0")
    with_stated_size(folder / "huge.minrisk", MOST_BYTES + 1)
    # Each thread's stack counts against the cap.
    few = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    child = subprocess.run(
        [sys.executable, "-c", CAPPED, *CASES],
        cwd=folder,
        env=os.environ | few,
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return dict(zip(CASES, map(json.loads, child.stdout.splitlines()), strict=True))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("command", CASES)
def test_a_file_past_a_limit_is_refused(refusals, command):
    status, errors = refusals[command]
    assert status == 2 and errors.count("\n") == 1
    assert CASES[command] in errors


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["dict", "pandas", "polars", "pyarrow"])
def test_a_dataframe_has_the_same_limits(kind):
    module = None if kind == "dict" else pytest.importorskip(kind)
    make = dict if module is None else getattr(module, "DataFrame", None) or module.table
    with pytest.raises(mr.InputError, match="20,001 columns"):
        mr.read_table(make(WIDE))
    with pytest.raises(mr.InputError, match="131,072 characters"):
        mr.read_table(make({"a": [LONG]}))
    assert mr.read_table(make({"a": [LONG[1:]]})).texts("a") == [LONG[1:]]


def test_a_cell_at_the_limit_is_read(read):
    assert read(f"a,b\n{LONG[1:]},1\n").texts("a") == [LONG[1:]]


@pytest.mark.slow
def test_formats_and_other_sheets_are_no_part_of_a_sheets_span(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Stray").write(2**20 - 1, 2**14 - 1, "x")
        sheet = book.add_worksheet("Data")
        sheet.write_column(0, 0, ["a", 1, 2])
        sheet.write_blank(2**20 - 1, 2**14 - 1, None, book.add_format({"bold": True}))
    assert len(mr.read_table(tmp_path / "book.xlsx", mr.ReadOptions(sheet="Data"))) == 2


def test_the_manual_states_each_limit():
    docs = Path(__file__).resolve().parents[2] / "docs" / "reference"
    section = (docs / "tables.md").read_text("utf-8").split("## Limits")[1].split("##")[0]
    counts = limits.MOST_COLUMNS, MOST_CLASSES, limits.MOST_CHARACTERS, limits.MOST_CELLS
    sizes = f"{limits.MOST_LINE_BYTES >> 20} MB", f"{limits.MOST_UNPACKED_BYTES >> 30} GB"
    assert all(f"| {figure} |" in section for figure in (*(f"{n:,}" for n in counts), *sizes))
    assert f"at most {MOST_BYTES >> 30} GB" in (docs / "model-files.md").read_text("utf-8")
