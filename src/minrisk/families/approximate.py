"""A posterior with no closed form, as weighted points around its peak."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions import Multivariate
from minrisk.errors import InputError

SIDES = {1: 2001, 2: 121, 3: 31}
_DRAWS = 8000

LogDensity = Callable[[Floats], Floats]
"""From points, a row each, to the log of an unnormalised density at each."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """Weighted points that stand for a density, and the log of its integral."""

    points: Floats
    weights: Floats
    log_total: float

    @classmethod
    def of(cls, points: Floats, log_weights: Floats) -> "Cloud":
        weights = scipy.special.softmax(log_weights)
        kept = weights > 1e-12
        total = float(scipy.special.logsumexp(log_weights))
        return cls(points[kept], weights[kept] / weights[kept].sum(), total)

    @property
    def effective(self) -> float:
        """How many equally weighted points these are worth."""
        return float(1 / (self.weights @ self.weights))

    def rvs(self, size: int | tuple[int, ...] | None, generator: np.random.Generator) -> Floats:
        return self.points[generator.choice(len(self.weights), size, p=self.weights)]


def method_for(parameters: int) -> str:
    return "grid" if parameters <= 2 else "sampling" if parameters <= 6 else "laplace"


def integrate(f: LogDensity, peak: Floats, root: Floats, method: str, seed: int) -> Cloud:
    if method == "grid":
        return grid(f, peak, root, SIDES[len(peak)], reach=200 / len(peak) ** 2)
    return (sample if method == "sampling" else laplace)(f, peak, root, seed)


def climb(f: LogDensity, start: Floats, units: Floats | None = None) -> Floats:
    """Return a local maximum of f. Nelder-Mead runs before BFGS, as it copes with poor scaling."""
    root = np.eye(len(start)) if units is None else units

    def cost(x: Floats) -> float:
        return min(-float(f((start + root @ x)[None])[0]), 1e300)

    simplex = 0.1 * np.eye(len(start) + 1, len(start), -1)
    options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": 1e-9, "adaptive": len(start) > 2}
    x = scipy.optimize.minimize(cost, simplex[0], method="Nelder-Mead", options=options).x
    with np.errstate(all="ignore"):
        polished = scipy.optimize.minimize(cost, x, jac="3-point", method="BFGS").x
    return start + root @ (polished if cost(polished) < cost(x) else x)


def spread(f: LogDensity, peak: Floats) -> Floats:
    """R with R Rᵀ the inverse curvature at the peak. Each pass measures in the last one's units."""
    d = len(peak)
    root, eye = 0.01 * np.eye(d), np.eye(d)
    signs = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
    corners = signs[:, 0, None, None, None] * eye[:, None] + signs[:, 1, None, None, None] * eye
    for _ in range(12):
        values = f(peak + 0.05 * corners.reshape(-1, d) @ root.T).reshape(4, d, d)
        if not np.isfinite(values).all():
            root = root / 10
            continue
        curvature, axes = np.linalg.eigh((values[2] + values[3] - values[0] - values[1]) / 0.01)
        root = root @ axes / np.sqrt(np.maximum(curvature, 1e-2))
        if np.abs(curvature - 1).max() < 0.05:
            return root
    raise InputError("the posterior has no smooth peak, as when a parameter bounds the support")


def grid(f: LogDensity, peak: Floats, root: Floats, side: int, reach: float) -> Cloud:
    """The trapezoid rule, on `side` points an axis that thin out toward `reach` deviations."""
    t, dt = np.linspace(-np.arcsinh(reach / 2), np.arcsinh(reach / 2), side, retstep=True)
    mesh = np.stack(np.meshgrid(*[t] * len(peak)), axis=-1).reshape(-1, len(peak))
    points = peak + 2 * np.sinh(mesh) @ root.T
    log_volumes = np.log(2 * np.cosh(mesh) * dt).sum(axis=1) + np.linalg.slogdet(root)[1]
    return Cloud.of(points, f(points) + log_volumes)


def sample(f: LogDensity, peak: Floats, root: Floats, seed: int) -> Cloud:
    """Importance sampling from a Student t, moved twice to the mean and covariance found."""
    generator, d = np.random.default_rng(seed), len(peak)
    proposal = Multivariate(np.zeros(d), np.eye(d), 5)
    for _ in range(3):
        z = proposal.rvs(_DRAWS // 2, generator)
        z = np.vstack([z, 2 * proposal.loc - z])
        cloud = Cloud.of(z, f(peak + z @ root.T) - proposal.logpdf(z) - np.log(len(z)))
        if cloud.effective < 20 * d:
            raise InputError("the posterior is too far from one peak for sampling to be trusted")
        covariance = np.atleast_2d(np.cov(cloud.points.T, aweights=cloud.weights))
        proposal = Multivariate(cloud.weights @ cloud.points, covariance, 5)
    log_total = cloud.log_total + np.linalg.slogdet(root)[1]
    return Cloud(peak + cloud.points @ root.T, cloud.weights, float(log_total))


def laplace(f: LogDensity, peak: Floats, root: Floats, seed: int) -> Cloud:
    """Draws from the Gaussian that has the posterior's peak and curvature."""
    z = np.random.default_rng(seed).standard_normal((_DRAWS // 2, len(peak)))
    z = np.vstack([z, -z])
    log_total = f(peak[None])[0] + len(peak) * np.log(2 * np.pi) / 2 + np.linalg.slogdet(root)[1]
    return Cloud(peak + z @ root.T, np.full(len(z), 1 / len(z)), float(log_total))
