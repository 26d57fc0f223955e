"""A table in parts is the table read whole, however it is cut."""

import gzip
import logging
import random

import numpy as np
import polars as pl
import pytest

from minrisk.errors import InputError
from minrisk.tables import ReadOptions, files, open_table, parts, read_table
from minrisk.tables.read import read_one
from minrisk.tables.sampling import sample_rows, uniform


@pytest.fixture
def cut(monkeypatch):
    def cut(size=300, cells=500, block=2000):
        monkeypatch.setattr(files, "PIECE_BYTES", size)
        monkeypatch.setattr(files, "PIECE_CELLS", cells)
        monkeypatch.setattr(parts, "BLOCK_CELLS", block)

    cut()
    return cut


def outcome(read):
    try:
        table = read()
    except InputError as error:
        return str(error)
    return table.names, table.source.frame.rows(), table.source.lines.tolist(), table.notes


def agree(path, content, **options):
    """What the file reads as, after checking that it reads the same in ranges."""
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    options = ReadOptions(**options)

    def in_ranges():
        found = open_table(path, options)
        assert found.loaded is None
        whole = found.whole()
        assert len(found) == len(whole)
        return whole

    expected = outcome(lambda: read_one(path, options))
    assert outcome(in_ranges) == expected
    return expected


def lines(header="a,b,c", row="{0},w{0},{0}.5", changed=None, rows=240):
    """`changed` replaces lines by their numbers."""
    texts = [header, *(row.format(i) for i in range(rows))]
    return "".join((changed or {}).get(n, text) + "\n" for n, text in enumerate(texts, 1))


SAVED = {
    "plain": lines(),
    "no final newline": lines()[:-1],
    "final blank lines": lines() + "\n\r\n\n",
    "crlf and bom": "\ufeff" + lines().replace("\n", "\r\n"),
    "doubled cr": lines().replace("\n", "\r\r\n"),
    "quotes": lines('"a","b","c"', '"{0}","say ""hi"", {0}",""'),
    "quoted newlines": lines(row='{0},"one\n\ntwo,\r\n{0}",3'),
    "a quote longer than a range": lines(changed={200: '1,"' + "x,y,z\n" * 300 + '",3'}),
    "a quoted cr": lines(changed={150: '1,"x\ry",3'}),
    "inch marks": lines(row='{0},5" pipe,3" nail'),
    "one inch mark": lines(changed={200: '1,5" pipe,3'}),
    "padding only late": lines(row="{0}, w,3", changed={230: '1, "x, y",3'}),
    "sep line": "sep=;\n" + lines("a;b;c", "{0};w,x;3"),
    "titles": "Sales\n\n" + lines(changed={2: ",,"}),
    "blank rows": lines(changed={9: "", 150: ",,", 170: ' ,"",\xa0', 190: "", 241: ",,"}),
    "empty trailing columns": lines("a,b,,", "{0},w,,"),
    "an unnamed column filled late": lines("a,b,,", "{0},w,,", {230: "1,w,,late"}),
    "an index column": lines(",b,c", changed={200: ",w,"}),
    "decimal commas": lines("a;b;c", "{0};w;{0},5"),
    "tabs": lines().replace(",", "\t"),
    "late windows-1252": lines(changed={235: "1,café,3"}).encode("cp1252"),
    "utf-8, then windows-1252": lines("é,b,c").encode() + b"1,caf\xe9,3\n",
    "a bom further on": lines(row="\ufeff{0},w,3"),
    "units": lines(changed={2: "kg,name,cm"}),
    "total as a category": lines(changed={3: "1,Total,3", 241: "1,Total,3"}),
    "one column": lines("a", "{0}.5", {150: "", 151: "", 200: " "}) + "\n\n",
    "one sparse column": lines("a", "{0}.5\n\n\n"),
}
REFUSED = {
    "line 200 has 2 cells": lines(changed={200: "1,2"}),
    "line 201 has 4 cells": lines(changed={201: "1,2,3,4", 202: "1,2"}),
    "line 202 has 2 cells": lines(changed={202: "1,2", 203: "1,2,3,"}),
    "line 200 repeats the header": lines(changed={200: "a,b,c"}),
    "line 201 repeats the header": lines(changed={201: '"a", b ,"c"'}),
    "line 200 has a stray quote": lines(changed={200: '1,"open,3'}),
    "line 201 has a stray quote": lines(changed={201: '1,"a"b,3'}),
    "line 202 has a stray quote or an overlong": lines(changed={202: f"1,{'x' * 140_000},3"}),
    "line 241 looks like a row of totals": lines(changed={241: "9,Total,9"}),
    "line 242 looks like a row of totals": lines(row="{0},w,-2") + ",,-480\n",
    "isn't UTF-8": lines().encode() + b"1,\x81,3\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED)
def test_ranges_read_as_the_whole_file_does(tmp_path, cut, way):
    assert len(agree(tmp_path / "t.csv", SAVED[way])[1]) >= 230


@pytest.mark.parametrize("cause", REFUSED)
def test_ranges_refuse_what_the_whole_file_does(tmp_path, cut, cause):
    assert cause in agree(tmp_path / "t.csv", REFUSED[cause])


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        (lines(changed={2: "kg", 200: "a,b,c"}), {"skip": (2, 200, 241)}, 237),
        (lines(changed={241: "9,Total,9"}), {"totals": "drop"}, 239),
        (lines(changed={241: "9,Total,9"}), {"totals": "keep"}, 240),
        ("x,y,z\n" + lines(), {"header": 2}, 240),
        (lines().replace(",", "§"), {"separator": "§"}, 240),
        (lines("a|b|c", "{0}|ポ|3").encode("shift_jis"), {"encoding": "shift_jis"}, 240),
    ],
    ids=["skip", "drop", "keep", "header", "separator", "encoding"],
)
def test_ranges_follow_the_options(tmp_path, cut, content, options, rows):
    assert len(agree(tmp_path / "t.csv", content, **options)[1]) == rows


