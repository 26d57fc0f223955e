import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.linear_model import PoissonRegressor
from sklearn.preprocessing import StandardScaler

from minrisk.errors import InputError
from minrisk.models import CountRegression


def test_poisson_agrees_with_scikit_learn(table):
    X, y, _ = table
    Z = StandardScaler().fit_transform(X)
    peer = PoissonRegressor(alpha=30 / len(y), solver="newton-cholesky", tol=1e-12).fit(Z, y)
    model = CountRegression("poisson", alpha=30).fit(X, y)
    assert_allclose(model.predict(X), peer.predict(Z), rtol=1e-8)
    assert_allclose(model.log_likelihood_, stats.poisson.logpmf(y, peer.predict(Z)).sum())
    assert model.n_parameters_ == 5


def test_negative_binomial_agrees_with_a_direct_search(table):
    X, y, w = table[0][:, :2], *table[1:]

    def cost(t):
        mean, size = np.exp(t[0] + X @ t[1:3]), 1 / t[3]
        return -w @ stats.nbinom.logpmf(y, size, size / (size + mean))

    best = optimize.minimize(cost, [2, 0, 0, 0.5], method="Nelder-Mead", tol=1e-8)
    model = CountRegression(alpha=0).fit(X, y, w)
    assert (model.family_, model.n_parameters_) == ("negative-binomial", 4)
    assert_allclose([model.intercept_, *model.coef_, model.dispersion_], best.x, rtol=1e-5)
    assert_allclose([model.log_likelihood_, w @ model.predict_dist(X).logpdf(y)], -best.fun)


@pytest.mark.parametrize("level", [3, 1e9])
@pytest.mark.parametrize("dispersion", [0, 0.2, 5])
def test_simulated_counts_are_recovered(level, dispersion):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(3000, 1))
    noise = rng.gamma(1 / dispersion, dispersion, 3000) if dispersion else 1
    model = CountRegression().fit(X, rng.poisson(level * np.exp(X[:, 0] / 2) * noise))
    assert_allclose([model.intercept_, *model.coef_], [np.log(level), 0.5], atol=0.12)
    assert_allclose(model.dispersion_, dispersion, rtol=0.15, atol=1e-9)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial"])
def test_extrapolation_stays_finite(table, family):
    X, y, _ = table
    dist = CountRegression(family).fit(X, y).predict_dist(1e9 * X[:5])
    assert np.isfinite([dist.var(), dist.ppf(0.9), dist.logpdf(3)]).all()


@pytest.mark.parametrize("family", ["poisson", "negative-binomial"])
def test_a_group_with_no_events_and_no_penalty(table, family):
    X, y, _ = table
    model = CountRegression(family, alpha=0).fit(X[:, 2:3], y * X[:, 2])
    assert_allclose(model.predict([[0], [1]]), [0, y[X[:, 2] == 1].mean()], atol=1e-6)


def test_no_events_at_all_leave_a_small_chance_of_one(table):
    X, y, _ = table
    assert_allclose(CountRegression().fit(X, 0 * y).predict(X), 0.5 / len(y))


def test_negative_targets_are_refused(table):
    with pytest.raises(InputError, match="from 0"):
        CountRegression().fit(table[0], -table[1])


def test_huge_counts_with_too_little_spread_are_poisson(table):
    X, y = table[0], table[1] + 1e9
    model, forced = CountRegression().fit(X, y), CountRegression("negative-binomial").fit(X, y)
    assert model.family_ == "poisson"
    assert_allclose(forced.log_likelihood_, model.log_likelihood_, atol=0.02)
