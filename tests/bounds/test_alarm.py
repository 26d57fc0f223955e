import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from minrisk import InputError
from minrisk.bounds import Bets


def rows_to_alarm(bets, draw, batches):
    """How many rows were seen when the evidence reached 20, or infinity."""
    seen = 0
    for t in range(batches):
        losses = draw(t)
        bets, seen = bets.after(bets.gains(losses)), seen + len(losses)
        if bets.evidence >= 20:
            return seen
    return np.inf


def test_the_evidence_is_fair_at_the_limit():
    """Over every outcome of three batches of two rows, its mean is exactly 1."""
    mean = 0.0
    for ones in np.ndindex(3, 3, 3):
        bets = Bets.against(2.6, 2, 4)
        for k in ones:
            bets = bets.after(bets.gains([4] * k + [2] * (2 - k)))
        mean += stats.binom.pmf(ones, 2, 0.3).prod() * bets.evidence
    assert mean == pytest.approx(1, abs=1e-12)


def test_it_is_fair_when_sizes_go_with_losses():
    bets = Bets.against(0.2, 0, 1)  # E[size loss] / E[size] = 0.125 / 0.625
    assert_allclose(np.exp(bets.gains([1], [0.25])) + np.exp(bets.gains([0], [1])), 2)


@pytest.mark.slow
@pytest.mark.parametrize(("p", "size"), [(0.5, 5), (0.1, 200), (0.001, 5000)])
def test_false_alarms_are_rare_over_300_looks(p, size):
    start, rng = Bets.against(p, 0, 1), np.random.default_rng(0)
    one, zero, alarms = start.gains([1]), start.gains([0]), 0
    for ones in rng.binomial(size, p, (300, 300)):
        bets = start
        for k in ones:
            bets = bets.after(k * one + (size - k) * zero)
            if bets.log_wealth.max() > -1 and bets.evidence >= 20:
                alarms += 1
                break
    assert 0 < alarms <= 0.05 * 300


@pytest.mark.slow
@pytest.mark.parametrize(("p", "q"), [(0.1, 0.11), (0.1, 0.15), (0.1, 0.5), (0.001, 0.003)])
def test_it_takes_about_twice_the_rows_of_a_test_that_knows_the_excess(p, q):
    ideal = np.log(20) / (special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p))
    rng, size = np.random.default_rng(0), max(int(ideal / 4), 1)
    found = [
        rows_to_alarm(Bets.against(p, 0, 1), lambda _: rng.random(size) < q, 200)
        for _ in range(100)
    ]
    assert np.median(found) <= 2.25 * ideal  # batches are a quarter of it
    assert np.isfinite(found).all()


def test_a_long_quiet_spell_does_not_hide_a_change():
    rng = np.random.default_rng(0)
    found = rows_to_alarm(
        Bets.against(0.1, 0, 1), lambda t: rng.random(200) < (0.07 if t < 500 else 0.2), 600
    )
    assert 100_000 < found <= 101_000


def test_order_units_and_offsets_change_nothing():
    losses = np.random.default_rng(0).random(500)
    expected = Bets.against(0.4, 0, 1).gains(losses)
    assert np.array_equal(Bets.against(0.4, 0, 1).gains(np.sort(losses)), expected)
    assert_allclose(Bets.against(0.4e-6, 0, 1e-6).gains(losses * 1e-6), expected)
    assert_allclose(Bets.against(1e3 + 0.4, 1e3, 1e3 + 1).gains(losses + 1e3), expected)


@pytest.mark.parametrize("limit", [0, 1, -1, np.nan])
def test_a_limit_outside_the_range_is_refused(limit):
    with pytest.raises(InputError, match="limit to watch"):
        Bets.against(limit, 0, 1)
