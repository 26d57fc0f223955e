"""Logistic regression on rows that come in parts: Newton's method, with a pass for each step."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.models.classification.bayesian_logistic import BayesianLogisticRegression
from minrisk.models.classification.design import Design
from minrisk.models.classification.logistic import LogisticRegression
from minrisk.models.classification.softmax import Softmax

Logistic = LogisticRegression | BayesianLogisticRegression


class Derivatives(NamedTuple):
    """Each fit's sums over rows, without the prior. The Hessian is that of the last fit only."""

    weights: Floats
    values: Floats
    gradients: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Newton:
    """Several fits at once, each to some of the rows. They share one Hessian, scaled by weight,
    which sets only how fast they converge. The last fit is to all rows."""

    model: Logistic  # fitted to a sample, which gives the start, the design and the prior
    design: Design
    Q: Floats
    precision: Floats
    trial: Floats  # the weights at which the next pass is made
    best: Floats
    least: Floats
    sums: Derivatives | None = None
    gain: float = np.inf  # in log posterior, that the last step promised

    @classmethod
    def of(cls, estimator: Logistic, X: Floats, y: Ints, w: Floats, fits: int) -> Self:
        from sklearn.base import clone

        model = clone(estimator).fit(X, y, w)
        design, problem, precision = model.objective(X, y, w)
        start = np.stack([problem.minimise(precision)] * fits)
        return cls(model, design, problem.Q, precision, start, start, np.full(fits, np.inf))

    def sum(self, X: Floats, y: Ints, w: Floats, rows: list[Mask]) -> Derivatives:
        """Return the sums over these rows. `rows` says which of them each fit learns from."""
        Z, T = self.design(X), (np.arange(len(self.Q))[:, None] == y) * w
        flat, values, gradients = np.zeros(Z.shape[1]), [], []
        for B, own in zip(self.trial, rows, strict=True):
            problem = Softmax(Z, T * own, self.Q)
            value, P = problem.value(B, flat)
            values.append(value)
            gradients.append(self.Q.T @ (P * (w * own) - problem.T) @ Z)
        weights = np.array([w @ own for own in rows])
        return Derivatives(
            weights, np.array(values), np.array(gradients), problem.hessian(P, flat)[0]
        )

    def _hessians(self, sums: Derivatives) -> Floats:
        prior = np.diag(np.tile(self.precision, self.Q.shape[1]) + 1e-12 * sums.weights[-1])
        return sums.hessian * (sums.weights / sums.weights[-1])[:, None, None] + prior

    def step(self, sums: Derivatives) -> Self:
        """Take a Newton step in each fit. A fit whose last step went too far goes half way back."""
        values = sums.values + np.sum(self.precision * self.trial**2, axis=(1, 2)) / 2
        gradients = (sums.gradients + self.precision * self.trial).reshape(len(values), -1)
        steps = np.linalg.solve(self._hessians(sums), gradients[..., None])[..., 0]
        better = values <= self.least + 1e-6
        best = np.where(better[:, None, None], self.trial, self.best)
        onward = self.trial - steps.reshape(self.trial.shape)
        return replace(
            self,
            trial=np.where(better[:, None, None], onward, (self.trial + self.best) / 2),
            best=best,
            least=np.where(better, values, self.least),
            sums=sums if better[-1] else self.sums,
            gain=float(np.max(np.where(better, np.vecdot(gradients, steps), np.inf))),
        )

    def models(self) -> list[Logistic]:
        assert self.sums is not None
        ends = self.trial if np.isfinite(self.gain) else self.best
        each = zip(ends, self._hessians(self.sums), self.least, strict=True)
        return [copy.copy(self.model).move_to(self.design, self.Q, *fit) for fit in each]
