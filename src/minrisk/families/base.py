"""A family turns rows into a statistic, and the statistic into a fit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Distribution, Support
from minrisk.errors import InputError
from minrisk.families.rows import LabelCounts, numbers
from minrisk.statistics import Moments, Tally

Fitted = TypeVar("Fitted")
Parameters = dict[str, Any]


class Family(ABC, Generic[Fitted]):
    """Distributions of one kind. `fit` turns rows into one of them, or into a posterior."""

    name: str
    support = Support()
    _positive: ClassVar[tuple[str, ...]] = ()  # the fields that must be above 0, if they are given

    def __post_init__(self) -> None:
        require_positive(**{name: getattr(self, name) for name in self._positive})

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Any:
        """All that the family needs of the rows. Statistics of separate rows `merge`."""
        return Tally.of(*numbers(y, weights, self.support, self.name))

    @abstractmethod
    def fit_statistic(self, statistic: Any) -> Fitted: ...

    def fit(self, y: ArrayLike, weights: ArrayLike | None = None) -> Fitted:
        return self.fit_statistic(self.statistic(y, weights))


class FromMoments(Family[Any]):
    _ndim = 1  # 2 for rows of several numbers

    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> Moments:
        return Moments.of(*numbers(y, weights, self.support, self.name, self._ndim))


class FromLabels(Family[Fitted]):
    def statistic(self, y: ArrayLike, weights: ArrayLike | None = None) -> LabelCounts:
        return LabelCounts.of(y, weights)


@dataclass(frozen=True, eq=False)
class Fit:
    """One member of a family, fitted to `count` rows. A kernel density has no `n_parameters`."""

    name: str
    parameters: Parameters
    predictive: Distribution = field(repr=False)
    count: float
    log_likelihood: float | None
    n_parameters: int | None

    @property
    def aic(self) -> float | None:
        """-2 log-likelihood + 2 k."""
        return self._penalised(2)

    @property
    def bic(self) -> float | None:
        """-2 log-likelihood + k log n."""
        return self._penalised(float(np.log(self.count)))

    def _penalised(self, each: float) -> float | None:
        if self.log_likelihood is None or self.n_parameters is None:
            return None
        return -2 * self.log_likelihood + each * self.n_parameters


class Smooth(Family[Fit]):
    """A family whose likelihood is smooth in a few named parameters."""

    @abstractmethod
    def distribution(self, p: Parameters) -> Distribution:
        """The member with these parameters, which may be arrays."""

    @abstractmethod
    def estimate(self, statistic: Any) -> Parameters:
        """The most likely parameters."""

    @abstractmethod
    def moved(self, p: Parameters, steps: Floats) -> Parameters:
        """Parameters near `p`, after a step for each on the first axis.

        Any step is valid, and a step of 1 matters about as much whatever the data's units.
        """

    def fit_statistic(self, statistic: Any) -> Fit:
        count = require_rows(
            statistic.counts.sum() if isinstance(statistic, Tally) else statistic.count
        )
        p = {name: float(value) for name, value in self.estimate(statistic).items()}
        member = self.distribution(p)
        return Fit(self.name, p, member, count, self._log_likelihood(member, statistic), len(p))

    def _log_likelihood(self, member: Distribution, statistic: Any) -> float:
        return float(statistic.counts @ member.logpdf(statistic.values))

    def require_spread(self, varies: Any) -> None:
        if not varies:
            raise InputError(f"all values are equal, so no {self.name} is the most likely")


def require_rows(count: Any) -> float:
    if not count > 0:
        raise InputError("a fit needs at least one row of weight above 0")
    return float(count)


def require_positive(**values: Any) -> None:
    """None, which asks for a default, passes."""
    for name, value in values.items():
        if value is None:
            continue
        array = np.asarray(value)
        if np.count_nonzero((array > 0) & (array < np.inf)) < array.size:
            raise InputError(f"{name} must be a finite number above 0")
