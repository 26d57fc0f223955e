"""A stack of mixtures, and the E-step in NumPy.

Every array has the axes (mixture, component, ...), so that many starts advance in one call.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints

_CELLS = 2**16  # in a block's residuals
_add_at: Any = np.add.at  # its stub takes no ellipsis

Sums = tuple[Floats, Floats, Floats, Floats]  # Σ w log p(x), Σ r, Σ r e, Σ r e eᵀ; e = x - mean


@dataclass(frozen=True, eq=False)
class Gaussians:
    """`covariances` are matrices or their diagonals. EM maximises log-likelihood - `penalty`."""

    log_weights: Floats
    means: Floats
    covariances: Floats
    penalty: Floats

    @classmethod
    def of(cls, weights: Floats, means: Floats, covariances: Floats) -> Self:
        shares = np.maximum(weights / weights.sum(axis=1, keepdims=True), 1e-300)
        return cls(np.log(shares), means, covariances, np.zeros(len(means)))

    @classmethod
    def join(cls, stacks: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(each._arrays for each in stacks), strict=True)))

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return self.log_weights, self.means, self.covariances, self.penalty

    def __getitem__(self, mixtures: Any) -> Self:
        return type(self)(*(array[mixtures] for array in self._arrays))

    @property
    def diagonal(self) -> bool:
        return self.covariances.ndim == 3

    @cached_property
    def whitening(self) -> Floats:
        """The lower triangle W with WᵀW = Σ⁻¹, or its diagonal."""
        if self.diagonal:
            return self.covariances**-0.5
        sd = np.sqrt(diagonals(self.covariances))[..., None]
        return np.linalg.inv(np.linalg.cholesky(self.covariances / (sd * sd.mT))) / sd.mT

    @cached_property
    def log_peaks(self) -> Floats:
        """The log of each component's weighted density at its mean."""
        return self.log_weights + np.log(diagonals(self.whitening) / np.sqrt(2 * np.pi)).sum(-1)

    def log_joint(self, X: Floats) -> Floats:
        """log p(component, the cells that a row has) in the first mixture: (rows, components)."""
        logs, missing = np.empty((len(X), self.means.shape[1])), np.isnan(X).sum(axis=1)
        for m in np.unique(missing):
            group = np.flatnonzero(missing == m)
            for block in self._blocks(len(group)):
                logs[group[block]] = self._residuals(X[group[block]])[0][0].T
        return logs

    def sums(self, X: Floats, weights: Floats) -> Sums:
        """Sum over rows that all lack the same number of cells. r is weight times membership."""
        total, count = np.zeros(len(self.means)), np.zeros(self.log_weights.shape)
        first, second = np.zeros(self.means.shape), np.zeros(self.covariances.shape)
        for block in self._blocks(len(X)):
            logs, e, doubt = self._residuals(X[block])
            top = logs.max(axis=1, keepdims=True)
            r = np.exp(np.maximum(logs - top, -300))  # any less would breed slow subnormals
            density = r.sum(axis=1, keepdims=True)
            r *= weights[block] / density
            total += np.sum((top + np.log(density))[:, 0] * weights[block], axis=-1)
            count += r.sum(axis=-1)
            first += np.matvec(e, r)
            second += np.matvec(e * e, r) if self.diagonal else (e * r[:, :, None]) @ e.mT
            if doubt is not None:
                places, pattern, covariances = doubt
                mass = np.zeros(covariances.shape[:3])
                _add_at(mass, (..., pattern), r)
                if self.diagonal:
                    _add_at(second, (..., places), mass[..., None] * covariances)
                else:
                    cells = ..., places[:, :, None], places[:, None]
                    _add_at(second, cells, mass[..., None, None] * covariances)
        return total, count, first, second

    def _blocks(self, rows: int) -> Iterator[slice]:
        size = max(_CELLS // self.means.size, 64)
        return (slice(start, start + size) for start in range(0, rows, size))

    def _residuals(self, X: Floats) -> tuple[Floats, Floats, tuple[Ints, Ints, Floats] | None]:
        """Return log joint densities, x - mean (rows last), and the missing cells' covariances.

        With P = Σ⁻¹, the missing cells m have covariance C = (P_mm)⁻¹ and mean -C P_mo e_o. The
        density of the other cells is that of the row so completed, times det(2πC)^½.
        """
        W, absent, doubt = self.whitening, np.isnan(X), None
        e, logs = np.ascontiguousarray(X.T) - self.means[..., None], self.log_peaks[..., None]
        if absent.any():
            lacks, row = np.nonzero(absent)[1].reshape(len(X), -1), np.arange(len(X))[:, None]
            keys = lacks.copy().view(f"V{lacks[0].nbytes}").ravel()
            _, example, pattern = np.unique(keys, return_index=True, return_inverse=True)
            places = lacks[example]
            e[..., lacks, row] = 0
            if self.diagonal:
                C: Any = self.covariances[..., places]
                volume = np.log(2 * np.pi * C).sum(axis=-1)
            else:
                P = W.mT @ W
                C = np.linalg.inv(P[..., places[:, :, None], places[:, None]])
                volume = np.linalg.slogdet(2 * np.pi * C)[1]
                e[..., lacks, row] = -np.matvec(C[:, :, pattern], (P @ e)[..., lacks, row])
            logs, doubt = logs + volume[..., pattern] / 2, (places, pattern, C)
        white = W[..., None] * e if self.diagonal else W @ e
        return logs - np.einsum("skdn,skdn->skn", white, white) / 2, e, doubt


def diagonals(covariances: Floats) -> Floats:
    return covariances if covariances.ndim == 3 else np.diagonal(covariances, axis1=2, axis2=3)


def matrices(variances: Floats) -> Floats:
    return variances[..., None] * np.eye(variances.shape[-1])


def outer(e: Floats, diagonal: bool) -> Floats:
    return e * e if diagonal else e[..., None] * e[..., None, :]


def times(factor: Floats, covariances: Floats) -> Floats:
    """Each component's covariance, times its own number."""
    return (factor.T * covariances.T).T