def random_file(seed):
    r = random.Random(seed)
    mark, width, ending = r.choice(",;\t|"), r.randint(1, 4), r.choice(["\n", "\r\n"])
    odd = ["", " ", '""', '"a\nb"', '"a\r\nb"', f'"a{mark}b"', '"a""b"', '5"', "é", " x", '"\n"']
    odd = r.sample([*odd, "Total", '" "', "#", "\xa0", '""""', "c0", "\\"], r.randint(1, 5))
    rate, spare = r.choice([0.003, 0.05, 0.6]), mark * r.choice([0, 0, 0, 2])
    header = mark.join(f"c{j}" for j in range(width)) + spare
    rows = [
        mark.join(r.choice(odd) if i > 5 and r.random() < rate else str(i) for _ in range(width))
        + spare
        for i in range(300)
    ]
    faults = ["", mark * width, header, "1", '"x', rows[0] + "x", rows[0] + "\r", f'1{mark} "x"']
    rows.insert(r.randrange(120, 301), r.choice(faults + [rows[0]] * 4))
    content = r.choice(["", "", f"sep={mark}{ending}", f"Title{ending * 2}"])
    content += ending.join([header, *rows]) + ending * r.randint(0, 2)
    options = {"separator": mark, "totals": r.choice([None, "drop"])}
    options["skip"] = r.choice([None, (r.randint(10, 300),)])
    return content.encode(r.choice(["utf_8", "utf_8_sig", "cp1252"])), options, r.randint(20, 500)


@pytest.mark.slow
@pytest.mark.long
def test_random_files_read_as_they_do_whole(tmp_path, cut):
    read = 0
    for seed in range(60):
        content, options, size = random_file(seed)
        cut(size)
        read += not isinstance(agree(tmp_path / "t.csv", content, **options), str)
    assert 30 < read < 60


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: data.decode().encode("utf_16")])
def test_what_cannot_be_cut_is_read_whole(tmp_path, cut, pack):
    (tmp_path / "t.csv").write_bytes(pack(lines().encode()))
    assert len(open_table(tmp_path / "t.csv").loaded) == 240


@pytest.mark.parametrize("content", ["", "\n" * 400, "a,b\n", "a,b\n" + ",\n" * 400])
def test_no_rows_is_a_fault_of_its_own(tmp_path, cut, content):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(files.NoRows, match=r"t\.csv"):
        open_table(tmp_path / "t.csv")


