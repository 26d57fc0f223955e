"""A user's own scikit-learn estimator, given a predictive distribution."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from minrisk.arrays import Array, Floats
from minrisk.distributions import Categorical, Distribution, Normal
from minrisk.errors import InputError, listing
from minrisk.labels import label_array
from minrisk.selection import Fold
from minrisk.tables import Table
from minrisk.training.target import Target


def reads_columns(estimator: Any) -> bool:
    """Whether it takes the user's columns as they are: it is fitted, or it picks them by name."""
    first = estimator[0] if isinstance(estimator, Pipeline) else estimator
    return isinstance(estimator, FrozenEstimator) or isinstance(first, ColumnTransformer)


def was_fitted(estimator: Any) -> bool:
    """Whether any part of it was fitted elsewhere, on rows that can't be checked."""
    parts = [estimator, *estimator.get_params(deep=True).values()]
    return any(isinstance(part, FrozenEstimator) for part in parts)


class SklearnAdapter:
    """What the estimator leaves out is learned from its out-of-fold mistakes.

    A regressor gets normal errors. A classifier with no probabilities gets the share of each
    class among the rows where it gave each answer.
    """

    def __init__(self, estimator: Any, target: Target, columns: list[str]) -> None:
        self.estimator, self.target = estimator, target
        self.frozen = isinstance(estimator, FrozenEstimator)
        self.columns = list(
            getattr(estimator, "feature_names_in_", columns) if self.frozen else columns
        )
        if target.name in self.columns:
            raise InputError(f"the estimator reads the target {listing([target.name])}")

    def _take(self, X: Any, rows: Any = slice(None)) -> Any:
        if not isinstance(X, Table):
            return X[rows]
        found = [X.find(name) for name in self.columns]
        if levels := [name for name in found if name in X.source.levels]:
            raise InputError(f"the estimator reads {listing(levels)}; use reset_index() first")
        places = [X.names.index(name) for name in found]
        frame = nw.from_native(X.take(rows).native(), eager_only=True)[:, places]
        if respelt := {a: b for a, b in zip(found, self.columns, strict=True) if a != b}:
            frame = frame.rename(respelt)
        by_place = self.frozen and not hasattr(self.estimator, "feature_names_in_")
        return frame.to_numpy() if by_place else frame.to_native()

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
        places = self.target.columns(np.asarray(estimator.classes_))
        if not places.any():
            raise InputError(
                f"the estimator's classes {listing(estimator.classes_)} are not the target's, "
                f"{listing(self.target.classes)}"
            )
        return estimator.predict_proba(X) @ places

    def fit_folds(self, X: Any, y: Array, folds: list[Fold], weights: Floats) -> list[Distribution]:
        answers = [
            self._answers(self._fitted(X, y, weights, train), self._take(X, test))
            for train, test in folds
        ]
        scored = np.concatenate([test for _, test in folds])
        every, w, truth = np.concatenate(answers), weights[scored], y[scored]
        self.fitted = self._fitted(X, y, weights, slice(None))
        if not self.target.has_classes:
            squares = np.average((truth - every) ** 2, weights=w)
            self.variance = max(float(squares), 1e-14 * float(np.var(y)))
        elif hasattr(self.estimator, "predict_proba"):
            # No class is quite impossible, whatever a tree's leaf says.
            self.confusion = np.eye(every.shape[1]) + 0.1 / len(y)
        else:
            self.confusion = every.T @ (np.eye(every.shape[1])[truth] * w[:, None]) + 0.5
        return [self._around(each) for each in answers]

    def _around(self, answers: Floats) -> Distribution:
        if not self.target.has_classes:
            return Normal(answers, self.variance)
        rows = self.confusion / self.confusion.sum(axis=1, keepdims=True)
        return Categorical.from_logits(np.log(answers @ rows + 1e-12))

    def predict_dist(self, X: Any) -> Distribution:
        return self._around(self._answers(self.fitted, self._take(X)))
