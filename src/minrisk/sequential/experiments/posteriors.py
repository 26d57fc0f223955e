"""The posterior of each arm's mean, under a weak prior or one learned from all the arms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, special

from minrisk.arrays import Floats
from minrisk.distributions import Beta, Distribution, Gamma, Normal
from minrisk.errors import InputError
from minrisk.families import NormalInverseGamma, NormalNormal
from minrisk.statistics import Moments


def wants_pooling(kind: str, arms: Moments) -> bool:
    """Return whether there are five arms or more and one is small, or three and one is tiny."""
    share = {"rate": np.minimum(arms.mean, 1 - arms.mean), "count": arms.mean}.get(kind, 1.0)
    small, tiny = np.min(arms.count * share) < 100, arms.count.min() < 10
    return bool((len(arms.count) >= 5 and small) or (len(arms.count) >= 3 and tiny))


def dispersion(kind: str, count: Floats, mean: Floats, scatter: Floats) -> tuple[float, float]:
    """Pearson's χ² of each arm's `count` rows against coin or Poisson noise, and its freedom."""
    noise = mean * (1 - mean) if kind == "rate" else mean
    varies = noise > 0
    return float(np.sum(scatter[varies] / noise[varies])), float(np.sum(count[varies] - 1))


def posteriors(kind: str, arms: Moments, pool: bool, exact: bool) -> Distribution:
    """Return the means' posteriors, allowing for overdispersion unless the noise is `exact`."""
    if kind == "amount":
        return _amounts(arms, pool)
    n = arms.count
    if not exact:
        chi2, freedom = dispersion(kind, n, arms.mean, arms.scatter)
        n = n * (freedom + 2) / (chi2 + 2)
    return (_rates if kind == "rate" else _counts)(n, n * arms.mean, pool)


def _rates(n: Floats, heads: Floats, pool: bool) -> Beta:
    tails = np.maximum(n - heads, 0)

    def shapes(centre: float, log_spread: float) -> tuple[float, float]:
        strength = 1 + np.exp(-2 * log_spread)
        return strength * special.expit(centre), strength * special.expit(-centre)

    def log_posterior(centre: float, log_spread: float) -> float:
        a, b = shapes(centre, log_spread)
        evidence = np.sum(special.betaln(a + heads, b + tails) - special.betaln(a, b))
        return float(evidence + np.log(a * b / (a + b) ** 2) + _weak(log_spread))

    start = special.logit((heads.sum() + 1) / (n.sum() + 2))
    a, b = shapes(*_peak(log_posterior, start)) if pool else (1.0, 1.0)
    return Beta(a + heads, b + tails)


def _counts(n: Floats, events: Floats, pool: bool) -> Gamma:
    overall = max(events.sum(), 1) / n.sum()

    def shapes(centre: float, log_spread: float) -> tuple[float, float]:
        alpha = 0.5 + np.exp(-2 * log_spread)
        return alpha, alpha / (overall * np.exp(centre))

    def log_posterior(centre: float, log_spread: float) -> float:
        alpha, rate = shapes(centre, log_spread)
        evidence = special.gammaln(alpha + events) - special.gammaln(alpha)
        evidence -= alpha * np.log1p(n / rate) + events * np.log(overall * (rate + n))
        return float(evidence.sum() + centre / 2 + _weak(log_spread))

    alpha, rate = shapes(*_peak(log_posterior, 0.0)) if pool else (1.0, 1 / overall)
    return Gamma(alpha + events, rate + n)


def _amounts(arms: Moments, pool: bool) -> Distribution:
    within = arms.scatter.sum() / max(np.sum(arms.count - 1), 1) or np.var(arms.mean)
    if not within > 0:
        raise InputError("all the outcomes are equal, so there is nothing to compare")
    # Each arm has its own variance, which starts from two rows' worth of the common one.
    alone = NormalInverseGamma(scale=within).fit_statistic(arms)
    if not pool:
        return alone.marginals["mean"]
    variances, unit = alone.scale / alone.alpha, np.sqrt(within + np.var(arms.mean))

    def log_posterior(centre: float, log_spread: float) -> float:
        spread = np.exp(2 * log_spread) + variances / arms.count / unit**2
        return float(Normal(centre, spread).logpdf(arms.mean / unit).sum() + _weak(log_spread))

    centre, log_spread = _peak(log_posterior, float(np.mean(arms.mean) / unit))
    prior = NormalNormal(variances, centre * unit, np.exp(2 * log_spread) * unit**2)
    fit: Any = prior.fit_statistic(arms)
    return Normal(fit.loc, fit.loc_variance)


def _weak(log_spread: float) -> float:
    """A half-Cauchy prior on the spread of the arms, as a density of its logarithm.

    The most likely spread is often 0, which would call all arms exactly equal. This peak never is.
    """
    return float(log_spread - np.logaddexp(0, 2 * log_spread))


def _peak(log_posterior: Callable[[float, float], float], centre: float) -> Floats:
    start = max(np.arange(-8.0, 1), key=lambda log_spread: log_posterior(centre, log_spread))
    simplex = np.array([centre, start]) + np.array([[0, 0], [0.1, 0], [0, 0.5]])
    return optimize.minimize(
        lambda point: -log_posterior(*point),
        simplex[0],
        method="Nelder-Mead",
        bounds=[(centre - 30, centre + 30), (-10, 5)],
        options={"initial_simplex": simplex, "xatol": 1e-7, "fatol": np.inf},
    ).x
