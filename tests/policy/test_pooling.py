import numpy as np
import polars as pl
import pytest
from scipy.special import expit, log_softmax

import minrisk as mr
from minrisk.training.pooling import fit_pool


def test_independent_witnesses_have_their_log_odds_added():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=40_000)
    odds = rng.normal(2 * y - 1, 2**0.5, (2, len(y)))  # each is calibrated on its own
    logs = log_softmax(np.stack([0 * odds, odds], axis=2), axis=2)
    weights, calibration = fit_pool(logs, y, np.ones(len(y)), np.array([0.7, 0.3]))
    np.testing.assert_allclose(weights * calibration.slope, [1, 1], atol=0.05)
    np.testing.assert_allclose(calibration.offsets, 0, atol=0.03)


def test_a_pooled_stack_takes_a_base_rate_and_is_saved(tmp_path):
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, 3000))
    bad = rng.random(3000) < expit(2 * a + b + 2 * np.sign(c) * (abs(c) > 1))
    table = pl.DataFrame({"a": a, "b": b, "c": c, "risk": np.where(bad, "bad", "good")})
    options = {"candidates": ["logistic", "boosted-trees"], "effort": "low", "holdout": 0}
    plain, rare = (mr.fit(table, "risk", base_rate=r, **options) for r in (None, {"bad": 0.05}))
    assert rare.decider.main.predictor.calibration is not None
    rare.save(tmp_path / "m.minrisk")
    p, q = (m.predict_dist(table).pdf("bad") for m in (plain, mr.load(tmp_path / "m.minrisk")))
    shift = (0.05 / 0.95) / (bad.mean() / (1 - bad.mean()))
    assert q / (1 - q) == pytest.approx(shift * p / (1 - p), rel=1e-3)
