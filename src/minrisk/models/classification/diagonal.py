"""Gaussian class densities whose columns are independent."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from minrisk.arrays import Floats
from minrisk.distributions import StudentT
from minrisk.families.gaussian import WEAK, NormalInverseGamma
from minrisk.models.classification.generative import regularised
from minrisk.statistics import Moments


def estimate(
    classes: Sequence[Moments], reg_covar: float | None, posterior: bool
) -> tuple[Floats, Floats, Floats | None]:
    """Means and variances, classes by columns. A column that never varies has variance 0.

    Only a posterior predictive has the third part, its degrees of freedom.
    """
    if posterior:
        return _predictives(classes, reg_covar)
    total = reduce(Moments.merge, classes)
    varies = total.variance > 0
    counts = np.array([each.count for each in classes])
    means = np.where(counts > 0, [each.mean for each in classes], total.mean)
    variances = np.array([each.variance for each in classes])
    unit = total.variance[varies]
    standardised = variances[:, varies] / unit
    variances[:, varies] = unit * regularised(standardised, counts[:, varies], reg_covar)
    return means, variances, None


def within_share(scatter: Floats, total: Moments, reg_covar: float | None) -> Floats:
    """The share of each column's variance that lies within classes; 1 for a constant column."""
    whole = total.variance * total.count
    share = np.divide(scatter, whole, out=np.ones_like(whole), where=whole > 0)
    return regularised(share, total.count, reg_covar)


def _predictives(
    classes: Sequence[Moments], reg_covar: float | None
) -> tuple[Floats, Floats, Floats]:
    """The centres, squared scales and degrees of freedom of Student t posterior predictives.

    The prior on a variance is worth two rows, at the variance within classes. That on a mean is
    ten times as wide as the whole column, so it can't swamp tight, distant classes.
    """
    total = reduce(Moments.merge, classes)
    share = within_share(np.sum([each.scatter for each in classes], axis=0), total, reg_covar)
    varies = total.variance > 0
    scale = share * np.where(varies, total.variance, 1)
    prior = NormalInverseGamma(total.mean, WEAK * share, 1, scale)
    each = [prior.fit_statistic(rows).predictive for rows in classes]
    centres, scales, df = (np.array([getattr(t, x) for t in each]) for x in ("loc", "scale", "df"))
    return centres, scales**2 * varies, df


def log_densities(X: Floats, means: Floats, variances: Floats, df: Floats | None) -> Floats:
    """-½ Σ ((x - m)² / v + log v), over the columns that vary and are not NaN in the row.

    With degrees of freedom, the densities are Student t's of squared scale v.
    """
    varies = variances[0] > 0
    if df is not None:
        each = StudentT(df[:, varies], means[:, varies], np.sqrt(variances[:, varies]))
        return np.column_stack([np.nansum(each[k].logpdf(X[:, varies]), 1) for k in range(len(df))])
    X, pairs = X[:, varies], zip(means[:, varies], variances[:, varies], strict=True)
    return np.column_stack([np.nansum((X - m) ** 2 / v + np.log(v), axis=1) for m, v in pairs]) / -2
