"""Any table, written in any format and read again, has the same inputs and row identities."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import minrisk as mr
from minrisk.splits.keys import id_hashes, row_hashes
from minrisk.tables import Encoder, infer_schema, read_table, write_table

FORMATS = ["csv", "tsv", "csv.gz", "xlsx", "parquet", "jsonl"]
NAMES = ["=A1", "-x", "'@b", "a,b", 'say "hi"', "é", "two words", "12", "a;b", "x", "y", "z"]
TEXTS = ["=1+1", "'=1+1", "+ve", "-", "@x", '"5 inch', 'bar 7"', 'He said, "hi"', " a", "a\tb"]
TEXTS += ["one\ntwo", "a\r\nb\tc", "é", "it's", "a;b|c", "NA", "_x000D_", "<r>x</r>", "\\"]


def moments(rng, n, first=datetime(2024, 1, 1), step=timedelta(minutes=1)):
    return [first + step * int(k) for k in rng.integers(0, 10**6, n)]


KINDS = {
    "floats": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300),
    "wide": lambda rng, n: 10.0 ** rng.uniform(-30, 30, n),
    "float32": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "thousandths": lambda rng, n: rng.integers(1001, 9999, n) / 1000,
    "whole": lambda rng, n: rng.integers(-9, 9, n),
    "money": lambda rng, n: [Decimal(int(k)) / 100 for k in rng.integers(-9999, 9999, n)],
    "truths": lambda rng, n: rng.random(n) < 0.5,
    "codes": lambda rng, n: rng.choice(["007", "010", "123"], n),
    "texts": lambda rng, n: rng.choice(rng.choice(TEXTS, 4), n),
    "dates": lambda rng, n: [
        date(1880, 1, 1) + timedelta(int(k)) for k in rng.integers(0, 50_000, n)
    ],
    "moments": moments,
    "instants": lambda rng, n: moments(rng, n, step=timedelta(microseconds=1_234_567)),
    "zoned": lambda rng, n: pl.Series(moments(rng, n)).dt.convert_time_zone("America/New_York"),
    "times": lambda rng, n: pl.Series([m.time() for m in moments(rng, n, step=timedelta(0, 1.25))]),
    "spans": lambda rng, n: [timedelta(0, int(k) / 8) for k in rng.integers(-(10**5), 10**7, n)],
    "long ids": lambda rng, n: 2**60 + rng.permutation(n),
    "decimal ids": lambda rng, n: [Decimal(12345678901234567891 + k) for k in range(n)],
    "uuids": lambda rng, n: [uuid.UUID(bytes=rng.bytes(16)).bytes for _ in range(n)],
}


def random_table(seed, n=40):
    """The table, and the kind of each column. Every kind comes up within six seeds."""
    rng, every = np.random.default_rng(seed), list(KINDS)
    kinds = [*every[seed % 6 :: 6], "texts", *rng.choice(every, 2)]
    kinds = dict(zip(rng.permutation(NAMES).tolist(), rng.permutation(kinds), strict=False))
    columns = [pl.Series(name, KINDS[kind](rng, n)) for name, kind in kinds.items()]
    gappy = [
        s.scatter(rng.integers(0, n, 3), s.clear(3)) if rng.random() < 0.5 else s for s in columns
    ]
    return pl.DataFrame(gappy).with_columns(risk=rng.choice(["-bad", "good"], n)), kinds


def copy(table, path):
    write_table(table, path)
    return read_table(path)


def check(seed, path):
    frame, kinds = random_table(seed)
    table = read_table(frame)
    schema, back = infer_schema(table, table.names), copy(table, path)
    assert (back.names, len(back)) == (table.names, len(table))
    encoder = Encoder.fit(table, schema)
    assert_array_equal(encoder.encode(back).compact, encoder.encode(table).compact)
    assert_array_equal(row_hashes(back, encoder.columns), row_hashes(table, encoder.columns))
    for name, kind in kinds.items():
        if kind.endswith("ids"):
            assert_array_equal(id_hashes(back, name), id_hashes(table, name))
        if kind == "texts":
            assert back.texts(name) == table.texts(name)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_copy_has_the_same_inputs_and_rows(tmp_path, suffix):
    check(FORMATS.index(suffix), tmp_path / f"t.{suffix}")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.some_cases(1)
def test_many_copies_have_the_same_inputs_and_rows(tmp_path, suffix):
    for seed in range(6, 18):
        check(seed, tmp_path / f"t.{suffix}")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.some_cases(1)
def test_a_copy_gets_the_same_decisions(tmp_path, seed):
    frame = random_table(seed, 120)[0]
    policy = mr.fit(frame, "risk", effort="low", independent=True)
    new = ["decision", "expected_loss"]
    for suffix in FORMATS:
        back = copy(read_table(frame), tmp_path / f"t.{suffix}")
        assert policy.decide(back)[new].equals(policy.decide(frame)[new])


@pytest.mark.parametrize("suffix", FORMATS)
def test_any_text_comes_back(tmp_path, suffix):
    table = read_table({"n": range(len(TEXTS)), "=A1": TEXTS})
    assert copy(table, tmp_path / f"t.{suffix}").texts("=A1") == TEXTS


def test_a_sheet_keeps_instants_ids_and_every_digit(tmp_path):
    late = pl.Series([datetime(2024, 1, 31, 23, 30)] * 2).dt.replace_time_zone("America/New_York")
    ids = ["12345678901234567891", "12345678901234567892"]
    columns = {"at": late, "id": list(map(Decimal, ids)), "x": [0.1 + 0.2, 1 / 3]}
    back = copy(read_table(pl.DataFrame(columns)), tmp_path / "t.xlsx")
    assert (
        back.source.dates("at")[0].values[0] == datetime(2024, 2, 1, 4, 30, tzinfo=UTC).timestamp()
    )
    assert (back.texts("id"), back.numbers("x").tolist()) == (ids, columns["x"])


@pytest.mark.parametrize("suffix", FORMATS)
def test_uuids_and_times_are_written_as_people_read_them(tmp_path, suffix):
    key = uuid.uuid5(uuid.NAMESPACE_OID, "1")
    frame = pl.DataFrame({"key": [key.bytes], "raw": [b"abc"], "at": [time(9, 30, 0, 5000)]})
    back = copy(read_table(frame), tmp_path / f"t.{suffix}")
    assert back.series("key").to_list() == [str(key)]
    assert (back.texts("raw"), back.texts("at")) == (["abc"], ["09:30:00.005"])
