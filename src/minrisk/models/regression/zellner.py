"""Zellner's prior on a regression's coefficients: Normal(0, g v (X'X)⁻¹), for noise variance v.

The intercept and log v have flat priors. The evidence needs only the rows, the number of
columns and R², so it is the same for any basis of those columns.
"""

import numpy as np
from scipy import special

from minrisk.arrays import Array, Floats
from minrisk.models.regression.linear import least_variance
from minrisk.statistics.regression import RegressionStatistic

_BLOCK = 1024  # models at a time


def null_log_evidence(statistic: RegressionStatistic) -> float:
    """With no columns: Γ(df / 2) (π Q)^(-df / 2) / √n, for the sum of squares Q."""
    n, df = statistic.count, max(statistic.count - 1, 1)
    squares = n * max(statistic.std[-1] ** 2, least_variance(statistic)[0])
    return float(special.gammaln(df / 2) - (df * np.log(np.pi * squares) + np.log(n)) / 2)


def bayes_factors(
    unexplained: Floats, sizes: Array, n: float, g: float | None = None
) -> tuple[Floats, Floats]:
    """Each model's log Bayes factor against no columns, and its posterior mean of g / (1 + g).

    `unexplained` is 1 - R², and `sizes` the number of columns. Without `g`, it is integrated
    over Zellner and Siow's inverse gamma (1/2, n/2), by the trapezoid rule on log g.
    """
    df, logs, shrinkage = max(n - 1, 1), np.empty(len(sizes)), np.empty(len(sizes))
    order = np.argsort(sizes, kind="stable")  # models of one size need the same few nodes
    for start in range(0, len(order), _BLOCK):
        block = order[start : start + _BLOCK]
        u, k = unexplained[block, None], sizes[block, None]
        nodes, log_mass = _siow(u, k, n) if g is None else (np.array([g]), np.zeros(1))
        # (1 + g)^((df - k) / 2) (1 + g (1 - R²))^(-df / 2)
        terms = (df - k) / 2 * np.log1p(nodes) - df / 2 * np.log1p(nodes * u) + log_mass
        peak = terms.max(axis=1)
        mass = np.exp(terms - peak[:, None])
        total = mass.sum(axis=1)
        logs[block], shrinkage[block] = peak + np.log(total), mass @ (nodes / (1 + nodes)) / total
    return logs, shrinkage


def _siow(unexplained: Floats, sizes: Array, n: float) -> tuple[Floats, Floats]:
    """The integrand peaks near g = n / ((k + 1)(1 - R²)), with a width of √(2 / (k + 1))."""
    fewest, most = int(sizes.min()) + 1, int(sizes.max()) + 1
    step = min(0.5, 1 / np.sqrt(most))
    end = -np.log(fewest * unexplained.min()) + 3 + 40 / fewest
    t = np.arange(-np.log(most) - 4, end, step)  # log(g / n)
    return n * np.exp(t), np.log(step) - (np.log(2 * np.pi) + t + np.exp(-t)) / 2
