"""Log probabilities, rearranged by Stirling's formula so that no large terms are subtracted."""

import numpy as np
import scipy

from minrisk.arrays import Floats

Number = Floats | float


def remainder(x: Number) -> Floats:
    """What Stirling's formula leaves out of log Γ(x)."""
    small, r = np.minimum(x, 20), 1 / np.maximum(x, 20)
    direct = (
        scipy.special.gammaln(small) - (small - 0.5) * np.log(small) + small - np.log(2 * np.pi) / 2
    )
    series = r * (1 / 12 - r**2 * (1 / 360 - r**2 * (1 / 1260 - r**2 / 1680)))
    return np.where(x > 20, series, direct)


def digamma_less_log(x: Number) -> Floats:
    """ψ(x) - log x."""
    series = -(1 + (1 - 1 / (10 * x**2)) / (6 * x)) / (2 * x)
    return np.where(x > 200, series, scipy.special.digamma(x) - np.log(x))


def deviance(x: Number, mean: Number, gap: Number) -> Floats:
    """x log(x / mean) + gap. The caller gives gap = mean - x, which it may know to more digits."""
    near = np.abs(gap) < x / 2
    with np.errstate(all="ignore"):
        log_ratio = np.where(near, np.log1p(np.divide(gap, x)), np.log(mean) - np.log(x))
        return gap - np.where(x > 0, x * log_ratio, 0)


def log_poisson(k: Number, rate: Number) -> Floats:
    """log(rateᵏ exp(-rate) / k!), for any real k >= 0."""
    above = np.where(k > 0, k, 1)
    peak = np.where(k > 0, -np.log(2 * np.pi * above) / 2 - remainder(above), 0)
    return peak - deviance(k, rate, rate - k)


def log_negative_binomial(k: Number, rate: Number, size: Number) -> Floats:
    """log[Γ(k + size) / (Γ(size) k!) p^size (1 - p)ᵏ], where p = size / (size + rate)."""
    stretch, gap = (k + size) / (rate + size), (k - rate) * (size / (rate + size))
    misfit = deviance(size, size * stretch, gap) + deviance(k, rate * stretch, -gap)
    peak = log_poisson(k, k) - np.log1p(k / size) / 2 + remainder(k + size) - remainder(size)
    return peak - misfit
