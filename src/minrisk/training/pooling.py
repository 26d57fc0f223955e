"""Averaging classes' log probabilities, and calibrating the result.

An average of probabilities is unsure wherever any one member is. An average of their logarithms
lets each member rule out the classes that it can, and its slope then sets how sure it is.
"""

import numpy as np
import scipy
from scipy import special

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Distribution
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.training.predictor import log_chances, pooled
from minrisk.training.problem import Problem

_FEWEST_ROWS = 300  # on fewer, the plain average is the safer
_PRIOR = 50.0  # the precision with which the weights keep near those of the plain average


def try_pool(
    problem: Problem, parts: list[list[Distribution]], shares: Floats, by_fold: list[Floats]
) -> tuple[Floats, Calibration, list[Distribution]] | None:
    """The weights, the calibration and each fold's predictive, if they beat the plain average.

    `parts` has the members' predictives on each fold. `shares` are their weights in that average,
    and `by_fold` those that were learned without each fold.
    """
    target, y, w = (
        problem.target,
        problem.y[problem.scored],
        problem.fitting_weights[problem.scored],
    )
    if shares.max() == 1 or len(y) < _FEWEST_ROWS:
        return None
    logs, gain = np.hstack([log_chances(target, own) for own in parts]), 0.0
    dists: list[Distribution] = []
    for (train, test), start in zip(problem.second_folds, by_fold, strict=True):
        fit = fit_pool(logs[:, train], y[train], w[train], start)
        dists.append(pooled(target, logs[:, test], *fit))
        ours = log_chances(target, dists[-1:])[0, np.arange(len(test)), y[test]]
        gain += w[test] @ (ours - np.log(start @ np.exp(logs[:, test, y[test]])))
    return (*fit_pool(logs, y, w, shares), dists) if gain > 0 else None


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
    theta = scipy.optimize.minimize(loss, prior, jac=True, bounds=limits, options=precise).x
    weights, slope = np.zeros(len(start)), float(theta[:-classes].sum())
    weights[live] = theta[:-classes] / slope if slope else start[live]
    return weights, Calibration(slope, theta[-classes:])
