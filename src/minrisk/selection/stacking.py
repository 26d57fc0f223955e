"""Weights for an average of predictive distributions, from their out-of-fold log scores."""

import numpy as np

from minrisk.arrays import Floats

_NEGLIGIBLE = 0.01


def stacking_weights(log_scores: Floats, row_weights: Floats | None = None) -> Floats:
    """The w on the simplex that maximises the sum over rows of log Σ_k w_k exp(log_scores[:, k]).

    A candidate whose weight is negligible gets none, unless some row needs it.
    """
    candidates = log_scores.shape[1]
    best = log_scores.max(axis=1)
    scored = np.isfinite(best)  # a row that every candidate rules out favours none
    if not scored.any():
        return np.full(candidates, 1 / candidates)
    density = np.exp(log_scores[scored] - best[scored, None])
    share = np.ones(len(density)) if row_weights is None else row_weights[scored]
    share = share / share.sum()
    weights = _maximise(density, share, np.full(candidates, 1 / candidates))
    for k in np.argsort(weights)[:-1]:
        if weights[k] >= _NEGLIGIBLE:
            break
        without = np.where(np.arange(candidates) == k, 0, weights)
        without /= without.sum()
        if share @ np.log((density @ weights) / (density @ without + 1e-300)) < 1e-3:
            weights = without
    return _maximise(density, share, weights)


def _maximise(density: Floats, share: Floats, weights: Floats) -> Floats:
    """EM, which stays on the simplex. The greatest gradient less 1 bounds the gain still to come."""
    for _ in range(5000):
        gradient = (share / (density @ weights + 1e-300)) @ density
        if gradient[weights > 0].max() < 1 + 1e-5:
            break
        weights = weights * gradient
    return weights / weights.sum()
