"""A smooth curve for each column, by any linear model."""

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, clipped
from minrisk.models.base import Estimator
from minrisk.models.derived import derived_from
from minrisk.statistics import Scaling


class SplineFeatures(Estimator):
    """Each column as it is, and for one with many values, smooth steps along its range.

    The steps are sums of quadratic B-splines. A penalty on their coefficients is a penalty on
    the curve's slope, so it asks for smoothness, where one on plain B-splines asks for zero.
    """

    _mixins = ("TransformerMixin",)

    def __init__(self, n_knots: int = 8) -> None:
        self.n_knots = n_knots

    def fit(self, X: ArrayLike, y: object = None) -> "SplineFeatures":
        from sklearn.utils.validation import validate_data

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

    @derived_from("knots_")
    def _arcs(self) -> tuple[Array, ...]:
        """A step rises along one parabola from the knot a to b, and along another from b to c.

        These are each arc's column, ends, vertex and curvature, and each step's rise from b.
        """
        own = [
            (j, np.pad(knots, 1, "edge")) for j, knots in enumerate(self.knots_) if knots[1:].size
        ]
        steps = [(j, *t[k : k + 3]) for j, t in own for k in range(len(t) - 2)]
        j, a, b, c = np.reshape(steps, (-1, 4)).T
        spans = np.concatenate([b - a, b - c]) * np.tile(c - a, 2)
        curvatures = np.divide(1, spans, out=np.zeros(len(spans)), where=spans != 0)
        ends = np.concatenate([a, b]), np.concatenate([b, c]), np.concatenate([a, c])
        rows = np.atleast_2d(*ends, curvatures, (c - b) / (c - a))
        return np.tile(j, 2).astype(np.intp), *rows

    def transform(self, X: ArrayLike) -> Floats:
        return self.expanded(self._new_rows(X))

    def expanded(self, inputs: Floats) -> Floats:
        """`transform`, for a caller whose rows are an encoder's and so need no checks."""
        columns, low, high, vertices, curvatures, rises = self._arcs
        arcs = clipped(self.scaling_.standardise(inputs).take(columns, axis=1), low, high)
        arcs -= vertices
        arcs *= arcs
        arcs *= curvatures
        steps = arcs[:, : rises.size] + (arcs[:, rises.size :] + rises)
        return np.concatenate([inputs, steps], axis=1)
