"""The predictive's spread and shape, on simulated truths."""

import numpy as np
import pytest
from scipy import stats

import minrisk as mr

TRUTHS = {
    "spread varies": lambda x: stats.norm(2 * x, np.exp(x)),
    "skewed": lambda x: stats.expon(2 * x),
    "heavy tails": lambda x: stats.t(1.5, 2 * x, 0.3),
    "log scale": lambda x: stats.lognorm(0.4, scale=np.exp(2 * x)),
    "over-dispersed": lambda x: stats.nbinom(1.5, 1.5 / (1.5 + np.exp(1 + x))),
}


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_the_predictive_comes_near_the_truth(truth):
    rng = np.random.default_rng(0)
    x, other = rng.uniform(-1.5, 1.5, (2, 4200))
    law = truth(x)
    y = law.rvs(random_state=rng)
    policy = mr.fit({"x": x[:1200], "z": other[:1200], "y": y[:1200]}, "y", holdout=0, effort="low")
    dist = policy.predict_dist({"x": x[1200:], "z": other[1200:]})
    best = (law.logpmf if dist.discrete else law.logpdf)(y)[1200:].mean()
    assert dist.logpdf(y[1200:]).mean() > best - 0.15
    stock = mr.UnderOver(under=9, over=1)
    assert stock(stock.best(dist), y[1200:]).mean() < 1.05 * stock(law.ppf(0.9), y)[1200:].mean()
