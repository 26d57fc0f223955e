"""Naive Bayes over numbers and categories together."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Mask
from minrisk.errors import InputError
from minrisk.models.base import AllowsMissing
from minrisk.models.checks import positive
from minrisk.models.classification import diagonal
from minrisk.models.classification.generative import GenerativeClassifier
from minrisk.statistics import Moments, Tally


@dataclass(frozen=True, eq=False)
class ColumnStatistics:
    """One class's rows, column by column."""

    numbers: Moments
    categories: list[Tally]
    categorical: Mask

    def merge(self, other: Self) -> Self:
        if not np.array_equal(self.categorical, other.categorical):
            raise InputError("models merge only with the same columns as categories")
        categories = list(map(Tally.merge, self.categories, other.categories))
        return type(self)(self.numbers.merge(other.numbers), categories, self.categorical)


class NaiveBayes(GenerativeClassifier, AllowsMissing):
    """Columns independent within a class: Gaussian numbers, and categories with pseudo-counts.

    `categorical_features`, a mask or indices, marks the columns that hold category codes; each
    category gets `alpha` extra rows in each class. NaN and never-seen categories are passed over.
    `reg_covar` and `posterior` are as in `GaussianDiscriminant`. `theta_` and `var_` cover the
    number columns.
    """

    def __init__(
        self,
        categorical_features: ArrayLike | None = None,
        alpha: float = 1.0,
        *,
        reg_covar: float | None = None,
        priors: ArrayLike | None = None,
        posterior: bool = False,
    ) -> None:
        self.categorical_features = categorical_features
        self.alpha = alpha
        self.reg_covar = reg_covar
        self.priors = priors
        self.posterior = posterior

    def _categorical(self) -> Mask:
        mask = np.zeros(self.n_features_in_, dtype=bool)
        if self.categorical_features is not None and np.size(self.categorical_features):
            try:
                mask[np.asarray(self.categorical_features)] = True
            except IndexError:
                raise InputError(
                    f"categorical_features must be a mask or indices of the {len(mask)} columns"
                ) from None
        return mask

    def _statistic(self, X: Floats, weights: Floats) -> ColumnStatistics:
        mask = self._categorical()
        categories = [Tally.of(column, weights) for column in X[:, mask].T]
        return ColumnStatistics(Moments.of(X[:, ~mask], weights, diagonal=True), categories, mask)

    def _estimate(self) -> None:
        # At alpha = 0, take the limit: a row may be impossible under every class.
        alpha = max(positive("alpha", self.alpha, or_zero=True), 1e-300)
        self.is_categorical_ = self._categorical()
        numbers = [each.numbers for each in self.statistics_]
        self.theta_, self.var_, self.df_ = diagonal.estimate(
            numbers, self.reg_covar, self.posterior
        )
        self.categories_, self.feature_log_prob_ = [], []
        for column in zip(*(each.categories for each in self.statistics_), strict=True):
            seen = reduce(Tally.merge, column).values
            counts = np.array([tally.count(seen) for tally in column]) + alpha
            self.categories_.append(seen)
            self.feature_log_prob_.append(np.log(counts / counts.sum(axis=1, keepdims=True)))

    def _log_densities(self, X: Floats) -> Floats:
        total = diagonal.log_densities(
            X[:, ~self.is_categorical_], self.theta_, self.var_, self.df_
        )
        for codes, seen, log_prob in zip(
            X[:, self.is_categorical_].T, self.categories_, self.feature_log_prob_, strict=True
        ):
            if len(seen):
                places = seen.searchsorted(codes)
                known = seen.take(places, mode="clip") == codes
                total += log_prob.T.take(places, axis=0, mode="clip") * known[:, None]
        return total
