"""A coin, tossed once a row or several times, and the beta prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.distributions.binomial import log_choose
from minrisk.families.base import Family, Fit, Fitted, Parameters
from minrisk.families.belief import Conjugate, Mode, Size, draws_shape, plain
from minrisk.families.categorical import Categorical, dirichlet_mode, shares
from minrisk.families.rows import LabelCounts, distinct, numbers
from minrisk.statistics import Tally


class _FromTosses(Family[Fitted]):
    classes: Sequence[Any]

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> LabelCounts:
        distinct(self.classes, 2)
        as_numbers = np.asarray(y).dtype == bool and not isinstance(self.classes[0], bool | str)
        return LabelCounts.of(np.asarray(y, dtype=int) if as_numbers else y, weights)


class _FromSuccesses(Family[Fitted]):
    trials: int

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Tally:
        support = distributions.Support(0, self.trials, True)
        return Tally.of(*numbers(y, weights, support, self.name))


@dataclass(frozen=True, eq=False)
class Bernoulli(_FromTosses[Fit]):
    """p = (h + a) / (h + t + 2a) is the chance of the second of `classes`; a is `pseudo_count`."""

    classes: Sequence[Any] = (0, 1)
    pseudo_count: float = 0.0
    name = "bernoulli"

    def fit_statistic(self, statistic: LabelCounts) -> Fit:
        fit = Categorical(self.classes, self.pseudo_count).fit_statistic(statistic)
        return replace(fit, name=self.name, parameters={"p": list(fit.parameters.values())[1]})


@dataclass(frozen=True, eq=False)
class Binomial(_FromSuccesses[Fit]):
    """Each row is the number of successes in `trials` tries."""

    trials: int
    pseudo_count: float = 0.0
    name = "binomial"

    def fit_statistic(self, statistic: Tally) -> Fit:
        p = float(shares(_totals(statistic, self.trials), self.pseudo_count)[1])
        member = distributions.Binomial(self.trials, p)
        log_likelihood = float(statistic.counts @ member.logpdf(statistic.values))
        return Fit(self.name, {"p": p}, member, float(statistic.counts.sum()), log_likelihood, 1)


@dataclass(frozen=True, eq=False)
class _Beta(Conjugate):
    a: float = 1.0
    b: float = 1.0
    _positive = ("a", "b")

    def after(self, tails: Any, heads: Any, log_orders: float = 0.0) -> Self:
        """The posterior. Arrays of tosses give each of several coins its own."""
        a, b = plain(self.a + heads), plain(self.b + tails)
        ratio = scipy.special.betaln(a, b) - scipy.special.betaln(self.a, self.b)
        return replace(self, a=a, b=b, log_evidence=float(ratio.sum() + log_orders))

    @property
    def marginals(self) -> dict[str, distributions.Distribution]:
        return {"p": distributions.Beta(self.a, self.b)}

    def map(self) -> Mode:
        peak, note = dirichlet_mode(np.array([self.a, self.b], dtype=float))
        return Mode(None if peak is None else {"p": float(peak[0])}, note)

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        return {"p": generator.beta(self.a, self.b, draws_shape(size, self.a))}


@dataclass(frozen=True, eq=False)
class BetaBernoulli(_FromTosses[Any], _Beta):
    """Beta(a, b) becomes Beta(a + h, b + t), where h counts the second of `classes`."""

    classes: Sequence[Any] = (0, 1)
    name = "beta-bernoulli"

    def fit_statistic(self, statistic: LabelCounts) -> Self:
        return self.after(*statistic.among(self.classes))

    @property
    def predictive(self) -> distributions.Categorical:
        chances = np.array([self.b, self.a]) / (self.a + self.b)
        return distributions.Categorical(chances, self.classes)


@dataclass(frozen=True, eq=False)
class BetaBinomial(_FromSuccesses[Any], _Beta):
    """Beta(a, b) becomes Beta(a + h, b + t), for rows that count successes in `trials` tries."""

    trials: int = 1
    name = "beta-binomial"

    def fit_statistic(self, statistic: Tally) -> Self:
        tails, heads = _totals(statistic, self.trials)
        log_orders = float(statistic.counts @ log_choose(self.trials, statistic.values))
        return self.after(tails, heads, log_orders)

    @property
    def predictive(self) -> distributions.BetaBinomial:
        return distributions.BetaBinomial(self.trials, self.a, self.b)


def _totals(rows: Tally, trials: int) -> Floats:
    """Failures and successes."""
    return np.array([trials - rows.values, rows.values]) @ rows.counts
