"""Thompson sampling where each arm's reward is linear in a context."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, listing
from minrisk.families.base import require_positive
from minrisk.models import BayesianLinearRegression
from minrisk.sequential.bandits.base import Bandit, best_of, draws_for, evenly, finite, overall
from minrisk.statistics.regression import RegressionStatistic

_PRIOR_ROWS = 2.0
_ALPHA = 1e-3  # next to nothing: the shared rows are the prior


class LinearThompson(Bandit):
    """A Bayesian linear regression for each arm, with its own intercept and noise.

    Each starts from two rows' worth of all the arms' data. That sets its units, and keeps it unsure
    about contexts that only other arms have met. Draws are `width` times as spread as the
    posterior: varied contexts explore by themselves, so that 1 is usually too much.
    """

    def __init__(self, arms: int | Iterable[Any], *, width: float = 0.5, seed: int = 0) -> None:
        super().__init__(arms, seed)
        require_positive(width=width)
        self.width = width
        self.statistics: list[RegressionStatistic] = []
        self.columns: list[str] | None = None

    def choose(self, contexts: ArrayLike) -> Array:
        """An arm for each row. Arms with too few rewards to fit a line come first."""
        X, generator = self._rows(contexts), self._generator()
        (size, p), k = X.shape, len(self.arms)
        new = self.rewards.count < p + 2
        if new.any() or not overall(self.rewards)[1] or not size:
            return self.arms[evenly(new | ~new.any(), size, generator)]
        centres, levels, slopes, factors, errors, freedoms = self._lines
        count = draws_for(size)
        widths = np.sqrt(freedoms / generator.chisquare(freedoms, (count, k))).T[:, None]
        noise = generator.standard_normal((k, p + 1, count)) * (self.width * widths)
        lines = slopes[..., None] + factors @ noise[:, 1:]
        heights = levels[:, None] + errors[:, None] * noise[:, 0]
        heights += np.einsum("kp,kpd->kd", centres[0] - centres, lines)
        # Row i meets draw i % count.
        blocks = np.resize(X - centres[0], (-(-size // count), count, p)).swapaxes(0, 1)
        values = blocks @ np.ascontiguousarray(lines.T) + heights.T[:, None]
        return self.arms[best_of(values, generator).T.ravel()[:size]]

    def update(self, arms: ArrayLike, rewards: ArrayLike, contexts: ArrayLike) -> Self:
        """Learn from the arms played, what each paid, and the rows that they were played for."""
        (places, values), X = self._checked(arms, rewards), self._rows(contexts)
        if len(X) != len(values):
            raise InputError(f"give one context for each reward: {len(X)} for {len(values)}")
        if not self.statistics:
            self.statistics = [RegressionStatistic.of(X[:0], values[:0])] * len(self.arms)
            self.columns = _names(contexts)
        for arm in np.flatnonzero(self._record(places, values)):
            added = RegressionStatistic.of(X, values, rows=np.flatnonzero(places == arm))
            self.statistics[arm] = self.statistics[arm].merge(added)
        for name in ("models", "_lines"):
            vars(self).pop(name, None)
        return self

    @cached_property
    def models(self) -> list[BayesianLinearRegression]:
        """Each arm's posterior."""
        if not self.rewards.count.any():
            raise InputError("the bandit has no rewards yet")
        shared = self.statistics[0]
        for statistic in self.statistics[1:]:
            shared = shared.merge(statistic)
        factor = shared.factor * np.sqrt(_PRIOR_ROWS / shared.count)
        prior = replace(shared, count=_PRIOR_ROWS, factor=factor)
        return [
            BayesianLinearRegression(_ALPHA).fit_statistic(own.merge(prior))
            for own in self.statistics
        ]

    @cached_property
    def _lines(self) -> tuple[Floats, ...]:
        """The posteriors side by side, each as a line through its mean context."""
        parts = []
        for model in self.models:
            mean, factor = model.statistic_.mean, np.zeros((model.n_features_in_,) * 2)
            factor[:, : model.coef_factor_.shape[1]] = model.coef_factor_
            error = np.sqrt(model.variance_ / model.statistic_.count)
            parts.append((mean[:-1], mean[-1], model.coef_, factor, error, model.df_))
        return tuple(map(np.array, zip(*parts, strict=True)))

    def _rows(self, contexts: ArrayLike) -> Floats:
        X, names = finite(contexts, "contexts"), _names(contexts)
        if X.ndim != 2 or not X.shape[1]:
            raise InputError("contexts must be rows by columns")
        if names and self.columns:
            if sorted(names) != sorted(self.columns):
                raise InputError(f"contexts need the columns {listing(self.columns)}")
            X = X[:, [names.index(name) for name in self.columns]]
        if self.statistics and X.shape[1] != (wanted := self.statistics[0].n_inputs):
            raise InputError(f"contexts have {X.shape[1]} columns, and earlier ones had {wanted}")
        return X


def _names(contexts: Any) -> list[str] | None:
    names = getattr(contexts, "column_names", getattr(contexts, "columns", None))
    return None if names is None else list(map(str, names))
