"""The Gaussian x = mean + W z + noise, and its fit to rows with missing cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.reduction.evidence import LEAST_NOISE
from minrisk.models.reduction.spectrum import Statistic, spectrum, statistic
from minrisk.statistics import Moments

_CELLS = 2_000_000  # in the largest array made for one block of rows
_MOST_STEPS, _TOLERANCE = 300, 1e-7


class Posterior(NamedTuple):
    """Of z, for each row given the cells that it has; and the log density of those cells."""

    mean: Floats
    covariance: Floats
    log_density: Floats


@dataclass(frozen=True, eq=False)
class Factors:
    """z is Normal(0, I), and the noise has the same variance in every column."""

    mean: Floats
    W: Floats
    noise: float

    @classmethod
    def of(cls, moments: Statistic, k: int) -> Self:
        """The ML fit to whole rows: noise = the mean of the lesser λ, W = U √(λ - noise)."""
        variances, axes = spectrum(moments, k)
        d = len(moments.mean)
        noise = max(variances[k:].sum() / (d - k), LEAST_NOISE * (variances.sum() / d or 1))
        return cls(moments.mean, axes[:k].T * np.sqrt(np.maximum(variances[:k] - noise, 0)), noise)

    def blocks(self, rows: int) -> Iterator[slice]:
        size = max(1, _CELLS // max((self.W.shape[1] + 1) ** 2, len(self.W)))
        return (slice(start, start + size) for start in range(0, rows, size))

    def posterior(self, X: Floats) -> Posterior:
        """Over a row's seen cells, C = (I + WᵀW / noise)⁻¹ and z = C Wᵀ(x - mean) / noise."""
        k, seen = self.W.shape[1], ~np.isnan(X)
        W = self.W / np.sqrt(self.noise)
        x = np.where(seen, X - self.mean, 0) / np.sqrt(self.noise)
        packed = np.ascontiguousarray(np.packbits(seen, axis=1))
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        precision = np.eye(k) + np.array([W[cells].T @ W[cells] for cells in seen[first]])
        C = np.linalg.inv(precision)[pattern]
        z = np.einsum("nij,nj->ni", C, x @ W)
        distance = np.sum((seen * (x - z @ W.T)) ** 2, axis=1) + np.sum(z**2, axis=1)
        volume = np.linalg.slogdet(precision)[1][pattern]
        volume += seen.sum(axis=1) * np.log(2 * np.pi * self.noise)
        return Posterior(z, C, -(distance + volume) / 2)

    def infer(self, X: Floats) -> tuple[Floats, Floats]:
        """Each row's posterior mean of z, and the log density of the cells that it has."""
        z, log_density = np.empty((len(X), self.W.shape[1])), np.empty(len(X))
        for rows in self.blocks(len(X)):
            z[rows], _, log_density[rows] = self.posterior(X[rows])
        return z, log_density

    def impute(self, X: Floats) -> Floats:
        """The rows, with each missing cell at its mean given the row's other cells."""
        gaps, filled = np.isnan(X).any(axis=1), X.copy()
        expected = self.mean + self.infer(X[gaps])[0] @ self.W.T
        filled[gaps] = np.where(np.isnan(X[gaps]), expected, X[gaps])
        return filled

    def expected(self, X: Floats) -> Statistic:
        """The statistic that whole rows would have, on average.

        Filled cells vary too little, so each row adds their covariance, W C Wᵀ + noise I. A wide
        table goes without, as that would square it.
        """
        moments, gaps = statistic(self.impute(X), np.ones(len(X))), X[np.isnan(X).any(axis=1)]
        if not isinstance(moments, Moments):
            return moments
        doubt = np.diag(self.noise * np.isnan(gaps).sum(axis=0))
        for block in self.blocks(len(gaps)):
            absent = np.isnan(gaps[block])
            roots = np.linalg.cholesky(self.posterior(gaps[block]).covariance)
            for j in range(self.W.shape[1]):
                part = absent * (roots[:, :, j] @ self.W.T)
                doubt += part.T @ part
        return Moments(moments.count, moments.mean, moments.scatter + doubt)

    def improved(self, X: Floats, weights: Floats) -> tuple[Self, float]:
        """EM to convergence, on centred rows of about unit size; and the log-likelihood."""
        model, last = self, -np.inf
        for _ in range(_MOST_STEPS):
            better, score = model._step(X, weights)
            if score - last < _TOLERANCE * weights.sum():
                break
            model, last = better, score
        return model, score

    def _step(self, X: Floats, weights: Floats) -> tuple[Self, float]:
        """Regress each column on u = (z, 1), over the rows that have that column."""
        d, k = self.W.shape
        uu, ux = np.zeros((d, k + 1, k + 1)), np.zeros((d, k + 1))
        overall, score = np.zeros((k + 1, k + 1)), 0.0
        for rows in self.blocks(len(X)):
            z, C, log_density = self.posterior(X[rows])
            w, u = weights[rows], np.column_stack([z, np.ones(len(z))])
            second = u[:, :, None] * u[:, None, :]
            second[:, :k, :k] += C
            uu += np.tensordot(~np.isnan(X[rows]).T * w, second, 1)
            ux += np.nan_to_num(X[rows]).T * w @ u
            overall += np.tensordot(w, second, 1) / weights.sum()
            score += float(w @ log_density)
        solved = np.linalg.solve(uu, ux[:, :, None])[:, :, 0]
        left = weights @ np.nansum(X**2, axis=1) - np.sum(solved * ux)
        noise = max(left / uu[:, k, k].sum(), LEAST_NOISE)
        # Folding z's own mean and covariance back into the model saves most of EM's steps.
        W, centre = solved[:, :k], overall[:k, k]
        spread = np.linalg.cholesky(overall[:k, :k] - np.outer(centre, centre))
        return type(self)(solved[:, k] + W @ centre, W @ spread, noise), score
