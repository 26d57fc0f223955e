"""A model's statistic of some rows, to be merged with many others before anything is solved."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import ArrayLike

from minrisk.models.merging import Mergeable


@dataclass(frozen=True, eq=False)
class Summary:
    model: Mergeable
    statistic: Any

    @classmethod
    def of(cls, model: Mergeable, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> Self:
        """Only the model's parameters are used, and it is not changed."""
        own = type(model)(**model.get_params(deep=False))
        return cls(own, own._summary(X, y, weights, True))

    def merge(self, other: Self) -> Self:
        return replace(self, statistic=self.model._joined(self.statistic, other.statistic))

    def fitted(self, before: Mergeable | None = None) -> Mergeable:
        """The model of these rows, and of any that `before` was fitted to."""
        both = self if before is None else replace(self, statistic=before.summary_).merge(self)
        model = copy.copy(self.model)
        model._solve(both.statistic)
        model.summary_ = both.statistic
        return model
