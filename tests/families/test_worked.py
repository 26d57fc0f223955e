"""Values that can be worked by hand, and what happens at the edges."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from minrisk import CostMatrix, InputError
from minrisk import distributions as D
from minrisk import families as F

TOSSES = [1, 1, 0, 0, 0, 0]


def test_pseudo_counts():
    assert F.Bernoulli().fit([0, 0]).parameters == {"p": 0}
    assert F.Bernoulli(pseudo_count=1).fit([0, 0]).parameters == {"p": 0.25}
    assert F.Binomial(6, pseudo_count=1).fit([2]).parameters == {"p": 0.375}
    assert F.Categorical().fit(list("abAa")).parameters == {"a": 0.75, "b": 0.25}
    assert F.Bernoulli().fit([True, False, False, False]).parameters == {"p": 0.25}


def test_information_criteria_of_a_coin():
    fit = F.Bernoulli().fit(TOSSES)
    assert (fit.aic, fit.bic) == approx((9.638170, 9.429929), abs=1e-6)


def test_two_sources_of_coins():
    sources = {"A": D.Categorical([0, 1]), "B": D.Categorical([0.5, 0.5])}
    prior = F.Hypotheses(sources, {"A": 0.3, "B": 0.7})
    assert prior.predictive.pdf(1) == approx(0.65)
    after = [prior.fit(y).probabilities["B"] for y in ([1], [1, 1], [1, 0, 1])]
    assert after == approx([7 / 13, 7 / 19, 1])
    assert prior.fit([1, 1]).map().parameters == {"source": "A"}
    assert F.Hypotheses(sources).map().parameters is None


def test_a_source_far_behind_comes_back():
    prior = F.Hypotheses({"low": D.Normal(0, 1), "high": D.Normal(100, 1)})
    assert prior.fit([0]).fit([100]).probabilities["high"] == approx(0.5)


def test_beta_bernoulli():
    flat = F.BetaBernoulli(1, 1).fit(TOSSES)
    assert (flat.a, flat.b, flat.predictive.pdf(1)) == approx((3, 5, 0.375))
    assert np.exp(flat.log_evidence) == approx(1 / 105)
    assert np.exp(F.BetaBinomial(1, 1, trials=6).fit([2]).log_evidence) == approx(1 / 7)
    assert F.BetaBernoulli(0.1, 0.1).fit(TOSSES).mean()["p"] == approx(0.338710, abs=1e-6)
    assert flat.map() == (approx({"p": 1 / 3}), "")
    assert flat.interval(0.9)["p"] == approx(stats.beta(3, 5).interval(0.9))


@pytest.mark.parametrize(("a", "call"), [(1, "heads"), (0.1, "tails")])
def test_the_prior_changes_the_call(a, call):
    costs = CostMatrix({"heads": {"heads": 0, "tails": 1}, "tails": {"heads": 1.8, "tails": 0}})
    coin = F.BetaBernoulli(a, a, ("tails", "heads")).fit(["heads"] * 2 + ["tails"] * 4)
    assert costs.decide(coin.predictive).action == call


@pytest.mark.parametrize(
    ("a", "b", "p", "note"),
    [
        (1, 1, None, "flat"),
        (0.5, 0.5, None, "more than one point"),
        (1, 3, 0, "edge"),
        (0.5, 1, 0, "edge"),
        (4, 0.2, 1, "edge"),
    ],
)
def test_modes_at_the_edge_are_said(a, b, p, note):
    mode = F.BetaBernoulli(a, b).map()
    assert mode.parameters == (None if p is None else {"p": p})
    assert note in mode.note


def test_gaussian_with_known_variance():
    posterior = F.NormalNormal(variance=1, loc=0, loc_variance=4).fit([1, 2, 3, 6])
    assert (posterior.mean()["mean"], posterior.var()["mean"]) == approx((48 / 17, 4 / 17))
    assert posterior.predictive.var() == approx(21 / 17)
    assert posterior.log_evidence == approx(-13.151184334, abs=1e-9)
    fit = F.Gaussian(variance=1).fit([1, 2, 3, 6])
    assert (fit.parameters, fit.n_parameters) == ({"mean": 3}, 1)
    assert fit.log_likelihood == approx(stats.norm(3).logpdf([1, 2, 3, 6]).sum())


def test_the_prior_fades():
    assert F.BetaBernoulli(50, 2).fit([0, 1], [7e7, 3e7]).mean()["p"] == approx(0.3, abs=1e-6)


@pytest.mark.parametrize("family", [F.Uniform(), F.FiniteUniform(), F.Empirical(), F.Histogram()])
def test_a_new_value_can_have_infinite_log_loss(family):
    predictive = family.fit([1, 2, 2, 5]).predictive
    assert F.negative_log_likelihood(predictive, [2, 9]) == np.inf
    assert np.isfinite(F.negative_log_likelihood(predictive, [1, 5, 9], [1, 1, 0]))


def test_gamma_keeps_its_origin():
    fit = F.Gamma().fit(stats.gamma(0.5).ppf((np.arange(50) + 0.5) / 50))
    assert fit.parameters == approx({"shape": 0.508771, "scale": 0.970288}, abs=1e-6)


def test_beta_keeps_its_interval():
    fit = F.Beta().fit([0.1, 0.1, 0.2, 0.5, 0.6, 0.6, 0.7])
    assert fit.parameters == approx({"a": 1.430620, "b": 2.224946}, abs=1e-6)


@pytest.mark.parametrize(
    "family", [F.Gamma, F.Gaussian, F.LogNormal, F.Weibull, F.StudentT, F.Uniform, F.Kernel]
)
def test_equal_values_are_refused(family):
    with pytest.raises(InputError, match="all values are equal"):
        family().fit([3, 3, 3, 3])


def test_numacc4():
    """NIST's data set, from its definition. The standard deviation is 0.1."""
    y = np.array([10000000.2] + [10000000.1, 10000000.3] * 500)
    family = F.Gaussian()
    merged = family.fit_statistic(family.statistic(y[:300]).merge(family.statistic(y[300:])))
    for fit in family.fit(y), merged:
        assert np.sqrt(fit.parameters["variance"] * 1001 / 1000) == approx(0.1, rel=1e-8)


