"""The families that a column may follow, each fitted to it on the same measure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy
from scipy import special

from minrisk import families
from minrisk.arrays import Floats
from minrisk.distributions import Averaged, Distribution, Uniform
from minrisk.errors import InputError
from minrisk.families import approximate
from minrisk.families.base import Parameters
from minrisk.models.density.check import check
from minrisk.models.density.sample import Observations

_MANY_ROWS = 1000  # beyond these, the parameters' uncertainty adds about 0.1% to a variance
_PRIOR_STEPS = 3.0  # the standard deviation of a weak prior around the fit, in `moved`'s steps
_SIDES = {1: 41, 2: 21, 3: 11}


def _counts(s: Observations) -> bool:
    return s.support == "counts" and s.high < 1e12


def _many_zeros(s: Observations) -> bool:
    return _counts(s) and s.low == 0


def _measured(s: Observations) -> bool:
    """Anything but small counts that vary at least about as much as a Poisson's."""
    steady = s.moments.variance < 0.7 * s.moments.mean
    return bool(s.support != "counts" or s.low >= 5 or s.high > 100 or steady)


def _symmetric(s: Observations) -> bool:
    """Say whether to try symmetric families, whose tail below 0 must not pass for extra zeros."""
    return _measured(s) and not (
        _many_zeros(s) and s.high > 100 and s.tally.counts[0] > s.rows / 20
    )


def _positive(s: Observations) -> bool:
    """Say whether to try positive families. Far from 0, they can't be told from the normal."""
    return _measured(s) and s.low >= 0 and s.inner[0] > 0 and s.low < 0.999 * s.high


def suits_mixtures(s: Observations) -> bool:
    """Say whether to try mixtures. A few rows or distinct values would form groups by chance."""
    return _symmetric(s) and s.rows >= 30 and len(s.tally.values) >= 8


