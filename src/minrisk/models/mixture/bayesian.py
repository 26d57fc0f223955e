"""The variational Bayesian mixture: the same loop, with a posterior for an M-step."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Floats
from minrisk.models.checks import positive, whole
from minrisk.models.mixture.base import MixtureEstimator, in_order
from minrisk.models.mixture.em import Likelihood, at_least, climb
from minrisk.models.mixture.gaussians import Gaussians, diagonals, matrices, outer, times
from minrisk.models.mixture.search import pruned, race, revived, sample_size, seeded
from minrisk.statistics import Moments

_STRENGTH = 0.01  # rows that the prior's mean is worth
_SCALE = 0.2  # of the inverse Wishart, on standardised columns


class BayesianGaussianMixture(MixtureEstimator):
    """At most `n_components` Gaussians: those that the rows don't call for are left empty.

    The weights are Dirichlet(`weight_concentration_prior`), by default 1 / `n_components`. On
    standardised columns, each component is normal-inverse-Wishart with mean 0, strength 0.01,
    scale (0.2 + `reg_covar`) I, and one degree of freedom more than there are columns ("diag" and
    "spherical": two). `lower_bound_` is a lower bound on the log evidence.

    Predictions use the posterior means of the weights, means and precisions. Empty components
    come last.
    """

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "full",
        *,
        weight_concentration_prior: float | None = None,
        reg_covar: float = 1e-6,
        tol: float = 1e-6,
        max_iter: int = 1000,
        n_init: int = 4,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.weight_concentration_prior = weight_concentration_prior
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        k, given = whole("n_components", self.n_components), self.weight_concentration_prior
        alpha = 1 / k if given is None else positive("weight_concentration_prior", given)
        rows, generator = self._read(X, sample_weight, k * k), self._generator()
        sample = rows.sample(2 * sample_size(k, len(rows.floor)), generator)
        step, brief = (
            Variational(each, self.covariance_type, self.reg_covar, alpha)
            for each in (rows, sample)
        )
        start = pruned(brief, race(brief, seeded(brief, k, self.n_init, generator)))
        if sample.count < 0.9 * rows.count:  # all the rows may call for more components
            start = revived(step, race(step, start.gaussians))
        run = climb(rows, start.gaussians, step, self.tol, self.max_iter)

        count, order = run.moments.count[0], in_order(run.gaussians)
        order = order[np.argsort(~run.occupied[order], kind="stable")]
        self._keep(rows, run.gaussians, order)
        self.weight_concentration_ = alpha + count[order]
        self.weights_ = self.weight_concentration_ / self.weight_concentration_.sum()
        self.n_iter_, self.converged_ = run.steps, run.converged
        self.lower_bound_ = float(run.objective[0]) - rows.log_volume
        return self


@dataclass(frozen=True, eq=False)
class Variational(Likelihood):
    """Gaussians whose log joint density is the posterior's expected one, with its KL as penalty."""

    alpha: float

    def __call__(self, m: Moments) -> Gaussians:
        d, scale = m.mean.shape[-1], _SCALE + self.c
        # A covariance is one Wishart of d columns, d of one, or one of one that d columns share.
        side, shared = (1 if self.diagonal else d), (d if self.form == "spherical" else 1)
        strength = _STRENGTH + m.count
        pull = times(_STRENGTH * m.count / strength, outer(m.mean, self.diagonal))
        count, scatter = self.shaped(m.count, m.scatter + pull)
        df0, df = shared * (side + 1), shared * (side + 1 + count)
        prior = np.full(d, scale) if self.diagonal else matrices(np.full(d, scale))
        covariances = at_least(times(shared / df, prior + scatter), self.rows.floor)
        g = Gaussians.of(m.count, times(m.count / strength, m.mean), covariances)

        # gap = E log det Λ - log det E Λ
        halves = (df[..., None] - np.arange(side)) / 2
        gap = d / side * np.sum(special.digamma(halves) - np.log(df[..., None] / 2), axis=-1)
        W = g.whitening
        white = W * g.means if self.diagonal else np.matvec(W, g.means)
        log_det = 2 * np.log(diagonals(W)).sum(axis=-1)
        trace = np.sum(W**2, axis=tuple(range(2, W.ndim)))
        gammas = special.multigammaln(df0 / 2, side) - special.gammaln(halves).sum(axis=-1)
        gammas -= side * (side - 1) / 4 * np.log(np.pi)
        of_precisions = (
            (df - df0) * (gap + d * np.log(df / 2))
            + df0 * (d * np.log(df / (shared * scale)) - log_det)
            + (shared * scale * trace - d * df)
        ) / 2 + d / side * gammas
        ratio = _STRENGTH / strength
        of_means = (d * (ratio - 1 - np.log(ratio)) + _STRENGTH * np.sum(white**2, axis=-1)) / 2
        log_weights, of_weights = _dirichlet(self.alpha, m.count)
        return Gaussians(
            log_weights + (gap - d / strength) / 2,
            g.means,
            np.broadcast_to(covariances, m.scatter.shape),
            of_weights + of_means.sum(axis=1) + of_precisions.sum(axis=1) / shared,
        )


def _dirichlet(alpha: float, count: Floats) -> tuple[Floats, Floats]:
    """E log weights, and the posterior's divergence from the prior."""
    after, k = alpha + count, count.shape[1]
    logs = special.digamma(after) - special.digamma(after.sum(axis=1, keepdims=True))
    each = special.gammaln(alpha) - special.gammaln(after) + count * logs
    return logs, special.gammaln(after.sum(axis=1)) - special.gammaln(k * alpha) + each.sum(axis=1)
