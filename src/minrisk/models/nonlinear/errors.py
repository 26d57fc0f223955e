"""The distribution of errors around a predicted mean, learned from out-of-fold residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats
from minrisk.distributions import (
    Distribution,
    LogNormal,
    Mixture,
    NegativeBinomial,
    Normal,
    StudentT,
)

_TAIL_DF, _TAIL_SCALE = 3.0, 2.0


@dataclass(frozen=True)
class CountErrors:
    """Negative binomial errors, with the dispersion by likelihood."""

    size: float

    @classmethod
    def of(cls, mean: Floats, y: Floats, weights: Floats) -> Self:
        def loss(log_size: float) -> float:
            return -float(weights @ cls(np.exp(log_size)).around(mean).logpdf(np.round(y)))

        return cls(float(np.exp(optimize.minimize_scalar(loss, bounds=(-7, 16)).x)))

    def around(self, mean: Floats) -> Distribution:
        return NegativeBinomial(np.maximum(mean, 1e-9), self.size)


@dataclass(frozen=True, eq=False)
class Shape:
    """The law of a miss divided by its expected size: a few normals, so it can be skewed or heavy.

    The last weight belongs to a wide tail, kept for the miss that is larger than any yet seen.
    """

    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, z: Floats, weights: Floats) -> Self:
        """Fit the shape by EM, choosing the number of normals by AIC."""
        fits = [cls._em(z, weights, count) for count in range(1, 2 + min(len(z) // 50, 3))]
        return min(fits, key=lambda f: 3 * len(f.means) - weights @ f.around(0, 1).logpdf(z))

    @classmethod
    def _em(cls, z: Floats, weights: Floats, count: int) -> Self:
        centre, total = np.median(z), weights.sum()
        widths = np.geomspace(0.5, 2, count) if count > 1 else np.ones(1)
        shape = cls(
            np.append(np.full(count, 0.99 / count), 0.01), np.full(count, centre), widths**2
        )
        log_tail, last = StudentT(_TAIL_DF, 0, _TAIL_SCALE).logpdf(z), -np.inf
        for _ in range(150):
            logs = Normal(shape.means[:, None], shape.variances[:, None]).logpdf(z)
            logs = np.vstack([logs, log_tail]) + np.log(shape.weights)[:, None]
            density = np.exp(logs - logs.max(axis=0))
            score = weights @ (np.log(density.sum(axis=0)) + logs.max(axis=0)) / total
            if abs(score - last) < 1e-6:
                break
            last, share = score, weights * density / density.sum(axis=0)
            # Each component starts with one typical row, so that none collapses on tied misses.
            rows, share = share.sum(axis=1) + 1, share[:-1]
            means = (share @ z + centre) / rows[:-1]
            variances = (np.sum(share * (z - means[:, None]) ** 2, axis=1) + 1) / rows[:-1]
            shape = cls(rows / rows.sum(), means, variances)
        return shape

    def around(self, centre: Floats | float, size: Floats | float) -> Distribution:
        tail = StudentT(_TAIL_DF, centre, _TAIL_SCALE * np.asarray(size))
        pairs = zip(self.means, self.variances, strict=True)
        return Mixture(
            [*(Normal(centre + size * m, size**2 * v) for m, v in pairs), tail], self.weights
        )

    def exp_around(self, centre: Floats, size: Floats) -> Distribution:
        """The law of exp(centre + size z). Its tail is a wide normal: exp(t) has no mean."""
        means, variances = np.append(self.means, 0), np.append(self.variances, 2 * _TAIL_SCALE**2)
        parts = [
            LogNormal(np.clip(centre + size * m, -200, 200), np.minimum(size**2 * v, 6.0))
            for m, v in zip(means, variances, strict=True)
        ]
        return Mixture(parts, self.weights)
