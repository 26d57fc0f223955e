"""What the generative classifiers share: a fit that is a function of one statistic a class."""

import copy
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, listing
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.classification.checks import positive

FLAT = 1e-10  # a standardised variance below this is rounding error
_MOST_STEPS = 50


class GenerativeClassifier(ProbabilisticClassifier):
    """p(class | x) ∝ p(class) p(x | class). `statistics_` holds each class's statistic."""

    priors: ArrayLike | None
    posterior: bool
    statistics_: list[Any]
    class_count_: Floats

    @abstractmethod
    def _statistic(self, X: Floats, weights: Floats) -> Any:
        """The statistic of one class's rows, which has a `merge` method."""

    @abstractmethod
    def _estimate(self) -> None:
        """Set the densities' parameters from `statistics_`."""

    @abstractmethod
    def _log_densities(self, X: Floats) -> Floats:
        """log p(x | class), up to a constant for each row."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self.__dict__.pop("statistics_", None)
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows, of new classes too. Any of `classes` with no rows yet has probability 0."""
        inputs, targets, weights = self._rows(X, y, sample_weight, not hasattr(self, "statistics_"))
        check_classification_targets(targets)
        labels = np.unique(targets) if classes is None else unique_labels(targets, classes)
        members = [targets == label for label in labels]
        statistics = [self._statistic(inputs[rows], weights[rows]) for rows in members]
        return self._absorb(labels, np.array([weights[rows].sum() for rows in members]), statistics)

    def fit_semi_supervised(
        self,
        X: ArrayLike,
        y: ArrayLike,
        unlabelled: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit by EM: each `unlabelled` row is shared among the classes by their probabilities."""
        self.fit(X, y, sample_weight)
        pool, counts, statistics = self._new_rows(unlabelled), self.class_count_, self.statistics_
        shares = np.zeros((len(pool), len(counts)))
        for _ in range(_MOST_STEPS):
            last, shares = shares, special.softmax(self._logits(pool), axis=1)
            if np.abs(shares - last).max() < 1e-3:
                break
            del self.statistics_
            pairs = zip(statistics, shares.T, strict=True)
            merged = [own.merge(self._statistic(pool, share)) for own, share in pairs]
            self._absorb(self.classes_, counts + shares.sum(axis=0), merged)
        return self

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on the rows of both, with this one's parameters."""
        check_is_fitted(self)
        check_is_fitted(other)
        if type(other) is not type(self) or self._columns() != other._columns():
            raise InputError("only models of one kind, fitted on the same columns, can merge")
        return copy.copy(self)._absorb(other.classes_, other.class_count_, other.statistics_)

    def _columns(self) -> list[object]:
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _absorb(self, labels: Array, counts: Floats, statistics: list[Any]) -> Self:
        held = dict(zip(labels.tolist(), zip(counts, statistics, strict=True), strict=True))
        if hasattr(self, "statistics_"):
            labels = unique_labels(self.classes_, labels)
            for label, count, statistic in zip(
                self.classes_.tolist(), self.class_count_, self.statistics_, strict=True
            ):
                if label in held:
                    count, statistic = count + held[label][0], statistic.merge(held[label][1])
                held[label] = count, statistic
        counts = np.array([held[label][0] for label in labels.tolist()])
        self.priors_ = self._priors(labels, counts)
        self.classes_, self.class_count_ = labels, counts
        self.statistics_ = [held[label][1] for label in labels.tolist()]
        self._estimate()
        return self

    def _priors(self, labels: Array, counts: Floats) -> Floats:
        if self.priors is None:
            # Under a flat Dirichlet prior, each class that has rows gains one.
            counts = counts + (counts > 0) * bool(self.posterior)
            return counts / counts.sum()
        given = np.asarray(self.priors, dtype=float)
        if given.shape != counts.shape or np.any(given < 0) or not np.isclose(given.sum(), 1):
            raise InputError(f"priors must be shares that sum to 1, for {listing(labels)}")
        if not np.any(given * counts):
            raise InputError("priors give 0 to every class that has rows")
        return given * (counts > 0) / given[counts > 0].sum()

    def _logits(self, X: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors_) + self._log_densities(X)


def regularised(variances: Floats, count: Floats, reg_covar: float | None) -> Floats:
    """Standardised variances plus c / n.

    By default c is 1e-6, which leaves the maximum-likelihood fit as it is, and 1 where the rows
    have no spread, so that there is no such fit. With no rows, the variance is that of all classes.
    """
    flat = variances < FLAT
    if reg_covar is None:
        c = np.where(flat, 1, 1e-6)
    else:
        c = np.asarray(positive("reg_covar", reg_covar, or_zero=True))
    if reg_covar == 0 and np.any(flat & (count > 0)):
        raise InputError("a class has no spread in some direction: reg_covar must be above 0")
    return np.where(count > 0, np.maximum(variances, 0) + c / np.where(count > 0, count, 1), 1)
