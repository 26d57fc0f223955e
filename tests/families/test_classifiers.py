"""The generative classifiers, predicting from their conjugate posteriors."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats
from sklearn.base import clone

from minrisk.models import GaussianDiscriminant, NaiveBayes

MODELS = [
    NaiveBayes(posterior=True),
    *(GaussianDiscriminant(kind, posterior=True) for kind in ("tied", "full", "diag")),
]


def simulated(n, d=3, seed=0):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, d)) + 0.7 * y[:, None], y


@pytest.mark.parametrize("kind", ["tied", "full"])
def test_against_the_textbook_predictive(kind):
    X, y = simulated(11)
    groups = [X[y == 0], X[y == 1]]
    within = sum(len(g) * g.var(axis=0) for g in groups) / len(X)
    strength = 0.01 * np.min(within / X.var(axis=0))

    def scatter(g):
        gap = g.mean(axis=0) - X.mean(axis=0)
        return len(g) * (np.cov(g.T, ddof=0) + strength / (strength + len(g)) * np.outer(gap, gap))

    logits = []
    for g in groups:
        used = groups if kind == "tied" else [g]
        df, k = 2 + sum(map(len, used)), strength + len(g)
        scale = (2 * np.diag(within) + sum(map(scatter, used))) * (k + 1) / (k * df)
        centre = (strength * X.mean(axis=0) + g.sum(axis=0)) / k
        logits.append(np.log(len(g) + 1) + stats.multivariate_t(centre, scale, df).logpdf(X + 1))
    found = GaussianDiscriminant(kind, posterior=True).fit(X, y).predict_proba(X + 1)
    assert found == approx(special.softmax(logits, axis=0).T, abs=1e-5)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_one_column_is_the_same_by_every_route(model):
    X, y = simulated(9, d=1)
    kind = "tied" if getattr(model, "covariance", "") == "tied" else "full"
    expected = GaussianDiscriminant(kind, posterior=True).fit(X, y).predict_proba(X)
    padded = np.column_stack([X * 1e6 + 1.7e9, np.ones(9)])
    merged = clone(model).fit(padded[:4], y[:4]).merge(clone(model).fit(padded[4:], y[4:]))
    assert merged.predict_proba(padded) == approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_it_helps_with_few_rows_and_fades_with_many(model):
    plug_in = clone(model).set_params(posterior=False)
    X, y = simulated(4000, d=5, seed=1)
    few = [-m.fit(*simulated(12, d=5)).predict_dist(X).logpdf(y).mean() for m in (model, plug_in)]
    assert few[0] < few[1]
    assert model.fit(X, y).predict_proba(X) == approx(plug_in.fit(X, y).predict_proba(X), abs=0.01)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_class_with_one_row_or_none(model):
    X, y = simulated(7)
    fitted = clone(model).partial_fit(X, [*y[:-1], 2], classes=[0, 1, 2, 3])
    chances = fitted.predict_proba(X)
    assert np.all(chances[:, :3] > 0)
    assert not chances[:, 3].any()
