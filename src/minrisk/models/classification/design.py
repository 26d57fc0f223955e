"""The columns that the linear classifiers are fitted on, and the way back to the user's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, with_ones
from minrisk.statistics import Scaling


@dataclass(frozen=True, eq=False)
class Design:
    """A column of ones, then the scaled inputs along orthonormal `axes` that span their rows.

    A round prior is the same along any such axes. There are no more axes than rows, and none for
    a constant or collinear column.
    """

    scaling: Scaling
    axes: Floats

    @classmethod
    def of(cls, X: Floats, scaling: Scaling) -> Self:
        scaling = scaling.without_constants(X)
        differences = (X - X[0]) / scaling.scale
        _, lengths, axes = np.linalg.svd(np.linalg.qr(differences, mode="r"), full_matrices=False)
        return cls(scaling, axes[lengths > 1e-10 * lengths[0]].T)

    def __call__(self, X: Floats) -> Floats:
        return with_ones(self.scaling.standardise(X) @ self.axes)

    def restore(self, scores: Floats) -> tuple[Floats, Floats]:
        """`coef_` and `intercept_` from each class's weights. Two classes share one row."""
        scores = scores[1:] - scores[:1] if len(scores) == 2 else scores
        coef = scores[:, 1:] @ self.axes.T / self.scaling.scale
        return coef, scores[:, 0] - coef @ self.scaling.centre


def linear_scores(X: Floats, coef: Floats, intercept: Floats, count: int) -> Floats:
    """A score for each of `count` classes. Of two, the first scores 0."""
    scores = X.dot(coef.T) + intercept
    if count != 2:
        return scores
    both = np.zeros((len(X), 2))
    both[:, 1:] = scores
    return both
