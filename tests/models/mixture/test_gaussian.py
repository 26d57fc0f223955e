import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, special, stats
from sklearn import mixture as peer
from sklearn.metrics import adjusted_rand_score

from minrisk import InputError
from minrisk.models import GaussianMixture


@pytest.mark.parametrize(
    ("name", "unit", "shape"), [("faithful", 1, "tied"), ("galaxies", 1000, "full")]
)
def test_every_seed_reaches_mclust(data, name, unit, shape):
    index = json.loads((data / "index.json").read_text())
    entry = next(each for each in index if each["file"] == f"{name}.csv")
    published = entry["published"]["best_mixture"]
    X = pl.read_csv(data / f"{name}.csv").to_numpy() / unit
    for seed in range(10):
        model = GaussianMixture(3, shape, reg_covar=0, random_state=seed).fit(X)
        assert model.score(X) * len(X) == approx(published["loglik"], abs=0.05)
    assert model.n_parameters_ == published["df"]
    assert model.bic(X) == approx(-published["bic"], abs=0.1)


@pytest.mark.slow
def test_penguins_fall_into_their_species(data):
    table = pl.read_csv(data / "penguins.csv", null_values="NA").drop_nulls("body_mass_g")
    X = table.select(pl.selectors.ends_with("_mm", "_g")).to_numpy()
    for seed in range(10):
        found = GaussianMixture(3, random_state=seed).fit_predict(X)
        assert adjusted_rand_score(table["species"], found) >= 0.95


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_same_start_gives_scikit_learns_fit(form, groups):
    X, _ = groups(gap=3)
    X = X / X.std(axis=0) * 3  # so that "spherical" means the same
    shapes = {"full": np.tile(np.eye(3), (3, 1, 1)), "tied": np.eye(3), "diag": np.ones((3, 3))}
    start = {"weights_init": [0.2, 0.3, 0.5], "means_init": X[:3], "reg_covar": 0, "tol": 0}
    start |= {"precisions_init": shapes.get(form, np.ones(3)) / 9, "covariance_type": form}
    ours, theirs = (
        kind(3, max_iter=15, **start).fit(X) for kind in (GaussianMixture, peer.GaussianMixture)
    )
    assert_allclose(ours.means_, theirs.means_, atol=1e-8)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-8)
    assert (ours.bic(X), ours.aic(X)) == approx((theirs.bic(X), theirs.aic(X)))
    assert ours.log_likelihood_ == approx(theirs.score(X) * len(X))
    assert (ours.n_iter_, ours.converged_) == (15, False)


def test_the_ridge_is_c_over_n_on_standardised_columns(groups):
    X = groups(50)[0] * [1, 10, 100]
    expected = np.cov(X.T, bias=True) + 2 / 50 * np.diag(X.var(axis=0))
    assert_allclose(GaussianMixture(reg_covar=2).fit(X).covariances_[0], expected)


def marginal_logs(X, weights, means, covariances):
    logs, seen = np.zeros(len(X)), ~np.isnan(X)
    for has in np.unique(seen[seen.any(axis=1)], axis=0):
        rows = (seen == has).all(axis=1)
        parts = [
            np.log(w) + stats.multivariate_normal(m[has], c[has][:, has]).logpdf(X[rows][:, has])
            for w, m, c in zip(weights, means, covariances, strict=True)
        ]
        logs[rows] = special.logsumexp(parts, axis=0)
    return logs


@pytest.mark.slow
def test_with_missing_cells_the_fit_is_a_peak_of_the_marginal_likelihood(form, groups):
    X, _ = groups(300)
    X[np.random.default_rng(1).random(X.shape) < 0.25] = np.nan
    model = GaussianMixture(2, form, tol=1e-13, n_init=2).fit(X)
    C = model.covariances_
    C = np.broadcast_to(C if form in ("full", "tied") else C[..., None] * np.eye(3), (2, 3, 3))
    logs = marginal_logs(X, model.weights_, model.means_, C)
    assert_allclose(model.score_samples(X), logs, atol=1e-9)
    assert model.log_likelihood_ == approx(logs.sum())

    def moved(step):
        A = step[6:].reshape(2, 3, 3)
        A = {"full": A, "tied": A[:1], "diag": A * np.eye(3)}.get(form, A[:, :1, :1] * np.eye(3))
        covariances = (np.eye(3) + A) @ C @ (np.eye(3) + A).mT
        return marginal_logs(X, model.weights_, model.means_ + step[:6].reshape(2, 3), covariances)

    assert_allclose(optimize.approx_fprime(np.zeros(24), lambda s: moved(s).mean()), 0, atol=1e-5)


def test_cells_missing_by_another_column_give_the_regression_estimate():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    y, seen = 2 * x + noise, x < 0.3
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    model = GaussianMixture(tol=1e-14).fit(np.c_[x, np.where(seen, y, np.nan)])
    assert model.means_[0, 1] == approx(intercept + slope * x.mean(), abs=1e-5)
    assert model.covariances_[0, 0, 1] == approx(slope * x.var(), abs=1e-5)


def test_a_heap_of_zeros_is_no_spike():
    X = np.r_[np.zeros(100), np.random.default_rng(0).normal(5, 1, 200)][:, None]
    model = GaussianMixture(2).fit(X)
    assert model.weights_ == approx([1 / 3, 2 / 3], abs=0.01)
    assert model.covariances_.min() > 0.01


@pytest.mark.slow
def test_the_starts_find_every_group_of_many():
    rng = np.random.default_rng(0)
    labels = rng.choice(9, 900, p=np.arange(1, 10) / 45)
    X = 7 * np.c_[labels // 3, labels % 3] + rng.normal(size=(900, 2))
    for seed in range(3):
        found = GaussianMixture(9, random_state=seed).fit_predict(X)
        assert adjusted_rand_score(labels, found) > 0.99


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_components": 4}, "4 distinct rows; there are 3"),
        ({"means_init": [[0]]}, "means_init"),
        ({"weights_init": [0.5]}, "sum to 1"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "positive definite"),
    ],
)
def test_bad_starts(options, cause):
    with pytest.raises(InputError, match=cause):
        GaussianMixture(**options).fit([[0, 1], [1, 0], [3, 3], [3, 3]])