def test_a_file_that_shrinks_is_refused(tmp_path, cut):
    (path := tmp_path / "t.csv").write_text(lines())
    found = open_table(path)
    path.write_text(lines()[:-3])
    with pytest.raises(InputError, match="changed while"):
        found.whole()


@pytest.fixture
def frame():
    return pl.DataFrame({"n": range(900), "x": np.arange(900) / 8, "w": ["a", "b", "c"] * 300})


def test_a_folder_of_mixed_files_is_one_table(tmp_path, cut, frame):
    frame[:300].write_csv(tmp_path / "a.csv")
    frame[300:600]["w", "x", "n"].write_parquet(tmp_path / "b.parquet")
    frame[:0].write_parquet(tmp_path / "b2.parquet")
    frame[:0].write_csv(tmp_path / "b3.csv")
    frame[600:800].write_ndjson(tmp_path / "c.jsonl")
    (tmp_path / "d.csv.gz").write_bytes(gzip.compress(frame[800:].write_csv().encode()))
    for stray in ("_SUCCESS", ".a.csv", "README.md", "~$d.xlsx"):
        (tmp_path / stray).write_text("not a table")
    table = read_table(tmp_path)
    assert table.to_polars().equals(frame)
    assert "'README.md'" in table.notes[0]
    assert open_table(tmp_path).head(350).to_polars().equals(frame[:350])


def test_a_path_can_hold_columns(tmp_path, cut, frame):
    for value in ("a%20b", "__HIVE_DEFAULT_PARTITION__"):
        (folder := tmp_path / "year=2024" / f"shop={value}").mkdir(parents=True)
        frame.write_parquet(folder / "0.parquet")
    table = read_table(tmp_path)
    assert table.texts("shop") == [""] * 900 + ["a b"] * 900
    assert set(table.numbers("year")) == {2024}


@pytest.mark.slow
def test_a_folder_names_the_file_at_fault(tmp_path, cut, frame):
    with pytest.raises(InputError, match="holds no CSV"):
        open_table(tmp_path)
    frame.write_csv(tmp_path / "a.csv")
    frame.drop("x").write_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"'b.csv'.*column 'x'"):
        read_table(tmp_path)
    (tmp_path / "b.csv").write_text(lines("n,w,x", changed={200: "1,w,oops"}))
    with pytest.raises(InputError, match=r"line 200 of 'b.csv'"):
        open_table(tmp_path).gather(lambda block: block.numbers("x").sum(), "summing")


def test_blocks_come_in_order_with_progress_and_one_note(cut, frame, caplog):
    def work(block):
        logging.getLogger("minrisk").warning("%d rows seen (first on row 1)", len(block))
        return block.places

    steps = []
    with open_table(frame).running(None, lambda *step: steps.append(step)) as found:
        assert np.concatenate(list(found.map(work, "looking"))).tolist() == list(range(900))
    assert steps == [("looking", done, 6) for done in range(1, 7)]
    assert len(caplog.messages) == 1
    assert caplog.messages[0].endswith("and more further on")


@pytest.mark.slow
@pytest.mark.parametrize("size", [3, 200, 2000])
def test_a_sample_is_the_least_draws_however_the_table_is_cut(tmp_path, cut, frame, size):
    frame.write_csv(tmp_path / "t.csv")
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=70)
    rows = np.sort(np.argsort(uniform(np.arange(900), 5, 0))[:size])
    for sizes in ((300, 500), (5000, 77), (10**6, 10**6)):
        cut(*sizes)
        for data in (frame, tmp_path / "t.csv", tmp_path / "t.parquet"):
            sample = sample_rows(open_table(data), size, 5)
            assert sample.to_polars().equals(frame[rows])
            assert sample.places.tolist() == rows.tolist()


def test_every_row_is_as_likely_to_be_sampled():
    drawn = np.array([np.argsort(uniform(np.arange(50), seed, 0))[:10] for seed in range(2000)])
    counts = np.bincount(drawn.ravel())
    assert np.abs(counts - 400).max() < 4 * np.sqrt(400 * 0.8)
