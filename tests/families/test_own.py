"""A user's own likelihood and exponential family, against the conjugate answers."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from minrisk import InputError, UnderOver
from minrisk import distributions as D
from minrisk import families as F

COUNTS = [0, 3, 0, 1, 9, 0, 4, 5]
WAITS = np.array([0.3, 1.2, 2.5, 0.9, 0.1, 7.0, 1.4, 0.45])


def poisson(y, rate):
    return y * np.log(rate) - rate - special.gammaln(y + 1)


@pytest.mark.parametrize(
    ("method", "error"), [("grid", 1e-6), ("sampling", 0.02), ("laplace", 0.05)]
)
def test_a_likelihood_matches_the_conjugate_posterior(method, error):
    family = F.Likelihood(poisson, {"rate": D.Gamma(3, 2)}, F.Support(0, whole=True), method)
    found, exact = family.fit(COUNTS[:3]).update(COUNTS[3:]), F.GammaPoisson(3, 2).fit(COUNTS)
    assert found.log_evidence == approx(exact.log_evidence, abs=error)
    assert found.mean() == approx(exact.mean(), rel=error)
    assert found.interval()["rate"] == approx(exact.interval()["rate"], rel=error + 0.005)
    assert found.map() == (approx(exact.map().parameters), "")
    assert found.predictive.cdf([1, 4]) == approx(exact.predictive.cdf([1, 4]), abs=error)
    assert found.rvs(4000, 0)["rate"].mean() == approx(exact.mean()["rate"], rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_likelihood_reaches_a_decision_in_any_unit(unit):
    prior, loss = D.Gamma(3, 2 * unit), UnderOver(under=4, over=1)
    family = F.Likelihood(lambda y, rate: np.log(rate) - rate * y, {"rate": prior}, F.Support(0))
    exact = F.GammaExponential(3, 2 * unit).fit(WAITS * unit).predictive
    assert loss.decide(family.fit(WAITS * unit).predictive) == approx(loss.decide(exact), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("d", "method"), [(2, "grid"), (4, "sampling"), (8, "laplace")])
def test_several_parameters(d, method):
    """The mean is a sum of d standard normal parameters, so its prior has variance d."""
    priors = {f"m{j}": D.Normal(0, 1) for j in range(d)}
    found = F.Likelihood(lambda y, **m: D.Normal(sum(m.values()), 2).logpdf(y), priors).fit(WAITS)
    exact = F.NormalNormal(2, 0, d).fit(WAITS)
    assert found.method == method
    assert found.log_evidence == approx(exact.log_evidence, abs=0.02)
    assert sum(found.mean().values()) == approx(exact.loc, abs=0.02)


def test_a_mode_at_the_edge_is_said():
    mode = F.Likelihood(poisson, {"rate": D.Gamma(1, 1)}).fit([0, 0]).map()
    assert mode.parameters["rate"] == approx(0, abs=1e-6)
    assert "edge" in mode.note


@pytest.mark.slow
def test_a_likelihood_that_is_no_density_is_refused():
    with pytest.raises(InputError, match="not their sum"):
        F.Likelihood(lambda y, m: -np.sum((y - m) ** 2), {"m": D.Normal(0, 1)}).fit(WAITS)
    with pytest.raises(InputError, match="not to 1"):
        F.Likelihood(lambda y, m: -((y - m) ** 2), {"m": D.Normal(0, 1)}).fit(
            WAITS
        ).predictive.mean()


POISSON = F.ExponentialFamily(
    lambda y: [y], np.exp, [0], lambda y: -special.gammaln(y + 1), F.Support(0, whole=True)
)
GAMMA = F.ExponentialFamily(
    lambda y: [np.log(y), -y],
    lambda a, b: np.where(a > 0, special.gammaln(a) - a * np.log(b), np.nan),
    start=[1, 1],
    log_base=lambda y: -np.log(y),
    support=F.Support(0),
)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_an_exponential_family_finds_the_most_likely_member(unit):
    found, exact = GAMMA.fit(WAITS * unit), F.Gamma().fit(WAITS * unit)
    assert found.log_likelihood == approx(exact.log_likelihood)
    assert found.predictive.ppf([0.1, 0.9]) == approx(exact.predictive.ppf([0.1, 0.9]), rel=1e-3)
    assert found.predictive.var() == approx(exact.predictive.var(), rel=1e-4)


def test_an_exponential_prior_is_the_conjugate_one():
    found = F.ExponentialPrior(POISSON, like=[1, 2], strength=2).fit(COUNTS[:3]).update(COUNTS[3:])
    exact = F.GammaPoisson(3, 2).fit(COUNTS)
    assert found.log_evidence == approx(exact.log_evidence)
    assert found.predictive.pdf([0, 5]) == approx(exact.predictive.pdf([0, 5]))
    assert found.mean()["eta"] == approx([special.digamma(exact.alpha) - np.log(exact.rate)])
    assert np.exp(found.interval()["eta"]).ravel() == approx(
        stats.gamma(25, 0, 0.1).interval(0.95), 0.01
    )


def test_an_exponential_prior_with_two_parameters():
    prior = F.ExponentialPrior(GAMMA, like=[0.5, 1, 3], strength=3).fit(WAITS[:4])
    assert prior.fit([2.0]).log_evidence == approx(prior.predictive.logpdf(2.0), abs=1e-3)


def test_an_exponential_family_with_no_peak():
    for family, y in (POISSON, [0, 0]), (GAMMA, [2, 2]):
        with pytest.raises(InputError, match="most likely"):
            family.fit(y)
