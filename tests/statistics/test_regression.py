from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minrisk.errors import InputError
from minrisk.statistics import RegressionStatistic


def table(collinear):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * [1e-6, 1, 1e6, 0] + [0, 5, 0, 0.1]
    if collinear:
        X = np.column_stack([X, np.eye(3)[rng.integers(3, size=60)]])
    return X, rng.normal(size=(60, 2)), rng.integers(4, size=60)


@pytest.mark.parametrize("collinear", [False, True])
@pytest.mark.parametrize("parts", [1, 2, 60])
def test_merged_weighted_parts_give_the_moments_of_repeated_rows(collinear, parts):
    X, y, w = table(collinear)
    pieces = np.array_split(np.arange(60), parts)
    merged = reduce(
        RegressionStatistic.merge, [RegressionStatistic.of(X[i], y[i], w[i]) for i in pieces]
    )
    rows = np.column_stack([X, y]).repeat(w, axis=0)
    scale = np.abs(rows).max(axis=0)
    factor = merged.factor / scale
    assert merged.count == w.sum()
    assert_allclose(merged.mean, rows.mean(axis=0), rtol=1e-12)
    assert_allclose(factor.T @ factor / w.sum(), np.cov((rows / scale).T, ddof=0), atol=1e-14)
    assert not np.tril(factor, -1).any()
    assert merged.std[3] == 0


def test_merging_timestamps_loses_no_digits():
    x = np.arange(21.0)[:, None] ** 2
    a, b = (RegressionStatistic.of(x[i] + 1.7e9, x[i, 0]) for i in np.split(np.arange(21), [6]))
    assert_allclose(a.merge(b).std, x.std(), rtol=1e-14)


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_a_column_that_is_a_sum_of_others_up_to_rounding_adds_no_rank(offset):
    X = np.random.default_rng(0).normal(size=(200, 2))
    nearly_constant = np.tile([0.3, 0.1 + 0.2], 100)
    X = np.column_stack([X, X.sum(axis=1), nearly_constant]) + offset
    assert RegressionStatistic.of(X, X[:, 0]).spectrum().rank == 2


def test_bad_input_is_named():
    X, y, w = table(False)
    with pytest.raises(InputError, match="same inputs and targets"):
        RegressionStatistic.of(X, y).merge(RegressionStatistic.of(X, y[:, 0]))
    with pytest.raises(InputError, match="shape"):
        RegressionStatistic.of(X, y[1:])
    with pytest.raises(InputError, match="weight"):
        RegressionStatistic.of(X, y, -w)
    with pytest.raises(InputError, match="finite"):
        RegressionStatistic.of(X, y * np.nan)
    with pytest.raises(InputError, match="at least one row"):
        RegressionStatistic.of(X, y, 0 * w).spectrum()
