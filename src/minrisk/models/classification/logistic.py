"""Logistic regression, for two classes or more."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.checks import positive
from minrisk.models.classification.design import Design, linear_scores
from minrisk.models.classification.separation import separating_columns
from minrisk.models.classification.softmax import Softmax, one_hot
from minrisk.statistics import Scaling


class LogisticRegression(ProbabilisticClassifier):
    """The most probable weights under a Normal(0, C) prior on those of standardised columns.

    The intercept is free. `C=np.inf` is maximum likelihood, which separated classes don't have.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        design, problem, precision = self.objective(inputs, codes, weights)
        B = problem.minimise(precision)
        # Separation drives some row's expected count to 0; only then is the slow search needed.
        if np.inf == self.C and np.any(
            np.exp(problem.log_probabilities(B)) * weights < 1e-9 * sum(weights)
        ):
            self._refuse_separation(design.scaling.standardise(inputs), codes)
        self.coef_, self.intercept_ = design.restore(problem.Q @ B)
        own = problem.log_probabilities(B)[codes, np.arange(len(codes))]
        self.log_likelihood_ = float(weights @ own)
        Z = design(inputs)
        rank = int(np.linalg.matrix_rank(Z.T @ Z, hermitian=True))
        self.n_parameters_ = (len(self.classes_) - 1) * rank
        return self

    def objective(self, X: Floats, codes: Ints, weights: Floats) -> tuple[Design, Softmax, Floats]:
        """The design, the likelihood of these rows, and the prior's precision."""
        strength = 0.0 if np.inf == self.C else 1 / positive("C", self.C)
        design = Design.of(X, Scaling.of(X, weights))
        problem = Softmax.of(design(X), one_hot(codes, weights))
        return design, problem, problem.precision(0, strength)

    def move_to(self, design: Design, Q: Floats, B: Floats, hessian: Floats, value: float) -> Self:
        """Take the weights found on more rows than were fitted."""
        self.coef_, self.intercept_ = design.restore(Q @ B)
        self.log_likelihood_ = float(np.sum(B[:, 1:] ** 2) / (2 * self.C) - value)
        return self

    def _refuse_separation(self, Z: Floats, codes: Ints) -> None:
        if len(self.classes_) == 1 or not len(found := separating_columns(Z, codes)):
            return
        names = listing(getattr(self, "feature_names_in_", np.arange(Z.shape[1]))[found])
        cause = f"column {names} separates" if len(found) == 1 else f"columns {names} separate"
        raise InputError(f"{cause} the classes, so the likelihood has no maximum; give a finite C")

    def _logits(self, X: Floats) -> Floats:
        return linear_scores(X, self.coef_, self.intercept_, len(self.classes_))
