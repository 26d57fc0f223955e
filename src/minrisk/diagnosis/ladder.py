"""Models in order of flexibility, from a constant to trees that can memorise the rows."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from minrisk import models
from minrisk.arrays import Array, Floats
from minrisk.diagnosis.refitting import constant
from minrisk.distributions import Categorical, Distribution, Normal
from minrisk.models.nonlinear.trees import raw_scores, settings
from minrisk.models.nonlinear.validated import steady
from minrisk.statistics import Scaling
from minrisk.training.members import Member
from minrisk.training.problem import Problem

_LEAVES = (2, 4, 16, 128)


def ladder(problem: Problem) -> dict[str, Member]:
    classes = len(problem.target.classes)
    linear = models.LogisticRegression() if classes else models.BayesianLinearRegression()
    trees = {
        f"{leaves}-leaf trees": Member(
            _FixedTrees(leaves, classes, problem.inputs.categorical), "compact"
        )
        for leaves in _LEAVES
    }
    return {"constant": constant(problem), "linear": Member(linear), **trees}


class _FixedTrees(BaseEstimator):
    """Boosted trees that are never stopped early or calibrated, so that overfitting shows."""

    def __init__(self, leaves: int, classes: int, categorical: list[int]) -> None:
        self.leaves = leaves
        self.classes = classes
        self.categorical = categorical

    def fit(self, X: Floats, y: Array, weights: Floats) -> Self:
        import lightgbm

        params = settings(
            0,
            len(X),
            num_leaves=self.leaves,
            learning_rate=0.2,
            min_data_in_leaf=1,
            min_sum_hessian_in_leaf=1e-6,
            lambda_l2=0.1,
            max_cat_to_onehot=64,
        )
        if self.classes > 2:
            params |= {"objective": "multiclass", "num_class": self.classes}
        elif self.classes:
            params |= {"objective": "binary"}
        else:
            self.target_ = Scaling.of(y, weights)
            y = steady(self.target_.standardise(y))
        data = lightgbm.Dataset(
            steady(X), y, weight=weights, categorical_feature=self.categorical, params=params
        )
        # Each class grows trees of its own, so many classes get fewer rounds.
        self.booster_ = lightgbm.train(params, data, max(300 // max(self.classes, 3), 15))
        if not self.classes:
            misses = y - raw_scores(self.booster_, steady(X))[:, 0]
            self.noise_ = max(float(np.average(misses**2, weights=weights)), 1e-14)
        return self

    def predict_dist(self, X: Floats) -> Distribution:
        scores = raw_scores(self.booster_, steady(X))
        if not self.classes:
            return Normal(self.target_.restore(scores[:, 0]), self.noise_ * self.target_.scale**2)
        logits = np.hstack([np.zeros_like(scores), scores]) if self.classes == 2 else scores
        return Categorical.from_logits(logits, np.arange(self.classes))
