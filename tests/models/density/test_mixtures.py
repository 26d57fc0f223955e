import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from minrisk.models.density import rank_distributions


def two_peaks(n, seed=0):
    generator = np.random.default_rng(seed)
    return generator.normal(50, 3, n) + 14 * (generator.random(n) < 0.3)


@pytest.mark.slow
@pytest.mark.parametrize("decimals", [0, 12])
def test_two_peaks_are_a_mixture_and_nothing_else_fits(decimals):
    ranking = rank_distributions(two_peaks(400).round(decimals))
    assert (ranking.best.name, ranking.fits) == ("mixture of 2 normals", True)
    assert ranking.best.parameters["means"] == approx([50, 64], abs=0.6)
    assert max(each.p_value for each in ranking.candidates[1:]) < 0.01
    level = optimize.brentq(lambda y: stats.norm([50, 64], 3).cdf(y) @ [0.7, 0.3] - 0.9, 50, 70)
    assert ranking.decide("under=9,over=1").action == approx(level, abs=1)


@pytest.mark.slow
def test_rounded_values_are_scored_as_masses():
    y = (two_peaks(2000) / 3).round()
    best = rank_distributions(y).best
    weights, means, variances = best.parameters.values()
    parts = stats.norm(means, np.sqrt(variances))
    masses = (parts.cdf(y[:, None] + 0.5) - parts.cdf(y[:, None] - 0.5)) @ weights
    assert best.log_likelihood == approx(np.log(masses).sum())
    assert best.bic == approx(4 * np.log(2000) - 2 * best.log_likelihood)
    assert variances == approx(1, abs=0.06)


@pytest.mark.slow
def test_units_do_not_matter():
    y = two_peaks(100) - 55
    plain, moved = rank_distributions(y).best, rank_distributions(y * 1e-6).best
    assert moved.parameters["means"] == approx(plain.parameters["means"] * 1e-6)
    assert moved.p_value == approx(plain.p_value, abs=0.01)


@pytest.mark.slow
def test_the_predictive_is_a_little_wider_than_the_fit():
    best = rank_distributions(two_peaks(40)).best
    assert 0 < best.predictive.ppf(0.999) - best.fitted.ppf(0.999) < 3


def test_few_rows_get_no_mixture():
    assert not any("mixture" in each.name for each in rank_distributions(two_peaks(29)).candidates)


@pytest.mark.slow
def test_the_waits_of_old_faithful(data):
    ranking = rank_distributions(data / "faithful.csv", "waiting")
    assert (ranking.best.name, ranking.fits) == ("mixture of 2 normals", True)
    assert ranking.best.parameters["means"] == approx([54.6, 80.1], abs=0.1)


@pytest.mark.slow
def test_galaxies_match_mclust(data):
    best = rank_distributions(data / "galaxies.csv", "velocity").best
    assert best.name == "mixture of 3 normals"
    assert best.log_likelihood + 82 * np.log(1000) == approx(-203.1792, abs=0.05)
