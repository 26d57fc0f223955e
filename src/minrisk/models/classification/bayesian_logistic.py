"""Logistic regression with its weights integrated out, by Laplace's approximation."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.stats import qmc
from sklearn.utils import gen_batches

from minrisk.arrays import Floats
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.classification.checks import positive
from minrisk.models.classification.design import Design, linear_scores
from minrisk.models.classification.softmax import Softmax, one_hot
from minrisk.statistics import Scaling

_INTERCEPT_VARIANCE = 100.0  # wide, but proper, so that there is an evidence
_LOG_C_RANGE = (-12, 8)
_NODES = 256
_CELLS = 2**20  # scores held at a time


class _Laplace(NamedTuple):
    log_evidence: float
    mode: Floats
    hessian: Floats


class BayesianLogisticRegression(ProbabilisticClassifier):
    """Class probabilities averaged over a Gaussian approximation to the weights' posterior.

    The prior is Normal(0, C) on each weight of a scaled column. By default `C_` is the value with
    the greatest `log_evidence_`. `coef_` and `intercept_` are the posterior's mode.
    """

    def __init__(self, C: float | None = None) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        self.design_ = Design.of(inputs, _scaling(inputs, weights))
        problem = Softmax(self.design_(inputs), one_hot(codes, weights))
        self.C_, start = _best_prior(problem) if self.C is None else (positive("C", self.C), None)
        self.log_evidence_, mode, hessian = _laplace(problem, self.C_, start)
        self.coef_, self.intercept_ = self.design_.restore(problem.Q @ mode)
        self.contrasts_, self.sigma_ = problem.Q, np.linalg.inv(hessian)
        return self

    def _score_covariances(self, X: Floats) -> Floats:
        """The posterior covariance of each row's contrasts: (rows, contrasts, contrasts)."""
        Z, count = self.design_(X), self.contrasts_.shape[1]
        size = count // len(self.sigma_)
        # Off the axes, the fitting rows said nothing and the prior stands.
        off_axes = np.sum(self.design_.scaling.standardise(X) ** 2, 1) - np.sum(Z[:, 1:] ** 2, 1)
        covariances = self.C_ * np.maximum(off_axes, 0)[:, None, None] * np.eye(count)
        for first, block in zip(range(0, count, size), self.sigma_, strict=True):
            half = (Z @ block.reshape(size, Z.shape[1], -1)).reshape(size, len(Z), size, -1)
            own = slice(first, first + size)
            covariances[:, own, own] += np.einsum("arbj,rj->rab", half, Z)
        return covariances

    def _logits(self, X: Floats) -> Floats:
        """log Σ softmax(mode's scores + Q L node), where L Lᵀ is the contrasts' covariance."""
        logits = linear_scores(X, self.coef_, self.intercept_, len(self.classes_))
        if len(self.classes_) == 1:
            return logits
        nodes = _normal_nodes(self.contrasts_.shape[1])
        for rows in gen_batches(len(X), max(1, _CELLS // (_NODES * len(self.classes_)))):
            roots = np.linalg.cholesky(self._score_covariances(X[rows]))
            scores = logits[rows, :, None] + self.contrasts_ @ roots @ nodes
            scores -= scores.max(axis=1, keepdims=True)
            scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
            top = scores.max(axis=2)
            logits[rows] = top + np.log(np.exp(scores - top[..., None]).sum(axis=2))
        return logits


def _scaling(X: Floats, weights: Floats) -> Scaling:
    """Standard deviations, but half the gap for a column of two values.

    The two agree on an even split. Standardising a rare indicator would give the widest prior to
    the effects with the fewest rows behind them.
    """
    scaling, low, high = Scaling.of(X, weights), X.min(axis=0), X.max(axis=0)
    two_valued = np.all((low == X) | (high == X), axis=0)
    return Scaling(scaling.centre, np.where(two_valued, (high - low) / 2, scaling.scale))


def _laplace(problem: Softmax, C: float, start: Floats | None) -> _Laplace:
    """log evidence ≈ -f(mode) + ½ log det(prior precision) - ½ log det H."""
    precision = problem.precision(1 / _INTERCEPT_VARIANCE, 1 / C)
    mode = problem.minimise(precision, start)
    value, P = problem.value(mode, precision)
    hessian = problem.hessian(P, precision)
    occam = len(mode) * np.log(precision).sum() - np.linalg.slogdet(hessian).logabsdet.sum()
    return _Laplace(float(occam / 2 - value), mode, hessian)


def _best_prior(problem: Softmax) -> tuple[float, Floats]:
    """C and a nearby mode: climb in whole steps of log C, then take the top of a parabola."""
    here = -2
    evidence, modes = {}, dict[int, Floats]()
    while True:
        for step in (here, here + 1, here - 1):
            if step not in evidence:
                evidence[step], modes[step], _ = _laplace(problem, np.exp(step), modes.get(here))
            if evidence[step] > evidence[here] + 1e-6:
                break
        else:
            left, top, right = (evidence[here + side] for side in (-1, 0, 1))
            bend = 2 * top - left - right
            shift = (right - left) / (2 * bend) if bend > 1e-5 else 0
            return float(np.exp(here + shift)), modes[here]
        here = step
        if here in _LOG_C_RANGE:
            return float(np.exp(here)), modes[here]


def _normal_nodes(dimensions: int) -> Floats:
    """Evenly spread points of a standard normal, (dimensions, nodes), the same on every call."""
    cube = qmc.Sobol(dimensions, scramble=False).random(_NODES) + 0.5 / _NODES
    nodes = special.ndtri(cube.T)
    return nodes / nodes.std(axis=1, keepdims=True)
