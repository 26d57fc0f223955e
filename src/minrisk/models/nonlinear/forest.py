"""Bagged trees, each grown on a random part of the rows and splitting on random columns."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.models.nonlinear.trees import TreeModel, Trees, settings
from minrisk.models.nonlinear.validated import TrainingSet, ValidatedClassifier, ValidatedRegressor
from minrisk.passes import deadline


class Forest(TreeModel):
    """`extra_trees` draws each split's threshold at random too."""

    def __init__(
        self,
        *,
        n_estimators: int = 200,
        min_samples_leaf: int = 3,
        extra_trees: bool = False,
        categorical_features: ArrayLike | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.extra_trees = extra_trees
        self.categorical_features = categorical_features
        self.random_state = random_state

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        import lightgbm

        rows, columns = sample.X.shape
        params = settings(
            self.random_state,
            rows,
            objective="regression",
            boosting="rf" if rows >= 4 else "gbdt",
            num_leaves=int(np.clip(rows // self.min_samples_leaf, 2, 255)),
            min_data_in_leaf=self.min_samples_leaf,
            extra_trees=self.extra_trees,
            bagging_fraction=0.7,
            bagging_freq=int(rows >= 4),
            feature_fraction_bynode=self._share(columns),
            max_bin=127,
        )
        forests, folded = [], []
        for target in sample.targets.T:
            deadline.check()
            data = self._dataset(sample, target, params)
            forests.append(lightgbm.train(params, data, self.n_estimators).model_to_string())
            # The folds only measure the forest, and half the trees do that nearly as well.
            half = max(self.n_estimators // 2, 1)
            folded.append(
                [
                    lightgbm.train(params, data.subset(train), half).predict(
                        data.data[test], num_threads=1
                    )
                    for train, test in sample.folds
                ]
            )
        self.forests_ = [Trees(text) for text in forests]
        return [np.column_stack(each) for each in zip(*folded, strict=True)]

    def _share(self, columns: int) -> float:
        """The share of the columns that a split may choose from."""
        return 0.5

    def _scores(self, X: Floats) -> Floats:
        inputs = self._inputs(X)
        return np.hstack([forest(inputs) for forest in self.forests_])


class ForestRegressor(Forest, ValidatedRegressor):
    """A forest for the mean, with normal errors as wide as the out-of-fold ones."""


class ForestClassifier(Forest, ValidatedClassifier):
    """A forest for each class's share, calibrated out of fold."""

    def _share(self, columns: int) -> float:
        return float(columns**-0.5)

    def _link(self, scores: Floats) -> Floats:
        return special.logit(0.01 + 0.98 * np.clip(scores, 0, 1))
