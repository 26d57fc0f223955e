import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.distance import pdist
from sklearn import decomposition
from sklearn.base import clone
from sklearn.decomposition._pca import _assess_dimension
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from minrisk import InputError
from minrisk.models import PCA, FisherProjection, ProbabilisticPCA, RandomProjection
from minrisk.models.reduction.evidence import log_evidences

MODELS = [PCA(), RandomProjection(), FisherProjection(), ProbabilisticPCA(1), ProbabilisticPCA()]
close = np.testing.assert_allclose


def factors(n=300, d=7, k=3, missing=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, k)) @ rng.normal(size=(k, d)) + 0.3 * rng.normal(size=(n, d))
    return np.where(rng.random(X.shape) < missing, np.nan, X)


def classes(X):
    return np.digitize(X[:, 0] + np.random.default_rng(1).normal(size=len(X)), [-1, 1])


def covariance(model):
    U, noise = model.components_, model.noise_variance_
    return U.T * (model.explained_variance_ - noise) @ U + noise * np.eye(U.shape[1])


@pytest.mark.slow
@parametrize_with_checks(MODELS[:4])
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(300, 7), (12, 400)])
def test_pca_is_scikit_learns_in_one_pass_or_many(shape):
    X = factors(*shape)
    theirs, streamed = decomposition.PCA(4, svd_solver="full").fit(X), PCA(4)
    for part in np.split(X, [1, 3, 6, 10]):
        streamed.partial_fit(part)
    first = PCA(4).fit(X[:5])
    for ours in (PCA(4).fit(X), streamed, first.merge(PCA(4).fit(X[5:]))):
        for name in ("components_", "explained_variance_", "explained_variance_ratio_"):
            close(getattr(ours, name), getattr(theirs, name), atol=1e-9)
        back = ours.inverse_transform(ours.transform(X))
        close(back, theirs.inverse_transform(theirs.transform(X)), atol=1e-9)
    close(first.mean_, X[:5].mean(axis=0))


@pytest.mark.slow
def test_pca_never_squares_a_wide_table():
    model = PCA(3).fit(factors(20, 100_000))
    assert model.explained_variance_ratio_.sum() > 0.9


def test_pca_keeps_small_columns_beside_large_ones():
    X = factors(d=3) * [1e6, 1, 1e-6]
    exact = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)
    close(PCA().fit(X).singular_values_, exact, rtol=1e-4)


def test_merging_needs_the_same_columns():
    with pytest.raises(InputError, match="same columns"):
        PCA().fit(factors(d=4)).merge(PCA().fit(factors(d=5)))


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_units_and_offsets(model, scale, offset):
    X = factors(missing=0.1 * isinstance(model, ProbabilisticPCA))
    y = classes(factors())
    unit = scale if isinstance(model, PCA | RandomProjection) else 1
    moved = clone(model).fit_transform(X * scale + offset, y) / unit
    close(moved, clone(model).fit_transform(X, y), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_weights_are_repeats(model):
    X = factors(missing=0.1 * isinstance(model, ProbabilisticPCA))
    y, w = classes(factors()), np.random.default_rng(2).integers(0, 4, len(X))
    repeated = clone(model).fit(X.repeat(w, 0), y.repeat(w))
    close(clone(model).fit(X, y, sample_weight=w).transform(X), repeated.transform(X), atol=1e-7)


def test_random_projection_keeps_distances():
    X = factors(30, 2000, 30)
    close(pdist(RandomProjection(500).fit_transform(X)), pdist(X), rtol=0.15)


def test_fisher_is_scikit_learns():
    X = factors()
    ours, theirs = FisherProjection(), LinearDiscriminantAnalysis(solver="eigen")
    a, b = (model.fit_transform(X, classes(X)) for model in (ours, theirs))
    close(np.abs(a), np.abs(b - b.mean(axis=0)), atol=1e-6)
    close(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_fisher_on_a_wide_table_parts_new_rows():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = rng.normal(size=(80, 500)) + 0.6 * y[:, None]
    z = FisherProjection().fit(X[:30], y[:30]).transform(X[30:])[:, 0]
    assert abs(np.corrcoef(z, y[30:])[0, 1]) > 0.95


def test_density_and_filling_are_those_of_the_gaussian():
    X = factors(missing=0.2)
    model = ProbabilisticPCA(2).fit(X)
    S, m = covariance(model), model.mean_
    for x, score, filled in zip(X[:20], model.score_samples(X), model.impute(X), strict=False):
        o = ~np.isnan(x)
        close(score, stats.multivariate_normal(m[o], S[o][:, o]).logpdf(x[o]))
        close(filled, m + S[:, o] @ np.linalg.solve(S[o][:, o], (x - m)[o]))


@pytest.mark.slow
def test_em_reaches_the_maximum_that_an_optimiser_finds():
    X = factors(80, 3, 1, missing=0.2)
    X = X[~np.isnan(X).all(axis=1)]
    seen = ~np.isnan(X)

    def loss(p):
        S = np.outer(p[3:6], p[3:6]) + np.exp(p[6]) * np.eye(3)
        return -sum(
            stats.multivariate_normal(p[:3][o], S[o][:, o])
            .logpdf(X[(seen == o).all(axis=1)][:, o])
            .sum()
            for o in np.unique(seen, axis=0)
        )

    best = optimize.minimize(loss, [0, 0, 0, 1, 1, 1, 0])
    close(ProbabilisticPCA(1).fit(X).score_samples(X).sum(), -best.fun, atol=1e-3)


def test_evidence_is_scikit_learns():
    values = np.array([9, 5, 2.5, 1.2, 0.6, 0.3])
    theirs = [_assess_dimension(values, k, 200) for k in range(1, 6)]
    close(np.diff(log_evidences(values, 200, 6)[1:]), np.diff(theirs))


@pytest.mark.slow
@pytest.mark.parametrize("k", [0, 3])
@pytest.mark.parametrize(("n", "d", "missing"), [(300, 9, 0), (300, 9, 0.2), (25, 800, 0)])
def test_evidence_finds_the_dimension(n, d, k, missing):
    X = factors(n, d, k, missing)
    model = ProbabilisticPCA().fit(X)
    assert model.transform(X).shape == (n, k)
    assert model.dimension_weights_.sum() == pytest.approx(1)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_exactly_dependent_columns(missing):
    X = factors(d=2) @ [[1, 0, 1, 2], [0, 1, 1, -1]]
    gaps = np.where(np.random.default_rng(3).random(X.shape) < missing, np.nan, X)
    model = ProbabilisticPCA().fit(gaps)
    assert model.n_components_ == 2
    assert np.isfinite(model.score_samples(gaps)).all()
    assert np.median(np.abs(model.impute(gaps) - X).max(axis=1)) < 1e-3
