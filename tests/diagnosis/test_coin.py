import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from minrisk import InputError, families
from minrisk.diagnosis import coin_risk


def share(heads, n):
    return heads / n


def laplace(heads, n):
    return (heads + 1) / (n + 2)


def test_worked_values():
    plain, smoothed = coin_risk(share, 0.3, 10), coin_risk(laplace, 0.3, 10)
    assert_allclose([plain.bias, plain.variance], [0, 0.021], atol=1e-12)
    found = [smoothed.bias, smoothed.variance, smoothed.mean_squared_error]
    assert_allclose(found, [0.033333, 0.014583, 0.015694], atol=5e-7)


@pytest.mark.parametrize("family", [families.Bernoulli(pseudo_count=1), families.BetaBernoulli()])
def test_a_family_is_an_estimator(family):
    assert_allclose(coin_risk(family, 0.3, 10).mean_squared_error, 0.015694, atol=5e-7)


def test_the_loss_on_the_next_toss_by_enumeration():
    expected = sum(
        0.3 ** sum(t) * 0.7 ** (5 - sum(t)) * (laplace(sum(t[:4]), 4) - t[4]) ** 2
        for t in itertools.product([0, 1], repeat=5)
    )
    assert_allclose(coin_risk(laplace, 0.3, 4).expected_loss, expected)


@pytest.mark.parametrize("n", [1, 4, 5000])
def test_the_minimax_estimate_has_one_risk_at_every_p(n):
    found = coin_risk(lambda h, n: (h + n**0.5 / 2) / (n + n**0.5), np.linspace(0, 1, 11), n)
    assert_allclose(found.mean_squared_error, 1 / (4 * (1 + n**0.5) ** 2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((share, 1.2, 3), "p must"),
        ((share, 0.5, 0), "n must"),
        ((lambda h, n: np.nan, 0, 3), "finite"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        coin_risk(*arguments)
