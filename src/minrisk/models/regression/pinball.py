"""Penalised quantile regression, by a primal-dual interior-point method (Mehrotra's)."""

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.models.regression.linear import WhitenedDesign

_GAP = 1e-10
_SIGN = np.array([[1.0], [-1.0]])


def minimise_pinball(
    design: WhitenedDesign, y: Floats, w: Floats, level: float, alpha: float
) -> Floats:
    """The c that minimises Σ w [level u + (1 - level) v] + alpha Σ penalty c², for standardised y.

    Here u, v >= 0 and Zc + u - v = y. With multipliers d, the least is where
    2 alpha penalty c = Z'wd, u (level - d) = 0 and v (1 - level + d) = 0. Newton's method
    brings those two products to 0 together. Each row's barrier carries its weight, so a weight
    and a repeated row take the same path, and reach the same point where the least is flat.
    """
    Z, ridge = design.columns, 2 * alpha * design.penalty
    c = Z.T @ (w * y) / (w.sum() + ridge)
    miss = y - Z @ c
    parts = np.maximum(_SIGN * miss, 0) + np.average(np.abs(miss), weights=w) + _GAP  # u, v
    slack = np.full_like(parts, 0.5)  # level - d, 1 - level + d
    unmet = 1.0  # the share of the first equation's starting error that is left

    def mean(products: Floats) -> float:
        return float(products.sum(axis=0) @ w / (2 * w.sum()))

    for _ in range(200):
        gap = mean(parts * slack)
        if gap < _GAP * min(level, 1 - level) and unmet < _GAP:
            break
        stiffness = 1 / (parts / slack).sum(axis=0)
        curvature = design.curvature(w * stiffness) + np.diag(ridge)
        # Near a flat least the matrix is singular to rounding; a hair more keeps it definite.
        factor = scipy.linalg.cho_factor(curvature + np.diag(1e-13 * np.diag(curvature)))
        miss, d = y - Z @ c, level - slack[0]

        aim = np.zeros_like(parts)  # first for products of 0, then corrected by how that went
        for _ in range(2):
            pull = miss - np.sum(_SIGN * aim / slack, axis=0)
            dc = scipy.linalg.cho_solve(factor, Z.T @ (w * (d + stiffness * pull)) - ridge * c)
            dslack = -_SIGN * stiffness * (pull - Z @ dc)
            dparts = (aim - parts * dslack) / slack - parts
            step = 0.9995 / max(0.9995, np.max(-dparts / parts), np.max(-dslack / slack))
            reached = mean((parts + step * dparts) * (slack + step * dslack))
            aim = gap * (reached / gap) ** 3 - step * dparts * dslack
        c, parts, slack = c + step * dc, parts + step * dparts, slack + step * dslack
        unmet *= 1 - step
    return c