def test_a_regularised_covariance():
    X = np.array([[0, 0], [1, 1e3], [2, 2e3], [3, 3e3]])
    with pytest.raises(InputError, match="reg_covar"):
        F.MultivariateGaussian().fit(X)
    fit = F.MultivariateGaussian(reg_covar=1).fit(X)
    assert fit.parameters["covariance"] == approx(np.cov(X.T, ddof=0) * (1 + np.eye(2) / 4))
    assert fit.log_likelihood == approx(fit.predictive.logpdf(X).sum())


def test_divergences():
    closed = np.log(2) + (1 + 1) / 8 - 0.5
    assert F.kl_divergence(D.Normal(0, 1), D.Normal(1, 4)) == approx(closed)
    joint = D.Multivariate([0, 0], np.eye(2)), D.Multivariate([1, 1], 4 * np.eye(2))
    assert F.kl_divergence(*joint) == approx(2 * closed)
    assert F.kl_divergence(D.Poisson(2), D.Poisson(3)) == approx(2 * np.log(2 / 3) + 1)
    assert F.kl_divergence(D.Normal(50, 1), D.Gamma(2, 1)) == np.inf
    with pytest.raises(InputError, match="density"):
        F.kl_divergence(D.Poisson(2), D.Normal(0, 1))


def test_the_fit_is_nearest_the_empirical_distribution():
    y = [0, 1, 1, 2, 5]
    rows, fit = F.Empirical().fit(y), F.Poisson().fit(y)
    least = F.kl_divergence(rows.predictive, fit.predictive)
    assert least == approx((rows.log_likelihood - fit.log_likelihood) / 5)
    assert all(F.kl_divergence(rows.predictive, D.Poisson(rate)) > least for rate in (1.7, 1.9))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: F.Poisson().fit([1, 2.5]), "whole numbers from 0 up, not 2.5"),
        (lambda: F.Gamma().fit([0, 1]), "above 0, not 0"),
        (lambda: F.Gaussian().fit([1, np.nan]), "missing"),
        (lambda: F.Gaussian().fit([]), "at least one row"),
        (lambda: F.Gaussian().fit([1, 2], [1, -1]), "weight"),
        (lambda: F.BetaBernoulli().fit(["yes"]), "'yes' is none of"),
        (lambda: F.BetaBernoulli(0, 1), "a must be"),
        (lambda: F.GammaPoisson().predictive, "no rate yet"),
        (lambda: F.NormalInverseGamma().fit([2, 2]), "give its scale"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
