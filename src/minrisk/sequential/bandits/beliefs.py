"""Each arm's posterior under one conjugate prior, and the mean reward that it implies."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from minrisk import families
from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError
from minrisk.families import Conjugate
from minrisk.families.base import Parameters
from minrisk.sequential.bandits.base import finite, overall
from minrisk.statistics import Moments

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
    """The arms' posteriors. `worth` values an arm by its parameters, by default as the mean."""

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
        self.prior, self.worth, self.arms = prior, worth, arms
        self.ready, self.fresh = not _hyperparameters(prior, 0.0, 0.0), True
        # One posterior whose numbers are arrays, or else one for each arm.
        self.fitted: Any = prior if type(prior) in _VECTORISED else [prior] * arms

    @property
    def posteriors(self) -> list[Conjugate]:
        """Return each arm's posterior. Those that are fitted together carry no evidence."""
        if isinstance(self.fitted, list):
            return list(self.fitted)
        numbers = {each.name: getattr(self.fitted, each.name) for each in fields(self.fitted)}
        arrays = {name: x for name, x in numbers.items() if isinstance(x, np.ndarray)}
        return [
            replace(self.fitted, log_evidence=0.0, **{name: x[arm] for name, x in arrays.items()})
            for arm in range(self.arms)
        ]

    def check(self, values: Floats) -> None:
        """Refuse impossible rewards before any state changes."""
        if not isinstance(self.prior, families.BetaBernoulli):
            self.prior.statistic(values)
        elif np.count_nonzero(stray := values != (values == 1)):
            raise InputError(
                f"a reward of {values[stray][0]:g} is not 0 or 1: give a prior that allows it, "
                "such as NormalInverseGamma() or GammaPoisson()"
            )

    def update(self, places: Ints, values: Floats, rewards: Moments) -> None:
        """Learn from a batch. `rewards` sums up all the batches, this one included."""
        prior = self.prior
        if isinstance(self.fitted, list):
            for arm in np.unique(places):
                self.fitted[arm] = self.fitted[arm].update(values[places == arm])
            return
        if _hyperparameters(prior, 0.0, 0.0):
            # Scaled by all the arms' rewards: one arm's first few would say too little.
            numbers = _hyperparameters(prior, *overall(rewards))
            self.ready = all(number > 0 for name, number in numbers.items() if name != "loc")
            if not self.ready:
                return
            prior = replace(prior, **numbers)
        self.fitted, self.fresh = _VECTORISED[type(prior)](prior, rewards), False

    def draws(self, size: int, generator: np.random.Generator) -> Floats:
        """Values drawn from the posteriors: (size, arms)."""
        if isinstance(self.fitted, list):
            return np.array([self._value(each.rvs(size, generator)) for each in self.fitted]).T
        # Until the first rewards, one prior stands for all the arms.
        shape = (size, self.arms) if self.fresh else size
        return np.asarray(self._value(self.fitted.rvs(shape, generator)))

    def centres(self) -> Floats:
        if isinstance(self.fitted, list):
            return np.array([self._value(each.mean()) for each in self.fitted])
        return np.asarray(self._value(self.fitted.mean()))

    def _value(self, parameters: Parameters) -> Any:
        if self.worth is not None:
            return self.worth(parameters)
        return _WORTH[type(self.prior)](self.prior, parameters)


def _hyperparameters(prior: Any, mean: float, variance: float) -> dict[str, float]:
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


def _beta_update(prior: Any, rewards: Moments) -> Any:
    heads = np.rint(rewards.count * rewards.mean)
    return prior.after(rewards.count * getattr(prior, "trials", 1) - heads, heads)


def _gamma_update(prior: Any, rewards: Moments) -> Any:
    return prior.after(prior.rate, np.rint(rewards.count * rewards.mean), rewards.count)


def _moments_update(prior: Any, rewards: Moments) -> Any:
    return prior.fit_statistic(rewards)


# The families whose update needs only each arm's count, mean and scatter.
_VECTORISED: dict[type, Callable[[Any, Moments], Any]] = {
    families.BetaBernoulli: _beta_update,
    families.BetaBinomial: _beta_update,
    families.GammaPoisson: _gamma_update,
    families.GammaExponential: _moments_update,
    families.NormalInverseGamma: _moments_update,
    families.NormalNormal: _moments_update,
}
