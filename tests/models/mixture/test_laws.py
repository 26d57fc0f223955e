"""What holds for every mixture estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import InputError
from minrisk.models import BayesianGaussianMixture, GaussianMixture, MixtureDiscriminant

KINDS = pytest.mark.parametrize("kind", [GaussianMixture, BayesianGaussianMixture])


@pytest.mark.slow
@parametrize_with_checks(
    [GaussianMixture(2, n_init=2), BayesianGaussianMixture(2, n_init=1), MixtureDiscriminant(2)]
)
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.slow
@KINDS
def test_weights_equal_repeats_in_any_order(kind, form, groups):
    X, _ = groups(120)
    X[::9, 1] = np.nan
    w = np.random.default_rng(1).integers(0, 4, len(X))
    weighted = kind(3, form, n_init=2).fit(X, sample_weight=w)
    repeated = kind(3, form, n_init=2).fit(np.repeat(X, w, axis=0)[::-1])
    assert_allclose(weighted.covariances_, repeated.covariances_, atol=1e-7)
    assert_allclose(weighted.score_samples(X), repeated.score_samples(X), atol=1e-6)


def test_weights_equal_repeats_when_starts_are_found_on_a_sample(groups):
    X, _ = groups(3000, gap=2)
    w = np.random.default_rng(1).integers(1, 3, len(X))
    model = GaussianMixture(3, n_init=1, max_iter=1)
    assert_allclose(model.fit(X, sample_weight=w).means_, model.fit(np.repeat(X, w, 0)).means_)


@KINDS
def test_weights_that_sum_to_one_are_shares(kind, groups):
    X, _ = groups()
    shares = kind(3).fit(X, sample_weight=np.full(len(X), 1 / len(X)))
    assert_allclose(shares.covariances_, kind(3).fit(X).covariances_, atol=1e-7)


@pytest.mark.slow
@KINDS
def test_units_and_offsets(kind, form, groups):
    X, _ = groups()
    X[::9, 1] = np.nan
    scale, offset = np.array([1e-6, 1e6, 1]), np.array([0, 0, 1.7e9])
    plain, moved = (kind(3, form, n_init=2).fit(each) for each in (X, X * scale + offset))
    assert_allclose(moved.predict_proba(X * scale + offset), plain.predict_proba(X), atol=1e-4)
    assert_allclose((moved.means_ - offset) / scale, plain.means_, atol=1e-4)
    volume = ~np.isnan(X) @ np.log(scale)
    assert_allclose(moved.score_samples(X * scale + offset) + volume, plain.score_samples(X), 1e-4)


@pytest.mark.slow
@KINDS
@pytest.mark.parametrize("filler", [7.0, np.nan])
def test_a_column_that_says_nothing_changes_no_cluster(kind, form, filler, groups):
    X, _ = groups(gap=8)
    wider = np.c_[X, np.full(len(X), filler)]
    assert np.array_equal(kind(3, form).fit_predict(wider), kind(3, form).fit_predict(X))


@pytest.mark.slow
@KINDS
def test_ties_do_not_collapse(kind, form):
    X = np.random.default_rng(0).normal(size=(200, 2)).round() * [1, 0.1]
    model = kind(5, form, reg_covar=0, n_init=2).fit(X)
    units = model.covariances_ / (np.outer([1, 0.1], [1, 0.1]) if form in ("full", "tied") else 1)
    least = np.linalg.eigvalsh(units) if form in ("full", "tied") else units / [1, 0.01]
    assert least.min() > 0.25 - 1e-9


@KINDS
def test_samples_follow_the_fit(kind, form, groups):
    model = kind(3, form, n_init=1).fit(groups()[0])
    X, labels = model.sample(30_000)
    assert_allclose(np.bincount(labels) / len(X), model.weights_, atol=0.01)
    assert_allclose(X[labels == 0].mean(axis=0), model.means_[0], atol=0.06)
    covariance = model.covariances_ if form == "tied" else model.covariances_[0]
    covariance = np.diag(covariance) if covariance.ndim == 1 else covariance
    assert_allclose(np.cov(X[labels == 0].T), covariance, atol=0.1)


@pytest.mark.parametrize("kind", [GaussianMixture, BayesianGaussianMixture, MixtureDiscriminant])
def test_far_and_empty_rows(kind, groups):
    X, labels = groups()
    model = kind(3).fit(X, labels)
    new = np.array([[1e300, 0, -1e300], [np.nan] * 3, X[0]])
    p = model.predict_proba(new)
    assert p.sum(axis=1) == approx(1)
    assert p[1] == approx(model.priors_ if kind is MixtureDiscriminant else model.weights_)


@KINDS
@pytest.mark.parametrize(
    ("options", "X", "w", "cause"),
    [
        ({"n_components": 0}, [[0], [1]], None, "n_components"),
        ({"n_components": 1.5}, [[0], [1]], None, "whole number"),
        ({"covariance_type": "ful"}, [[0], [1]], None, "'full'"),
        ({"reg_covar": -1}, [[0], [1]], None, "reg_covar"),
        ({}, [[np.nan], [np.nan]], None, "every cell"),
        ({}, [[0], [1e200]], None, "units"),
        ({}, [[0], [1]], [1, -1], "sample_weight"),
        ({}, [[0], [1]], [0, 0], "zero"),
    ],
)
def test_bad_input(kind, options, X, w, cause):
    with pytest.raises(InputError, match=cause):
        kind(**options).fit(X, sample_weight=w)
