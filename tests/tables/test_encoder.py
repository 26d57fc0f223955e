import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minrisk.errors import InputError
from minrisk.tables import Encoder, infer_schema, read_table

X = np.random.default_rng(0).normal(size=200).round(2)


def fit(**columns):
    table = read_table(columns)
    return Encoder.fit(table, infer_schema(table, table.names))


def encode(encoder, **columns):
    return encoder.encode(read_table(columns))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (60, 1.7e9), (1e300, 0)])
def test_numbers_are_standardised_whatever_their_units(scale, shift):
    x = scale * X + shift
    assert_array_equal(encode(fit(x=x), x=x).compact[:, 0], ((X - X.mean()) / X.std()).round(5))


def test_an_outlier_leaves_the_rest_alone():
    x = np.append(X, 1e15)
    z = encode(fit(x=x), x=x).dense[:, 0]
    assert z[:-1].std() == pytest.approx(1, abs=1e-4)
    assert z[:-1].max() < z[-1] < 100


def test_dense_columns():
    encoder = fit(
        x=[1, 3, None, None] * 3, c=["a", "a", "b", None] * 3, two=["u", "v", "u", "u"] * 3
    )
    new = encode(encoder, extra=[0, 0], two=["V", "w"], c=[None, "z"], x=[None, 3])
    assert_array_equal(new.compact, [[np.nan, 1, 1], [1, np.nan, np.nan]])
    assert_array_equal(new.dense, [[0, 1, 0, 1, 0, 0], [1, 0, 0.5, 0.25, 0.25, 0.75]])
    assert new.dense_sources.tolist() == [0, 0, 1, 1, 1, 2]
    assert new.categorical.tolist() == [False, True, True]
    assert_array_equal(new.take([1]).dense, new.dense[1:])
    assert [note[:18] for note in new.notes] == ["column 'c': 1 cell", "column 'two': 1 ce"]


def test_no_private_cell_is_stored():
    names = [f"secret{i}" for i in range(200)]
    table = read_table({"name": names, "c": names[:20] + ["a", "b"] * 90, "x": X, "one": [5] * 200})
    schema = infer_schema(table, table.names)
    encoder = Encoder.fit(table, schema)
    assert "secret" not in repr((schema, encoder))
    assert encoder.inputs == ("c", "x")
    assert encoder.features[0].levels == 3
    low, high = encoder.ranges["x"]
    assert X.min() - 1 < low < X.min() and X.max() < high < X.max() + 1


def test_many_categories_stay_narrow():
    cells = [f"c{i % 5000}" for i in range(20_000)]
    assert encode(fit(c=cells), c=cells).dense.shape == (20_000, 64)


def test_dates():
    hours = np.datetime64("2023-01-02T00") + 7 * np.arange(1400)
    encoder = fit(at=hours)
    assert [f.part for f in encoder.features] == ["time", "weekday", "sine", "cosine", "hour"]
    later = encode(encoder, at=["2030-01-07 05:00", "2050-01-03 05:00"]).compact
    assert_allclose(later[:, 0], np.sqrt(3), atol=0.06)  # the top of a uniform range
    assert encoder.features[1].keys[int(later[0, 1])] == "0"  # a Monday
    assert encoder.features[4].keys[int(later[0, 4])] == "5"
    assert encoder.without(f.name for f in encoder.features).inputs == ()


def test_a_constant_with_gaps_says_whether_it_is_filled():
    encoder = fit(x=[7.5, None] * 5)
    assert encode(encoder, x=[None, 7.5, 9]).compact[:, 0].tolist() == [0, 1, 1]


def test_no_usable_input():
    new = encode(fit(one=[1, 1, 1]), other=[1, 2])
    assert new.compact.shape == new.dense.shape == (2, 0)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"y": [1]}, "no column 'x'"),
        ({"x": [1, -np.inf]}, "row 2: '-inf' is infinite"),
        ({"x": ["1", "low", "high"]}, "row 2: 'low' is not a number"),
    ],
)
def test_bad_new_rows(columns, cause):
    with pytest.raises(InputError, match=cause):
        encode(fit(x=X), **columns)


def test_a_known_marker_or_unit_is_read_in_new_rows():
    encoder = fit(x=[*map(str, X), *["not asked"] * 50], y=[f"{i} kg" for i in range(250)])
    new = encode(encoder, x=["Not asked", "***"], y=["124.5 kg", "124.5"])
    assert_array_equal(new.compact, [[np.nan, 0], [np.nan, 0]])


def test_adult(data):
    table = read_table(data / "adult.csv")
    schema = infer_schema(table, table.names[:-1])
    assert list(schema.kinds.values()).count("number") == 6
    assert Encoder.fit(table, schema).encode(table).compact.shape == (len(table), 14)
