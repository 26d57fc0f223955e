import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from minrisk.models import ConstantClassifier, NeighborsClassifier


def test_the_constant_is_the_weighted_shares():
    model = ConstantClassifier().fit([[1], [2], [3]], ["b", "a", "b"], [1, 2, 5])
    assert_allclose(model.predict_proba([[np.nan]]), [[0.25, 0.75]])


@pytest.mark.parametrize("columns", [2, 20])
def test_votes_are_scikit_learns_plus_one_split_by_the_shares(columns):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, columns)) * np.logspace(0, 4, columns), rng.integers(3, size=100)
    Z = StandardScaler().fit(X[:100]).transform(X)
    votes = 7 * KNeighborsClassifier(7).fit(Z[:100], y).predict_proba(Z[100:])
    ours = NeighborsClassifier(7).fit(X[:100], y).predict_proba(X[100:])
    assert_allclose(ours, (votes + np.bincount(y) / 100) / 8)


def test_every_tied_row_votes():
    model = NeighborsClassifier(1).fit(np.eye(50), [0] * 10 + [1] * 40)
    assert_allclose(model.predict_proba(np.zeros((1, 50))), [[0.2, 0.8]])


def test_light_rows_vote_until_their_weight_is_enough():
    model = NeighborsClassifier(3).fit(np.c_[:100], np.arange(100) >= 20, np.full(100, 0.1))
    assert_allclose(model.predict_proba([[0]]), [[2.2 / 4, 1.8 / 4]])
