"""A smooth curve for each column, by any linear model."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline
from sklearn.base import TransformerMixin
from sklearn.utils.validation import validate_data

from minrisk.arrays import Floats
from minrisk.models.base import Estimator
from minrisk.statistics import Scaling


class SplineFeatures(TransformerMixin, Estimator):
    """Each column as it is, and for one with many values, smooth steps along its range.

    The steps are sums of quadratic B-splines. A penalty on their coefficients is a penalty on
    the curve's slope, so it asks for smoothness, where one on plain B-splines asks for zero.
    """

    def __init__(self, n_knots: int = 8) -> None:
        self.n_knots = n_knots

    def fit(self, X: ArrayLike, y: object = None) -> "SplineFeatures":
        inputs = validate_data(self, X, dtype=np.float64)
        self.scaling_ = Scaling.of(inputs, np.ones(len(inputs)))
        self.knots_ = [self._knots(column) for column in self.scaling_.standardise(inputs).T]
        return self

    def _knots(self, column: Floats) -> Floats:
        distinct = np.unique(column.round(6))
        count = min(self.n_knots, len(distinct) - 1)
        if count < 2:
            return np.zeros(0)
        # Halfway between the rows' quantiles and the distinct values', so that ties get no more
        # than their share of knots; rounded, so that no knot is a row's value.
        levels = np.linspace(0, 1, count)
        return np.unique(
            np.round((np.quantile(column, levels) + np.quantile(distinct, levels)) / 2, 2)
        )

    def transform(self, X: ArrayLike) -> Floats:
        inputs = self._new_rows(X)
        blocks = [inputs]
        for column, knots in zip(self.scaling_.standardise(inputs).T, self.knots_, strict=True):
            if len(knots) > 1:
                steps = np.tri(len(knots) + 1, len(knots), -1)
                curve = BSpline(np.pad(knots, 2, mode="edge"), steps, 2)
                blocks.append(curve(np.clip(column, knots[0], knots[-1])))
        return np.hstack(blocks)
