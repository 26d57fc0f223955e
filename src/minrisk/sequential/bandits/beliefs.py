"""Each arm's posterior under one conjugate prior, and the mean reward that it implies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk import families
from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError
from minrisk.families import Conjugate
from minrisk.families.base import Parameters
from minrisk.families.rows import LabelCounts
from minrisk.sequential.bandits.base import finite, overall
from minrisk.statistics import Moments, Tally

Worth = Callable[[Parameters], Any]

_WORTH: dict[type, Callable[[Any, Parameters], Any]] = {
    families.BetaBernoulli: lambda prior, p: p["p"],
    families.BetaBinomial: lambda prior, p: prior.trials * p["p"],
    families.DirichletCategorical: lambda prior, p: p["p"] @ np.asarray(prior.classes, float),
    families.GammaExponential: lambda prior, p: 1 / p["rate"],
    families.GammaPoisson: lambda prior, p: p["rate"],
    families.NormalInverseGamma: lambda prior, p: p["mean"],
    families.NormalNormal: lambda prior, p: p["mean"],
    families.ParetoUniform: lambda prior, p: p["high"] / 2,
}
PRIORS = tuple(_WORTH)


class Beliefs:
    """`worth` gives an arm's value from its parameters. By default it is the mean reward."""

    def __init__(self, prior: Conjugate, arms: int, worth: Worth | None) -> None:
        if not isinstance(prior, Conjugate):
            raise InputError("prior must be a conjugate prior from minrisk.families")
        if worth is None and type(prior) not in _WORTH:
            raise InputError(f"{prior.name} needs worth=, an arm's value from its parameters")
        if isinstance(prior, families.BetaBernoulli) and tuple(prior.classes) != (0, 1):
            raise InputError("a bandit's coin pays 0 or 1: leave the prior's classes as they are")
        if isinstance(prior, families.DirichletCategorical):
            finite(prior._set("classes"), "the classes of a bandit's prior")
        if isinstance(prior, families.ParetoUniform):
            prior._set("scale")
        self.prior, self.worth, self.posteriors = prior, worth, [prior] * arms
        self.ready = not _open(prior, 0.0, 0.0)

    def check(self, values: Floats) -> None:
        """Refuse impossible rewards before any state changes."""
        if not isinstance(self.prior, families.BetaBernoulli):
            self.prior.statistic(values)
        elif (stray := (values != 0) & (values != 1)).any():
            raise InputError(
                f"a reward of {values[stray][0]:g} is not 0 or 1: give a prior that allows it, "
                "such as NormalInverseGamma() or GammaPoisson()"
            )

    def update(self, places: Ints, values: Floats, played: Ints, rewards: Moments) -> None:
        """After a batch. `rewards` sums up all the batches, this one included."""
        prior = self.prior
        if type(prior) not in _STATISTIC:
            for arm in played:
                self.posteriors[arm] = self.posteriors[arm].update(values[places == arm])
            return
        if _open(prior, 0.0, 0.0):
            # Scaled by all the arms' rewards: one arm's first few would say too little.
            numbers = _open(prior, *overall(rewards))
            self.ready = all(number > 0 for name, number in numbers.items() if name != "loc")
            if not self.ready:
                return
            prior, played = replace(prior, **numbers), np.arange(len(self.posteriors))
        for arm in played:
            own = rewards.count[arm], rewards.mean[arm], rewards.scatter[arm]
            self.posteriors[arm] = prior.fit_statistic(_STATISTIC[type(prior)](prior, *own))

    def draws(self, size: int, generator: np.random.Generator) -> Floats:
        """Values drawn from the posteriors: (size, arms)."""
        return np.array([self._value(each.rvs(size, generator)) for each in self.posteriors]).T

    def centres(self) -> Floats:
        return np.array([self._value(each.mean()) for each in self.posteriors])

    def _value(self, parameters: Parameters) -> Any:
        if self.worth is not None:
            return self.worth(parameters)
        return _WORTH[type(self.prior)](self.prior, parameters)


def _open(prior: Any, mean: float, variance: float) -> dict[str, float]:
    """The numbers that `prior` leaves to the data, from rewards of this mean and variance."""
    if isinstance(prior, families.NormalInverseGamma):
        numbers = {"loc": mean, "scale": prior.alpha * variance}
    elif isinstance(prior, families.NormalNormal):
        numbers = {"loc": mean}
    elif isinstance(prior, families.GammaPoisson):
        numbers = {"rate": mean and prior.alpha / mean}
    elif isinstance(prior, families.GammaExponential):
        numbers = {"rate": prior.alpha * mean}
    else:
        return {}
    return {name: number for name, number in numbers.items() if getattr(prior, name) is None}


def _moments(prior: Any, *own: float) -> Moments:
    return Moments(*map(np.asarray, own))


def _split(n: float, share: float) -> Floats:
    return np.array([max(1 - share, 0), max(share, 0)]) * n


# Statistics with the same posterior as the rewards themselves, from their count, mean and scatter.
_STATISTIC: dict[type, Callable[..., Any]] = {
    families.BetaBernoulli: lambda prior, n, mean, _: LabelCounts([0, 1], _split(n, mean)),
    families.BetaBinomial: lambda prior, n, mean, _: Tally(
        np.array([0.0, prior.trials]), _split(n, mean / prior.trials)
    ),
    families.GammaPoisson: lambda prior, n, mean, _: Tally(np.array([mean]), np.array([n])),
    families.GammaExponential: _moments,
    families.NormalInverseGamma: _moments,
    families.NormalNormal: _moments,
}
