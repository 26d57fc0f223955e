"""Bayesian logistic regression that starts from a related task's log probabilities."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.errors import InputError
from minrisk.models.classification.bayesian_logistic import BayesianLogisticRegression
from minrisk.models.classification.evidence import best_prior, laplace
from minrisk.models.classification.softmax import Softmax

_TRUSTS = (0.3, 0.6, 1.0, 1.5)
_REVERSED = 0.1  # the prior odds of a relation the other way round


class TransferClassifier(BayesianLogisticRegression):
    """The prior's scores are `trust_` times the related model's, with Normal(0, C) weights added.

    The first `n_scores` columns are its log probabilities, one for each class, in sorted order.
    `trust_` is 0, which gives the plain model on the other columns, unless the evidence favours a
    relation. It is then its posterior mean.
    """

    def __init__(self, n_scores: int = 2, C: float | None = None) -> None:
        self.n_scores = n_scores
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        columns, codes, weights = self._labelled(X, y, sample_weight)
        if not len(self.classes_) <= self.n_scores < columns.shape[1]:
            raise InputError("give a column of log probabilities for each class, then the inputs")
        inputs, scores = self._split(columns)
        plain = self._problem(inputs, codes, weights)
        # Two classes may be named the other way round in the related task.
        lean = np.sum((plain.T - np.outer(plain.T.sum(1), weights) / weights.sum()) * scores.T)
        sign = -1 if lean < 0 and len(self.classes_) == 2 else 1
        trusts = sign * np.array(_TRUSTS)
        each = [self._evidence(replace(plain, offset=trust * scores.T)) for trust in trusts]
        related = special.logsumexp(each, b=(_REVERSED if sign < 0 else 1) / len(each))
        helps = related > self._evidence(plain)
        self.trust_ = float(special.softmax(each) @ trusts) if helps else 0.0
        return self._solve(inputs, replace(plain, offset=self.trust_ * scores.T))

    def _split(self, X: Floats) -> tuple[Floats, Floats]:
        # A fold can lack a class. Classes given as their places then still find their columns.
        whole = len(self.classes_) == self.n_scores
        places = np.arange(self.n_scores) if whole else self.classes_.astype(np.intp)
        return X[:, self.n_scores :], X[:, places]

    def _evidence(self, problem: Softmax) -> float:
        C, start = best_prior(problem) if self.C is None else (self.C, None)
        return laplace(problem, C, start, 1e-6).log_evidence

    def _logits(self, X: Floats) -> Floats:
        inputs, scores = self._split(X)
        return self._averaged(inputs, self.trust_ * scores)
