"""Gradient-boosted trees, stopped where the cross-validated loss is least."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.models.base import CountRegressor
from minrisk.models.nonlinear.errors import CountErrors
from minrisk.models.nonlinear.trees import TreeModel, Trees, raw_scores, settings
from minrisk.models.nonlinear.validated import TrainingSet, ValidatedClassifier, ValidatedRegressor
from minrisk.selection import Fold


class Boosting(TreeModel):
    """`n_estimators` is the most rounds. `num_leaves=None` grows the trees with the table.

    `extra_trees` draws each split's threshold at random, which gives smoother fits.
    `colsample_bytree` is the share of the columns that one tree sees: a low one favours sums of
    simple effects.
    """

    def __init__(
        self,
        *,
        learning_rate: float = 0.05,
        n_estimators: int = 1500,
        num_leaves: int | None = None,
        extra_trees: bool = False,
        colsample_bytree: float = 1.0,
        categorical_features: ArrayLike | None = None,
        random_state: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.num_leaves = num_leaves
        self.extra_trees = extra_trees
        self.colsample_bytree = colsample_bytree
        self.categorical_features = categorical_features
        self.random_state = random_state

    def _objective(self, sample: TrainingSet) -> tuple[dict[str, Any], Floats]:
        return {"objective": "regression"}, sample.targets[:, 0]

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        import lightgbm

        rows, columns = sample.X.shape
        objective, labels = self._objective(sample)
        params = settings(
            self.random_state,
            rows,
            learning_rate=self.learning_rate,
            num_leaves=self.num_leaves or int(np.clip(np.sqrt(rows) / 3, 4, 48)),
            extra_trees=self.extra_trees,
            min_data_in_leaf=int(np.clip(rows // 20, 2, 5)),
            lambda_l2=1.0,
            feature_fraction=self.colsample_bytree,
            feature_fraction_bynode=min(0.5 / self.colsample_bytree, 1.0),
            max_cat_to_onehot=4 if self.extra_trees else 64,
            bagging_fraction=0.8,
            bagging_freq=int(rows >= 20 and self.colsample_bytree == 1),
            max_bin=int(np.clip(2**18 // columns, 31, 511)),  # a split tries every column's bins
        )
        params |= objective
        data = self._dataset(sample, labels, params)
        patience = int(np.clip(2 / self.learning_rate, 10, 100))
        found = lightgbm.cv(
            params,
            data,
            self.n_estimators,
            folds=sample.folds,
            callbacks=[lightgbm.early_stopping(patience, verbose=False)],
            return_cvbooster=True,
        )
        folded: Any = found["cvbooster"]
        rounds = folded.best_iteration if folded.best_iteration > 0 else self.n_estimators
        self.n_estimators_ = round(1.1 * rounds)  # all the rows bear a little more fitting
        self.trees_ = Trees(lightgbm.train(params, data, self.n_estimators_).model_to_string())
        pairs = zip(folded.boosters, sample.folds, strict=True)
        return [raw_scores(booster, data.data[test], rounds) for booster, (_, test) in pairs]

    def _scores(self, X: Floats) -> Floats:
        return self.trees_(self._inputs(X))


class BoostedRegressor(Boosting, ValidatedRegressor):
    """Boosted trees for the mean, with normal errors as wide as the out-of-fold ones."""


class RobustBoostedRegressor(Boosting, ValidatedRegressor):
    """Boosted trees for the centre under Huber's loss, which a few wild targets don't move."""

    def _objective(self, sample: TrainingSet) -> tuple[dict[str, Any], Floats]:
        y = sample.targets[:, 0]
        # Centred on the median and started there: the mean is what the wild targets move.
        self.median_ = float(np.median(y))
        reach = float(np.quantile(np.abs(y - self.median_), 0.5)) or 1.0
        huber = {"objective": "huber", "alpha": reach, "boost_from_average": False}
        return huber, y - self.median_

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        return [scores + self.median_ for scores in super()._learn(sample)]

    def _scores(self, X: Floats) -> Floats:
        return super()._scores(X) + self.median_


class BoostedClassifier(Boosting, ValidatedClassifier):
    """Boosted trees under the log loss, calibrated out of fold."""

    def _objective(self, sample: TrainingSet) -> tuple[dict[str, Any], Floats]:
        columns = sample.targets.shape[1]
        if columns == 1:
            return {"objective": "binary"}, sample.targets[:, 0]
        return {"objective": "multiclass", "num_class": columns}, sample.targets.argmax(axis=1)


class BoostedCountRegressor(Boosting, CountRegressor):
    """Boosted trees for the log of a count's mean, with negative binomial errors."""

    def _objective(self, sample: TrainingSet) -> tuple[dict[str, Any], Floats]:
        # A trace is added because LightGBM refuses a fold whose counts are all 0.
        return {"objective": "poisson"}, sample.targets[:, 0] / self.unit_ + 1e-9

    def _fit(self, X: Floats, y: Array, weights: Floats, folds: list[Fold]) -> list[Any]:
        if np.any(y < 0):
            raise InputError("a count can't be negative")
        self.unit_ = float(np.average(y, weights=weights)) or 1.0
        sample = TrainingSet(X, y[:, None], weights, folds)
        means = [self._mean(scores) for scores in self._learn(sample)]
        scored = sample.scored
        self.errors_ = CountErrors.of(np.concatenate(means), y[scored], weights[scored])
        return [self.errors_.around(mean) for mean in means]

    def _mean(self, scores: Floats) -> Floats:
        return self.unit_ * np.exp(np.clip(scores[:, 0], -30, 30))

    def _dist(self, X: Floats) -> Distribution:
        return self.errors_.around(self._mean(self._scores(X)))
