"""From scores to the probability of each model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.errors import InputError, no_such

_TO_LOG = {"aic": -0.5, "bic": -0.5, "evidence": 1.0}


def score_weights(scores: ArrayLike, by: str, prior: ArrayLike | None = None) -> Floats:
    """Weights in proportion to prior * exp(-score / 2), or prior * exp(score) for log evidence.

    `by` is "aic", "bic" or "evidence". A candidate that rules out the data gets weight 0.
    """
    if by not in _TO_LOG:
        raise no_such("score", by, _TO_LOG)
    logs = _TO_LOG[by] * np.asarray(scores, dtype=float)
    if logs.ndim != 1 or not np.all(logs < np.inf):
        raise InputError(f"give one {by} for each candidate, none NaN or infinitely good")
    odds = np.ones(len(logs)) if prior is None else np.asarray(prior, dtype=float)
    if odds.shape != logs.shape or not np.all(np.isfinite(odds) & (odds >= 0)):
        raise InputError("give one finite prior probability for each candidate, none below 0")
    logs = logs + special.xlogy(1, odds)
    if not np.isfinite(logs).any():
        raise InputError("no candidate gives the data a probability above 0")
    return special.softmax(logs)
