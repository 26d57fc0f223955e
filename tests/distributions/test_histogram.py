"""Point masses inside a density, which the battery of laws can't integrate."""

import numpy as np
import pytest

import minrisk as mr
from minrisk.distributions import Censored, Histogram, Mixture, Normal

LUMPY = Histogram([0, 0, 2, 2, 6, 6], [[4, 1, 2, 1, 2], [0, 1, 0, 1, 8]], resolution=0.01)
DRAWS = LUMPY.quantiles((np.arange(20_000) + 0.5) / 20_000)


def test_a_point_keeps_its_probability():
    assert LUMPY.points.tolist() == [0, 2, 6]
    assert LUMPY[0].cdf([-1, 0, 1, 2, 5, 6]) == pytest.approx([0, 0.4, 0.45, 0.7, 0.775, 1])
    assert LUMPY[0].ppf([0, 0.4, 0.45, 0.51, 0.7, 0.81, 1]) == pytest.approx([0, 0, 1, 2, 2, 6, 6])
    assert LUMPY[0].pdf([-1, 0, 1, 2, 6, 7]) == pytest.approx([0, 40, 0.05, 20, 20, 0])
    assert LUMPY.mode().tolist() == [0, 6]


@pytest.mark.parametrize("a", [-1, 0, 1, 2, 3, 6, 7])
def test_moments_follow_from_the_quantiles(a):
    assert LUMPY.mean() == pytest.approx(DRAWS.mean(axis=0))
    assert LUMPY.var() == pytest.approx(DRAWS.var(axis=0))
    assert LUMPY.excess(a) == pytest.approx(np.maximum(DRAWS - a, 0).mean(axis=0))


def test_a_mixtures_quantile_stops_exactly_on_a_point():
    both = Mixture([LUMPY[0], Normal(3, 4)], [0.9, 0.1])
    assert both.ppf([0.2, 0.6, 0.9]).tolist() == [0, 2, 6]
    assert both.cdf(both.ppf([0.001, 0.4, 0.999])) == pytest.approx([0.001, 0.4, 0.999])


@pytest.mark.parametrize("dist", [LUMPY, Censored(LUMPY)], ids=["plain", "censored"])
def test_a_loss_of_your_own_sees_the_points(dist):
    loss = mr.losses.Custom(lambda guess, outcome: 0 * guess + (outcome == 2) + 10 * (outcome >= 6))
    assert loss.expected(np.array([2.0, 3.0]), dist) == pytest.approx([2.2, 8])
