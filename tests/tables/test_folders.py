"""A folder gives the rows that it holds today, with their values."""

import sys

import polars as pl
import pytest

from minrisk.errors import InputError
from minrisk.tables import open_table, read_table, write_blocks

FRAME = pl.DataFrame({"n": range(100), "x": [0.5] * 100})
IDS = [2**53 + 1, 2**53 + 2, 2**53]


def test_a_delta_table_has_no_deleted_rows(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    FRAME.write_delta(tmp_path)
    deltalake.DeltaTable(tmp_path).update({"x": "x + 1"})
    assert read_table(tmp_path).numbers("x").tolist() == [1.5] * 100
    assert len(open_table(tmp_path)) == 100


def test_a_delta_table_names_the_package_that_reads_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake.exceptions", None)
    (tmp_path / "_delta_log").mkdir()
    FRAME.write_parquet(tmp_path / "0.parquet")
    with pytest.raises(InputError, match="pip install deltalake"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("log", "given"),
    [
        ("_delta_log/0.json", ""),
        ("_delta_log/0.json", "t/data/year=2024"),
        ("metadata/v1.metadata.json", "t"),
        ("metadata/v1.metadata.json", "t/data"),
        (".hoodie/hoodie.properties", "t"),
    ],
)
def test_files_under_a_log_are_not_read_one_by_one(tmp_path, log, given):
    for name in (log, "data/year=2024/0.parquet"):
        (tmp_path / "t" / name).parent.mkdir(parents=True)
        FRAME.write_parquet(tmp_path / "t" / name)
    with pytest.raises(InputError, match="keeps deleted rows"):
        read_table(tmp_path / given)


def test_long_ids_stay_apart_beside_floats(tmp_path, read):
    (folder := tmp_path / "ids").mkdir()
    blocks = [pl.DataFrame({"id": IDS}), pl.DataFrame({"id": [7.0]})]
    for name, block in zip("ab", blocks, strict=True):
        block.write_parquet(folder / f"{name}.parquet")
    write_blocks(map(read_table, blocks), tmp_path / "out.xlsx", None)
    lines = "".join(f'{{"id": {cell}}}\n' for cell in [*IDS, 7.0])
    for table in read_table(folder), read_table(tmp_path / "out.xlsx"), read(lines):
        assert table.texts("id") == [*map(str, IDS), "7.0"]


def test_numbers_of_two_types_stay_numbers(tmp_path):
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"x": [0.1]}, {"x": pl.Float32}).write_parquet(tmp_path / "b.parquet")
    assert read_table(tmp_path).native()["x"].to_list() == [1, 0.1]
