"""Fits against SciPy, a general optimiser, or a slow definition."""

import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, stats

from minrisk import distributions as D
from minrisk import families as F


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "truth", "fixed"),
    [
        (F.Gaussian(), stats.norm(3, 2), {}),
        (F.Exponential(), stats.expon(0, 2), {"floc": 0}),
        (F.LogNormal(), stats.lognorm(1.5), {"floc": 0}),
        (F.Gamma(), stats.gamma(0.1), {"floc": 0}),
        (F.Gamma(), stats.gamma(900), {"floc": 0}),
        (F.Weibull(), stats.weibull_min(0.4), {"floc": 0}),
        (F.Weibull(), stats.weibull_min(30), {"floc": 0}),
        (F.Beta(), stats.beta(0.3, 0.4), {"floc": 0, "fscale": 1}),
        (F.Beta(), stats.beta(2, 900), {"floc": 0, "fscale": 1}),
        (F.StudentT(), stats.t(0.8), {}),
        (F.StudentT(), stats.t(5, 10, 3), {"loc": 10, "scale": 3}),
    ],
)
def test_against_scipy(family, truth, fixed):
    y = truth.rvs(300, random_state=1)
    fit, peer = family.fit(y), truth.dist(*truth.dist.fit(y, **fixed))
    assert -1e-8 < fit.log_likelihood - peer.logpdf(y).sum() < 1e-3
    assert fit.predictive.ppf([0.2, 0.9]) == approx(peer.ppf([0.2, 0.9]), rel=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("extra", [0, 0.4])
@pytest.mark.parametrize(
    "family", [F.NegativeBinomial(), F.ZeroInflatedPoisson(), F.ZeroInflatedNegativeBinomial()]
)
def test_counts_against_a_general_search(family, extra):
    generator = np.random.default_rng(2)
    y = generator.negative_binomial(3, 0.4, 300) * (generator.random(300) > extra)

    def cost(x):
        rate, size, share = x[0], x[1], x[2] * ("zero" in family.name)
        base = stats.nbinom.pmf(y, size, size / (size + rate))
        base = stats.poisson.pmf(y, rate) if "poisson" in family.name else base
        return -np.log(share * (y == 0) + (1 - share) * base).sum()

    peer = optimize.minimize(cost, [3, 2, 0.2], bounds=[(0.1, 20), (0.1, 50), (0, 0.9)], tol=1e-12)
    assert family.fit(y).log_likelihood == approx(-peer.fun, abs=1e-5)


def test_steady_counts_fall_back_to_the_poisson():
    y = [2, 3, 3, 4, 3, 2]
    for family in F.NegativeBinomial(), F.ZeroInflatedPoisson(), F.ZeroInflatedNegativeBinomial():
        assert family.fit(y).log_likelihood == approx(F.Poisson().fit(y).log_likelihood, abs=1e-4)


@pytest.mark.parametrize(
    ("rate", "size"), [(1e9, 1e13), (1e13, 1e3), (3, 1e-4), (1e-8, 5), (25, 21)]
)
def test_negative_binomial_keeps_its_digits(rate, size):
    for k in (0, 1, round(rate + 2 * rate**0.5)):
        with mpmath.workdps(60):
            m, r, lg = mpmath.mpf(rate), mpmath.mpf(size), mpmath.loggamma
            exact = (
                lg(k + r) - lg(r) - lg(k + 1) - r * mpmath.log1p(m / r) - k * mpmath.log1p(r / m)
            )
        assert D.NegativeBinomial(rate, size).logpdf(k) == approx(
            float(exact), rel=1e-11, abs=1e-13
        )


TWO_PEAKS = np.random.default_rng(3).normal(size=120) + np.tile([0, 6], 60)


def test_the_histogram_has_the_least_leave_one_out_risk():
    y = TWO_PEAKS

    def risk(bins):
        counts, width = np.histogram(y, bins)[0], np.ptp(y) / bins
        left_out = counts @ (counts - 1) / (len(y) - 1) / width
        return np.sum((counts / len(y)) ** 2) / width - 2 * left_out / len(y)

    assert F.Histogram().fit(y).parameters["bins"] == min(range(1, 61), key=risk)


@pytest.mark.slow
def test_the_kernel_has_the_least_leave_one_out_risk():
    y, x = TWO_PEAKS, np.linspace(-10, 16, 1000)

    def risk(h):
        square = integrate.simpson(stats.norm.pdf(x[:, None], y, h).mean(axis=1) ** 2, x=x)
        return square - 2 * stats.norm.pdf(y[:, None], y, h)[~np.eye(len(y), dtype=bool)].mean()

    best = min(np.geomspace(0.1, 2, 60), key=risk)
    assert F.Kernel().fit(y).parameters["bandwidth"] == approx(best, rel=0.06)
    assert F.Kernel().fit([*y, 1e9]).parameters["bandwidth"] == approx(best, rel=0.1)
    assert F.Kernel().fit(np.round(y)).parameters["bandwidth"] >= 1
