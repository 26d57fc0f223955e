"""Gaussian processes on random features, so that the fitted model holds weights and no rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from minrisk.arrays import Array, Floats, Ints, by_blocks, clipped
from minrisk.errors import InputError
from minrisk.models.derived import derived_from
from minrisk.models.nonlinear.matern import Features, tune
from minrisk.models.nonlinear.validated import (
    TrainingSet,
    Validated,
    ValidatedClassifier,
    ValidatedRegressor,
    steady,
)
from minrisk.passes import deadline
from minrisk.statistics import Scaling

_BLOCK = 2048
_DRAWS = 48


class GaussianProcess(Validated):
    """A Matérn process with a length scale for each column, set by evidence.

    The scales are tuned on at most `tuning_rows` random rows. The process is then fitted to all
    rows through `n_components` random features.
    """

    _spread, _least_noise = 1.5, 1e-6

    def __init__(
        self,
        *,
        nu: float = 1.5,
        n_components: int = 2000,
        tuning_rows: int = 800,
        random_state: int = 0,
    ) -> None:
        self.nu = nu
        self.n_components = n_components
        self.tuning_rows = tuning_rows
        self.random_state = random_state

    def _learn(self, sample: TrainingSet) -> list[Floats]:
        if self.nu not in (1.5, 2.5):
            raise InputError(f"nu must be 1.5 or 2.5, not {self.nu!r}")
        rng, w = np.random.default_rng(self.random_state), sample.weights
        self.scaling_ = Scaling.of(sample.X, w).with_half_gaps(sample.X).without_constants(sample.X)
        X = self._inputs(sample.X)
        self.level_ = np.average(sample.targets, axis=0, weights=w)
        Y = sample.targets - self.level_

        part = rng.permutation(len(X))[: self.tuning_rows]
        lengths, self.alpha_ = tune(
            X[part], Y[part], w[part], self.nu, self._spread, self._least_noise
        )
        self.length_scale_ = lengths * self.scaling_.scale
        self.features_ = Features.draw(lengths, self.nu, self.n_components, rng)

        # Posterior draws by Matheron's rule: a prior draw, less its own fit to noisy data.
        prior = rng.standard_normal((2 * len(self.features_.heights), _DRAWS))
        noisy = np.sqrt(self.alpha_ / w)[:, None] * rng.standard_normal((len(X), _DRAWS))
        noisy += np.vstack([block @ prior for _, block in self._blocks(X)])
        parts = [train for train, _ in sample.folds] + [np.arange(len(X))]
        fits = self._ridge(X, np.hstack([Y, noisy]), w, parts)
        for weights in fits:
            weights[:, -_DRAWS:] -= prior
        self.weights_ = fits[-1].astype(np.float32)
        return [
            self._apply(X[test], fit) for (_, test), fit in zip(sample.folds, fits, strict=False)
        ]

    def _inputs(self, X: Floats) -> Floats:
        return steady(clipped(self.scaling_.standardise(X), -1e6, 1e6))

    def _blocks(self, X: Floats) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(X), _BLOCK):
            rows = slice(start, start + _BLOCK)
            yield rows, self.features_(X[rows])

    def _ridge(self, X: Floats, T: Floats, w: Floats, parts: list[Ints]) -> list[Floats]:
        """(Φᵀ W Φ + alpha)⁻¹ Φᵀ W T on each part of the rows, in the smaller of its two forms."""

        def solve(gram: Floats, ridge: Any, right: Floats) -> Floats:
            deadline.check()
            gram[np.diag_indices_from(gram)] += ridge
            factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
            return scipy.linalg.cho_solve(factor, right, check_finite=False)

        if len(X) <= 1.25 * self.n_components:
            phi = self.features_(X)
            gram = phi @ phi.T
            return [phi[p].T @ solve(gram[np.ix_(p, p)], self.alpha_ / w[p], T[p]) for p in parts]

        # Rows that are in the same parts are summed once, and each part adds up its own cells.
        inside = np.stack([np.isin(np.arange(len(X)), part) for part in parts], axis=1)
        patterns, cell = np.unique(inside, axis=0, return_inverse=True)
        width = 2 * len(self.features_.heights)
        grams = np.zeros((len(parts), width, width))
        rights = np.zeros((len(parts), width, T.shape[1]))
        for k, pattern in enumerate(patterns):
            rows = np.flatnonzero(cell == k)
            for some, phi in self._blocks(X[rows]):
                deadline.check()
                root = np.sqrt(w[rows[some], None])
                phi *= root
                gram, right = phi.T @ phi, phi.T @ (root * T[rows[some]])
                for part in np.flatnonzero(pattern):
                    grams[part] += gram
                    rights[part] += right
        return [solve(gram, self.alpha_, right) for gram, right in zip(grams, rights, strict=True)]

    def _values(self, X: Floats, weights: Array) -> Floats:
        return by_blocks(lambda block: self.features_(block) @ weights, X, _BLOCK // 8)

    @derived_from("weights_")
    def _weights(self) -> Floats:
        return self.weights_.astype(float)

    def _apply(self, X: Floats, weights: Array) -> Floats:
        """The posterior means, then the predictive variance as a share of the amplitude."""
        values = self._values(X, weights)
        variance = self.alpha_ + np.mean(values[:, -_DRAWS:] ** 2, axis=1, keepdims=True)
        return np.hstack([self.level_ + values[:, :-_DRAWS], variance])

    def _scores(self, X: Floats) -> Floats:
        return self._apply(self._inputs(X), self._weights)


class GaussianProcessRegressor(GaussianProcess, ValidatedRegressor):
    """The predictive is wider away from the data. Its amplitude is set out of fold.

    The kernel is Matérn's, with a `length_scale_` for each column that is set by evidence on at
    most `tuning_rows` rows. All rows are then fitted as weights on `n_components` random waves, so
    none is kept. The variance comes from 48 posterior draws of those weights.
    """

    def _noise_shape(self, scores: Floats) -> Floats:
        return scores[:, -1]


class GaussianProcessClassifier(GaussianProcess, ValidatedClassifier):
    """A process fitted to the classes' indicators by least squares, and calibrated out of fold."""

    # A class says less about a column than a number does, and evidence would take a run of equal
    # indicators for the absence of noise.
    _spread, _least_noise = 0.35, 1.0

    @derived_from("weights_")
    def _weights(self) -> Floats:
        return self.weights_[:, :-_DRAWS].astype(float)

    def _apply(self, X: Floats, weights: Array) -> Floats:
        """The posterior means alone."""
        return self.level_ + self._values(X, weights[:, : len(self.level_)])
