"""Logistic regression with its weights integrated out, by Laplace's approximation."""

from collections.abc import Iterator
from functools import cache
from statistics import NormalDist
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, by_blocks
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.checks import positive
from minrisk.models.classification.design import Design, linear_scores
from minrisk.models.classification.evidence import best_prior, laplace, prior_precision
from minrisk.models.classification.softmax import Softmax, one_hot
from minrisk.models.derived import derived_from
from minrisk.statistics import Scaling

_NODES = 256
_MOST_ODDS = 100  # for the mean and the deviation of log odds, so that exp can't overflow
_CELLS = 2**20  # scores held at a time


class BayesianLogisticRegression(ProbabilisticClassifier):
    """Class probabilities averaged over a Gaussian approximation to the weights' posterior.

    The prior is Normal(0, C) on each weight of a scaled column. By default `C_` is the value with
    the greatest `log_evidence_`. `coef_` and `intercept_` are the posterior's mean, and `sigma_` is
    its covariance: for the weights of `contrasts_` of the classes on the columns of `design_`.

    A column of two values is scaled by half their gap, so a rare category gets the same prior as a
    common one. The evidence and the covariance are Laplace's approximation. With over two classes
    and 512 weights, it ignores how one class's weights vary with another's. Predictions average
    over 256 fixed points, and need no seed.
    """

    def __init__(self, C: float | None = None) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        return self._solve(inputs, self._problem(inputs, codes, weights))

    def _problem(self, inputs: Floats, codes: Ints, weights: Floats) -> Softmax:
        self.design_ = Design.of(inputs, Scaling.of(inputs, weights).with_half_gaps(inputs))
        return Softmax.of(self.design_(inputs), one_hot(codes, weights))

    def _solve(self, inputs: Floats, problem: Softmax) -> Self:
        self.C_, start = best_prior(problem) if self.C is None else (positive("C", self.C), None)
        self.log_evidence_, mode, hessian = laplace(problem, self.C_, start)
        self.contrasts_, self.sigma_ = problem.Q, np.linalg.inv(hessian)
        mean = self._posterior_mean(inputs, problem, mode) if mode.size else mode
        self.coef_, self.intercept_ = self.design_.restore(problem.Q @ mean)
        return self

    def objective(self, X: Floats, codes: Ints, weights: Floats) -> tuple[Design, Softmax, Floats]:
        """Once fitted: the design, the likelihood of these rows, and the prior's precision."""
        problem = Softmax.of(self.design_(X), one_hot(codes, weights))
        return self.design_, problem, prior_precision(problem, self.C_)

    def move_to(self, design: Design, Q: Floats, B: Floats, hessian: Floats, value: float) -> Self:
        """Take the mode found on more rows than were fitted: so many that it is the mean."""
        self.contrasts_, self.sigma_ = Q, np.linalg.inv(hessian)[None]
        self.coef_, self.intercept_ = design.restore(Q @ B)
        del self.log_evidence_  # which was of the fitted rows
        return self

    def _posterior_mean(self, X: Floats, problem: Softmax, mode: Floats) -> Floats:
        """The centre at which the log posterior's expected gradient is 0, as it is for the truth.

        Near separation the posterior is skewed far beyond its mode, and a Gaussian centred there
        would put much of its mass on weights that the rows rule out. With v the variance of a
        row's log odds, E softmax(s) ≈ softmax(k E s) for k = (1 + π v / 8)^-½, so the centre is
        the mode for rows k z with weights w / k.
        """
        Q, log_p = problem.Q, problem.log_probabilities(mode).T
        first, second = np.triu_indices(len(Q), 1)
        v = np.empty(len(X))
        for rows in self._batches(X):
            S = Q @ self._score_covariances(X[rows]) @ Q.T
            pairs = S[:, first, first] + S[:, second, second] - 2 * S[:, first, second]
            contest = scipy.special.softmax(log_p[rows, first] + log_p[rows, second], axis=1)
            v[rows] = np.vecdot(contest, pairs)  # the likeliest classes count most
        k = 1 / np.sqrt(1 + np.pi * v / 8)
        moderated = Softmax(problem.Z * k[:, None], problem.T / k, Q, problem.offset * k)
        return moderated.minimise(prior_precision(problem, self.C_), mode)

    def _batches(self, X: Floats) -> Iterator[slice]:
        size = max(1, _CELLS // (_NODES * len(self.classes_)))
        return (slice(start, start + size) for start in range(0, len(X), size))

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
        return (
            by_blocks(self._of_two, X, 256) if len(self.classes_) == 2 else self._averaged(X, 0.0)
        )

    def _averaged(self, X: Floats, offset: Floats | float) -> Floats:
        """log Σ softmax(mean scores + Q L node), where L Lᵀ is the contrasts' covariance."""
        logits = linear_scores(X, self.coef_, self.intercept_, len(self.classes_)) + offset
        if len(self.classes_) == 1:
            return logits
        nodes = _normal_nodes(self.contrasts_.shape[1])
        for rows in self._batches(X):
            roots = np.linalg.cholesky(self._score_covariances(X[rows]))
            scores = logits[rows, :, None] + self.contrasts_ @ roots @ nodes
            scores -= scores.max(axis=1, keepdims=True)
            scores -= np.log(np.exp(scores).sum(axis=1, keepdims=True))
            top = scores.max(axis=2)
            logits[rows] = top + np.log(np.exp(scores - top[..., None]).sum(axis=2))
        return logits

    @derived_from("sigma_")
    def _variance_terms(self) -> tuple[Floats, ...]:
        """Of two classes' log odds: z' A z + b' z + c + d |u|², for scaled inputs u with axes z."""
        gap = float(np.ptp(self.contrasts_)) ** 2
        S, d = gap * self.sigma_[0], np.array(gap * self.C_)
        return S[1:, 1:] - d * np.eye(len(S) - 1), 2 * S[:1, 1:], S[0, :1], d

    def _of_two(self, X: Floats) -> Floats:
        """The same average for two classes, in far fewer steps."""
        (A, b, c, d), mean = self._variance_terms, X.dot(self.coef_[0]) + self.intercept_
        Z = (U := self.design_.scaling.standardise(X)).dot(self.design_.axes)
        terms = np.empty((2, len(X)))
        np.sqrt(np.abs(np.vecdot(Z.dot(A) + b, Z) + d * np.vecdot(U, U) + c), out=terms[0])
        np.abs(mean, out=terms[1])
        if np.count_nonzero(terms > _MOST_ODDS):
            far = (terms > _MOST_ODDS).any(axis=0)
            logits = np.empty((len(X), 2))
            logits[far], logits[~far] = self._averaged(X[far], 0.0), self._of_two(X[~far])
            return logits
        nodes, ones = _nodes_and_ones()
        rarer = np.reciprocal(np.exp(terms.T.dot(nodes)) + ones).dot(ones[0])
        logits = np.zeros((len(X), 2))
        np.copysign(np.log(_NODES / rarer - 1), mean, out=logits[:, 1])
        return logits


@cache
def _nodes_and_ones() -> tuple[Floats, Floats]:
    return np.vstack([_normal_nodes(1), ones := np.ones((1, _NODES))]), ones


@cache
def _normal_nodes(dimensions: int) -> Floats:
    """Evenly spread points of a standard normal, (dimensions, nodes), the same on every call."""
    if dimensions == 1:  # Sobol's points in order, without the time to import SciPy's
        nodes = np.array([[NormalDist().inv_cdf((k + 0.5) / _NODES) for k in range(_NODES)]])
    else:
        cube = scipy.stats.qmc.Sobol(dimensions, scramble=False).random(_NODES)
        nodes = scipy.special.ndtri(cube.T + 0.5 / _NODES)
    return nodes / nodes.std(axis=1, keepdims=True)
