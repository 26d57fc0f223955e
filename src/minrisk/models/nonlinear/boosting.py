"""Gradient-boosted trees, stopped where the cross-validated loss is least."""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, clipped, with_ones
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.models.base import CountRegressor
from minrisk.models.classification.softmax import Softmax
from minrisk.models.derived import derived_from
from minrisk.models.nonlinear.errors import CountErrors
from minrisk.models.nonlinear.growing import Block, binned, grow, grow_until_no_gain
from minrisk.models.nonlinear.leaves import Leaves
from minrisk.models.nonlinear.trees import TreeModel, Trees, raw_scores, settings
from minrisk.models.nonlinear.validated import (
    AllRows,
    TrainingSet,
    ValidatedClassifier,
    ValidatedRegressor,
    steady,
)
from minrisk.passes import cores, deadline

_THREADED_ROWS = 100_000  # on fewer, threads mostly wait for one another
_REACH = np.array(-4.0), np.array(4.0)  # deviations, past which the starting line is flat


class Boosting(TreeModel):
    """`n_estimators` is the most rounds. `num_leaves=None` grows the trees with the table.

    `extra_trees` draws each split's threshold at random, which gives smoother fits.
    `colsample_bytree` is the share of the columns that one tree sees: a low one favours sums of
    simple effects. With `linear_start`, the trees learn what a line in the numbers leaves.
    `monotone` has 1 for each column along which the score may only rise, -1 to fall, and else 0.
    """

    # What a model of an earlier file format lacks.
    linear_start: bool = False
    monotone: ArrayLike | None = None
    line_: Floats | None = None

    def __init__(
        self,
        *,
        learning_rate: float = 0.05,
        n_estimators: int = 1500,
        num_leaves: int | None = None,
        extra_trees: bool = False,
        colsample_bytree: float = 1.0,
        linear_start: bool = False,
        monotone: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        random_state: int = 0,
    ) -> None:
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.num_leaves = num_leaves
        self.extra_trees = extra_trees
        self.colsample_bytree = colsample_bytree
        self.linear_start = linear_start
        self.monotone = monotone
        self.categorical_features = categorical_features
        self.random_state = random_state

    def _objective(self, sample: TrainingSet) -> dict[str, Any]:
        return {"objective": "regression"}

    def _labels(self, targets: Floats) -> Floats:
        return targets[:, 0]

    def _settings(self, sample: TrainingSet) -> dict[str, Any]:
        rows, columns = sample.X.shape
        rows = sample.every.count if sample.every else rows
        large = rows > 50_000
        params = settings(
            self.random_state,
            rows,
            learning_rate=self.learning_rate,
            num_leaves=self.num_leaves or int(np.clip(np.sqrt(rows) / 3, 4, 63 if large else 48)),
            extra_trees=self.extra_trees,
            min_data_in_leaf=int(np.clip(rows // 20, 2, 20 if large else 5)),
            lambda_l2=1.0,
            feature_fraction=self.colsample_bytree,
            feature_fraction_bynode=1.0 if large else min(0.5 / self.colsample_bytree, 1.0),
            max_cat_to_onehot=4 if self.extra_trees else 64,
            bagging_fraction=0.8,
            bagging_freq=int(rows >= 20 and self.colsample_bytree == 1 and not large),
            # A split tries every column's bins, and up to 255 of them take one byte a cell.
            max_bin=int(np.clip(2**18 // columns, 31, 255 if large else 511)),
        )
        if self.monotone is not None:
            params["monotone_constraints"] = np.asarray(self.monotone, int).tolist()
        return params | self._objective(sample)

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        if self.linear_start and self.monotone is not None:
            raise InputError("trees that start from a line can't be held monotone")
        params = self._settings(sample)
        data = self._dataset(sample, self._labels(sample.targets), params).construct()
        X, refit = data.data, sample.refit
        lines = [self._line(sample, X, train) for train, _ in sample.folds]

        def part(rows: Any, line: Floats | None) -> Any:
            start = None if line is None else np.ravel(self._start(X[rows], line), "F")
            return data.subset(rows).construct().set_init_score(start)

        def learned_from(rows: Any, line: Floats | None, kept: bool) -> tuple[dict[str, Any], Any]:
            if sample.every is None or not kept:
                return params, part(rows, line)
            # In this mode LightGBM's sums, and so its trees, are the same on any number of threads.
            threads = cores() if sample.every.count > _THREADED_ROWS else 1
            return params | {"num_threads": threads}, self._binned(sample.every, data, line)

        fits = [
            (*learned_from(train, line, not refit), part(test, line))
            for (train, test), line in zip(sample.folds, lines, strict=True)
        ]
        patience = int(np.clip(2 / self.learning_rate, 10, 100))
        with deadline.within(deadline.left() * (0.75 if refit else 1)):
            boosters, rounds = grow_until_no_gain(fits, self.n_estimators, patience)
        scores = [
            raw_scores(booster, X[test], rounds) + self._start(X[test], line)
            for booster, (_, test), line in zip(boosters, sample.folds, lines, strict=True)
        ]
        self.line_, booster, self.n_estimators_ = lines[0], boosters[0], rounds
        if refit:
            del fits, boosters, booster
            self.line_ = self._line(sample, X, everything := np.arange(len(X)))
            self.n_estimators_ = round(1.1 * rounds)  # all the rows bear a little more fitting
            booster = grow(*learned_from(everything, self.line_, True), self.n_estimators_)
        self.trees_ = Trees(booster.model_to_string(self.n_estimators_))
        return scores

    def _binned(self, every: AllRows, like: Any, line: Floats | None) -> Any:
        def blocks() -> Generator[Block]:
            for X, y, weights in every.blocks():
                inputs = self._inputs(X)
                start = None if line is None else self._start(inputs, line)
                yield inputs, self._labels(self._targets(y)), weights, start

        return binned(blocks(), every.count, like)

    def _line(self, sample: TrainingSet, X: Floats, rows: Any) -> Floats | None:
        """A ridge fit, with a column of weights for each score."""
        if not self.linear_start:
            return None
        Z, w = self._numbers(X[rows]), sample.weights[rows] / sample.weights.mean()
        targets = sample.targets[rows]
        ridge = np.append(0.01, np.full(X.shape[1], X.shape[1] + 1.0))
        if isinstance(self, ValidatedClassifier):
            problem = Softmax.of(Z, (self._as_indicators(targets) * w[:, None]).T)
            line = (problem.Q @ problem.minimise(ridge / 4)).T[:, -targets.shape[1] :]
        else:
            targets = self._labels(targets)[:, None]
            line = np.linalg.solve((Z.T * w) @ Z + np.diag(ridge), (Z.T * w) @ targets)
        return steady(line)

    def _numbers(self, inputs: Floats) -> Floats:
        Z = with_ones(clipped(inputs, *_REACH))
        np.copyto(Z[:, 1:], 0, where=np.isnan(inputs) | self._is_category)
        return Z

    def _start(self, inputs: Floats, line: Floats | None) -> Floats | float:
        return 0.0 if line is None else self._numbers(inputs).dot(line)

    @derived_from("trees_")
    def _leaves(self) -> Leaves | None:
        return self._on_rows(self.trees_)

    def _scores(self, X: Floats) -> Floats:
        if len(X) == 1 and self.line_ is None and (leaves := self._leaves):
            return leaves(X)
        scores = self.trees_(inputs := self._inputs(X))
        return scores if self.line_ is None else scores + self._start(inputs, self.line_)


class BoostedRegressor(Boosting, ValidatedRegressor):
    """Boosted trees for the mean, with normal errors as wide as the out-of-fold ones.

    The options are those of `BoostedClassifier`.
    """


class RobustBoostedRegressor(Boosting, ValidatedRegressor):
    """Boosted trees for the centre under Huber's loss, which a few wild targets don't move."""

    def _objective(self, sample: TrainingSet) -> dict[str, Any]:
        y = sample.targets[:, 0]
        # Centred on the median and started there: the mean is what the wild targets move.
        self.median_ = float(np.median(y))
        reach = float(np.quantile(np.abs(y - self.median_), 0.5)) or 1.0
        return {"objective": "huber", "alpha": reach, "boost_from_average": False}

    def _labels(self, targets: Floats) -> Floats:
        return targets[:, 0] - self.median_

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        return [scores + self.median_ for scores in super()._learn(sample)]

    def _scores(self, X: Floats) -> Floats:
        return super()._scores(X) + self.median_


class BoostedClassifier(Boosting, ValidatedClassifier):
    """Boosted trees under the log loss, calibrated out of fold.

    LightGBM's boosting is stopped where the validated loss is least. `extra_trees` randomises the
    thresholds, and a low `colsample_bytree` favours sums of simple effects. `linear_start` boosts
    what a line leaves, and `monotone` holds columns to a direction.
    """

    def _objective(self, sample: TrainingSet) -> dict[str, Any]:
        if (columns := sample.targets.shape[1]) == 1:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": columns}

    def _labels(self, targets: Floats) -> Floats:
        return self._as_indicators(targets).argmax(axis=1)


class BoostedCountRegressor(Boosting, CountRegressor):
    """Boosted trees for the log of a count's mean, with negative binomial errors."""

    def _objective(self, sample: TrainingSet) -> dict[str, Any]:
        if self.linear_start:
            raise InputError("trees for a count can't start from a line")
        return {"objective": "poisson"}

    def _labels(self, targets: Floats) -> Floats:
        # A trace is added because LightGBM refuses a fold whose counts are all 0.
        return targets[:, 0] / self.unit_ + 1e-9

    def _begin(self, y: Array, weights: Floats) -> None:
        self.unit_ = float(np.average(y, weights=weights)) or 1.0

    def _targets(self, y: Array) -> Floats:
        if np.any(y < 0):
            raise InputError("a count can't be negative")
        return y[:, None]

    def _predictives(self, sample: TrainingSet, scores: list[Floats]) -> list[Any]:
        means, scored = [self._mean(each) for each in scores], sample.scored
        y, weights = sample.targets[scored, 0], sample.weights[scored]
        self.errors_ = CountErrors.of(np.concatenate(means), y, weights)
        return [self.errors_.around(mean) for mean in means]

    def _mean(self, scores: Floats) -> Floats:
        return self.unit_ * np.exp(np.clip(scores[:, 0], -30, 30))

    def _dist(self, X: Floats) -> Distribution:
        return self.errors_.around(self._mean(self._scores(X)))
