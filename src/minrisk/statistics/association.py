"""Rank tests of whether columns go with one another."""

import numpy as np
import scipy

from minrisk.arrays import Array, Floats


def ranks(columns: Floats) -> Floats:
    """Each column's ranks, with mean 0 and variance 1. A constant column is all 0."""
    return standardised(scipy.stats.rankdata(columns, axis=0))


def standardised(columns: Floats) -> Floats:
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)


def least_p(p: Floats) -> float:
    """The chance of so small a p among this many, by Bonferroni."""
    return float(min(1.0, np.min(p, initial=1.0) * max(p.size, 1)))


def by_level(ranked: Floats, levels: Array) -> tuple[Floats, Floats]:
    """Each level's rows, and its mean of each column."""
    index = np.unique(levels, return_inverse=True)[1]
    rows = np.bincount(index).astype(float)
    members = scipy.sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))))
    return rows, (members @ ranked) / rows[:, None]


def differ(ranked: Floats, levels: Array) -> float:
    """The p of an analysis of variance: whether any column's mean differs by level."""
    rows, means = by_level(ranked, levels)
    n, k = len(ranked), len(rows)
    if not 1 < k < n:
        return 1.0
    between = np.minimum(rows @ means**2 / n, 1 - 1e-12)
    return least_p(scipy.stats.beta.sf(between, (k - 1) / 2, (n - k) / 2))


def stretches(values: Floats, count: int) -> Array:
    """Which of `count` stretches, equal in rows, each value is in. Missing ones are together."""
    edges = np.nanquantile(values, np.linspace(0, 1, count + 1)[1:-1])
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values))


def follow(ranked: Floats, values: Floats) -> float:
    """The p of a change in any column along `values`: as a trend, in stretches, or at the end."""
    known = ~np.isnan(values)
    trend = ranks(values[known, None])[:, 0] @ ranked[known] / np.sqrt(max(known.sum(), 1))
    parts = stretches(values, 8)
    tests = [
        least_p(2 * scipy.stats.norm.sf(np.abs(trend))),
        differ(ranked, parts),
        differ(ranked, parts == parts.max()),
    ]
    return least_p(np.array(tests))


def residuals(X: Floats, Y: Floats, folds: Array | None = None) -> Floats:
    """What a ridge regression on at most 200 columns leaves of Y: out of fold, given `folds`."""
    X = X[:, : min(200, len(X) // 4)]
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    gram, moments = X.T @ X + np.eye(X.shape[1]), X.T @ Y
    if folds is None:
        return Y - X @ np.linalg.solve(gram, moments)
    for fold in np.unique(folds):
        own = X[rows := folds == fold]
        Y[rows] -= own @ np.linalg.solve(gram - own.T @ own, moments - own.T @ Y[rows])
    return Y
