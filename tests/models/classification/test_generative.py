import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from minrisk.errors import InputError
from minrisk.models import GaussianDiscriminant, NaiveBayes

X, Y = (part[:130] for part in load_iris(return_X_y=True))
KINDS = ["tied", "full", "diag"]
MERGEABLE = [NaiveBayes([1]), *map(GaussianDiscriminant, KINDS)]


@pytest.mark.parametrize("reg_covar", [None, 0])
def test_qda_in_small_units(reg_covar):
    square = np.array([(0, 0), (2, 0), (0, 2), (2, 2)])
    model = GaussianDiscriminant("full", reg_covar)
    model.fit(0.01 * np.vstack([square, square + 3]), [0] * 4 + [1] * 4)
    assert model.predict_proba([[0.02, 0.02]])[0, 0] == pytest.approx(0.952574, abs=5e-7)


def test_lda_keeps_a_tiny_probability():
    model = GaussianDiscriminant().fit(np.c_[[0, 1, 2, 4, 5, 6]], [0, 0, 0, 1, 1, 1])
    assert model.predict_dist([[200]]).logpdf(0) == pytest.approx(-1182, abs=0.01)


@pytest.mark.parametrize("rows", [6, 7])
def test_naive_bayes_with_mixed_units_and_a_far_row_of_weight_zero(rows):
    inputs = np.c_[[0.01, 0.02, 0.03, 0.05, 0.06, 0.07, 1e9], [1e5, 2e5, 3e5] * 2 + [1e12]]
    model = NaiveBayes().fit(inputs[:rows], [0, 0, 0, 1, 1, 1, 1][:rows], ([1] * 6 + [0])[:rows])
    assert model.predict_proba([[0.03, 2e5]])[0, 0] == pytest.approx(0.997527, abs=5e-7)


@pytest.mark.parametrize("marked", [[0, 1], [True, True]])
@pytest.mark.parametrize("unknown", [7, -1, np.nan])
def test_naive_bayes_passes_over_an_unknown_category(marked, unknown):
    model = NaiveBayes(marked).fit([(0, 0), (0, 1), (1, 1), (1, 1)], list("aabb"))
    assert_allclose(model.predict_proba([[0, unknown]]), [[0.75, 0.25]])


def test_naive_bayes_is_the_product_of_its_two_kinds():
    numbers, codes = X[:, :3], np.floor(X[:, 3:])
    joint = GaussianNB(var_smoothing=0).fit(numbers, Y).predict_joint_log_proba(numbers)
    joint += CategoricalNB(alpha=0.5, fit_prior=False).fit(codes, Y).predict_joint_log_proba(codes)
    model = NaiveBayes([3], alpha=0.5, reg_covar=0).fit(np.c_[numbers, codes], Y)
    assert_allclose(model.predict_proba(np.c_[numbers, codes]), special.softmax(joint, axis=1))


def test_naive_bayes_passes_over_missing_cells():
    holed = np.c_[X, np.full((len(X), 2), np.nan)]
    holed[::3, 0] = holed[Y == 2, 1] = np.nan
    model = NaiveBayes([5]).fit(holed, Y)
    assert model.theta_[0, 0] == pytest.approx(np.nanmean(holed[Y == 0, 0]))
    assert model.theta_[2, 1] == pytest.approx(np.nanmean(holed[:, 1]))
    new = np.c_[np.full((len(X), 2), np.nan), X[:, 2:], X[:, :2]]
    assert_allclose(model.predict_proba(new), NaiveBayes().fit(X[:, 2:], Y).predict_proba(X[:, 2:]))


def test_naive_bayes_without_pseudo_counts_survives_an_impossible_row():
    model = NaiveBayes([0, 1], alpha=0).fit([(0, 0), (1, 1)], [0, 1])
    assert_allclose(model.predict_proba([(0, 0), (0, 1)]), [[1, 0], [0.5, 0.5]], atol=1e-12)


