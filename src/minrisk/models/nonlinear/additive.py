"""A smooth curve for each column, of which some may only rise or only fall."""

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.models.nonlinear.splines import SplineFeatures
from minrisk.models.nonlinear.validated import (
    TrainingSet,
    Validated,
    ValidatedClassifier,
    ValidatedRegressor,
)
from minrisk.passes import deadline
from minrisk.statistics import Scaling

_PENALTIES = 4.0 ** np.arange(5, -3, -1)
_STEPS = 25


class MonotoneCurves(Validated):
    """`monotone` has 1 for each column along which the score may only rise, -1 to fall, else 0.

    A curve is a line plus smooth steps, so it keeps its direction if their weights all do. With
    under 2 knots it is the line alone. The ridge penalty is set by cross-validation.
    """

    def __init__(
        self, *, monotone: ArrayLike | None = None, n_knots: int = 8, random_state: int = 0
    ) -> None:
        self.monotone = monotone
        self.n_knots = n_knots
        self.random_state = random_state

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        if sample.targets.shape[1] > 1:
            raise InputError("Only binary classification is supported: more classes have no order")
        X, y, w = sample.X, sample.targets[:, 0], sample.weights
        self.scaling_ = Scaling.of(X, w).with_half_gaps(X).without_constants(X)
        self.basis_ = SplineFeatures(self.n_knots).fit(self.scaling_.standardise(X))
        signs = np.zeros(X.shape[1]) if self.monotone is None else np.asarray(self.monotone)
        steps = [len(knots) * (len(knots) > 1) for knots in self.basis_.knots_]
        signs, Z = np.concatenate([[0], signs, np.repeat(signs, steps)]), self._design(X)
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)

        fits, tried = [np.zeros(len(signs))] * len(sample.folds), []
        for penalty in _PENALTIES:
            fits = [
                self._solve(Z[train], y[train], w[train], penalty, bounds, start)
                for (train, _), start in zip(sample.folds, fits, strict=True)
            ]
            scores = [Z[test] @ fit for (_, test), fit in zip(sample.folds, fits, strict=True)]
            loss = w[sample.scored] @ self._losses(np.concatenate(scores), y[sample.scored])
            tried.append((loss, penalty, scores, fits[-1]))
            if len(tried) > 1 and (loss > tried[-2][0] or deadline.passed()):
                break
        _, penalty, scores, start = min(tried, key=lambda each: each[0])
        self.coef_ = self._solve(Z, y, w, penalty, bounds, start)
        return [each[:, None] for each in scores]

    def _solve(
        self,
        Z: Floats,
        y: Floats,
        w: Floats,
        penalty: float,
        bounds: tuple[Floats, Floats],
        b: Floats,
    ) -> Floats:
        """Newton's method from b, with each step a least-squares problem within the bounds."""
        ridge = np.append(1e-3, np.full(len(b) - 1, penalty))
        for _ in range(_STEPS):
            mean, curvature = self._mean(Z @ b)
            R = scipy.linalg.cholesky((Z.T * (w * curvature)) @ Z + np.diag(ridge))
            slope = scipy.linalg.solve_triangular(R, Z.T @ (w * (y - mean)) - ridge * b, trans="T")
            found = scipy.optimize.lsq_linear(R, R @ b + slope, bounds, method="bvls").x
            step, b = R @ (found - b), np.clip(found, *bounds)
            if step @ step < 1e-3:
                break
        return b

    def _mean(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """The target's mean at these scores, and its slope in them."""
        return scores, 1.0

    def _losses(self, scores: Floats, y: Floats) -> Floats:
        return (y - scores) ** 2

    def _design(self, X: Floats) -> Floats:
        curves = self.basis_.transform(self.scaling_.standardise(X))
        return np.hstack([np.ones((len(X), 1)), curves])

    def _scores(self, X: Floats) -> Floats:
        return self._design(X) @ self.coef_[:, None]


class MonotoneRegressor(MonotoneCurves, ValidatedRegressor):
    """Curves for the mean, with normal errors as wide as the out-of-fold ones.

    `monotone=[1, 0, -1]` lets the first column's curve only rise, and the last one's only fall.
    """


class MonotoneClassifier(MonotoneCurves, ValidatedClassifier):
    """Curves for the log odds of the second of two classes, calibrated out of fold.

    `monotone=[1, 0, -1]` lets the first column's curve only rise, and the last one's only fall.
    """

    def _mean(self, scores: Floats) -> tuple[Floats, Floats | float]:
        chances = special.expit(scores)
        return chances, np.maximum(chances * (1 - chances), 1e-4)

    def _losses(self, scores: Floats, y: Floats) -> Floats:
        return np.logaddexp(0, scores) - y * scores
