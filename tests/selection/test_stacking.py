import numpy as np
import pytest
from scipy import stats

from minrisk.selection.stacking import stacking_weights


def scores(rows, means, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.normal(np.where(rng.random(rows) < 0.3, -2, 2))
    return stats.norm.logpdf(y[:, None], means)


def test_candidates_that_each_explain_their_own_rows_get_their_shares():
    log_scores = np.where(np.eye(3)[[0, 0, 1, 2]], 0, -np.inf)
    weights = stacking_weights(log_scores, np.array([1.0, 2, 1, 6]))
    assert weights == pytest.approx([0.3, 0.1, 0.6], abs=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_no_shift_of_weight_would_gain(seed):
    log_scores = scores(2000, [-2, 2, 9], seed)
    weights, density = stacking_weights(log_scores), np.exp(log_scores)
    slopes = (density / (density @ weights)[:, None]).mean(axis=0)
    assert weights[2] == 0 and slopes[2] < 1
    assert slopes[:2] == pytest.approx(1, abs=1e-6)


def test_identical_candidates_share_their_weight():
    once, twice = (stacking_weights(scores(500, means)) for means in ([-2, 2], [-2, 2, 2]))
    assert twice == pytest.approx([once[0], once[1] / 2, once[1] / 2], abs=1e-4)
