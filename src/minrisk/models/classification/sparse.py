"""Logistic regression with an L1 penalty, which leaves columns out."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.checks import positive
from minrisk.models.classification.design import linear_scores
from minrisk.models.classification.softmax import Softmax, one_hot
from minrisk.statistics import Scaling

_MOST_STEPS = 50_000


class SparseLogisticRegression(ProbabilisticClassifier):
    """Maximises the log-likelihood less |b|₁ / C, b the weights on standardised columns.

    The intercept is free. `n_parameters_` counts the intercepts and the weights that are not 0.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        strength = 1 / positive("C", self.C)
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        scaling, count = Scaling.of(inputs, weights), len(self.classes_)
        Z = np.column_stack([np.ones(len(inputs)), scaling.standardise(inputs)])
        problem = Softmax(Z, one_hot(codes, weights), np.eye(count)[:, int(count == 2) :])
        B = _minimise(problem, problem.precision(0, strength))
        self.coef_ = B[:, 1:] / scaling.scale
        self.intercept_ = B[:, 0] - self.coef_ @ scaling.centre
        self.log_likelihood_ = float(np.sum(problem.T * problem.log_probabilities(B)))
        self.n_parameters_ = int(np.count_nonzero(self.coef_)) + count - 1
        return self

    def _logits(self, X: Floats) -> Floats:
        return linear_scores(X, self.coef_, self.intercept_, len(self.classes_))


def _minimise(problem: Softmax, penalty: Floats) -> Floats:
    """Return the weights. In a wide table a column joins once its gradient exceeds the penalty."""
    rows, columns = problem.Z.shape
    B, chosen = np.zeros((problem.Q.shape[1], columns)), (penalty == 0) | (columns <= rows)
    while True:
        part = replace(problem, Z=problem.Z[:, chosen])
        B[:, chosen] = _descend(part, penalty[chosen], B[:, chosen])
        pull = np.where(chosen, 0, np.abs(_gradient(problem, B)).max(axis=0, initial=0) - penalty)
        if pull.max() <= 0:
            return B
        strongest = np.argsort(-pull, kind="stable")[: max(rows // 2, 10)]
        chosen[strongest[pull[strongest] > 0]] = True


def _gradient(problem: Softmax, B: Floats) -> Floats:
    expected = np.exp(problem.log_probabilities(B)) * problem.T.sum(axis=0)
    return problem.Q.T @ (expected - problem.T) @ problem.Z


def _descend(problem: Softmax, penalty: Floats, start: Floats) -> Floats:
    """Accelerated proximal gradient steps, whose momentum restarts when it points uphill."""
    Z, T, weights = problem.Z, problem.T, problem.T.sum(axis=0)
    # The curvature is at most Z'WZ / 4 for two classes, and twice that for more.
    step = (4 if len(T) == 2 else 2) / np.linalg.eigvalsh(Z.T * weights @ Z)[-1]
    B = ahead = start
    run = 0
    for _ in range(_MOST_STEPS):
        moved = ahead - step * _gradient(problem, ahead)
        last, B = B, moved - np.clip(moved, -step * penalty, step * penalty)
        if np.abs(B - ahead).max() < 1e-10 * step * weights.sum():
            break
        run = 0 if np.sum((ahead - B) * (B - last)) > 0 else run + 1
        ahead = B + run / (run + 3) * (B - last)
    return B
