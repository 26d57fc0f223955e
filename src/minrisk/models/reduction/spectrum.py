"""The principal axes of a mergeable statistic, for tall tables and for wide ones."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.reduction.base import signed
from minrisk.statistics import Moments


@dataclass(frozen=True, eq=False)
class ThinMoments:
    """Moments of fewer rows than columns, with scatter = rootᵀ root never formed.

    The root's rows are principal axes, from which the table's rows can't be recovered.
    """

    count: Floats
    mean: Floats
    root: Floats

    def full(self) -> Moments:
        return Moments(self.count, self.mean, self.root.T @ self.root)


Statistic = Moments | ThinMoments


def statistic(X: Floats, weights: Floats) -> Statistic:
    if len(X) >= X.shape[1]:
        return Moments.of(X, weights)
    shifted = X - X[0]
    mean = weights @ shifted / weights.sum()
    return _thin(weights.sum(), X[0] + mean, np.sqrt(weights)[:, None] * (shifted - mean))


def merged(a: Statistic, b: Statistic) -> Statistic:
    """S = S₁ + S₂ + δδᵀ n₁n₂ / n, which for roots is a stack of rows."""
    if isinstance(a, Moments) or isinstance(b, Moments):
        first, second = (s if isinstance(s, Moments) else s.full() for s in (a, b))
        return first.merge(second)
    count, delta = a.count + b.count, b.mean - a.mean
    root = np.vstack([a.root, b.root, np.sqrt(a.count * b.count / count) * delta])
    both = _thin(count, a.mean + b.count / count * delta, root)
    return both if len(root) < len(delta) else both.full()


def _thin(count: float | Floats, mean: Floats, root: Floats) -> ThinMoments:
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    kept = max(1, int(np.sum(singular > 1e-14 * singular[0])))
    return ThinMoments(np.asarray(count), mean, (singular[:, None] * axes)[:kept])


def spectrum(moments: Statistic, least: int = 0) -> tuple[Floats, Floats]:
    """The variances (over n) along the principal axes, greatest first, and those axes as rows.

    Thin moments give only the axes that they span, or `least` axes if that is more.
    """
    if isinstance(moments, ThinMoments):
        root = np.pad(moments.root, ((0, max(0, least - len(moments.root))), (0, 0)))
    else:
        # A root from the correlations keeps the digits of columns on a far smaller scale.
        scale = np.sqrt(np.diag(moments.scatter))
        unit = np.where(scale > 0, scale, 1)
        values, vectors = np.linalg.eigh(moments.scatter / unit / unit[:, None])
        root = (vectors * np.sqrt(np.where(values > 1e-14 * values[-1], values, 0))).T * scale
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    return singular**2 / moments.count, signed(axes)
