import numpy as np
import pytest
from scipy import stats

from minrisk import bounds
from minrisk.errors import InputError


@pytest.mark.parametrize(("rules", "margin", "rows"), [(1, 0.042947, 738), (100, 0.064397, 1659)])
def test_worked_values(rules, margin, rows):
    both = {"rules": rules, "two_sided": True}
    assert bounds.hoeffding_margin(1000, **both) == pytest.approx(margin, abs=5e-7)
    assert bounds.hoeffding_rows(0.05, **both) == rows
    assert bounds.hoeffding_probability(margin, 1000, **both) == pytest.approx(0.05, rel=1e-3)


def test_one_side():
    assert bounds.hoeffding_margin(200) == pytest.approx(0.086541, abs=5e-7)
    assert bounds.hoeffding_probability(0.1, 100) == pytest.approx(np.exp(-2))
    assert bounds.hoeffding_probability(0.01, 10, rules=5) == 1


@pytest.mark.parametrize("errors", [0, 10, 170, 200])
def test_binomial_margin_is_the_exact_interval(errors):
    rate = errors / 200
    interval = stats.binomtest(errors, 200).proportion_ci(1 - 0.05 / 7)
    two = bounds.binomial_margin(200, rate, rules=7, two_sided=True)
    assert two == pytest.approx(max(interval.high - rate, rate - interval.low))
    assert bounds.binomial_margin(200, rate, rules=14) == pytest.approx(interval.high - rate)


@pytest.mark.parametrize("rate", [0, 0.02, 0.5, 0.9])
def test_binomial_rows_are_the_fewest(rate):
    n = bounds.binomial_rows(0.03, rate, rules=10)
    enough, too_few = (bounds.binomial_margin(rows, rate, rules=10) for rows in (n, n - 1))
    assert enough <= 0.03 < too_few
    assert n < bounds.hoeffding_rows(0.03, rules=10)


def test_rows_to_prove_matches_repeating_the_rows():
    savings = [-3, -1, 0, 0, 0, 0, 0, 1, 1, 3]
    copies = bounds.rows_to_prove(savings, -5, 5) / len(savings)
    assert bounds.lower_bound(savings * int(np.ceil(copies)), -5, 5) > 0
    assert bounds.lower_bound(savings * (int(np.ceil(copies)) - 1), -5, 5) <= 0


def test_rows_to_prove_at_the_edges():
    assert bounds.rows_to_prove([1], -1, 1) == 5  # the first n with 2^-n under 0.05
    assert bounds.rows_to_prove([1, 2], 0.5, 3) == 1
    assert bounds.rows_to_prove([-1, 1], -1, 1) is None
    assert bounds.rows_to_prove([0], 0, 0) is None
    assert bounds.rows_to_prove([-1, 1 + 1e-5], -2, 2) is None
    normal = (stats.norm.ppf(0.95) * 1.0005 / 0.0005) ** 2
    assert bounds.rows_to_prove([-1, 1.001], -2, 2) == pytest.approx(normal, rel=0.005)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bounds.hoeffding_margin(0),
        lambda: bounds.hoeffding_margin(10, rules=1.5),
        lambda: bounds.hoeffding_rows(0),
        lambda: bounds.hoeffding_probability(np.nan, 10),
        lambda: bounds.binomial_margin(10, 5),
        lambda: bounds.binomial_rows(0.1, 0.1, confidence=1),
        lambda: bounds.rows_to_prove([-1], -1, 1, confidence=2),
    ],
)
def test_bad_input(call):
    with pytest.raises(InputError, match="must be"):
        call()
