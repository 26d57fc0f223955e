"""Learners that give only scores, made probabilistic by their out-of-fold mistakes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Categorical, Distribution, Normal
from minrisk.models.base import Estimator, ProbabilisticClassifier, ProbabilisticRegressor
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.selection import Fold, k_fold
from minrisk.statistics import Scaling

_MOST_REPEATS = 1_000_000
_HALVES, STEPS = np.array([[-0.5, 0.5]]), np.array(2.0**20)


@dataclass(frozen=True, eq=False)
class AllRows:
    """The rows of a table too large for memory: how many, and a pass over blocks of X, y, w."""

    count: int
    blocks: Callable[[], Iterator[tuple[Floats, Array, Floats]]]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows to learn from. `targets` is a standardised number, or 0/1 columns for the classes.

    They may be a sample of `every` row. Without a `refit` there is one fold, whose model is kept;
    the rows that it scores are then not among `every`.
    """

    X: Floats
    targets: Floats
    weights: Floats
    folds: list[Fold]
    every: AllRows | None = None
    refit: bool = True

    @property
    def scored(self) -> Array:
        """The rows that the folds score, in the folds' order."""
        return np.concatenate([test for _, test in self.folds])


class Validated(Estimator, ABC):
    """An estimator whose fit is a cross-validation, which a caller can share by `fit_folds`."""

    random_state: int

    @abstractmethod
    def _learn(self, sample: TrainingSet) -> list[Floats]:
        """Fit on all rows, and give each fold's scores from a fit without it."""

    @abstractmethod
    def _scores(self, X: Floats) -> Floats:
        """(rows, columns of `TrainingSet.targets`)."""

    @abstractmethod
    def _begin(self, y: Array, weights: Floats) -> None:
        """Learn the classes, or the target's scale."""

    @abstractmethod
    def _targets(self, y: Array) -> Floats:
        """As `TrainingSet.targets`."""

    @abstractmethod
    def _predictives(self, sample: TrainingSet, scores: list[Floats]) -> list[Any]:
        """Learn from the folds' mistakes, and give each fold's distribution."""

    def _fit(
        self, X: Floats, y: Array, weights: Floats, folds: list[Fold], *rest: Any
    ) -> list[Any]:
        self._begin(y, weights)
        sample = TrainingSet(X, self._targets(y), weights, folds, *rest)
        return self._predictives(sample, self._learn(sample))

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        inputs, targets, weights = self._rows(X, y, sample_weight)
        # Folds are drawn over repeated rows in a fixed order, so that a whole-number weight is
        # exactly its repeats, and the order of the rows is irrelevant.
        order = np.lexsort([*inputs.T, np.unique(targets, return_inverse=True)[1]])
        if np.all(weights == np.round(weights)) and weights.sum() <= _MOST_REPEATS:
            order, weights = np.repeat(order, weights[order].astype(int)), np.ones(len(weights))
        strata = targets[order] if isinstance(self, ProbabilisticClassifier) else None
        alone = [(np.arange(1), np.arange(1))]
        folds = k_fold(len(order), 5, self.random_state, strata=strata) if order[1:].size else alone
        self._fit(inputs[order], targets[order], weights[order], folds)
        return self

    def fit_folds(
        self,
        X: ArrayLike,
        y: ArrayLike,
        folds: list[Fold],
        sample_weight: ArrayLike | None = None,
        every: AllRows | None = None,
        refit: bool = True,
    ) -> list[Distribution]:
        """Fit on all rows, and return each fold's out-of-fold predictive. No weight may be 0.

        Boosted trees learn from `every` row of a table, of which these are a sample. With no
        `refit`, trees and networks keep the model of the one fold.
        """
        return self._fit(*self._rows(X, y, sample_weight), folds, every, refit)


class ValidatedRegressor(Validated, ProbabilisticRegressor):
    def _begin(self, y: Array, weights: Floats) -> None:
        self.target_ = Scaling.of(y, weights)

    def _targets(self, y: Array) -> Floats:
        return steady(self.target_.standardise(y))[:, None]

    def _predictives(self, sample: TrainingSet, scores: list[Floats]) -> list[Any]:
        every, weights = np.concatenate(scores), sample.weights
        squares = (sample.targets[sample.scored, 0] - every[:, 0]) ** 2 / self._noise_shape(every)
        self.noise_ = max(float(np.average(squares, weights=weights[sample.scored])), 1e-14)
        return [self._predictive(each) for each in scores]

    def _noise_shape(self, scores: Floats) -> Floats:
        """Each row's variance, up to a constant."""
        return np.ones(len(scores))

    def _predictive(self, scores: Floats) -> Distribution:
        variance = self.noise_ * self._noise_shape(scores) * self.target_.scale**2
        return Normal(self.target_.restore(scores[:, 0]), variance)

    def _dist(self, X: Floats) -> Distribution:
        return self._predictive(self._scores(X))


class ValidatedClassifier(Validated, ProbabilisticClassifier):
    """Two classes need one column of scores, for the second."""

    def _begin(self, y: Array, weights: Floats) -> None:
        self._classify(y)

    def _targets(self, y: Array) -> Floats:
        return (y[:, None] == self.classes_[int(len(self.classes_) == 2) :]).astype(float)

    def _predictives(self, sample: TrainingSet, scores: list[Floats]) -> list[Any]:
        logits, scored = [self._as_logits(each) for each in scores], sample.scored
        codes = self._as_indicators(sample.targets[scored]).argmax(axis=1)
        self.calibration_ = Calibration.of(np.concatenate(logits), codes, sample.weights[scored])
        return [Categorical.from_logits(self.calibration_(z), self.classes_) for z in logits]

    def _as_indicators(self, targets: Floats) -> Floats:
        return np.hstack([1 - targets, targets]) if len(self.classes_) == 2 else targets

    def _link(self, scores: Floats) -> Floats:
        return scores

    def _as_logits(self, scores: Floats) -> Floats:
        logits = self._link(scores)
        return logits.dot(_HALVES) if len(self.classes_) == 2 else logits

    def _logits(self, X: Floats) -> Floats:
        scores = self._scores(X)
        if len(self.classes_) != 2:
            return self.calibration_(self._link(scores))
        return self.calibration_.of_odds(self._link(scores))


def steady(standardised: Floats) -> Floats:
    """Round the values, so that a change of units gives a learner the same numbers and splits."""
    return np.rint(standardised * STEPS) / STEPS
