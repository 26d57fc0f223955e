import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import linear_model
from sklearn.datasets import load_iris, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale

from minrisk.errors import InputError
from minrisk.models import BayesianLogisticRegression, LogisticRegression

QUASI_SEPARATED = pd.DataFrame({"flag": [0] * 6 + [1] * 4}), [0] * 3 + [1] * 7


def simulated(rows, columns, classes, gap=0.5):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    return gap * rng.normal(size=(classes, columns))[y] + rng.normal(size=(rows, columns)), y


@pytest.mark.parametrize(
    ("shape", "C"),
    [
        ((200, 4, 2), 0.3),
        ((200, 4, 4), 0.3),
        ((200, 4, 2), np.inf),
        ((200, 4, 4), np.inf),
        ((30, 80, 3), 1),
        ((300, 50, 12), 1),
    ],
)
def test_agrees_with_scikit_learn_on_standardised_columns(shape, C):
    X, y = simulated(*shape)
    ours = LogisticRegression(C).fit(X, y)
    theirs = linear_model.LogisticRegression(C=C, solver="newton-cg", tol=1e-10).fit(scale(X), y)
    assert_allclose(ours.coef_ * X.std(axis=0), theirs.coef_, atol=1e-5)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(scale(X)), atol=1e-5)


def test_maximum_likelihood_on_two_groups_is_their_log_odds():
    X = [[10, 1], [10, 1], [12, 0], [12, 0]]  # the second column repeats the first
    model = LogisticRegression(np.inf).fit(X, [0, 1, 0, 1], [3, 1, 1, 4])
    assert_allclose(model.predict_proba(X)[:, 1], [0.25, 0.25, 0.8, 0.8], rtol=1e-9)


@pytest.mark.parametrize("model", [LogisticRegression(), BayesianLogisticRegression()])
def test_a_prior_keeps_separated_weights_finite(model):
    assert 0 < model.fit(*QUASI_SEPARATED).coef_[0, 0] < 10


@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1.7e9)])
def test_with_no_prior_the_separating_column_is_named(unit, shift):
    X, y = QUASI_SEPARATED
    with pytest.raises(InputError, match="column 'flag' separates"):
        LogisticRegression(np.inf).fit(X.assign(noise=[1, 2] * 5) * unit + shift, y)


def test_separation_of_one_class_among_three():
    with pytest.raises(InputError, match="column '2' separates"):
        LogisticRegression(np.inf).fit(*load_iris(return_X_y=True))


def test_columns_that_separate_only_together_are_named():
    X = np.random.default_rng(0).integers(-2, 3, size=(300, 3))
    y = np.where(X[:, 0] == X[:, 2], np.arange(300) % 2, X[:, 0] > X[:, 2])
    with pytest.raises(InputError, match="columns '0', '2' separate"):
        LogisticRegression(np.inf).fit(X, y)


def test_a_far_row_is_not_separation():
    X, y = np.c_[[0, 1, 2, 3, 500]], [0, 1, 0, 1, 1]
    near = LogisticRegression(np.inf).fit(X[:4], y[:4])
    assert_allclose(LogisticRegression(np.inf).fit(X, y).coef_, near.coef_, rtol=1e-6)


@pytest.mark.parametrize("C", [0, -1, np.nan, "1"])
def test_a_bad_prior_is_refused(C):
    with pytest.raises(InputError, match="C must"):
        LogisticRegression(C).fit(*QUASI_SEPARATED)


def on_a_grid(x, y, C, new):
    """The exact log evidence and predictive of one standardised column, by quadrature."""
    a, b = np.meshgrid(np.linspace(-20, 20, 401), np.linspace(-6, 6, 401) * np.sqrt(C))
    joint = stats.norm.logpdf(a, scale=10) + stats.norm.logpdf(b, scale=np.sqrt(C))
    joint += sum(special.log_expit((2 * t - 1) * (a + b * v)) for v, t in zip(x, y, strict=True))
    log_evidence = special.logsumexp(joint) + np.log((a[0, 1] - a[0, 0]) * (b[1, 0] - b[0, 0]))
    return log_evidence, [np.sum(special.softmax(joint) * special.expit(a + b * v)) for v in new]


