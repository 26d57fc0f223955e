"""A linear rule from inputs straight to actions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError
from minrisk.losses import LossLike, Rows, ZeroOne, as_loss
from minrisk.losses.base import cheapest
from minrisk.models.base import Classifier
from minrisk.models.checks import positive
from minrisk.models.classification.design import Design, linear_scores
from minrisk.models.classification.softmax import Softmax
from minrisk.statistics import Scaling

_INTERCEPT_PRECISION = 1e-4  # keeps finite the score of an action that never saves anything


class LinearRuleClassifier(Classifier):
    """A linear score for each of `actions_`; the highest is taken. It gives no probabilities.

    It minimises -Σ saving ∘ log softmax(scores) + ½ alpha |weights|², on standardised columns. An
    action's saving is how much less it costs than the row's dearest, scaled so that a row's
    savings sum to 1 on average. The best unrestricted scores have softmax ∝ E[saving | x], so their
    highest is the action of least expected cost.

    New costs need a new fit. If they read columns, pass those to `fit` as `rows`. If you know what
    each action would have cost on each row, use `fit_costs`, and `choose` for the actions' indices.
    """

    def __init__(self, loss: LossLike | None = None, alpha: float = 1.0) -> None:
        self.loss = loss
        self.alpha = alpha

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        rows: Rows | None = None,
    ) -> Self:
        """`rows` holds the columns that the costs read, if any."""
        inputs, codes, weights = self._labelled(X, y, sample_weight)
        loss = ZeroOne() if self.loss is None else as_loss(self.loss)
        table = loss.tabulate(self.classes_, rows)
        if table.ndim == 2:
            costs = table.T[codes]
        else:
            kept = np.ones(len(inputs)) if sample_weight is None else np.asarray(sample_weight)
            if len(table) != len(kept):
                raise InputError(f"the costs read {len(table)} rows, and X has {len(kept)}")
            costs = table[np.flatnonzero(kept), :, codes]
        self.actions_ = self.classes_ if self.loss is None else loss.actions(self.classes_)
        return self._minimise(inputs, costs, weights)

    def fit_costs(
        self, X: ArrayLike, costs: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit to what each action would have cost on each row. The actions are 0, 1, 2, ..."""
        table = np.asarray(costs, dtype=float)
        if table.ndim != 2 or not table.size:
            raise InputError("costs must have a row for each row of X and a column for each action")
        inputs, kept, weights = self._rows(X, np.arange(len(table)), sample_weight)
        self.actions_ = np.arange(table.shape[1])
        return self._minimise(inputs, table[kept], weights)

    def _minimise(self, X: Floats, costs: Floats, weights: Floats) -> Self:
        alpha = positive("alpha", self.alpha)
        if not np.isfinite(costs).all():
            raise InputError("every cost must be a finite number")
        savings = (costs.max(axis=1) - costs.T) * weights
        if savings.any():
            savings *= weights.sum() / savings.sum()
        design = Design.of(X, Scaling.of(X, weights))
        problem = Softmax.of(design(X), savings)
        B = problem.minimise(problem.precision(_INTERCEPT_PRECISION, alpha))
        self.coef_, self.intercept_ = design.restore(problem.Q @ B)
        return self

    def choose(self, X: ArrayLike) -> Ints:
        """The place of each row's action in `actions_`."""
        inputs = self._new_rows(X)
        return cheapest(-linear_scores(inputs, self.coef_, self.intercept_, len(self.actions_)))

    def predict(self, X: ArrayLike) -> Array:
        chosen = self.choose(X)
        return self.actions_[chosen]