# Every family that is tried, and the columns that it suits. A family needs `name` and `fit`.
# One that is `Smooth` also gets a refit for rounding, and the uncertainty of its parameters.
FAMILIES: list[tuple[families.Family[Any], Callable[[Observations], bool]]] = [
    (families.Poisson(), _counts),
    (families.NegativeBinomial(), lambda s: _counts(s) and s.low < 1000),
    (families.ZeroInflatedPoisson(), _many_zeros),
    (families.ZeroInflatedNegativeBinomial(), _many_zeros),
    (families.Gaussian(), _symmetric),
    (families.StudentT(least_df=1.1), lambda s: _symmetric(s) and s.rows >= 5),  # with a mean
    (families.Uniform(), lambda s: True),
    (families.Exponential(), lambda s: _measured(s) and s.low >= 0),
    (families.LogNormal(), _positive),
    (families.Gamma(), _positive),
    (families.Weibull(), _positive),
    (families.Beta(), lambda s: s.support == "unit interval" and _positive(s) and s.inner[-1] < 1),
]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A family's fit. A small `p_value` says that rows from it would seldom look like these.

    `gap` is the most by which it misses the share of rows below some value.
    """

    name: str
    parameters: Parameters
    log_likelihood: float
    aic: float
    bic: float
    weight: float
    p_value: float | None
    gap: float
    fitted: Distribution = field(repr=False)
    _uncertain: Callable[[], Distribution] = field(repr=False)

    @cached_property
    def predictive(self) -> Distribution:
        """`fitted`, widened by the uncertainty of its parameters."""
        return self._uncertain()


def candidate(family: families.Family[Any], sample: Observations, seed: int) -> Candidate:
    inside = family.support.holds(sample.tally.values).all()
    fit = family.fit(sample.tally.values if inside else sample.inner, sample.tally.counts)
    p, member, k = fit.parameters, fit.predictive, fit.n_parameters
    nearby, uncertain = None, lambda: member
    if isinstance(family, families.Smooth):
        if sample.coarse and not member.discrete:
            p = _regrouped(family, p, k, sample)
            member = family.distribution(p)
        nearby = partial(_nearby, family, p)
        uncertain = partial(_averaged, family, p, sample)
    elif isinstance(family, families.Uniform):
        # Its ends lie beyond the least and the greatest row, by one average gap.
        margin = max((sample.high - sample.low) / (sample.rows - 1), sample.step / 2)
        member = _uniform(sample, margin, margin)
        p = {"low": float(member.low), "high": float(member.high)}
        uncertain = partial(_averaged_uniform, sample)
    log_likelihood = float(sample.log_likelihood(member))
    if not np.isfinite(log_likelihood):
        raise InputError("it rules out a row")
    aic, bic = (float(each * k - 2 * log_likelihood) for each in (2, np.log(sample.rows)))
    p_value, gap = check(sample, member, nearby, k, seed)
    return Candidate(family.name, p, log_likelihood, aic, bic, 1.0, p_value, gap, member, uncertain)


def _nearby(family: families.Smooth, p: Parameters, steps: Floats) -> Distribution:
    """A distribution for each row of steps."""
    return family.distribution(family.moved(p, np.clip(steps, -12, 12).T))


def _regrouped(family: families.Smooth, p: Parameters, k: int, sample: Observations) -> Parameters:
    """The most likely parameters, when each value stands for all that rounds to it."""

    def cost(steps: Floats) -> float:
        return min(-float(sample.log_likelihood(_nearby(family, p, steps))) / sample.rows, 1e100)

    steps = scipy.optimize.minimize(cost, np.zeros(k), bounds=[(-12, 12)] * k, tol=1e-10).x
    return {name: float(value) for name, value in family.moved(p, steps).items()}


def _averaged(family: families.Smooth, p: Parameters, sample: Observations) -> Distribution:
    """The posterior predictive, under a weak prior around the fit.

    From few rows, a flat prior can leave the mean to a handful of wild members, or the variance
    infinite. So this one fades for members over three times as wide as the fit.
    """
    if sample.rows > _MANY_ROWS or len(p) not in _SIDES:
        return family.distribution(p)
    if isinstance(family, families.StudentT) and p["df"] < 3:
        # Tails with no variance decide any squared loss, so the rows must insist on them.
        tame = families.StudentT(least_df=3).fit_statistic(sample.tally)
        lost = sample.log_likelihood(family.distribution(p)) - sample.log_likelihood(
            tame.predictive
        )
        p = tame.parameters if lost < 3 else p
    width = family.distribution(p).std()

    def f(steps: Floats) -> Floats:
        members = _nearby(family, p, steps)
        with np.errstate(all="ignore"):
            wider = np.log(members.std() / (3 * width)) if width < np.inf else 0
            log_prior = -2 * np.maximum(wider, 0) ** 2 - np.sum((steps / _PRIOR_STEPS) ** 2, 1) / 2
            total = sample.log_likelihood(members) + log_prior
        return np.where(np.isfinite(total), total, -np.inf)

    peak = approximate.climb(f, np.zeros(len(p)))
    try:
        root = approximate.spread(f, peak)
    except InputError:  # a heap of equal values draws the scale toward 0
        return family.distribution(p)
    cloud = approximate.grid(f, peak, root, _SIDES[len(p)], reach=6)
    kept = cloud.weights > 1e-5
    return Averaged(_nearby(family, p, cloud.points[kept]), cloud.weights[kept])


def _uniform(sample: Observations, below: Any, above: Any) -> Uniform:
    low, high = sample.limits
    reach = sample.step / 2 * (sample.support == "counts")
    return Uniform(
        np.maximum(sample.low - below, low - reach), np.minimum(sample.high + above, high)
    )


def _averaged_uniform(sample: Observations) -> Distribution:
    """The rows' range is a Beta(n - 1, 2) share of the width, and lies anywhere within it."""
    levels = (np.arange(24) + 0.5) / 24
    spare = (sample.high - sample.low) * (1 / special.betaincinv(sample.rows - 1, 2, levels) - 1)
    below, above = (np.outer(spare, side).ravel() for side in (levels, 1 - levels))
    parts = _uniform(sample, *(np.maximum(x, sample.step / 2) for x in (below, above)))
    return Averaged(parts, np.ones(len(below)))
