import numpy as np
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

from minrisk.models import MixtureDiscriminant

CORNERS = 4.0 * np.array([[0, 0], [1, 1], [0, 1], [1, 0]])


def crossed(n, seed=0):
    """Each class holds two opposite corners of a square."""
    rng = np.random.default_rng(seed)
    corner = rng.choice(4, n, p=[0.35, 0.35, 0.15, 0.15])
    return CORNERS[corner] + rng.normal(size=(n, 2)), corner // 2


def test_it_nears_the_true_probabilities():
    model, (X, _) = MixtureDiscriminant().fit(*crossed(1500)), crossed(2000, seed=1)
    X[:200, 0] = np.nan
    logs = np.nansum(stats.norm.logpdf(X[:, None] - CORNERS), axis=2) + np.log([7, 7, 3, 3])
    true = special.softmax(logs, axis=1)[:, 2:].sum(axis=1)
    assert [each.n_components for each in model.mixtures_] == [2, 2]
    assert np.abs(model.predict_proba(X)[:, 1] - true).mean() < 0.015


def test_with_one_component_it_is_bayes_rule_on_two_gaussians():
    X, y = crossed(300)
    parts = [
        stats.multivariate_normal(X[y == c].mean(0), np.cov(X[y == c].T, ddof=0)) for c in (0, 1)
    ]
    logs = np.log(np.bincount(y)) + np.column_stack([part.logpdf(X) for part in parts])
    found = MixtureDiscriminant(1, reg_covar=0).fit(X, y).predict_proba(X)
    assert_allclose(found, special.softmax(logs, axis=1), atol=1e-9)


def test_units_offsets_and_weights():
    X, y = crossed(200)
    w, moved = np.random.default_rng(1).integers(0, 3, len(X)), X * [1e-6, 1] + [0, 1.7e9]
    plain = MixtureDiscriminant().fit(np.repeat(X, w, axis=0), np.repeat(y, w))
    weighted = MixtureDiscriminant().fit(moved, y, sample_weight=w)
    assert_allclose(weighted.predict_proba(moved), plain.predict_proba(X), atol=1e-4)


def test_a_column_that_is_constant_in_one_class_rules_nothing_out():
    X, y = crossed(200)
    model = MixtureDiscriminant().fit(np.c_[X, y * (np.arange(200) % 2)], y)
    assert model.predict_proba([[0, 0, 1]])[0, 0] > 0.5


def test_a_class_of_one_row_does_not_keep_it():
    X, y = crossed(200)
    y[0] = 2
    assert MixtureDiscriminant().fit(X, y).mixtures_[2].means_[0] == approx(X.mean(axis=0))
