import numpy as np
import pytest
from sklearn import cluster
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import InputError
from minrisk.models import AgglomerativeClustering, KMeans

MODELS = [KMeans(3, n_init=3), AgglomerativeClustering(3)]


def blobs(n=240, gap=5.0):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    return gap * np.eye(3)[labels] + rng.normal(size=(n, 3)), labels


@pytest.mark.slow
@parametrize_with_checks(MODELS)
def test_conformance(estimator, check):
    check(estimator)


def test_k_means_reaches_scikit_learns_inertia():
    X, _ = blobs()
    ours, theirs = KMeans(3).fit(X), cluster.KMeans(3, n_init=10, random_state=0).fit(X)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert np.array_equal(ours.labels_, ours.predict(X))


def test_the_tree_is_scikit_learns():
    X, _ = blobs(gap=2)
    theirs = cluster.AgglomerativeClustering(4).fit_predict(X)
    assert adjusted_rand_score(AgglomerativeClustering(4).fit_predict(X), theirs) == 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets(model, scale, offset):
    X, _ = blobs()
    plain, moved = clone(model).fit(X), clone(model).fit(X * scale + offset)
    assert np.array_equal(plain.labels_, moved.labels_)
    assert np.array_equal(plain.predict(X), moved.predict(X * scale + offset))
    assert moved.inertia_ == pytest.approx(plain.inertia_ * scale**2, rel=1e-5, abs=0)


@pytest.mark.parametrize("model", MODELS)
def test_weights_are_repeats(model):
    X, _ = blobs(gap=2)
    w = np.random.default_rng(1).integers(0, 4, len(X))
    weighted, repeated = clone(model).fit(X, sample_weight=w), clone(model).fit(X.repeat(w, 0))
    assert np.array_equal(weighted.labels_.repeat(w), repeated.labels_)
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.slow
def test_agglomeration_of_a_large_table():
    X, labels = blobs(60_000, gap=7)
    assert adjusted_rand_score(AgglomerativeClustering(3).fit_predict(X), labels) > 0.99


@pytest.mark.parametrize("model", MODELS)
def test_predicting_needs_nothing_per_row(model):
    X, _ = blobs()
    fitted = clone(model).fit(X)
    labels = fitted.predict(X)
    del fitted.labels_
    assert max(np.size(value) for value in vars(fitted).values()) == 9
    assert np.array_equal(fitted.predict(X), labels)


def test_more_clusters_than_distinct_rows():
    with pytest.raises(InputError, match="at most 2"):
        KMeans(3).fit([[0.0], [1.0]] * 5)
