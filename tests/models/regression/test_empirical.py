import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from minrisk.losses import as_loss
from minrisk.models import ConstantRegressor, NeighborsRegressor


@pytest.mark.parametrize(
    "name", ["squared", "absolute", "under=4,over=1", "zero-one", lambda a, y: np.abs(a - y) ** 3]
)
def test_no_constant_beats_the_best_constant(table, name):
    (X, y, w), loss = table, as_loss(name)
    action, cost = loss.decide(ConstantRegressor().fit(X, y, w).predict_dist(X[:3]))
    assert action.shape == cost.shape == (3,)
    assert_allclose(cost, np.average(loss(action[0], y), weights=w))
    others = np.average(loss(np.arange(400)[:, None] / 10, y), axis=1, weights=w)
    assert cost[0] <= others.min() + 1e-9


def test_the_constant_predictive_keeps_one_list_for_all_rows():
    y = np.arange(100_001.0)
    dist = ConstantRegressor().fit(y[:, None], y).predict_dist(y[:, None])
    assert_allclose(dist.cdf(y), (y + 1) / len(y))
    assert dist[:5].ppf(0.5).tolist() == [50_000] * 5


def test_neighbours_agree_with_scikit_learn(table):
    X, y, _ = table
    scaler = StandardScaler().fit(X[:80])
    peer = KNeighborsRegressor(7).fit(scaler.transform(X[:80]), y[:80])
    nearest = y[peer.kneighbors(scaler.transform(X[80:]))[1]]
    dist = NeighborsRegressor(7).fit(X[:80], y[:80]).predict_dist(X[80:])
    assert_allclose(dist.mean(), nearest.mean(axis=1))
    assert_allclose(dist.quantiles([0, 0.5, 1]), np.quantile(nearest, [0, 0.5, 1], axis=1))


def test_tied_neighbours_share_the_last_place():
    model = NeighborsRegressor(2).fit([[0], [1], [-1], [1], [5]], [10, 1, 2, 3, 99])
    assert_allclose(model.predict_dist([[0]]).pdf([10, 1, 2, 3]), np.array([3, 1, 1, 1]) / 6)


def test_a_crowd_of_ties_keeps_its_mean_and_quantiles():
    y = np.sort(np.random.default_rng(0).exponential(size=4000))
    X = np.repeat([[0], [1]], 2000, axis=0)
    dist = NeighborsRegressor().fit(X, y).predict_dist([[0], [1]])
    assert dist.values.shape[1] <= 256
    assert_allclose(dist.mean(), y.reshape(2, -1).mean(axis=1))
    assert_allclose(dist.ppf(0.5), np.median(y.reshape(2, -1), axis=1), rtol=0.02)


def test_fewer_rows_than_neighbours():
    assert_allclose(NeighborsRegressor(9).fit([[0], [1]], [2, 4]).predict([[0]]), 3)
