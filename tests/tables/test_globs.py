"""A glob of files is one table."""

from pathlib import Path

import pytest

from minrisk.errors import InputError
from minrisk.tables import open_table, read_table, write_blocks, write_table

FILES = [
    "sales/2023-12.csv",
    "sales/2024-01.csv",
    "sales/2024-02.csv",
    "sales/_2024-03.csv",
    "sales/old/2024-04.csv",
    "sales/_drafts/2024-05.csv",
    "sales/2024-06.dat",
    "hive/year=2023/shop=a/0.csv",
    "hive/year=2024/shop=a%20b/0.csv",
    "hive/year=2024/shop=c/0.csv",
    "odd [1]/a.csv",
    "odd [1]/[a].csv",
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for k, name in enumerate(FILES):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"n,x\n{k},1\n")


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("sales/2024-*.csv", [1, 2]),
        ("sales/202[3]-??.csv", [0]),
        ("sales/**/*2024-*.csv", [1, 2, 4]),
        ("sales/**", [0, 1, 2, 4]),
        ("sales/o*", [4]),
        ("sales/_*.csv", [3]),
        ("sales/*.dat", [6]),
        ("hive/../s*/2023*", [0]),
        ("odd [1]/*.csv", [11, 10]),
        ("odd [1]/[a].csv", [11]),
    ],
)
def test_which_files(pattern, found):
    for given in pattern, Path(pattern).absolute():
        assert read_table(given).numbers("n").tolist() == found
        assert len(open_table(given)) == len(found)


def test_what_is_left_out_or_not_there_is_said():
    assert "'2024-06.dat'" in read_table("sales/2024-*").notes[0]
    with pytest.raises(InputError, match=r"'sales/1999-\*\.csv': no file has that name"):
        read_table("sales/1999-*.csv")
    Path("hive/_delta_log").mkdir()
    Path("hive/_delta_log/0.json").touch()
    with pytest.raises(InputError, match="keeps deleted rows"):
        read_table("h*/**/*.csv")


@pytest.mark.parametrize("pattern", ["hive/year=2024/*/*.csv", "hive/*4/**/*.csv", "hive/*=2024"])
def test_keys_along_the_path_are_columns(pattern):
    table = read_table(pattern).to_polars()
    assert table.select("year", "shop").rows() == [(2024, "a b"), (2024, "c")]


def test_an_output_never_joins_or_replaces_the_input():
    Path("link.csv").symlink_to("sales/2024-01.csv")
    Path("same.csv").hardlink_to("sales/2024-02.csv")
    parts = open_table("sales/**/2024-*.csv")
    for name in "sales/2024-01.csv", "sales/old/2024-new.csv", "link.csv", "same.csv":
        with pytest.raises(InputError, match="matches the input's pattern"):
            write_table(parts.whole(), name)
        with pytest.raises(InputError, match="matches the input's pattern"):
            write_blocks([parts.first], name, parts.path)
    write_table(parts.whole(), "sales/all.csv")
    assert len(read_table("sales/all.csv")) == 3
