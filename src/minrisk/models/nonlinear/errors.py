"""The distribution of errors around a predicted mean, learned from out-of-fold residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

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

        return cls(float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-7, 16)).x)))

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
        most, centre = 1 + min(len(z) // 50, 3), np.median(z)
        log_tail = StudentT(_TAIL_DF, 0, _TAIL_SCALE).logpdf(z)
        widths = [np.ones(1), *(np.geomspace(0.5, 2, count) for count in range(2, most + 1))]
        fits = [cls._em(z, weights, np.full(len(each), centre), each, log_tail) for each in widths]
        if most > 1 and np.mean((z - z.mean()) ** 4) < 2.5 * z.var() ** 2:
            # Flat or bounded misses need narrow normals side by side, and none is from the tail.
            means = np.quantile(z, np.linspace(0.05, 0.95, most))
            fits.append(cls._em(z, weights, means, np.full(most, 1 / most), log_tail - np.inf))
        return min(fits, key=lambda f: 3 * len(f.means) - weights @ f.around(0, 1).logpdf(z))

    @classmethod
    def _em(
        cls, z: Floats, weights: Floats, means: Floats, widths: Floats, log_tail: Floats
    ) -> Self:
        centre, total, count = np.median(z), weights.sum(), len(means)
        shape = cls(np.append(np.full(count, 0.99 / count), 0.01), means, widths**2)
        last = -np.inf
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

    def for_logs(self, z: Floats, size: float) -> Self:
        """With tails that suit exp(size z), whose mean rests on the upper one.

        Under exp the wide tail would hold more than all the misses seen, so its log variance is
        kept within 1 of theirs. One more normal stands for the next miss that sets a record.
        """
        wide = min(2 * _TAIL_SCALE**2, z.var() + 1 / size**2)
        top = np.sort(z)[::-1][: max(len(z) // 20, 5)]
        weights = np.append(self.weights, [1 / len(z), 0])
        means = np.append(self.means, [0, top[:3].mean()])
        variances = np.append(self.variances, [wide, (top.mean() - top[-1]) ** 2 + 0.01])
        return type(self)(weights / weights.sum(), means, variances)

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
