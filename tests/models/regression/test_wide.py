import numpy as np
import pytest

from minrisk.models import BayesianLinearRegression
from minrisk.models.regression import bayesian
from minrisk.statistics import RegressionStatistic


@pytest.mark.parametrize("alpha", [None, 3.0])
def test_a_short_factor_gives_the_square_ones_predictive(monkeypatch, alpha):
    monkeypatch.setattr(bayesian, "_WIDE", 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 60)) * 10.0 ** rng.integers(-3, 4, 60) + 50
    X[:20, 7] = 0.1
    y, weights = X[:, 0] / X[:, 0].std() + rng.normal(size=30), rng.uniform(0.5, 2, 20)
    short = BayesianLinearRegression(alpha).fit(X[:20], y[:20], weights)
    statistic = RegressionStatistic.of(X[:20], y[:20], weights)
    square = BayesianLinearRegression(alpha).fit_statistic(statistic)
    assert short.statistic_.factor.shape == (20, 61)
    for _ in range(2):
        ours, theirs = short.predict_dist(X), square.predict_dist(X)
        assert ours.mean() == pytest.approx(theirs.mean())
        assert ours.var() == pytest.approx(theirs.var())
        assert short.log_evidence_ == pytest.approx(square.log_evidence_)
        short, square = (model.partial_fit(X[20:25], y[20:25]) for model in (short, square))
