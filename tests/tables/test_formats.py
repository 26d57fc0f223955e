"""Every format gives the same table, and a damaged file a table or one clear line."""

import gzip
import io
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

import minrisk as mr
from minrisk.tables import Encoder, canonical, infer_schema

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "zip": RNG.choice(["02134", "00501"], 30),
        "rate": RNG.normal(size=30).round(2),
        "Rate": RNG.integers(0, 9, 30),
        "region": RNG.choice(["NA", "none", "Málaga"], 30),
        "day": [f"2024-01-{day:02}" for day in range(1, 31)],
    }
)


def saved(kind, frame=FRAME):
    if kind.endswith(".gz"):
        return gzip.compress(saved(kind.removesuffix(".gz"), frame), mtime=0)
    if kind == "xlsx":
        return sheet(frame)
    if kind == "utf-16":
        return frame.write_csv(separator="\t").encode(kind)
    getattr(frame, f"write_{kind}")(buffer := io.BytesIO())
    return buffer.getvalue()


def sheet(frame):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2024, 1, 1)})
        cells = book.add_worksheet()
        for line, row in enumerate([frame.columns, *frame.rows()]):
            cells.write_row(line, 0, row)
    return buffer.getvalue()


TRIES = 25
KINDS = ["csv", "csv.gz", "utf-16", "ndjson", "ndjson.gz", "parquet", "xlsx"]


@pytest.mark.parametrize("kind", KINDS)
def test_formats_agree(read, kind):
    table, clean = read(saved(kind)), mr.read_table(FRAME)
    schema = infer_schema(table, table.names)
    assert list(schema.kinds.values()) == ["category", "number", "number", "category", "date"]
    assert table.names == FRAME.columns
    assert all(table.texts(name) == FRAME[name].to_list() for name in ("zip", "region"))
    for column in schema.columns:
        assert_array_equal(canonical(table, column), canonical(clean, column))


@pytest.mark.parametrize("kind", KINDS)
def test_a_cost_file_may_be_in_any_format(tmp_path, kind):
    costs = pl.DataFrame({"action": ["go", "stop"], "good": [0.0, 1.5], "bad": ["0.6*amount", "0"]})
    (tmp_path / "costs").write_bytes(saved(kind, costs))
    loss = mr.CostMatrix.read(tmp_path / "costs")
    assert loss(["go", "stop"], ["bad", "good"], {"amount": np.full(2, 10.0)}).tolist() == [6, 1.5]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.some_cases(3)
def test_a_damaged_file_gives_a_table_or_one_line(read, kind):
    whole, rng, refused = saved(kind), np.random.default_rng(0), 0
    for _ in range(TRIES):
        start = rng.integers(len(whole))
        stop = rng.choice([start, start + 1, start + 1, start + 30, len(whole)])
        try:
            table = read(whole[:start] + rng.bytes(rng.integers(3)) + whole[stop:])
            Encoder.fit(table, infer_schema(table, table.names)).encode(table)
        except mr.InputError as error:
            assert str(error).isprintable()
            refused += 1
    assert refused > 0


@pytest.mark.slow
def test_any_json_values_give_a_table_or_one_line(read):
    values = ["1", "-0.5", "1e999", "NaN", "9" * 400, "true", "null", '"x"', '"\\ud800"', "[1]"]
    values += ["{}", '"2024-01-31"', str(2**63)]
    rng, encoded = np.random.default_rng(0), 0
    for _ in range(150):
        cells = rng.choice(rng.choice(values, 2), 4)
        try:
            table = read("".join(f'{{"a": {cell}}}\n' for cell in cells))
            assert np.isfinite(
                Encoder.fit(table, infer_schema(table, ["a"])).encode(table).dense
            ).all()
            encoded += 1
        except mr.InputError as error:
            assert str(error).isprintable()
    assert encoded > 50


def test_lines_left_out_are_noted(read):
    notes = " ".join(read("Loans,\n\na,b\n1,2\n,\n3,4\n5,6,7\n8,9\n", skip=(7,)).notes)
    assert all(part in notes for part in ("took line 3", "1 blank row", "1 line named by --skip"))


@pytest.mark.parametrize("cells", [["1", "-2", ""], ["0.50", "1.234", "7"], ["", ""], ["0", "-0"]])
def test_bare_numbers_are_typed_as_padded_ones_are(cells):
    tables = (mr.read_table({"x": [pad + cell for cell in cells] * 5}) for pad in ("", " "))
    bare, padded = (infer_schema(table, ["x"]) for table in tables)
    assert bare == padded
