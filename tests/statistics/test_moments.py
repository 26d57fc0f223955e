from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from minrisk.errors import InputError
from minrisk.statistics import Moments, Tally

rng = np.random.default_rng(0)
X, W = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 3)), rng.integers(0, 4, 40)


def assert_same(a, b):
    for name in ("count", "mean", "scatter"):
        assert_allclose(getattr(a, name), getattr(b, name), rtol=1e-12)


def test_agrees_with_numpy_on_repeated_rows():
    rows = np.repeat(X, W, axis=0)
    assert_allclose(Moments.of(X, W).mean, rows.mean(axis=0))
    assert_allclose(Moments.of(X, W).covariance, np.cov(rows.T, bias=True))
    assert_allclose(Moments.of(X, W).variance, rows.var(axis=0))
    assert_allclose(Moments.of(X, W, diagonal=True).variance, rows.var(axis=0))


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("cut", [0, 1, 17, 40])
def test_merged_parts_equal_one_pass(diagonal, cut):
    a, b = (Moments.of(X[s], W[s], diagonal=diagonal) for s in (slice(cut), slice(cut, None)))
    assert_same(a.merge(b), Moments.of(X, W, diagonal=diagonal))


@pytest.mark.parametrize("parts", [1, 7, 1001])
def test_nist_numacc4(parts):
    values = np.array([10000000.2] + [10000000.1, 10000000.3] * 500)
    moments = reduce(Moments.merge, map(Moments.of, np.array_split(values, parts)))
    assert moments.mean == pytest.approx(10000000.2, rel=1e-14)
    assert np.sqrt(moments.scatter / (moments.count - 1)) == pytest.approx(0.1, rel=1e-8)


def test_a_constant_column_has_exactly_no_scatter():
    rows = np.full((40, 1), 1.7e9 + 0.1)
    assert Moments.of(rows, W / 7).merge(Moments.of(rows[:3])).scatter == 0


def test_diagonal_moments_pass_over_nan():
    moments = Moments.of([[1, np.nan, np.nan], [3, 5, np.nan]], diagonal=True)
    assert_same(moments, Moments(np.array([2, 1, 0]), np.array([2, 5, 0]), np.array([2, 0, 0])))


@pytest.mark.parametrize(
    "call",
    [
        lambda: Moments.of([[np.nan]]),
        lambda: Moments.of([np.inf]),
        lambda: Moments.of([1], [-1]),
        lambda: Moments.of(X).merge(Moments.of(X[:, :2])),
        lambda: Moments.of(X).merge(Moments.of(X, diagonal=True)),
    ],
)
def test_bad_input(call):
    with pytest.raises(InputError):
        call()


def test_tallies_merge():
    first = Tally.of(np.array([5, 2, np.nan, 9]), np.array([1.0, 2, 3, 0]))
    merged = first.merge(Tally.of(np.array([5.0, 7]), np.ones(2)))
    assert_array_equal(merged.values, [2, 5, 7])
    assert_array_equal(merged.count(np.array([0, 2, 5, 7, 9, np.nan])), [0, 2, 2, 1, 0, 0])
