"""The one EM loop, and the M-step of maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.models.mixture.gaussians import Gaussians, diagonals, matrices, outer, times
from minrisk.models.mixture.rows import Rows
from minrisk.statistics import Moments

FORMS = ("full", "tied", "diag", "spherical")

Maximise = Callable[[Moments], Gaussians]


@dataclass(frozen=True, eq=False)
class Run:
    """Where EM stopped. `moments` are the components', under `gaussians`."""

    gaussians: Gaussians
    moments: Moments
    objective: Floats
    steps: int = 0
    converged: bool = False

    @property
    def occupied(self) -> Mask:
        """The first mixture's components that have rows."""
        return self.moments.count[0] > 1e-3

    def best(self, most: int = 1) -> Self:
        kept: Any = np.argsort(-self.objective, kind="stable")[:most]
        m = self.moments
        moments = Moments(m.count[kept], m.mean[kept], m.scatter[kept])
        return replace(
            self, gaussians=self.gaussians[kept], moments=moments, objective=self.objective[kept]
        )


def climb(rows: Rows, start: Gaussians, maximise: Maximise, tol: float, most: int) -> Run:
    """Step until no mixture's objective moves by `tol` a row, or `most` times."""
    run = expect(rows, start)
    for step in range(1, most + 1):
        before, run = run.objective, expect(rows, maximise(run.moments))
        if np.all(np.abs(run.objective - before) < tol * rows.count):
            return replace(run, steps=step, converged=True)
    return replace(run, steps=most)


def expect(rows: Rows, g: Gaussians) -> Run:
    total, count, first, second = rows.sums(g)
    count = np.maximum(count, 1e-100)
    shift = first / count[..., None]
    moments = Moments(count, g.means + shift, second - times(count, outer(shift, g.diagonal)))
    return Run(g, moments, total - g.penalty)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The M-step: Σ = (scatter + c I) / count, in the given form, and no less than a floor."""

    rows: Rows
    form: str
    c: float

    @property
    def diagonal(self) -> bool:
        return self.form in ("diag", "spherical")

    def n_parameters(self, k: int) -> int:
        d = int(self.rows.varies.sum())
        triangle = d * (d + 1) // 2
        spread = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}
        return k - 1 + k * d + spread[self.form]

    def shaped(self, count: Floats, scatter: Floats) -> tuple[Floats, Floats]:
        """The rows behind each covariance, and their scatter in this form."""
        if self.form == "tied":
            return count.sum(axis=1, keepdims=True), scatter.sum(axis=1, keepdims=True)
        if self.form == "spherical":
            varies = self.rows.varies
            return count, scatter.sum(axis=-1, keepdims=True, where=varies) * (
                varies / max(varies.sum(), 1)
            )
        return count, scatter

    def __call__(self, m: Moments) -> Gaussians:
        d = m.mean.shape[-1]
        count, scatter = self.shaped(m.count, m.scatter)
        ridge = self.c * np.minimum(count, 1)[..., None] * self.rows.varies
        covariances = times(1 / count, scatter + (ridge if self.diagonal else matrices(ridge)))
        # Any d rows lie in a plane, and a few more lie near one by chance. So a component of d rows
        # is as wide as the average one, and each further row lets its variance fall fourfold.
        average = diagonals(scatter).sum(axis=1, keepdims=True) / self.rows.count
        needed = (1 if self.diagonal else d) + (m.count.shape[1] - 1) * (self.form == "tied")
        spare = np.clip(count - needed, 0, 100)[..., None]
        covariances = at_least(covariances, np.maximum(self.rows.floor, average * 0.25**spare))
        return Gaussians.of(m.count, m.mean, np.broadcast_to(covariances, m.scatter.shape))


def at_least(covariances: Floats, floor: Floats) -> Floats:
    """The most likely covariances that, in every direction, are no less than diag(floor)."""
    if covariances.ndim == 3:
        return np.maximum(covariances, floor)
    root = np.sqrt(np.maximum(floor, 1e-9 * diagonals(covariances)))  # thinner is rounding error
    unit = outer(root, False)
    try:
        np.linalg.cholesky(covariances / unit - np.eye(root.shape[-1]))
    except np.linalg.LinAlgError:
        spread, axes = np.linalg.eigh(covariances / unit)
        return covariances + unit * ((axes * np.maximum(1 - spread, 0)[..., None, :]) @ axes.mT)
    return covariances
