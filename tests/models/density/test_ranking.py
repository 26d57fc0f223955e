import numpy as np
import pytest
from pytest import approx
from scipy import stats

from minrisk import InputError, UnderOver, families
from minrisk.distributions import Gamma
from minrisk.models.density import rank_distributions
from minrisk.models.density.candidates import candidate
from minrisk.models.density.sample import Observations
from minrisk.statistics import Tally


def sample_of(y):
    return Observations(Tally.of(np.asarray(y, dtype=float), np.ones(len(y))))


def named(ranking):
    return {each.name: each for each in ranking.candidates}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "support", "draw"),
    [
        ("normal", "real", lambda g: g.normal(size=600)),
        ("student t", "real", lambda g: g.standard_t(3, 600)),
        ("lognormal", "positive", lambda g: g.lognormal(0, 1, 600)),
        ("gamma", "positive", lambda g: g.gamma(0.4, 5, 600)),
        ("beta", "unit interval", lambda g: g.beta(0.7, 0.5, 600)),
        ("uniform", "counts", lambda g: g.integers(1, 7, 600)),
        ("poisson", "counts", lambda g: g.poisson(3, 600)),
        ("poisson", "counts", lambda g: g.poisson(5000, 600)),
        ("negative binomial", "counts", lambda g: g.negative_binomial(2, 0.2, 600)),
        ("zero-inflated poisson", "counts", lambda g: g.poisson(5, 600) * (g.random(600) < 0.7)),
        ("exponential", "positive", lambda g: g.exponential(0.5, 600).round(1)),
        ("bernoulli", "two values", lambda g: g.integers(0, 2, 600)),
        ("categorical", "categories", lambda g: g.choice(list("abc"), 600)),
    ],
)
def test_the_true_family_wins_and_fits(name, support, draw):
    ranking = rank_distributions(draw(np.random.default_rng(0)))
    assert (ranking.best.name, ranking.support, ranking.fits) == (name, support, True)
    assert sum(each.weight for each in ranking.candidates) == approx(1)


@pytest.mark.slow
def test_whole_measurements_are_scored_as_masses():
    y = np.random.default_rng(0).normal(170, 0.6, 2000).round()
    found = named(rank_distributions(y))
    normal = found["normal"]
    fit = stats.norm(normal.parameters["mean"], normal.parameters["variance"] ** 0.5)
    assert normal.log_likelihood == approx(np.log(fit.cdf(y + 0.5) - fit.cdf(y - 0.5)).sum())
    assert normal.parameters["variance"] == approx(y.var() - 1 / 12, abs=0.005)  # Sheppard
    assert normal.p_value > 0.05
    assert found["poisson"].weight < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [0, 12])
def test_a_row_of_blocks_fits_nothing(decimals):
    generator = np.random.default_rng(0)
    y = generator.uniform(0, 20, 1000) + 50 * generator.integers(0, 8, 1000)
    ranking = rank_distributions(y.round(decimals))
    assert not ranking.fits
    assert ranking.verdict.startswith("None of these families fits")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "column"),
    [("faithful", "waiting"), ("faithful", "eruptions"), ("galaxies", "velocity")],
)
def test_public_columns_with_several_peaks(data, file, column):
    best, *others = rank_distributions(data / f"{file}.csv", column).candidates
    assert best.name.startswith("mixture") and max(each.p_value for each in others) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "draw"),
    [
        (families.Gamma(), lambda g: g.gamma(2, size=25)),
        (families.Poisson(), lambda g: g.poisson(2, 80)),
    ],
)
def test_p_values_are_uniform_for_the_true_family(family, draw):
    generator = np.random.default_rng(0)
    p = [candidate(family, sample_of(draw(generator)), seed).p_value for seed in range(120)]
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_few_rows_carry_the_uncertainty_of_the_parameters():
    y = np.random.default_rng(1).normal(size=8)
    exact = stats.t(7, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 8))
    ranking = rank_distributions(y)
    assert named(ranking)["normal"].predictive.ppf(0.99) == approx(exact.ppf(0.99), rel=0.03)
    assert ranking.decide(UnderOver(under=99, over=1)).action > y.max()
    assert "can't rule out" in ranking.verdict


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-6, 2.54, 1e6])
@pytest.mark.parametrize("decimals", [1, 15])
def test_units_do_not_matter(unit, decimals):
    y = np.random.default_rng(0).normal(0.1, 0.1, 40).round(decimals)
    plain, moved = rank_distributions(y), rank_distributions(y * unit)
    for name, each in named(plain).items():
        assert named(moved)[name].weight == approx(each.weight, abs=1e-4)
    assert moved.decide("squared").action == approx(plain.decide("squared").action * unit, rel=1e-3)


@pytest.mark.parametrize(
    ("y", "step"),
    [([0.1, 0.4, 0.6], 0.1), ([250, 300, 325, 400], 25), ([2, 4, 8], 1), ([1, 2**0.5, np.pi], 0)],
)
def test_rounding_is_found(y, step):
    assert sample_of(y).step == approx(step)


@pytest.mark.parametrize(
    ("prior", "y", "name"),
    [
        ("Beta(2, 8)", [0, 0, 1], "beta-bernoulli"),
        ("gamma(3,1)", [4, 4], "gamma-poisson"),
        ("gamma(3,1)", [0.5, 2], "gamma-exponential"),
        ("pareto(1,1e-3)", [0.5, 2], "pareto-uniform"),
        ("normal(-1,4,1)", [0.5, 2], "normal-normal"),
        ("dirichlet(1,2,3)", list("abcabc"), "dirichlet-categorical"),
    ],
)
def test_priors(prior, y, name):
    assert rank_distributions(y, prior=prior).posterior.name == name


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ("beta(1+1,2)", "can't read"),
        ("beta(1e999,2)", "can't read"),
        ("betta(1,2)", "nearest: 'beta'"),
        ("gamma(1)", r"gamma\(shape,rate\)"),
        ("gamma(-1,1)", "above 0"),
        ("beta(1,1)", "two values"),
    ],
)
def test_bad_priors(prior, cause):
    with pytest.raises(InputError, match=cause):
        rank_distributions([1, 2, 3], prior=prior)


@pytest.mark.slow
@pytest.mark.parametrize(
    "y",
    [
        [1.5, 2.7],
        [1, 2, 3],
        [0.1, 0.1, 0.2, 0.5, 0.6, 0.6, 0.7],
        [9.2, 9.9, 10.01, 10.02, 10.05, 10.4, 12.1],
    ],
)
def test_no_wild_member_takes_over_a_small_sample(y):
    mean, variance = rank_distributions(y).decide("squared")
    assert mean == approx(np.mean(y), abs=np.std(y))
    assert np.var(y) < variance < 30 * np.var(y)


def test_a_numeric_loss_needs_numbers():
    with pytest.raises(InputError, match="needs numbers"):
        rank_distributions(list("abab")).decide("absolute")


def test_counts_from_a_density_that_is_infinite_at_zero():
    dist, k = sample_of([0, 1, 500]).observed(Gamma(0.3, 0.001)), np.arange(40_000)
    for a in (-1, 0, 0.5, 700):
        assert dist.excess(a) == approx(dist.pdf(k) @ np.maximum(k - a, 0), rel=1e-5)
