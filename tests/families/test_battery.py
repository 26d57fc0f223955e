"""The laws that every family obeys."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from minrisk import distributions as D
from minrisk import families as F

REAL = np.array([0.3, -1.2, 2.5, 0.9, 0.1, 7.0, 1.4, -0.4])
POSITIVE = np.array([0.3, 1.2, 2.5, 0.9, 0.1, 7.0, 1.4, 0.45])
COUNTS = np.array([0, 3, 0, 1, 9, 0, 4, 5])
COINS = np.array([0, 1, 0, 0, 1, 1, 0, 0])
LETTERS = np.array(list("abacabca"))
TABLE = np.column_stack([REAL, POSITIVE[::-1]])

# A prior, its rows, and for one parameter: the prior's density, a row's density, and the range.
CONJUGATE = [
    (F.BetaBernoulli(2, 3), COINS, stats.beta(2, 3), stats.bernoulli.pmf),
    (F.BetaBinomial(2, 3, 9), COUNTS, stats.beta(2, 3), lambda y, p: stats.binom.pmf(y, 9, p)),
    (
        F.NormalNormal(2, 1, 3),
        REAL,
        stats.norm(1, 3**0.5),
        lambda y, m: stats.norm.pdf(y, m, 2**0.5),
    ),
    (F.GammaPoisson(3, 2), COUNTS, stats.gamma(3, scale=0.5), stats.poisson.pmf),
    (
        F.GammaExponential(3, 2),
        POSITIVE,
        stats.gamma(3, scale=0.5),
        lambda y, r: r * np.exp(-r * y),
    ),
    (F.ParetoUniform(2, 3), POSITIVE, stats.pareto(2, scale=3), lambda y, top: (y <= top) / top),
]
PRIORS = [case[:2] for case in CONJUGATE] + [
    (F.DirichletCategorical([1, 2, 3], "abc"), LETTERS),
    (F.NormalInverseGamma(1, 0.5, 2, 3), REAL),
    (F.NormalInverseWishart([1, 0], 0.5, 4, [[2, 1], [1, 3]]), TABLE),
    (F.Hypotheses({"a": D.Poisson(2), "b": D.Poisson(3)}), COUNTS),
]
LIKELIEST = [
    *((f(), REAL) for f in (F.Gaussian, F.StudentT, F.Uniform, F.Empirical)),
    *((f(), POSITIVE) for f in (F.Exponential, F.LogNormal, F.Gamma, F.Weibull)),
    *((f(), COUNTS) for f in (F.Poisson, F.NegativeBinomial, F.FiniteUniform)),
    *((f(), COUNTS) for f in (F.ZeroInflatedPoisson, F.ZeroInflatedNegativeBinomial)),
    (F.Binomial(9), COUNTS),
    (F.Bernoulli(), COINS),
    (F.Beta(), POSITIVE / 8),
    (F.Categorical(), LETTERS),
    (F.MultivariateGaussian(), TABLE),
]
ALL = [*PRIORS, *LIKELIEST, (F.Kernel(), REAL), (F.Histogram(), REAL)]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case[0].name)


def assert_same(a, b, y):
    assert a.predictive.logpdf(y) == approx(b.predictive.logpdf(y), rel=1e-6)
    for score in ("log_likelihood", "log_evidence"):
        assert getattr(a, score, None) == approx(getattr(b, score, None))


@pytest.mark.slow
@each(ALL)
def test_merged_equals_whole_in_any_order(case):
    family, y = case
    merged = family.statistic(y[3:]).merge(family.statistic(y[:0])).merge(family.statistic(y[:3]))
    assert_same(family.fit_statistic(merged), family.fit(y), y)
    assert_same(family.fit(y[::-1]), family.fit(y), y)


@pytest.mark.slow
@each(ALL)
def test_weights_equal_repeats(case):
    family, y = case
    weights = np.array([2, 1, 0, 3, 1, 1, 2, 1])
    repeated = np.repeat(y, weights, axis=0)
    assert_same(family.fit(y, weights), family.fit(repeated), repeated)


@each(LIKELIEST)
def test_the_likelihood_is_the_predictives(case):
    family, y = case
    fit = family.fit(y)
    assert fit.log_likelihood == approx(fit.predictive.logpdf(y).sum())


@each(PRIORS)
def test_evidence_is_the_product_of_one_step_predictives(case):
    belief, y = case
    whole, total = belief.fit(y), 0
    for i in range(len(y)):
        total += belief.predictive.logpdf(y[i : i + 1])[0]
        belief = belief.update(y[i : i + 1])
    assert whole.log_evidence == approx(total)
    assert_same(belief, whole, y)


@each(CONJUGATE)
def test_evidence_and_posterior_agree_with_quadrature(case):
    family, y, prior, density = case
    posterior = family.fit(y)
    [marginal] = posterior.marginals.values()

    def joint(t):
        return prior.pdf(t) * np.prod(density(y, t))

    ends = marginal.ppf([1e-12, 1 - 1e-12])
    total, first = (
        integrate.quad(lambda t, k=k: joint(t) * t**k, *ends, epsabs=0)[0] for k in (0, 1)
    )
    assert posterior.log_evidence == approx(np.log(total))
    assert marginal.mean() == approx(first / total)
    [peak] = posterior.map().parameters.values()
    assert joint(peak) > max(joint(peak * 0.999), joint(peak * 1.001))


def test_normal_inverse_gamma_agrees_with_quadrature():
    m, v = np.meshgrid(np.linspace(-8, 10, 500), np.geomspace(0.2, 500, 500), indexing="ij")
    joint = stats.invgamma(2, scale=3).pdf(v) * stats.norm.pdf(m, 1, np.sqrt(v / 0.5))
    joint *= stats.norm.pdf(REAL[:, None, None], m, np.sqrt(v)).prod(axis=0)
    total = integrate.simpson(integrate.simpson(joint, x=v[0]), x=m[:, 0])
    posterior = F.NormalInverseGamma(1, 0.5, 2, 3).fit(REAL)
    assert posterior.log_evidence == approx(np.log(total), abs=1e-5)
    peak = m.flat[joint.argmax()], v.flat[joint.argmax()]
    assert tuple(posterior.map().parameters.values()) == approx(peak, rel=0.02)
    wishart = F.NormalInverseWishart([1], 0.5, 4, [[6]]).fit(REAL[:, None])
    assert wishart.log_evidence == approx(posterior.log_evidence)


@pytest.mark.slow
@each([case for case in ALL if case[1] is not TABLE and case[1] is not LETTERS])
def test_predictives_integrate_to_one(case):
    family, y = case
    dist = family.fit(y).predictive
    if dist.discrete:
        x = np.union1d(y, np.arange(300))
        mass = dist.pdf(x)
    else:
        knots = dist.ppf(stats.norm.cdf(np.linspace(-6.5, 6.5, 2001)))
        nodes, weights = np.polynomial.legendre.leggauss(3)
        half = np.diff(knots)[:, None] / 2
        x = (knots[:-1, None] + half * (1 + nodes)).ravel()
        mass = dist.pdf(x) * (half * weights).ravel()
    assert mass.sum() == approx(1, abs=2e-3)
    assert mass[x <= y[1]].sum() == approx(dist.cdf(y[1]), abs=3e-3)
    if family.name != "student t":
        assert mass @ x == approx(dist.mean(), rel=5e-3)
        assert mass @ (x - dist.mean()) ** 2 == approx(dist.var(), rel=1e-2)
        for a in (-2, y[1]):
            assert mass @ np.maximum(x - a, 0) == approx(dist.excess(a), rel=5e-3, abs=1e-9)


@each(PRIORS[:-1])
def test_draws_match_the_summaries(case):
    family, y = case
    posterior = family.fit(y)
    draws = posterior.rvs(40_000, random_state=0)
    if "covariance" in draws:
        draws["variance"] = np.diagonal(draws["covariance"], axis1=1, axis2=2)
    for name, mean in posterior.mean().items():
        assert draws[name].mean(axis=0) == approx(mean, rel=0.02)
        assert draws[name].var(axis=0) == approx(posterior.var()[name], rel=0.15)
        low, high = posterior.interval(0.8)[name]
        assert np.mean((draws[name] > low) & (draws[name] < high)) == approx(0.8, abs=0.01)


SHIFTING = [
    F.Gaussian(),
    F.StudentT(),
    F.Uniform(),
    F.Kernel(),
    F.Histogram(),
    F.NormalInverseGamma(),
]
SCALING = [
    F.Exponential(),
    F.LogNormal(),
    F.Gamma(),
    F.Weibull(),
    F.GammaExponential(),
    F.ParetoUniform(),
]


@each([(f, POSITIVE) for f in SHIFTING + SCALING] + [(F.NormalInverseWishart(), TABLE)])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_units_do_not_matter(case, unit):
    family, y = case
    offset = 1.7e9 * (unit > 1 and family not in SCALING)
    moved = family.fit(y * unit + offset).predictive.logpdf(y * unit + offset)
    assert moved + y[0].size * np.log(unit) == approx(family.fit(y).predictive.logpdf(y), abs=1e-5)


def test_a_default_prior_is_scaled_once():
    first, later = REAL[:4], REAL[4:] * 50
    frozen = F.NormalInverseGamma(loc=first.mean(), scale=first.var())
    assert_same(F.NormalInverseGamma().fit(first).update(later), frozen.fit([*first, *later]), REAL)
