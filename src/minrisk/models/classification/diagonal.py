"""Gaussian class densities whose columns are independent."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.classification.generative import regularised
from minrisk.statistics import Moments


def estimate(classes: Sequence[Moments], reg_covar: float | None) -> tuple[Floats, Floats]:
    """Means and variances, classes by columns. A column that never varies has variance 0."""
    total = reduce(Moments.merge, classes)
    varies = total.variance > 0
    counts = np.array([each.count for each in classes])
    means = np.where(counts > 0, [each.mean for each in classes], total.mean)
    variances = np.array([each.variance for each in classes])
    unit = total.variance[varies]
    standardised = variances[:, varies] / unit
    variances[:, varies] = unit * regularised(standardised, counts[:, varies], reg_covar)
    return means, variances


def log_densities(X: Floats, means: Floats, variances: Floats) -> Floats:
    """-½ Σ ((x - m)² / v + log v), over the columns that vary and are not NaN in the row."""
    varies = variances[0] > 0
    X, pairs = X[:, varies], zip(means[:, varies], variances[:, varies], strict=True)
    return np.column_stack([np.nansum((X - m) ** 2 / v + np.log(v), axis=1) for m, v in pairs]) / -2
