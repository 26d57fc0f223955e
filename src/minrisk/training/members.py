"""One fitted model, with the view of the table that it takes."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution, LogNormal
from minrisk.models import SplineFeatures
from minrisk.models.regression.linear import GaussianLinearModel
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.training.target import over_all_classes


class Scorer(Protocol):
    """A related task's model."""

    def scores(self, table: Table) -> Floats: ...

    def reading(self, names: set[str]) -> Self: ...


@dataclass(frozen=True, eq=False)
class Member:
    """`view` is compact, dense, or table for a user's estimator that reads columns itself."""

    estimator: Any
    view: str = "dense"
    log: bool = False  # it models the target's logarithm
    basis: SplineFeatures | None = None
    related: Scorer | None = None  # whose scores are the first columns
    latest: tuple[int, float] | None = None  # a column of times, and the last that it is taken at

    @property
    def reads_table(self) -> bool:
        return self.view == "table" or self.related is not None

    @property
    def is_line(self) -> bool:
        return isinstance(self.estimator, GaussianLinearModel) and not self.log

    def prepared(self, inputs: Inputs) -> Self:
        """With its basis fitted. That sees no target, so all folds can share it."""
        from sklearn.base import clone

        if self.basis is None:
            return self
        return replace(self, basis=clone(self.basis).fit(inputs.view(self.view)))

    def matrix(self, inputs: Inputs) -> Any:
        if self.view == "table":
            return inputs.table
        X = inputs.view(self.view)
        if self.latest is not None:
            X, (column, last) = X.copy(), self.latest
            X[:, column] = np.minimum(X[:, column], last)
        if self.related is not None:
            return np.hstack([self.related.scores(inputs.table), X])
        return X if self.basis is None else self.basis.expanded(X)

    def scale(self, y: Array) -> Array:
        return np.log(y) if self.log else y

    def predict(self, inputs: Inputs) -> Distribution:
        """The predictive on the model's own scale."""
        return self.estimator.predict_dist(self.matrix(inputs))

    def logits(self, inputs: Inputs, count: int) -> Floats:
        """The log chance of each of the target's `count` classes, up to a constant for each row."""
        own, X = self.estimator, self.matrix(inputs)
        if hasattr(own, "logits") and len(own.classes_) == count:
            return own.logits(X)
        return over_all_classes(own.predict_dist(X), count)

    def unscale(self, dist: Distribution) -> Distribution:
        if not self.log:
            return dist
        variance: Floats = np.minimum(dist.var(), 6.0)
        return LogNormal(np.clip(dist.mean(), -200, 200), variance)
