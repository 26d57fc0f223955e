import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import BayesianRidge

from minrisk.errors import InputError
from minrisk.models import BayesianLinearRegression


def test_reference_prior(line):
    x, _, y = line
    dist = BayesianLinearRegression(alpha=0).fit(x, y).predict_dist([[4.5]])
    assert_allclose([dist.df, dist.loc, dist.scale], [[6], [9], [0.612372]], rtol=1e-6)
    with pytest.raises(InputError, match="too few rows"):
        BayesianLinearRegression(alpha=0).fit(x[:4], y[:4]).predict_dist(x)


def test_evidence_and_predictive_agree_with_quadrature(line):
    x, e, _ = line
    y, alpha = x[:, 0] / 2 + e, 2.0
    # The intercept and slope are in units of the noise, so that one grid suits every noise.
    axes = np.linspace(-4, 4, 61), np.linspace(-4, 5, 71), np.linspace(-3, 7, 71)
    a, b, log_v = np.meshgrid(*axes, indexing="ij", sparse=True)
    sd = np.exp(log_v / 2)

    def log_density(at, outcome):
        return stats.norm.logpdf(outcome, y.mean() + sd * (a + b * (at - 4.5) / x.std()), sd)

    joint = stats.norm.logpdf(b, 0, alpha**-0.5) + np.log(sd) + sum(map(log_density, x[:, 0], y))
    total = special.logsumexp(joint)
    model = BayesianLinearRegression(alpha).fit(x, y)
    cell = np.prod([axis[1] - axis[0] for axis in axes])
    assert_allclose(model.log_evidence_, total + np.log(cell), atol=1e-6)
    expected = special.logsumexp(joint + log_density(10, 3)) - total
    assert_allclose(model.predict_dist([[10]]).logpdf(3), expected, atol=1e-6)


def test_the_default_strength_has_the_greatest_evidence(table):
    model = BayesianLinearRegression().fit(*table)
    for factor in (1e-4, 0.1, 0.99, 1.01, 10, 1e4):
        other = BayesianLinearRegression(model.alpha_ * factor).fit(*table)
        assert other.log_evidence_ < model.log_evidence_


def test_an_exact_fit_is_not_shrunk(line):
    x = line[0]
    dist = BayesianLinearRegression().fit(x, 3 * x[:, 0] + 1).predict_dist([[100]])
    assert_allclose(dist.mean(), 301, rtol=1e-12)
    assert 0 < dist.std() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "p", "signal"), [(100, 10, 0), (100, 10, 1), (30, 29, 1), (20, 60, 1)]
)
def test_calibrated_and_as_good_as_bayesian_ridge(n, p, signal):
    rng, scores = np.random.default_rng(0), []
    for _ in range(25):
        X = rng.normal(size=(n + 200, p))
        y = signal * X @ rng.normal(size=p) / np.sqrt(p) + rng.normal(size=len(X))
        dist = BayesianLinearRegression().fit(X[:n], y[:n]).predict_dist(X[n:])
        peer = stats.norm(*BayesianRidge().fit(X[:n], y[:n]).predict(X[n:], return_std=True))
        covered = np.abs(dist.cdf(y[n:]) - 0.5) < 0.45
        scores.append([dist.logpdf(y[n:]) - peer.logpdf(y[n:]), covered])
    gain, coverage = np.mean(scores, axis=(0, 2))
    assert gain > -0.005
    assert 0.85 < coverage < 0.95
