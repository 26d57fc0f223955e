"""Fitting in parts, for a model that sees its rows only through a statistic that merges."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError
from minrisk.models.base import Estimator, ProbabilisticClassifier
from minrisk.models.sklearn_bases import own_class


class Incomplete(InputError):
    """The rows so far give no fit, but more rows might."""


class Mergeable(Estimator, ABC):
    """`summary_` is the statistic of all the rows so far."""

    summary_: Any

    @abstractmethod
    def _summarise(self, X: Floats, y: Array, weights: Floats) -> Any:
        """Return the statistic of rows that have been checked."""

    @abstractmethod
    def _solve(self, statistic: Any) -> None:
        """Set the fitted attributes."""

    def _summary(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None, reset: bool) -> Any:
        return self._summarise(*self._rows(X, y, sample_weight, reset))

    def _joined(self, first: Any, second: Any) -> Any:
        return first.merge(second)

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        statistic = self._summary(X, y, sample_weight, True)
        self._solve(statistic)
        self.summary_ = statistic
        return self

    def partial_fit(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The result is that of one fit to all the rows so far."""
        if not hasattr(self, "summary_"):
            return self._adopt(self._summary(X, y, sample_weight, True))
        return self._adopt(self._joined(self.summary_, self._summary(X, y, sample_weight, False)))

    def merge(self, other: Self) -> Self:
        """A new model, with this one's parameters, as if fitted to the rows of both."""
        from sklearn.base import clone
        from sklearn.exceptions import NotFittedError

        if own_class(other) is not own_class(self):
            raise InputError("only models of one kind can merge")
        if not (hasattr(self, "summary_") and hasattr(other, "summary_")):
            raise NotFittedError("both models must have been given rows before they merge")
        ours, theirs = _columns(self), _columns(other)
        if ours.keys() != theirs.keys() or not all(
            np.array_equal(ours[k], theirs[k]) for k in ours
        ):
            raise InputError("models merge only with the same columns, in the same order")
        both = clone(self)
        vars(both).update(ours)
        return both._adopt(self._joined(self.summary_, other.summary_))

    def _adopt(self, statistic: Any) -> Self:
        from sklearn.base import clone

        try:
            self._solve(statistic)
        except Incomplete:  # the rows are kept, and until there are enough there is no fit
            kept = {*vars(clone(self)), *_columns(self)}
            self.__dict__ = {name: value for name, value in vars(self).items() if name in kept}
        self.summary_ = statistic
        return self


class MergeableClassifier(ProbabilisticClassifier, Mergeable):
    @abstractmethod
    def _summarise(self, X: Floats, y: Array, weights: Floats, classes: Any = None) -> Any:
        """Return the statistic of these rows, with an empty place for any other `classes`."""

    def partial_fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows, of new classes too. Any of `classes` with no rows yet has probability 0."""
        first = not hasattr(self, "summary_")
        added = self._summarise(*self._rows(X, y, sample_weight, first), classes)
        return self._adopt(added if first else self._joined(self.summary_, added))


def _columns(model: Estimator) -> dict[str, Any]:
    return {k: v for k, v in vars(model).items() if k in ("n_features_in_", "feature_names_in_")}


def on_all_labels(labels: Array, values: Array, others: Array) -> tuple[Array, Array]:
    """Both lists' labels, and `values` with a row for each: 0 where `labels` lacks it."""
    from sklearn.utils.multiclass import unique_labels

    every = unique_labels(labels, others)
    spread = np.zeros((len(every), *values.shape[1:]))
    spread[np.searchsorted(every, labels)] = values
    return every, spread
