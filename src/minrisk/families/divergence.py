"""How far a distribution is from some rows, or from another distribution."""

import numpy as np
from numpy.typing import ArrayLike

from minrisk.distributions import Categorical, Distribution, Mixture, Multivariate
from minrisk.distributions.base import tanh_sinh
from minrisk.errors import InputError
from minrisk.statistics.moments import weighted


def negative_log_likelihood(
    dist: Distribution, y: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """-Σ w log p(y): infinite if a row is impossible."""
    logs, w = weighted(np.atleast_1d(dist.logpdf(y)), weights)
    if np.isnan(logs).any():
        raise InputError("a value is missing: leave out those rows")
    return np.inf if np.isneginf(logs).any() else -float(w @ logs)


def kl_divergence(p: Distribution, q: Distribution) -> float:
    """E log(p / q) under p, in nats: a sum for masses, and quadrature for densities."""
    if p.discrete != q.discrete:
        raise InputError("a density can't be compared with a mass: use negative_log_likelihood")
    if isinstance(p, Multivariate) and isinstance(q, Multivariate) and p.df == q.df == np.inf:
        ratio = np.linalg.solve(q.scale, p.scale)
        shift = 2 * float(q.logpdf(q.loc) - q.logpdf(p.loc))
        return float(np.trace(ratio) - len(ratio) - np.linalg.slogdet(ratio)[1] + shift) / 2
    if p.shape or q.shape:
        raise InputError("the divergence needs two single distributions, or two joint normals")
    if not p.discrete and (p.ppf(0) < q.ppf(0) or p.ppf(1) > q.ppf(1)):
        return np.inf
    y, mass = _nodes(p)
    own = p.logpdf(y)
    kept = np.isfinite(own) & (mass > 0)  # a node may round onto an end of the support
    return max(float(mass[kept] @ (own[kept] - q.logpdf(y[kept]))), 0.0)


def _nodes(p: Distribution) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(p, Categorical):
        return p.classes, p.probabilities
    if p.discrete:
        return p.atoms()
    if isinstance(p, Mixture):
        y, mass = zip(*map(_nodes, p.components), strict=True)
        return np.concatenate(y), np.concatenate(
            [w * m for w, m in zip(p.weights, mass, strict=True)]
        )
    u, du = tanh_sinh(0)
    return p.ppf(u), du
