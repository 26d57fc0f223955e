import itertools

import numpy as np
import pytest
from scipy import stats

from minrisk.bounds import best_rule, lower_bound, upper_bound
from minrisk.errors import InputError


def test_levels_count_the_unlisted_rules():
    errors = (np.random.default_rng(0).random((1000, 3)) < [0.3, 0.1, 0.2]).astype(float)
    result = best_rule(errors, 0, 1, tried=197)
    wrong = errors.sum(axis=0)
    assert (result.best, result.lead.runner_up, result.candidates) == (1, 2, 200)
    assert result.uppers == pytest.approx(stats.beta.isf(0.05 / 200, wrong + 1, 1000 - wrong))
    assert result.hoeffding_gap == pytest.approx(0.064397, abs=5e-7)
    assert result.hoeffding_uppers == pytest.approx(wrong / 1000 + result.hoeffding_gap)
    assert result.gap == pytest.approx(result.uppers[1] - wrong[1] / 1000)
    paired = errors[:, 2] - errors[:, 1], -1, 1, 1 - 0.05 / (200 * 199)
    assert result.lead.estimate == pytest.approx(paired[0].mean())
    assert result.lead.lower == pytest.approx(lower_bound(*paired))
    assert result.lead.upper == pytest.approx(upper_bound(*paired))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kinds", "n"),
    [(np.eye(3), 14), (np.array([[0, 0.3], [0.3, 1], [1, 0]]), 14), (1 - np.eye(2), 60)],
)
def test_exact_coverage(kinds, n):
    """Each row is one of a few kinds, which fixes every rule's loss on it."""
    k = len(kinds)
    samples = np.array(list(itertools.combinations_with_replacement(range(k), n)))
    counts = (samples[:, :, None] == np.arange(k)).sum(axis=1)
    results = [best_rule(kinds[sample], 0, 1, confidence=0.8) for sample in samples]
    uppers = np.array([r.uppers for r in results])
    assert (uppers <= [r.hoeffding_uppers for r in results]).all()
    first, second = np.array([(r.best, r.lead.runner_up) for r in results]).T
    lower, upper = np.array([(r.lead.lower, r.lead.upper) for r in results]).T
    misses = []
    for p in np.random.default_rng(1).dirichlet(np.ones(k), 300):
        chance, truth = stats.multinomial.pmf(counts, n, p), p @ kinds
        lead = truth[second] - truth[first]
        misses.append(
            [chance @ (uppers < truth).any(1), chance @ ((lead < lower) | (lead > upper))]
        )
    assert (np.max(misses, axis=0) <= 0.2).all()
    assert (np.max(misses, axis=0) > 0.02).all()  # the enumeration does reach misses


def test_pairing_proves_a_lead_that_separate_bounds_miss():
    shared = np.random.default_rng(2).uniform(0, 0.98, 500)
    result = best_rule(np.c_[shared + 0.01, shared], 0, 1)
    assert result.upper > result.estimates[0]
    assert result.lead.lower > 0


def test_one_rule_has_no_lead():
    result = best_rule(np.zeros((20, 1)), 0, 1)
    assert result.lead is None
    assert result.upper == pytest.approx(0.139108, abs=5e-7)


def test_bad_input():
    with pytest.raises(InputError, match="column for each rule"):
        best_rule([0, 1], 0, 1)
    with pytest.raises(InputError, match="tried"):
        best_rule([[0, 1]], 0, 1, tried=-1)
