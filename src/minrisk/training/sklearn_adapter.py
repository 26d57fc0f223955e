"""A user's own scikit-learn estimator, given a predictive distribution."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from minrisk.arrays import Array, Floats
from minrisk.distributions import Categorical, Distribution, Normal
from minrisk.errors import InputError, listing
from minrisk.labels import label_array
from minrisk.selection import Fold
from minrisk.tables import Schema, Table
from minrisk.training.class_codes import check_codes
from minrisk.training.estimator_inputs import Framing, framings
from minrisk.training.estimator_parts import weighs_classes
from minrisk.training.recalibration import Recalibration, recalibrate
from minrisk.training.target import Target


def fitted_classes(estimators: Iterable[Any]) -> tuple[Any, ...]:
    """The classes that the fitted ones among these estimators know."""
    fitted = (each for each in estimators if isinstance(each, FrozenEstimator))
    return tuple(c for each in fitted for c in np.asarray(getattr(each, "classes_", [])).tolist())


class SklearnAdapter:
    """What the estimator leaves out, or gets wrong, is learned from its out-of-fold mistakes.

    A regressor gets normal errors. A classifier with no probabilities gets the share of each
    class among the rows where it gave each answer.
    """

    framing: Framing | None = None
    recalibration: Recalibration | None = None

    def __init__(self, estimator: Any, target: Target, schema: Schema) -> None:
        self.estimator, self.target, self.schema = estimator, target, schema
        self.frozen = isinstance(estimator, FrozenEstimator)
        names = getattr(estimator, "feature_names_in_", []) if self.frozen else []
        if {target.name, target.name.replace(" ", "_")} & set(names):
            raise InputError(f"the estimator reads the target {listing([target.name])}")

    def _take(self, X: Any, rows: Any = slice(None)) -> Any:
        return self.framing(X.take(rows)) if self.framing else X[rows]

    def _fitted(self, X: Any, y: Array, weights: Floats, rows: Any) -> Any:
        if self.frozen:
            return self.estimator
        labels = label_array(self.target.classes)[y[rows]] if self.target.has_classes else y[rows]
        estimator = clone(self.estimator)
        weighed = np.ptp(weights) > 0 and has_fit_parameter(estimator, "sample_weight")
        extra = {"sample_weight": weights[rows]} if weighed else {}
        return estimator.fit(self._take(X, rows), labels, **extra)

    def _answers(self, estimator: Any, X: Any) -> Floats:
        """A mean for each row, or a row of probabilities over the target's classes."""
        if not self.target.has_classes:
            return np.asarray(estimator.predict(X), dtype=float).reshape(len(X))
        if not hasattr(estimator, "predict_proba"):
            return self.target.columns(np.asarray(estimator.predict(X)))
        return estimator.predict_proba(X) @ self.target.columns(np.asarray(estimator.classes_))

    def _out_of_fold(self, X: Any, y: Array, folds: list[Fold], weights: Floats) -> Floats:
        """The folds' answers, under the first framing of a table that the estimator takes."""
        errors = []
        for framing in framings(self.estimator, X, self.schema) if isinstance(X, Table) else [None]:
            self.framing = framing
            try:
                each = ((self._fitted(X, y, weights, train), test) for train, test in folds)
                return np.concatenate([self._answers(e, self._take(X, test)) for e, test in each])
            except Exception as error:
                errors.append(error)
        raise errors[0]

    def fit_folds(self, X: Any, y: Array, folds: list[Fold], weights: Floats) -> list[Distribution]:
        answers = self._out_of_fold(X, y, folds, weights)
        scored = np.concatenate([test for _, test in folds])
        place = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        w, truth = weights[scored], y[scored]
        self.fitted = self._fitted(X, y, weights, slice(None))
        if self.frozen and "classes_" in vars(self.estimator):  # labels that `adopt` gave its codes
            check_codes(self.estimator.classes_, self.target.classes, answers, truth)
        if self.target.has_classes and not hasattr(self.estimator, "predict_proba"):
            self.confusion = answers.T @ (np.eye(answers.shape[1])[truth] * w[:, None]) + 0.5
            answers = self._smoothed(answers)
        else:
            if self.target.has_classes:
                # No class is quite impossible, whatever a tree's leaf says.
                doubt = 1e-12 if answers.all() else 0.1 / len(y)
                self.confusion = np.eye(answers.shape[1]) + doubt
            self.recalibration, answers = recalibrate(
                self._smoothed(answers), truth, w, place, weighs_classes(self.estimator)
            )
        if not self.target.has_classes:
            squares = np.average((truth - answers) ** 2, weights=w)
            self.variance = max(float(squares), 1e-14 * float(np.var(y)))
        return [self._around(answers[place == k]) for k in range(len(folds))]

    def _smoothed(self, answers: Floats) -> Floats:
        if not self.target.has_classes:
            return answers
        return answers @ (self.confusion / self.confusion.sum(axis=1, keepdims=True)) + 1e-12

    def _around(self, answers: Floats) -> Distribution:
        if not self.target.has_classes:
            return Normal(answers, self.variance)
        return Categorical.from_logits(np.log(answers + 1e-12))

    def predict_dist(self, X: Any) -> Distribution:
        answers = self._smoothed(self._answers(self.fitted, self._take(X)))
        return self._around(self.recalibration(answers) if self.recalibration else answers)
