"""The classifier that ignores its inputs."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from minrisk.arrays import Array, Floats
from minrisk.models.base import ProbabilisticClassifier
from minrisk.models.merging import Mergeable, on_all_labels

_Counts = list[Array]  # the classes, and the weight of each


class ConstantClassifier(ProbabilisticClassifier, Mergeable):
    """Each class's share of the rows, `class_prior_`, whatever the inputs."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = tags.input_tags.allow_nan = True
        return tags

    def partial_fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows, of new classes too. Any of `classes` with no rows yet has probability 0."""
        super().partial_fit(X, y, sample_weight)
        if classes is None:
            return self
        return self._adopt([*on_all_labels(self.classes_, self.summary_[1], np.asarray(classes))])

    def _summary(
        self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None, reset: bool
    ) -> _Counts:
        _, targets, weights = self._rows(X, y, sample_weight, reset)
        check_classification_targets(targets)
        labels, codes = np.unique(targets, return_inverse=True)
        return [labels, np.bincount(codes, weights).astype(float)]

    def _joined(self, first: _Counts, second: _Counts) -> _Counts:
        labels, counts = on_all_labels(first[0], first[1], second[0])
        return [labels, counts + on_all_labels(second[0], second[1], labels)[1]]

    def _solve(self, statistic: _Counts) -> None:
        self.classes_, counts = statistic
        self.class_prior_ = counts / counts.sum()
        self.log_likelihood_ = float(xlogy(counts, self.class_prior_).sum())
        self.n_parameters_ = len(counts) - 1

    def _logits(self, X: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.tile(np.log(self.class_prior_), (len(X), 1))
