"""The Matérn kernel: its length scales by evidence, and random features that stand in for it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.passes import deadline


def kernel(Z: Floats, nu: float) -> tuple[Floats, Floats]:
    """k(r) between rows of Z, and -k'(r) / r, for nu = 3/2 or 5/2."""
    squares = np.sum(Z**2, axis=1)
    s = np.sqrt(2 * nu * np.maximum(squares[:, None] + squares - 2 * Z @ Z.T, 0))
    decay = np.exp(-s)
    if nu == 1.5:
        return (1 + s) * decay, 3 * decay
    return (1 + s + s**2 / 3) * decay, 5 / 3 * (1 + s) * decay


def log_evidence(theta: Floats, X: Floats, Y: Floats, w: Floats, nu: float) -> tuple[float, Floats]:
    """log p(Y | X) and its gradient in theta = (log length scales, log noise).

    Y's columns are Normal(0, a (K + noise / w)), at the best amplitude a = tr(Yᵀ C⁻¹ Y) / Y.size.
    With M = (C⁻¹ Y Yᵀ C⁻¹ / a - columns C⁻¹) / 2, each derivative is tr(M dC).
    """
    Z, noise = X * np.exp(-theta[:-1]), np.exp(theta[-1]) / w
    C, slope = kernel(Z, nu)
    C[np.diag_indices_from(C)] += noise
    L = scipy.linalg.cholesky(C, lower=True, check_finite=False)
    solved = scipy.linalg.cho_solve((L, True), Y, check_finite=False)
    amplitude = max(float(np.sum(Y * solved)) / Y.size, 1e-300)
    value = (
        -Y.size / 2 * np.log(2 * np.pi * math.e * amplitude)
        - Y.shape[1] * np.log(L.diagonal()).sum()
    )
    inverse = scipy.linalg.lapack.dpotri(L, lower=True, overwrite_c=True)[0]
    inverse = inverse + np.tril(inverse, -1).T
    M = (solved @ solved.T / amplitude - Y.shape[1] * inverse) / 2
    by_noise = M.diagonal() @ noise
    M *= slope
    by_length = 2 * (M.sum(axis=1) @ Z**2 - np.sum(Z * (M @ Z), axis=0))
    return float(value), np.append(by_length, by_noise)


def tune(
    X: Floats, Y: Floats, w: Floats, nu: float, spread: float, least_noise: float
) -> tuple[Floats, float]:
    """The most probable length scales, and noise as a share of the kernel's amplitude.

    The log length scales have a normal prior about their own mean, of width `spread`, so that
    many columns and few rows don't tune themselves to noise.
    """
    usual = 0.5 * np.log(X.shape[1]) + 0.5

    def loss(theta: Floats, rows: int) -> tuple[float, Floats]:
        deadline.check()
        value, gradient = log_evidence(theta, X[:rows], Y[:rows], w[:rows], nu)
        level = theta[:-1].mean()
        apart = (theta[:-1] - level) / spread
        gradient[:-1] -= apart / spread + (level - usual) / 4 / len(apart)
        return (apart @ apart / 2 + (level - usual) ** 2 / 8 - value) / rows, -gradient / rows

    theta = np.append(np.full(X.shape[1], usual), np.log(0.1 + least_noise))
    limits = [(-4.0, 8.0)] * X.shape[1] + [(np.log(least_noise), 8.0)]
    # A step costs rows³, so most steps are taken on a part of the rows.
    for rows, steps in ((min(len(X), 300), 40), (len(X), 12)):
        options = {"maxfun": steps, "ftol": 1e-5}
        theta = scipy.optimize.minimize(
            loss, theta, (rows,), jac=True, bounds=limits, options=options
        ).x
    return np.exp(theta[:-1]), float(np.exp(theta[-1]))


@dataclass(frozen=True, eq=False)
class Features:
    """Random Fourier features, whose inner product is the kernel on average. They hold no row."""

    frequencies: Floats  # (columns, waves)
    heights: Floats

    @classmethod
    def draw(cls, lengths: Floats, nu: float, count: int, rng: np.random.Generator) -> Self:
        # The kernel's spectrum is a Student t: Normal / sqrt(g), with g ~ Gamma(nu, rate nu).
        # Fine detail lives in its far tail, so g is drawn from a wider law and then reweighted.
        waves, wider = max(count // 2, 1), nu / 3
        g = scipy.special.gammaincinv(wider, (np.arange(waves) + 0.5) / waves) / nu
        weights = g ** (nu - wider)
        directions = rng.standard_normal((len(lengths), waves))
        frequencies = directions / np.sqrt(g) / lengths[:, None]
        return cls(frequencies.astype(np.float32), np.sqrt(weights / weights.sum()))

    @cached_property
    def _doubles(self) -> tuple[Floats, Floats]:
        return self.frequencies.astype(float), np.tile(self.heights, (1, 2))

    def __call__(self, X: Floats) -> Floats:
        frequencies, heights = self._doubles
        phase = X.dot(frequencies).astype(np.float32)  # single-precision waves are 10x faster
        return np.concatenate([np.cos(phase), np.sin(phase)], axis=1) * heights
