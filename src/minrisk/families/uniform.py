"""Uniform on an interval, with the Pareto prior on its upper end, and on a finite set."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk import distributions
from minrisk.errors import InputError
from minrisk.families.base import Family, Fit, FromLabels, require_rows
from minrisk.families.belief import Conjugate, Mode
from minrisk.families.rows import NOT_NEGATIVE, LabelCounts, numbers


@dataclass(frozen=True)
class Extremes:
    count: float
    least: float
    greatest: float

    def merge(self, other: Self) -> Self:
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return type(self)(self.count + other.count, *ends)


class _FromExtremes(Family[Any]):
    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Extremes:
        x, w = numbers(y, weights, self.support, self.name)
        return Extremes(float(w.sum()), float(x.min(initial=np.inf)), float(x.max(initial=-np.inf)))


@dataclass(frozen=True, eq=False)
class Uniform(_FromExtremes):
    """From the least value to the greatest. A new value outside them has density 0."""

    name = "uniform"

    def fit_statistic(self, statistic: Extremes) -> Fit:
        n, low, high = require_rows(statistic.count), statistic.least, statistic.greatest
        if low == high:
            raise InputError("all values are equal, so no uniform is the most likely")
        member, log_likelihood = distributions.Uniform(low, high), -n * float(np.log(high - low))
        return Fit(self.name, {"low": low, "high": high}, member, n, log_likelihood, 2)


@dataclass(frozen=True, eq=False)
class FiniteUniform(FromLabels[Fit]):
    """The distinct values seen, all equally likely. Each counts as a parameter."""

    name = "finite uniform"

    def fit_statistic(self, statistic: LabelCounts) -> Fit:
        n, k = require_rows(statistic.counts.sum()), len(statistic.labels)
        member = distributions.Categorical(np.full(k, 1 / k), statistic.labels)
        return Fit(self.name, {"values": statistic.labels}, member, n, -n * float(np.log(k)), k)


@dataclass(frozen=True, eq=False)
class ParetoUniform(_FromExtremes, Conjugate):
    """Rows uniform on [0, high]. Pareto(alpha, scale) becomes Pareto(alpha + n, max(scale, y)).

    By default `scale`, the least that `high` can be, is half the greatest of the first rows.
    """

    alpha: float = 1.0
    scale: float | None = None
    name = "pareto-uniform"
    support = NOT_NEGATIVE
    _positive = ("alpha", "scale")

    def fit_statistic(self, statistic: Extremes) -> Self:
        before = self._from_rows("scale", statistic.greatest / 2)
        alpha, scale = self.alpha + statistic.count, max(before, statistic.greatest)
        ratio = np.log(self.alpha / alpha) + self.alpha * np.log(before) - alpha * np.log(scale)
        return replace(self, alpha=alpha, scale=scale, log_evidence=float(ratio))

    @property
    def predictive(self) -> distributions.Distribution:
        """Flat up to `scale`, with a chance of 1 / (alpha + 1) of a new record beyond it."""
        # The tail starts just past the flat part, so that `scale` itself is not counted twice.
        scale = self._set("scale")
        tail = distributions.Pareto(self.alpha, scale, np.nextafter(scale, np.inf))
        return distributions.Mixture([distributions.Uniform(0, scale), tail], [self.alpha, 1])

    @property
    def marginals(self) -> dict[str, distributions.Distribution]:
        return {"high": distributions.Pareto(self.alpha, self._set("scale"), self.scale)}

    def map(self) -> Mode:
        return Mode({"high": self._set("scale")}, "the mode is at the edge, the least possible")