@pytest.mark.slow
def test_evidence_and_predictive_agree_with_quadrature():
    X, y = simulated(60, 1, 2, gap=4)
    X, new = scale(X), np.c_[[-4, -1, 0, 2]]
    log_evidence, predictive = on_a_grid(X[:, 0], y, 2, new)
    model = BayesianLogisticRegression(C=2).fit(X, y)
    assert model.log_evidence_ == pytest.approx(log_evidence, abs=0.03)
    assert_allclose(model.predict_proba(new)[:, 1], predictive, atol=2e-3)


def test_the_predictive_stays_near_quadrature_on_separated_classes():
    x, new = scale(np.r_[-20:-10, 11:21]), np.c_[[-1, 0, 0.7, 2]]
    model = BayesianLogisticRegression(C=100).fit(x[:, None], x > 0)
    assert_allclose(model.predict_proba(new)[:, 1], on_a_grid(x, x > 0, 100, new)[1], atol=0.03)


@pytest.mark.slow
def test_three_classes_agree_with_importance_sampling():
    X, y = simulated(120, 1, 3, gap=2)
    X = scale(X)
    model = BayesianLogisticRegression(C=1).fit(X, y)
    # Weights in the plane where the three classes' sum is 0, by any orthonormal axes.
    plane = np.linalg.svd(np.ones((1, 3)))[2][1:]
    centre = np.r_[plane @ model.intercept_, plane @ model.coef_[:, 0]]
    proposal = stats.multivariate_normal(centre, 0.3**2)
    draws = proposal.rvs(20_000, random_state=0)
    scores = (draws[:, None, :2] + draws[:, None, 2:] * X) @ plane
    log_p = special.log_softmax(scores, axis=2)
    ratio = log_p[:, np.arange(120), y].sum(axis=1) - proposal.logpdf(draws)
    ratio += stats.norm.logpdf(draws, scale=[10, 10, 1, 1]).sum(axis=1)
    assert model.log_evidence_ == pytest.approx(special.logsumexp(ratio, b=1 / 20_000), abs=0.06)
    expected = np.tensordot(special.softmax(ratio), np.exp(log_p), 1)
    assert_allclose(model.predict_proba(X), expected, atol=4e-3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(200, 8, 2), (200, 8, 4), (300, 50, 12)])
def test_the_chosen_prior_has_the_most_evidence(shape):
    X, y = simulated(*shape)
    best = BayesianLogisticRegression().fit(X, y)
    for factor in (0.01, 0.7, 1.4, 100):
        other = BayesianLogisticRegression(factor * best.C_).fit(X, y)
        assert other.log_evidence_ < best.log_evidence_


def test_pure_noise_gives_nearly_the_shares():
    X, y = simulated(600, 30, 2, gap=0)
    chances = BayesianLogisticRegression().fit(X[:400], y[:400]).predict_proba(X[400:])
    assert -np.log(chances[np.arange(200), y[400:]]).mean() < np.log(2) + 0.01


def test_separable_classes_are_predicted_with_confidence():
    X, y = load_wine(return_X_y=True)
    scores = cross_val_score(BayesianLogisticRegression(), X, y, scoring="neg_log_loss")
    assert -scores.mean() < 0.08


def test_a_direction_that_no_row_explored_keeps_the_prior_variance():
    X, y = simulated(100, 1, 2, gap=4)
    X = scale(X)
    # Two copies of a column under variance C are one column under 2C.
    twice = BayesianLogisticRegression(C=1).fit(np.c_[X, X], y)
    once = BayesianLogisticRegression(C=2).fit(X, y)
    assert_allclose(twice.predict_proba([[2, 2]]), once.predict_proba([[2]]))
    assert_allclose(twice.predict_proba([[1002, -998]]), 0.5, atol=0.01)
