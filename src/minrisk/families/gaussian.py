"""The Gaussian, and its priors with the variance known and unknown."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, InverseGamma, Normal, StudentT
from minrisk.families.base import (
    FromMoments,
    Parameters,
    Smooth,
    require_rows,
)
from minrisk.families.belief import Conjugate, Mode, Size, plain
from minrisk.statistics import Moments

WEAK = 0.01  # a default prior on a mean is worth this many rows


def log_likelihood(rows: Moments, variance: Any) -> float:
    """Of the Gaussian centred on the rows' mean: -½ (n log 2πv + S / v)."""
    return -float(np.sum(rows.count * np.log(2 * np.pi * variance) + rows.scatter / variance)) / 2


def pooled(loc: Any, strength: Any, rows: Moments) -> Moments:
    """A prior on a mean is `strength` rows at `loc`, so its update is the merge of moments."""
    prior = np.asarray(strength, float), loc + np.zeros_like(rows.mean), np.zeros_like(rows.scatter)
    return Moments(*prior).merge(rows)


@dataclass(frozen=True, eq=False)
class Gaussian(FromMoments, Smooth):
    """The mean, and the variance over n unless `variance` is known."""

    variance: float | None = None
    name = "normal"
    _positive = ("variance",)

    def estimate(self, statistic: Moments) -> Parameters:
        if self.variance is not None:
            return {"mean": statistic.mean}
        self.require_spread(statistic.variance > 0)
        return {"mean": statistic.mean, "variance": statistic.variance}

    def distribution(self, p: Parameters) -> Distribution:
        return Normal(p["mean"], p.get("variance", self.variance))

    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        mean = p["mean"] + self.distribution(p).std() * steps[0]
        if self.variance is not None:
            return {"mean": mean}
        return {"mean": mean, "variance": p["variance"] * np.exp(2 * steps[1])}

    def _log_likelihood(self, member: Distribution, statistic: Moments) -> float:
        return log_likelihood(statistic, member.var())


@dataclass(frozen=True, eq=False)
class NormalNormal(FromMoments, Conjugate):
    """Rows of known `variance`, whose mean has the prior Normal(loc, loc_variance).

    By default the prior is centred on the first rows, and worth a hundredth of a row.
    """

    variance: float
    loc: float | None = None
    loc_variance: float | None = None
    name = "normal-normal"
    _positive = ("variance", "loc_variance")

    @property
    def _strength(self) -> float:
        return WEAK if self.loc_variance is None else self.variance / self.loc_variance

    def fit_statistic(self, statistic: Moments) -> Self:
        if self.loc is None:
            require_rows(np.min(statistic.count))
        both = pooled(statistic.mean if self.loc is None else self.loc, self._strength, statistic)
        fit = log_likelihood(replace(both, count=statistic.count), self.variance)
        return replace(
            self,
            loc=plain(both.mean),
            loc_variance=plain(self.variance / both.count),
            log_evidence=fit + float(np.log(self._strength / both.count).sum()) / 2,
        )

    @property
    def predictive(self) -> Normal:
        return Normal(self._set("loc"), self.variance * (1 + 1 / self._strength))

    @property
    def marginals(self) -> dict[str, Distribution]:
        return {"mean": Normal(self._set("loc"), self.variance / self._strength)}

    def map(self) -> Mode:
        return Mode({"mean": self._set("loc")})


@dataclass(frozen=True, eq=False)
class NormalInverseGamma(FromMoments, Conjugate):
    """variance ~ InverseGamma(alpha, scale), and mean ~ Normal(loc, variance / strength).

    By default `loc` is the first rows' mean, and `scale` is `alpha` times their variance.
    """

    loc: Any = None
    strength: Any = WEAK
    alpha: Any = 1.0
    scale: Any = None
    name = "normal-inverse-gamma"
    _positive = ("strength", "alpha", "scale")

    def fit_statistic(self, statistic: Moments) -> Self:
        """The moments of several columns give each its own posterior."""
        if self.loc is None:
            require_rows(np.min(statistic.count))
        before = self._from_rows("scale", self.alpha * statistic.variance)
        both = pooled(statistic.mean if self.loc is None else self.loc, self.strength, statistic)
        alpha, scale = self.alpha + statistic.count / 2, before + both.scatter / 2
        log_evidence = (
            (scipy.special.gammaln(alpha) - alpha * np.log(scale))
            - (scipy.special.gammaln(self.alpha) - self.alpha * np.log(before))
            + (np.log(self.strength / both.count) - statistic.count * np.log(2 * np.pi)) / 2
        )
        return type(self)(
            both.mean[()], both.count[()], alpha, scale, log_evidence=float(np.sum(log_evidence))
        )

    def _student(self, share: Any) -> StudentT:
        spread = np.sqrt(share * self._set("scale") / self.alpha)
        return StudentT(2 * self.alpha, self._set("loc"), spread)

    @property
    def predictive(self) -> StudentT:
        return self._student(1 + 1 / self.strength)

    @property
    def marginals(self) -> dict[str, Distribution]:
        mean = self._student(1 / self.strength)
        return {"mean": mean, "variance": InverseGamma(self.alpha, self.scale)}

    def map(self) -> Mode:
        return Mode({"mean": self._set("loc"), "variance": self._set("scale") / (self.alpha + 1.5)})

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        variance = self.marginals["variance"].rvs(size, generator)
        mean = generator.normal(self.loc, np.sqrt(variance / self.strength))
        return {"mean": mean, "variance": variance}