def test_lda_agrees_with_scikit_learn():
    ours = GaussianDiscriminant(reg_covar=0).fit(X, Y)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y)
    assert_allclose(ours.covariance_, theirs.covariance_)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_the_regulariser_is_c_over_n_on_standardised_columns(kind):
    priors, groups = [0.2, 0.3, 0.5], [X[k == Y] for k in range(3)]
    ridge = 2 * np.diag(X.var(axis=0))
    scatters = [len(g) * np.cov(g.T, bias=True) for g in groups]
    joint = []
    for prior, group, scatter in zip(priors, groups, scatters, strict=True):
        own = (scatter + ridge) / len(group)
        cov = {"tied": (sum(scatters) + ridge) / len(X), "full": own, "diag": np.diag(own)}[kind]
        joint.append(np.log(prior) + stats.multivariate_normal(group.mean(0), cov).logpdf(X))
    model = GaussianDiscriminant(kind, 2, priors=priors).fit(X, Y)
    assert_allclose(model.predict_proba(X), special.softmax(joint, axis=0).T)


@pytest.mark.parametrize("kind", ["tied", "full"])
def test_a_redundant_one_hot_column_changes_nothing(kind):
    wide = np.c_[X, np.eye(3)[np.arange(len(X)) % 3]]
    full, less = (
        GaussianDiscriminant(kind, 0).fit(part, Y).predict_proba(part)
        for part in (wide, wide[:, :-1])
    )
    assert_allclose(full, less, atol=1e-10)


@pytest.mark.parametrize("model", MERGEABLE, ids=repr)
def test_merged_halves_and_batches_equal_one_pass(model):
    y = np.array(["a", "bb", "ccc"])[Y]  # sorted, so each half lacks a class
    expected = clone(model).fit(X, y).predict_proba(X)
    first, second = clone(model).fit(X[:70], y[:70]), clone(model).fit(X[70:], y[70:])
    assert_allclose(first.merge(second).predict_proba(X), expected, atol=1e-10)
    assert_array_equal(first.class_count_, [50, 20])
    assert_allclose(second.partial_fit(X[:70], y[:70]).predict_proba(X), expected, atol=1e-10)


@pytest.mark.parametrize("model", MERGEABLE, ids=repr)
def test_a_declared_class_with_no_rows_has_probability_zero(model):
    early = clone(model).partial_fit(X[:70], Y[:70], classes=[0, 1, 2]).predict_proba(X)
    expected = clone(model).fit(X[:70], Y[:70]).predict_proba(X)
    assert_allclose(early, np.c_[expected, np.zeros(len(X))], atol=1e-10)


def test_models_of_other_columns_do_not_merge():
    named = pd.DataFrame(X, columns=list("abcd"))
    for other in (NaiveBayes().fit(named[list("badc")], Y), NaiveBayes([0]).fit(named, Y)):
        with pytest.raises(InputError, match="same columns"):
            NaiveBayes().fit(named, Y).merge(other)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GaussianDiscriminant("ful"), "nearest: 'full'"),
        (GaussianDiscriminant("full", 0), "no spread"),
        (GaussianDiscriminant(priors=[1, 1]), "priors"),
        (NaiveBayes([9]), "categorical_features"),
        (NaiveBayes(alpha=-1), "alpha"),
    ],
)
def test_bad_input(model, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(X[:51], Y[:51])


def test_em_reaches_a_maximum_of_the_joint_likelihood():
    rng = np.random.default_rng(0)
    y = np.arange(210) % 2
    x = rng.normal(3.0 * y, 1 + y / 2)

    def surprise(p):
        logs = stats.norm.logpdf(x[:, None], p[:2], np.exp(p[2:4])) + special.log_softmax([0, p[4]])
        return -logs[np.arange(10), y[:10]].sum() - special.logsumexp(logs[10:], axis=1).sum()

    best = optimize.minimize(surprise, [0, 3, 0, 0, 0]).x
    for model in (NaiveBayes(), GaussianDiscriminant("full")):
        model.fit_semi_supervised(x[:10, None], y[:10], x[10:, None])
        means = model.theta_ if hasattr(model, "theta_") else model.means_
        np.testing.assert_allclose(means.ravel(), best[:2], atol=0.03)
        np.testing.assert_allclose(model.priors_, special.softmax([0, best[4]]), atol=0.01)
