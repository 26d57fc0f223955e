"""Weights for an average of predictive distributions, from their out-of-fold log scores."""

import numpy as np
from scipy import special

from minrisk.arrays import Floats

_NEGLIGIBLE = 0.02


def stacking_weights(
    log_scores: Floats,
    row_weights: Floats | None = None,
    *,
    prior_rows: float = 0.0,
    favour: Floats | float = 1.0,
) -> Floats:
    """The w on the simplex that maximises the sum over rows of log Σ_k w_k exp(log_scores[:, k]).

    On a few hundred rows that maximum is mostly luck. `prior_rows` adds so many imagined rows,
    shared among the candidates that are within noise of the best: in proportion to
    `favour` times exp(total score / sqrt(rows)). A candidate with a negligible weight gets none,
    unless some row needs it.
    """
    best = log_scores.max(axis=1)
    scored = np.isfinite(best)  # a row that every candidate rules out favours none
    if not scored.any():
        return np.full(log_scores.shape[1], 1 / log_scores.shape[1])
    behind = log_scores[scored] - best[scored, None]
    density, rows = np.exp(behind), len(behind)
    share = np.ones(rows) if row_weights is None else row_weights[scored]
    share = share / share.sum()
    merit = np.sqrt(rows) * share @ np.maximum(behind, -50) + np.log(favour)
    prior = prior_rows / rows * special.softmax(merit)

    weights = _maximise(density, share, prior, np.full(len(prior), 1 / len(prior)))
    for k in np.argsort(weights)[:-1]:
        if weights[k] >= _NEGLIGIBLE:
            break
        without = np.where(np.arange(len(prior)) == k, 0, weights)
        without /= without.sum()
        if share @ np.log((density @ weights + 1e-300) / (density @ without + 1e-300)) < 1e-3:
            weights = without
    return _maximise(density, share, prior * (weights > 0), weights)


def _maximise(density: Floats, share: Floats, prior: Floats, weights: Floats) -> Floats:
    """Maximise over the candidates with some weight, by Newton's method, as EM would be slow."""
    live = weights > 0
    density, found = density[:, live] + 1e-300, np.full(live.sum(), 1 / live.sum())
    for barrier in 10.0 ** -np.arange(2, 13, 2):
        found = _newton(density, share, prior[live] + barrier, found)
    weights = np.zeros(len(live))
    weights[live] = found / found.sum()
    return weights


def _newton(density: Floats, share: Floats, prior: Floats, weights: Floats) -> Floats:
    """Charging `total` for each unit of weight puts the peak on the simplex, with no constraint."""
    total = 1 + prior.sum()

    def score(w: Floats) -> float:
        return float(share @ np.log(density @ w) + prior @ np.log(w) - total * w.sum())

    for _ in range(100):
        credit = density * weights / (density @ weights)[:, None]
        slope = share @ credit + prior - total * weights
        step = np.linalg.solve((credit.T * share) @ credit + np.diag(prior), slope)  # relative
        if slope @ step < 1e-14:
            break
        step *= min(1, 0.99 / max(-step.min(), 1e-9))
        now = score(weights)
        while score(weights * (1 + step)) < now and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights * (1 + step)
    return weights
