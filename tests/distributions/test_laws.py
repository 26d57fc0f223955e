"""One battery over every numeric distribution, and each formula against SciPy."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

from minrisk.distributions import (
    Categorical,
    Censored,
    CountHistogram,
    Distribution,
    Empirical,
    Histogram,
    LogNormal,
    Mixture,
    NegativeBinomial,
    Normal,
    Poisson,
    Rounded,
    StudentT,
    mix,
)
from minrisk.errors import InputError

DENSITIES = {
    "normal": Normal([1, -30, 4], [4, 0.01, 9]),
    "student": StudentT([5, 30, 8], [0, 2, -3], [1, 0.5, 4]),
    "lognormal": LogNormal([0, 1, -2], [0.2, 0.05, 0.5]),
    "mixture": Mixture([Normal([0, 1, 2], 1), StudentT(6, [12, 1, -5], 0.5)], [0.3, 0.7]),
    "row weights": Mixture([Normal(0, 1), Normal(9, 1)], [[0.2, 0.8], [1, 0], [0.9, 0.1]]),
    "histogram": Histogram([-2, 0.5, 1.5, 4], [[2.5, 1.1, 2.4], [1, 5, 2], [3, 1, 0]]),
}
MASSES = {
    "poisson": Poisson([0.2, 3, 90]),
    "negative binomial": NegativeBinomial([0.5, 7, 40], [0.7, 3, 1e7]),
    "rounded": Rounded(Normal([-1, 3.3, 80], [2, 0.1, 400])),
    "empirical": Empirical([[3, 1, 1, 7], [0, 0, 0, 0], [9, 2, 5, 4]], [1, 2, 0, 4]),
    "categorical": Categorical([[0.2, 0.5, 0.3], [0, 1, 0], [0.6, 0, 0.4]], [5, 1, 2]),
    "counts": Mixture([Poisson([1, 5, 50]), Rounded(Normal([9, 4, 2], 4)), Empirical([0, 3])]),
    "count histogram": CountHistogram(
        Histogram([-0.5, 0.5, 1.5, 30.5, 45.5], [[7, 0, 1, 3], [1, 2, 3, 4], [0, 1, 0, 9]])
    ),
}
ALL = DENSITIES | MASSES
LEVELS = np.array([1e-6, 0.03, 0.41, 0.77, 1 - 1e-6])


def expect(dist, function):
    if dist.discrete:
        k = np.arange(400.0)
        return np.sum(dist.pdf(k) * function(k))
    knots = dist.ppf([1e-15, *np.linspace(1e-4, 1 - 1e-4, 12), 1 - 1e-12])
    pieces = pairwise(knots)
    return sum(integrate.quad(lambda y: dist.pdf(y) * function(y), a, b)[0] for a, b in pieces)


@pytest.mark.parametrize("dist", ALL.values(), ids=ALL)
class TestLaws:
    @pytest.mark.slow
    def test_moments_follow_from_logpdf(self, dist):
        row, a = dist[0], dist.ppf(0.6) + 0.25
        assert expect(row, lambda y: 1) == pytest.approx(1, abs=1e-7)
        assert expect(row, lambda y: y) == pytest.approx(dist.mean()[0], abs=1e-4)
        assert expect(row, lambda y: (y - row.mean()) ** 2) == pytest.approx(dist.var()[0], 1e-4)
        excess = expect(row, lambda y: np.maximum(y - a[0], 0))
        assert excess == pytest.approx(dist.excess(a)[0], abs=1e-5)

    def test_closed_excess_equals_the_general_one(self, dist):
        a = dist.quantiles([0.01, 0.3, 0.9]) - 0.3
        tolerance = 1e-5 if dist.discrete or not isinstance(dist, Mixture | Histogram) else 0.1
        np.testing.assert_allclose(dist.excess(a), Distribution.excess(dist, a), atol=tolerance)

    def test_ppf_inverts_cdf(self, dist):
        y, levels = dist.quantiles(LEVELS), LEVELS[:, None] * np.ones(3)
        if dist.discrete:
            assert np.all((dist.cdf(y - 1) < levels) & (levels <= dist.cdf(y) + 1e-12))
        else:
            np.testing.assert_allclose(dist.cdf(y), levels, rtol=1e-9)

    def test_a_row_alone_gives_the_same(self, dist):
        assert len(dist) == 3
        assert [dist[i].ppf(0.3) for i in range(3)] == pytest.approx(dist.ppf(0.3), 1e-12)
        assert dist[[2, 0]].logpdf(1.0) == pytest.approx(dist.logpdf(1.0)[[2, 0]])
        assert dist[:0].ppf(0.5).shape == dist[:0].mean().shape == (0,)

    def test_draws_follow_the_cdf(self, dist):
        draws = dist.rvs(4000, random_state=0)
        assert draws.shape == (4000, 3)
        assert np.array_equal(dist.rvs(random_state=1), dist.rvs(random_state=1))
        y = dist.ppf(0.37)
        np.testing.assert_allclose(np.mean(draws <= y, axis=0), dist.cdf(y), atol=0.03)

    @pytest.mark.slow
    def test_nothing_is_more_probable_than_the_mode(self, dist):
        others = dist.quantiles(np.linspace(0.001, 0.999, 500))
        assert np.all(dist.logpdf(others) <= dist.logpdf(dist.mode()) + 1e-9)

    def test_the_ends_are_not_nan(self, dist):
        assert np.all(dist.ppf(0) <= dist.ppf(1))
        assert dist.cdf(np.array([[-np.inf], [np.inf]])) == pytest.approx(np.outer([0, 1], [1] * 3))
        assert np.all(dist.logpdf(np.inf) == -np.inf)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Normal(3, 4), stats.norm(3, 2)),
        (StudentT(3.5, 1, 2), stats.t(3.5, 1, 2)),
        (LogNormal(1, 0.25), stats.lognorm(0.5, scale=np.e)),
        (Poisson(4.5), stats.poisson(4.5)),
        (NegativeBinomial(6, 2), stats.nbinom(2, 0.25)),
        (NegativeBinomial(5e6, 20), stats.nbinom(20, 20 / (20 + 5e6))),
    ],
)
def test_formulas_match_scipy(ours, theirs):
    y = theirs.ppf(LEVELS)
    np.testing.assert_allclose(ours.ppf(LEVELS), y)
    np.testing.assert_allclose(ours.cdf(y), theirs.cdf(y))
    logpdf = theirs.logpmf if ours.discrete else theirs.logpdf
    np.testing.assert_allclose(ours.logpdf(y), logpdf(y))
    assert (ours.mean(), ours.var()) == pytest.approx((theirs.mean(), theirs.var()))


def test_a_quantile_on_an_atoms_edge_does_not_skip_it():
    assert Empirical(np.arange(1, 11)).ppf([0.1, 0.3, 0.8, 1]).tolist() == [1, 3, 8, 10]


def test_a_mixture_of_listed_values_has_their_quantiles():
    both = Mixture([Empirical([0.5, 1.5]), Empirical([2.5])], [0.5, 0.5])
    assert both.ppf([0.25, 0.26, 0.51]).tolist() == [0.5, 1.5, 2.5]


def test_wide_counts_keep_their_moments_and_mode():
    wide = Mixture([Rounded(Normal(5000, 1e6)), NegativeBinomial(5000, 25)])
    assert wide.mean() == pytest.approx(5000, abs=0.01)
    assert wide.var() == pytest.approx(1e6 + 2500, rel=1e-3)
    assert wide.mode() == np.argmax(wide.logpdf(np.arange(10000)))


def test_a_rounded_density_keeps_a_finite_log_far_out():
    assert Rounded(Normal(0, 1)).logpdf(100) == pytest.approx(-5000, rel=0.02)


def test_a_censored_amount_has_a_mass_at_zero():
    amount = Censored(Normal([-1, 2], 4))
    draws = np.maximum(stats.norm([-1, 2], 2).ppf(np.linspace(0, 1, 200001)[1:-1, None]), 0)
    np.testing.assert_allclose(amount.mean(), draws.mean(axis=0), rtol=1e-3)
    np.testing.assert_allclose(amount.var(), draws.var(axis=0), rtol=1e-3)
    np.testing.assert_allclose(amount.pdf(0), np.mean(draws == 0, axis=0), rtol=1e-3)
    assert Mixture([amount, Censored(Normal(1, 1))]).ppf(0.3)[0] == 0


def test_classes_are_matched_by_name():
    first, second = Categorical([0.2, 0.8], ["a", "b"]), Categorical([0.5, 0.5], ["c", "A"])
    assert mix([first, second], [0.5, 0.5]).pdf(["a", "b", "c", "d"]) == pytest.approx(
        [0.35, 0.4, 0.25, 0]
    )
    assert first.ppf([0.2, 0.21]).tolist() == ["a", "b"]
    assert Categorical.from_logits([0, -2000]).logpdf(1) == -2000


@pytest.mark.parametrize(
    "make",
    [
        lambda: Normal(0, 0),
        lambda: Normal(np.nan, 1),
        lambda: Poisson(-1),
        lambda: Categorical([0.5, 0.6]),
        lambda: Categorical([0.5, 0.5], ["a", "b"]).mean(),
        lambda: Empirical([]),
        lambda: Histogram([0, 1], [1, 1]),
        lambda: Histogram([0, 2, 1], [1, 1]),
        lambda: Mixture([Normal(0, 1), Poisson(1)]),
        lambda: Normal(0, 1).ppf(80),
        lambda: StudentT(1).mean(),
    ],
)
def test_bad_input_is_refused(make):
    with pytest.raises(InputError):
        make()
