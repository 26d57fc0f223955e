"""Gaffke's bound without sampling: a quantile of a Dirichlet-weighted mean.

With depths d, counts c and independent G ~ Gamma(c), the weighted mean is below q when
sum (1 - d/q) G is positive. Inverting that sum's moment generating function,

    P = 1/(2 pi i) integral of exp(phi(s)) ds,   phi(s) = -log s - sum c log(1 - (1 - d/q) s),

upwards through any s in (0, 1). On a straight line the integrand can oscillate thousands of
times. On the path of steepest descent, phi(s(u)) = phi(saddle) - u^2/2, it is positive:

    P = exp(phi(saddle))/pi  integral over u > 0 of  u exp(-u^2/2) Im s(u) du.

Nothing cancels, so the far tail keeps its relative accuracy. The other saddles of phi lie at least
pi off the path in Im phi whatever the data, so one fixed trapezoid rule serves every input.
"""

import math

import numpy as np
from scipy.special import betaincinv

from minrisk.arrays import Array, Floats

_U = 0.25 * np.arange(1, 37)
_WEIGHTS = 0.25 * _U * np.exp(-(_U**2) / 2)
_POWERS = np.arange(1, 17)
_STEPS = 100
# Taken off log(alpha), so that the error of the quadrature falls on the safe side.
_SLACK = 1e-9


def gaffke_depth(depths: Floats, counts: Floats, alpha: float) -> float:
    """The `alpha` quantile of the weighted mean depth, after adding one row at depth 0."""
    below = depths > 0
    if not below.any():
        return 0.0
    deepest = depths.max()
    d = np.append(0.0, depths[below] / deepest)
    c = np.append(1.0 + counts[~below].sum(), counts[below])
    if len(d) == 2:
        return float(deepest * betaincinv(c[1], c[0], alpha))
    return float(deepest * _quantile(d, c, alpha))


def _quantile(d: Floats, c: Floats, alpha: float) -> float:
    """Newton's method on log P against log q, kept inside a shrinking bracket."""
    total = c.sum()
    mean = (c * d).sum() / total
    variance = (c * (d - mean) ** 2).sum() / total / (total + 1)
    left, right = 0.0, min(1.0, mean + math.sqrt(variance))  # no median is above this
    # Start from the beta distribution with the same mean and variance.
    size = mean * (1 - mean) / variance - 1
    q = max(betaincinv(mean * size, (1 - mean) * size, alpha), alpha * mean / 2)
    path = 1j * _U
    for _ in range(_STEPS):
        if not left < q < right:
            q = (left + right) / 2
        log_p, slope, path = _tail((q - d) / q, c, path)
        miss = log_p - math.log(alpha) + _SLACK
        left, right = (left, q) if miss > 0 else (q, right)
        step = float(np.clip(-miss / slope, -10, 10))
        q *= math.exp(step)
        if q < 1e-100:  # 0 is safe, and d/q would soon overflow
            return 0.0
        if abs(miss) < 1e-6 or abs(step) < 1e-15:
            return q
    raise ArithmeticError("Gaffke's bound did not converge")


def _tail(a: Floats, c: Floats, path: Array) -> tuple[float, float, Array]:
    """log P(sum a G > 0), its slope against log q, and the path, to start the next call from."""
    s = _saddle(a, c)
    peak = -math.log(s) - (c * np.log1p(-a * s)).sum()
    # phi(s) - phi(s + width z) = sum c log(1 - b z); the pole at 0 is one more term.
    b, k = np.append(a / (1 - a * s), -1 / s), np.append(c, 1.0)
    width = 1 / math.sqrt((k * b * b).sum())
    path = _descend(b * width, k, path)
    area = (_WEIGHTS * path.imag).sum()
    # dP/dlog q is the same integral with a further factor of (sum c - 1) s.
    slope = (c.sum() - 1) * (_WEIGHTS * path.imag * (s + width * path.real)).sum() / area
    return peak + math.log(width * area / math.pi), slope, path


def _saddle(a: Floats, c: Floats) -> float:
    """The minimum of phi on (0, 1), where it is convex."""
    left, right, s = 0.0, 1.0, 0.5
    for _ in range(_STEPS):
        b = a / (1 - a * s)
        slope, curvature = (c * b).sum() - 1 / s, (c * b * b).sum() + 1 / s**2
        left, right = (left, s) if slope > 0 else (s, right)
        s -= slope / curvature
        if slope**2 < 1e-13 * curvature:
            return s
        if not left < s < right:
            s = (left + right) / 2
    raise ArithmeticError("Gaffke's bound found no saddle point")


def _descend(b: Floats, c: Floats, z: Array) -> Array:
    """Solve w(z) = u^2/2 at every node. The upper half plane holds just one solution."""
    for _ in range(_STEPS):
        w, slope = _drop(b, c, z)
        # log w is close to linear in log z, however the depths are spread.
        step = np.log(_U**2 / 2 / w) * w / (z * slope)
        size, angle = np.abs(step), np.angle(z)
        step /= np.maximum(size, 1)
        turn = np.clip(step.imag, -0.75 * angle, 0.75 * (np.pi - angle))
        z = z * np.exp(step.real + 1j * turn)
        if (_WEIGHTS * np.abs(z) * size**2).sum() < 1e-12:
            return z
    raise ArithmeticError("Gaffke's bound found no path of descent")


def _drop(b: Floats, c: Floats, z: Array) -> tuple[Array, Array]:
    """w(z) = sum c log(1 - b z), and its derivative."""
    # In a large sample nearly every b z is small, and one power series covers all of those.
    small = np.abs(b) * np.abs(z).max() < 0.5
    ratio, term, moments = b[small], c[small], np.empty(len(_POWERS))
    for power in range(len(_POWERS)):
        term *= ratio
        moments[power] = term.sum()
    series = moments * z[:, None] ** (_POWERS - 1)
    w, slope = -z * (series / _POWERS).sum(axis=1), -series.sum(axis=1)

    # The rest in real arithmetic, which is several times faster than the complex logarithm.
    b, c = b[~small], c[~small]
    x, y = 1 - np.outer(z.real, b), np.outer(-z.imag, b)
    norm = x * x + y * y
    w += np.einsum("ij,j", np.log(norm), c / 2) + 1j * np.einsum("ij,j", np.arctan2(y, x), c)
    slope -= np.einsum("ij,j", x / norm, c * b) - 1j * np.einsum("ij,j", y / norm, c * b)
    return w, slope
