"""The Gaussian mixture of greatest likelihood."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError
from minrisk.models.checks import whole
from minrisk.models.mixture.base import MixtureEstimator, enough, in_order, row_weights
from minrisk.models.mixture.em import Likelihood, Run, climb
from minrisk.models.mixture.gaussians import Gaussians, matrices, outer
from minrisk.models.mixture.rows import Rows
from minrisk.models.mixture.search import sample_size, search


class GaussianMixture(MixtureEstimator):
    """A mixture of Gaussians by EM. NaN is a missing cell, and a weight is a number of rows.

    On standardised columns, a covariance of n rows gets (`reg_covar` / n) I added. "spherical"
    means round in those columns too, so its `covariances_` have a variance for each column.
    No component is narrower than half a column's step, or a spike on a few rows, so `reg_covar`
    can be 0. Any more swamps groups that are tight enough for their distance.

    EM runs briefly from `n_init` starts and continues the best, until the log-likelihood moves by
    less than `tol` a row. Components are in order of their means, or in that of `means_init`.
    """

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "full",
        *,
        reg_covar: float = 0.0,
        tol: float = 1e-6,
        max_iter: int = 1000,
        n_init: int = 10,
        random_state: Any = 0,
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        k = whole("n_components", self.n_components)
        rows = self._read(X, sample_weight, k)
        step = Likelihood(rows, self.covariance_type, self.reg_covar)
        run = climb(rows, self._start(step), step, self.tol, self.max_iter)
        order = in_order(run.gaussians) if self.means_init is None else np.arange(k)
        return self._finish(rows, run, order)

    def _finish(self, rows: Rows, run: Run, order: Ints) -> Self:
        self._keep(rows, run.gaussians, order)
        self.n_iter_, self.converged_ = run.steps, run.converged
        self.log_likelihood_ = float(run.objective[0]) - rows.log_volume
        self.n_parameters_ = Likelihood(rows, self.covariance_type, 0).n_parameters(len(order))
        return self

    def _start(self, step: Likelihood) -> Gaussians:
        rows, k, d = step.rows, self.n_components, len(step.rows.floor)
        if self.means_init is None:
            generator = self._generator()
            sample = enough(rows.sample(sample_size(k, d), generator), k)
            found = search(Likelihood(sample, step.form, step.c), k, self.n_init, generator)
            g = found.gaussians
            weights, means, covariances = np.exp(g.log_weights[0]), g.means[0], g.covariances[0]
        else:
            means = rows.scaling.standardise(_given("means_init", self.means_init, (k, d)))
            weights, variances = np.ones(k), np.full((k, d), 1 / k**2)
            covariances = variances if step.diagonal else matrices(variances)
        if self.weights_init is not None:
            weights = _given("weights_init", self.weights_init, (k,))
            if weights.min() < 0 or not np.isclose(weights.sum(), 1):
                raise InputError("weights_init must be shares that sum to 1")
        if self.precisions_init is not None:
            covariances = self._inverted(k, d) / outer(rows.scaling.scale, step.diagonal)
        return Gaussians.of(weights[None], means[None], covariances[None])

    def _inverted(self, k: int, d: int) -> Floats:
        form = self.covariance_type
        shape = {"full": (k, d, d), "tied": (d, d)}.get(form, (k, d))
        if form == "spherical" and np.ndim(self.precisions_init) == 1:  # type: ignore[arg-type]
            shape = (k,)
        P = _given("precisions_init", self.precisions_init, shape)
        if form in ("diag", "spherical"):
            if P.min() > 0:
                return np.broadcast_to(1 / P.reshape(k, -1), (k, d))
        elif (own := np.diagonal(P, axis1=-2, axis2=-1)).min() > 0:
            unit = outer(np.sqrt(own), False)
            if np.allclose(P / unit, P.mT / unit) and np.linalg.eigvalsh(P / unit).min() > 1e-14:
                return np.broadcast_to(np.linalg.inv(P / unit) / unit, (k, d, d))
        raise InputError("precisions_init must be symmetric and positive definite")

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """-2 log-likelihood + parameters * log rows. Lower is better."""
        total, rows = self._total(X, sample_weight)
        return float(self.n_parameters_ * np.log(rows) - 2 * total)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """-2 log-likelihood + 2 parameters. Lower is better."""
        return 2 * self.n_parameters_ - 2 * self._total(X, sample_weight)[0]

    def _total(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[float, float]:
        seen = ~np.isnan(self._new_rows(X)).all(axis=1)
        weights = row_weights(sample_weight, seen.size) * seen
        if not weights.any():
            raise InputError("every cell is missing")
        return float(np.sum(weights * self.score_samples(X))), float(weights.sum())


def _given(name: str, value: Any, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(value, dtype=float)
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite numbers of shape {shape}")
    return array
