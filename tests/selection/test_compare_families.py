"""Comparing families and fixed distributions."""

import numpy as np
import pytest
from pytest import approx

from minrisk import InputError, families
from minrisk.distributions import Categorical, Normal
from minrisk.models import LeastSquares
from minrisk.selection import compare, k_fold

COINS = {"fair": Categorical([0.5, 0.5]), "unknown": families.BetaBernoulli(1, 1)}
TOSSES = [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(("by", "score"), [("aic", 9.638170), ("bic", 9.429929)])
def test_the_criteria_of_a_coin(by, score):
    found = compare({"fair": COINS["fair"], "fitted": families.Bernoulli()}, TOSSES, by=by)
    assert found.scores == approx({"fair": 12 * np.log(2), "fitted": score}, abs=5e-7)


def test_a_fair_coin_against_an_unknown_one():
    few = compare(COINS, TOSSES, by="evidence")
    assert few.weights["fair"] == approx(0.621302, abs=5e-7)
    assert few.predict_dist().pdf(1) == approx(0.452663, abs=5e-7)
    assert few.best is COINS["fair"]
    many = compare(COINS, [1, 0], sample_weight=[20, 40], by="evidence")
    assert many.weights["fair"] == approx(0.181526, abs=5e-7)
    assert (many.best.a, many.best.b) == (21, 41)


def test_the_prior_over_models_can_change_the_best():
    found = compare(COINS, TOSSES, by="evidence", prior={"unknown": 0.9, "fair": 0.1})
    assert found.best_name == "unknown"
    assert found.weights["fair"] == approx(0.1 / 64 / (0.1 / 64 + 0.9 / 105))


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [families.Gaussian(), families.Gamma(), families.NormalInverseGamma(), families.Kernel()],
    ids=lambda family: family.name,
)
def test_merged_statistics_equal_a_refit(family):
    y, w = np.random.default_rng(0).gamma(3, size=60), np.arange(60) % 3 + 1
    total = sum(w[b] @ family.fit(y[a], w[a]).predictive.logpdf(y[b]) for a, b in k_fold(60))
    assert compare([family], y, sample_weight=w).scores[family.name] == approx(-total / w.sum())


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (families.Uniform(), families.Gaussian()),
        (families.FiniteUniform(), families.Poisson()),
        (families.Empirical(), families.Poisson()),
    ],
)
def test_ruling_out_a_new_value_is_an_infinite_log_loss(narrow, wide):
    y = [1, 2, 2, 3, 3, 3, 4, 4, 5, 9]
    found = compare([narrow, wide], y)
    assert (found.best_name, found.scores[narrow.name]) == (wide.name, np.inf)
    assert found.predict_dist().pdf(12) > 0
    assert "inf" in str(found)
    assert "nan" not in str(found)
    with pytest.raises(InputError, match="no candidate is best"):
        _ = compare([narrow], y).best


def test_no_winner_when_every_candidate_rules_out_the_data():
    found = compare({"tails": Categorical([1, 0])}, TOSSES, by="evidence")
    assert (found.scores, found.weights) == ({"tails": -np.inf}, {"tails": 0})
    with pytest.raises(InputError, match="no candidate is best"):
        found.predict_dist()


def test_a_density_meets_a_mass_only_under_a_loss():
    both, y = [families.Gaussian(), families.Poisson()], [1, 2, 2, 3, 3, 3, 4, 4, 5, 9]
    with pytest.raises(InputError, match="density"):
        compare(both, y, by="bic")
    first, second = compare(both, y, loss="squared").scores.values()
    assert first == approx(second)  # both guess the mean


def test_a_family_is_a_baseline_for_a_regression():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 1)), rng.normal(size=50)
    candidates = {"none": families.Gaussian(), "line": LeastSquares(), "known": Normal(0, 1)}
    found = compare(candidates, X, y, by="aic")
    assert found.scores["none"] == approx(LeastSquares().fit(0 * X, y).aic_)
    assert found.predict_dist(X[:3]).shape == (3,)
    assert compare({"none": families.Gaussian()}, X, y).predict_dist(X[:3]).shape == (3,)
