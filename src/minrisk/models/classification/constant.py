"""The classifier that ignores its inputs."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from minrisk.arrays import Floats
from minrisk.models.base import ProbabilisticClassifier


class ConstantClassifier(ProbabilisticClassifier):
    """Each class's share of the rows, `class_prior_`, whatever the inputs."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        _, codes, weights = self._labelled(X, y, sample_weight)
        counts = np.bincount(codes, weights)
        self.class_prior_ = counts / weights.sum()
        self.log_likelihood_ = float(counts @ np.log(self.class_prior_))
        self.n_parameters_ = len(counts) - 1
        return self

    def _logits(self, X: Floats) -> Floats:
        return np.tile(np.log(self.class_prior_), (len(X), 1))
