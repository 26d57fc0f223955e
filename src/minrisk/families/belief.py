"""What every prior and posterior offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.distributions import Distribution
from minrisk.distributions.base import Seed
from minrisk.errors import InputError
from minrisk.families.base import Family, Parameters

Size = int | tuple[int, ...] | None


class Mode(NamedTuple):
    """The most probable parameters; None if there is no single such point. `note` says why."""

    parameters: Parameters | None
    note: str = ""


class Belief(ABC):
    """A distribution over named parameters. Every summary is a dict by those names."""

    @property
    @abstractmethod
    def predictive(self) -> Distribution:
        """The distribution of the next row."""

    @property
    @abstractmethod
    def marginals(self) -> dict[str, Distribution]:
        """Each parameter's own distribution."""

    @abstractmethod
    def map(self) -> Mode: ...

    def mean(self) -> Parameters:
        return {name: plain(each.mean()) for name, each in self.marginals.items()}

    def var(self) -> Parameters:
        return {name: plain(each.var()) for name, each in self.marginals.items()}

    def interval(self, confidence: float = 0.95) -> dict[str, tuple[Any, Any]]:
        """Central credible intervals."""
        if not 0 < confidence < 1:
            raise InputError("confidence must be between 0 and 1")
        ends = {name: each.interval(confidence) for name, each in self.marginals.items()}
        return {name: (plain(low), plain(high)) for name, (low, high) in ends.items()}

    def rvs(self, size: Size = None, random_state: Seed = None) -> Parameters:
        """Joint draws of the parameters."""
        return self._draw(size, np.random.default_rng(random_state))

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        [(name, only)] = self.marginals.items()
        return {name: only.rvs(size, generator)}


@dataclass(frozen=True, eq=False)
class Conjugate(Belief, Family[Any]):
    """A prior whose posterior is of its own kind, and so is the prior for later rows."""

    log_evidence: float = field(default=0.0, kw_only=True)

    @abstractmethod
    def fit_statistic(self, statistic: Any) -> Self:
        """The posterior. Its `log_evidence` is of these rows, under this prior."""

    def fit(self, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        return self.fit_statistic(self.statistic(y, weights))

    def update(self, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        """As `fit`, with the evidence of earlier rows carried on."""
        posterior = self.fit(y, weights)
        return replace(posterior, log_evidence=self.log_evidence + posterior.log_evidence)

    def _set(self, name: str) -> Any:
        """Return a field that is given or set by the first rows; raise if it has no value yet."""
        if (value := getattr(self, name)) is None:
            raise InputError(f"{self.name} has no {name} yet: give it, or fit some rows first")
        return value

    def _from_rows(self, name: str, value: Any) -> Any:
        """The given `name`, or else `value`, a size taken from the first rows."""
        if getattr(self, name) is not None:
            return getattr(self, name)
        if not np.all(value > 0):
            raise InputError(f"these rows have no spread to scale a prior by: give its {name}")
        return value


def draws_shape(size: Size, parameter: Any) -> Size:
    """`size` draws for each number in `parameter`."""
    if size is None:
        return None
    return (*(size if isinstance(size, tuple) else (size,)), *np.shape(parameter))


def plain(value: Any) -> Any:
    """A single number as Python's own; an array as it is."""
    return array.item() if (array := np.asarray(value)).ndim == 0 else value
