"""Penalised softmax regression by Newton's method: the one solver of the linear classifiers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints

MOST_JOINT = 512  # with more weights than this, the Hessian is kept in one block a contrast
_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Softmax:
    """f(B) = -Σ T ∘ log softmax(Q B Zᵀ + offset) + ½ Σ precision ∘ B².

    Z is rows by columns. T, classes by rows, is the weight that each row puts on each class.
    Q is classes by contrasts, and B contrasts by columns; `precision` has a value for each column.
    """

    Z: Floats
    T: Floats
    Q: Floats
    offset: Floats | float = 0.0

    @classmethod
    def of(cls, Z: Floats, T: Floats) -> Self:
        """Q is the log odds of two classes; of more, each against the commoner, orthonormally."""
        rank = np.argsort(np.argsort(-T.sum(axis=1), kind="stable"))
        return cls(
            Z, T, np.array([[0.0], [1.0]]) if len(T) == 2 else scipy.linalg.helmert(len(T)).T[rank]
        )

    @cached_property
    def _weights(self) -> Floats:
        return self.T.sum(axis=0)

    def log_probabilities(self, B: Floats) -> Floats:
        scores = self.Q @ (B @ self.Z.T) + self.offset
        scores -= scores.max(axis=0)
        return scores - np.log(np.exp(scores).sum(axis=0))

    def value(self, B: Floats, precision: Floats) -> tuple[float, Floats]:
        """f(B), and the probabilities P there."""
        log_p = self.log_probabilities(B)
        return float(np.sum(precision * B**2) / 2 - np.sum(self.T * log_p)), np.exp(log_p)

    def hessian(self, P: Floats, precision: Floats) -> Floats:
        """Σ w Qᵀ(diag p - p pᵀ)Q ⊗ z zᵀ + diag(precision), as a stack of diagonal blocks."""
        contrasts, columns = self.Q.shape[1], self.Z.shape[1]
        size = contrasts if 0 < contrasts * columns <= MOST_JOINT else 1
        blocks = np.empty((contrasts // size, size, columns, size, columns))
        mean = self.Q.T @ P
        for block, first in zip(blocks, range(0, contrasts, size), strict=True):
            for a, b in combinations_with_replacement(range(size), 2):
                i, j = first + a, first + b
                curvature = self._weights * ((self.Q[:, i] * self.Q[:, j]) @ P - mean[i] * mean[j])
                if a == b:  # a matrix times its own transpose takes half the time
                    rooted = self.Z.T * np.sqrt(np.maximum(curvature, 0))
                    block[a, :, a] = rooted @ rooted.T
                else:
                    block[a, :, b] = block[b, :, a] = (self.Z.T * curvature) @ self.Z
        flat = blocks.reshape(len(blocks), size * columns, size * columns)
        return flat + np.diag(np.tile(precision, size))

    def _direction(self, P: Floats, precision: Floats, gradient: Floats) -> Floats:
        """H⁻¹ gradient, by conjugate gradients. With one block, their first step is exact."""
        blocks = self.hessian(P, precision)
        # Without a prior, separated classes leave directions with no curvature.
        inverse = np.linalg.inv(blocks + 1e-14 * self._weights.sum() * np.eye(blocks.shape[1]))

        def solve(v: Floats) -> Floats:
            return np.matvec(inverse, v.reshape(len(inverse), -1)).ravel()

        def times(v: Floats) -> Floats:
            V = v.reshape(gradient.shape)
            change = P * (self.Q @ (V @ self.Z.T))
            change -= P * change.sum(axis=0)
            return ((self.Q.T @ change * self._weights) @ self.Z + precision * V).ravel()

        if len(blocks) == 1:
            return solve(gradient).reshape(gradient.shape)
        H, M = (
            scipy.sparse.linalg.LinearOperator((gradient.size,) * 2, f, dtype=float)
            for f in (times, solve)
        )
        return scipy.sparse.linalg.cg(H, gradient.ravel(), rtol=1e-2, maxiter=200, M=M)[0].reshape(
            gradient.shape
        )

    def minimise(
        self, precision: Floats, start: Floats | None = None, tolerance: float = 1e-12
    ) -> Floats:
        """Take steps until one promises less than `tolerance` for each unit of weight."""
        B = np.zeros((self.Q.shape[1], self.Z.shape[1])) if start is None else start
        value, P = self.value(B, precision)
        for _ in range(_MOST_STEPS if B.size else 0):
            gradient = self.Q.T @ (P * self._weights - self.T) @ self.Z + precision * B
            step = self._direction(P, precision, gradient)
            gain = np.sum(gradient * step)
            if gain <= tolerance * self._weights.sum():
                return B - step
            for length in 0.5 ** np.arange(40):
                trial, P = self.value(B - length * step, precision)
                if trial <= value - 1e-4 * length * gain:
                    break
            B, value = B - length * step, trial
        return B

    def precision(self, intercept: float, slopes: float) -> Floats:
        return np.append(intercept, np.full(self.Z.shape[1] - 1, slopes))


def one_hot(codes: Ints, weights: Floats) -> Floats:
    """T for rows of one class each."""
    return (np.arange(codes.max() + 1)[:, None] == codes) * weights
