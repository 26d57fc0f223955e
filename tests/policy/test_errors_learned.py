"""The predictive's spread and shape, on simulated truths."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk as mr
from minrisk.tables.inputs import Inputs

TRUTHS = {
    "spread varies": lambda x: stats.norm(2 * x, np.exp(x)),
    "skewed": lambda x: stats.expon(2 * x),
    "heavy tails": lambda x: stats.t(1.5, 2 * x, 0.3),
    "log scale": lambda x: stats.lognorm(0.4, scale=np.exp(2 * x)),
    "over-dispersed": lambda x: stats.nbinom(1.5, 1.5 / (1.5 + np.exp(1 + x))),
}


@pytest.mark.slow
@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
@pytest.mark.some_cases(3)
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


@pytest.mark.slow
def test_a_stack_of_differing_forecasts_gains_by_narrowing():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.5, 1.5, (4500, 3))
    y = 4 + np.exp(x[:, 0]) * (2 + x[:, 1]) + x[:, 2] + rng.normal(0, 0.1, len(x))
    table = pl.DataFrame(x).with_columns(y=y)
    pair = ["randomised-trees", "log-boosted-trees"]
    policy = mr.fit(table[:500], "y", holdout=0, candidates=pair, effort="low")
    blends = {name: replace(blend, width=1) for name, blend in policy.predictor.blends.items()}
    new = Inputs.of(mr.read_table(table[500:]), policy.encoder)
    stacks = policy.predictor, replace(policy.predictor, blends=blends)
    scores = [stack.predict(new).logpdf(y[500:]).mean() for stack in stacks]
    assert scores[0] > scores[1]


@pytest.mark.slow
def test_mixtures_find_classes_that_no_one_gaussian_describes():
    rng = np.random.default_rng(0)
    corner = rng.integers(0, 4, (1500, 2))
    table = pl.DataFrame(corner + rng.normal(0, 0.1, corner.shape)).with_columns(
        y=corner.sum(axis=1) % 2
    )
    table = table.filter((corner < 3).all(axis=1))
    policy = mr.fit(table, "y", candidates=["qda", "mixtures"])
    assert policy.certificate.estimate < 0.02
