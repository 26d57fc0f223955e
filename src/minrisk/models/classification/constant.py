"""The classifier that ignores its inputs."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import xlogy

from minrisk.arrays import Array, Floats
from minrisk.models.merging import MergeableClassifier, on_all_labels

if TYPE_CHECKING:
    from sklearn.utils import Tags

_Counts = list[Array]  # the classes, and the weight of each


class ConstantClassifier(MergeableClassifier):
    """Each class's share of the rows, `class_prior_`, whatever the inputs."""

    _takes_missing = True

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _summarise(self, X: Floats, y: Array, weights: Floats, classes: Any = None) -> _Counts:
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(y)
        labels, codes = np.unique(y, return_inverse=True)
        counts = np.bincount(codes, weights).astype(float)
        if classes is None:
            return [labels, counts]
        return [*on_all_labels(labels, counts, np.asarray(classes))]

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
