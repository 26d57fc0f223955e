"""Averaging classes' log probabilities, and calibrating the result.

An average of probabilities is unsure wherever any one member is. An average of their logarithms
lets each member rule out the classes that it can, and its slope then sets how sure it is.
"""

import numpy as np
from scipy import optimize, special

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Categorical, Distribution
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.training.target import Target

_LEAST = -16.0  # a member's log probability, so that its certainty alone can't decide
_PRIOR = 50.0  # the precision with which the weights keep near those of the plain average


def log_chances(target: Target, dists: list[Distribution]) -> Floats:
    """(members, rows, classes), in the mix of classes that the members were fitted to."""
    logs = np.array([dist.log_probabilities for dist in dists if isinstance(dist, Categorical)])
    return np.maximum(special.log_softmax(logs - np.log(target.odds or 1), axis=2), _LEAST)


def pooled(target: Target, logs: Floats, weights: Floats, calibration: Calibration) -> Categorical:
    logits = calibration(np.tensordot(weights, logs, 1))
    return Categorical.from_logits(logits + np.log(target.odds or 1), target.classes)


def fit_pool(logs: Floats, codes: Ints, w: Floats, start: Floats) -> tuple[Floats, Calibration]:
    """The members' weights and their average's calibration, by penalised likelihood."""
    live, classes = start > 0, logs.shape[2]
    logs, wanted = logs[live], np.eye(classes)[codes] * w[:, None]
    prior = np.append(start[live], np.zeros(classes))
    precision = np.append(np.full(live.sum(), 2 * _PRIOR), np.full(classes, _PRIOR / 5))

    def loss(theta: Floats) -> tuple[float, Floats]:
        log_p = special.log_softmax(np.tensordot(theta[:-classes], logs, 1) + theta[-classes:], 1)
        slack, pull = np.exp(log_p) * w[:, None] - wanted, precision * (theta - prior)
        gradient = np.append(np.tensordot(logs, slack, 2), slack.sum(axis=0)) + pull
        return (pull @ (theta - prior) / 2 - np.sum(wanted * log_p)) / len(w), gradient / len(w)

    limits = [(0, None)] * live.sum() + [(None, None)] * classes
    precise = {"ftol": 1e-13, "gtol": 1e-8}
    theta = optimize.minimize(loss, prior, jac=True, bounds=limits, options=precise).x
    weights, slope = np.zeros(len(start)), float(theta[:-classes].sum())
    weights[live] = theta[:-classes] / slope if slope else start[live]
    return weights, Calibration(slope, theta[-classes:])
