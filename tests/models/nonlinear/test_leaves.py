"""One row's way through the trees, against LightGBM's own."""

import lightgbm
import numpy as np
import pytest

from minrisk.models import BoostedRegressor
from minrisk.models.nonlinear.leaves import Leaves

KINDS = {
    "regression": {"objective": "regression", "num_leaves": 90},
    "classes": {"objective": "multiclass", "num_class": 3},
    "forest": {"boosting": "rf", "bagging_fraction": 0.6, "bagging_freq": 1},
    "stumps of one leaf": {"min_gain_to_split": 1e9},
}


def rows(rng, count):
    X = np.column_stack(
        [rng.normal(size=(count, 3)).round(1), rng.integers(0, [3, 70], (count, 2))]
    )
    X[rng.random(X.shape) < [0.1, 0, 0, 0.1, 0]] = np.nan
    return X


@pytest.mark.parametrize("kind", KINDS)
def test_the_sums_are_lightgbms_to_the_last_bit(kind):
    rng = np.random.default_rng(0)
    X = rows(rng, 1500)
    y = np.nan_to_num(X, nan=2).sum(axis=1).round() % 3
    params = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 3}
    data = lightgbm.Dataset(X, y, categorical_feature=[3, 4])
    booster = lightgbm.train(params | KINDS[kind], data, 12)
    new = rows(rng, 400)
    odd = rng.choice([np.nan, 0, -1, -0.5, 2.5, 64, 1e6], new.shape)
    new = np.where(rng.random(new.shape) < 0.2, odd, new)
    leaves = Leaves.of(booster.model_to_string())
    expected = booster.predict(new, raw_score=True, num_threads=1).reshape(len(new), -1)
    np.testing.assert_array_equal(leaves(new), expected)


def test_an_estimator_gives_a_row_alone_what_it_gives_it_among_many():
    rng = np.random.default_rng(0)
    X = rows(rng, 600) * [1e-3, 50, 1, 1, 1] + [0, 1e6, 0, 0, 0]
    y = np.nan_to_num(X[:, 0] * 1e3) + (X[:, 1] > 1e6) + X[:, 4] % 3
    model = BoostedRegressor(n_estimators=30, categorical_features=[3, 4]).fit(X, y)
    X[:5, 1] = -1e200, 1e200, 0, np.nan, 1e6
    np.testing.assert_array_equal([model.predict(row[None])[0] for row in X], model.predict(X))
