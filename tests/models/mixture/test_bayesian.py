import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats
from sklearn import mixture as peer
from sklearn.metrics import adjusted_rand_score

from minrisk.models import BayesianGaussianMixture
from minrisk.models.mixture.bayesian import Variational
from minrisk.models.mixture.em import climb
from minrisk.models.mixture.rows import Rows
from minrisk.models.mixture.search import seeded


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


@pytest.mark.parametrize("shape", ["full", "diag"])
def test_the_same_prior_gives_scikit_learns_posterior(shape, groups):
    X, full = standardised(groups(gap=7)[0]), shape == "full"
    ours = BayesianGaussianMixture(3, shape, reg_covar=0, tol=1e-13).fit(X)
    theirs = peer.BayesianGaussianMixture(
        n_components=3,
        covariance_type=shape,
        weight_concentration_prior_type="dirichlet_distribution",
        mean_precision_prior=0.01,
        degrees_of_freedom_prior=4 if full else 2.000001,  # it asks for more than 2
        covariance_prior=0.2 * (np.eye(3) if full else np.ones(3)),
        reg_covar=0,
        tol=1e-10,
        random_state=0,
    ).fit(X)
    order = np.argsort(theirs.means_[:, 0])
    for name in "weights_", "means_", "covariances_":
        assert_allclose(getattr(ours, name), getattr(theirs, name)[order], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_bound_rises_at_every_step(form, missing, groups):
    X, rng = groups(gap=3)[0], np.random.default_rng(0)
    X[rng.random(X.shape) < missing] = np.nan
    rows = Rows.of(X, np.ones(len(X)), 5)
    step, bounds = Variational(rows, form, 0, 0.2), []
    g = seeded(step, 5, 1, rng)
    for _ in range(40):
        run = climb(rows, g, step, 0, 1)
        g = run.gaussians
        bounds.append(run.objective[0])
    assert np.diff(bounds).min() > -1e-9 and bounds[-1] > bounds[0] + 1


def log_evidence(Z, shape):
    """Of one Gaussian. Given the covariance, a column is normal with this one between its rows."""
    (n, d), between = Z.shape, np.eye(len(Z)) + 100
    if shape == "diag":
        return stats.multivariate_t(shape=0.1 * between, df=2).logpdf(Z.T).sum()
    if shape == "spherical":
        shared = np.kron(np.eye(d), 0.1 * between)
        return stats.multivariate_t(shape=shared, df=2 * d).logpdf(Z.T.ravel())
    after = 0.2 * np.eye(d) + Z.T @ np.linalg.solve(between, Z)
    gammas = special.multigammaln((d + 1 + n) / 2, d) - special.multigammaln((d + 1) / 2, d)
    volumes = (d + 1) * d * np.log(0.2) - (d + 1 + n) * np.linalg.slogdet(after)[1]
    return gammas + (volumes - d * np.linalg.slogdet(np.pi * between)[1]) / 2


def test_with_one_component_the_bound_is_the_evidence(form, groups):
    X, _ = groups(30)
    expected = log_evidence(standardised(X), form) - len(X) * np.log(X.std(axis=0)).sum()
    assert BayesianGaussianMixture(1, form, reg_covar=0).fit(X).lower_bound_ == approx(expected)


def test_spare_components_are_left_empty_and_last(groups):
    X, labels = groups(gap=8)
    model = BayesianGaussianMixture(8).fit(X)
    assert model.weights_[3:] == approx(1 / 8 / (len(X) + 1), rel=1e-3)
    assert adjusted_rand_score(labels, model.predict(X)) == 1


@pytest.mark.slow
def test_many_rows_show_groups_that_a_sample_does_not():
    rng, labels = np.random.default_rng(0), np.arange(100_000) % 2
    X = (rng.normal(size=len(labels)) + 1.5 * labels)[:, None]
    assert BayesianGaussianMixture(3).fit(X).weights_ == approx([0.5, 0.5, 0], abs=0.1)
