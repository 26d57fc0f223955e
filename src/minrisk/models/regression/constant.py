"""The baseline that looks at no input."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Empirical
from minrisk.models.base import ProbabilisticRegressor
from minrisk.models.merging import Mergeable
from minrisk.statistics import Tally

if TYPE_CHECKING:
    from sklearn.utils import Tags

_Counts = tuple[Floats, Floats]  # distinct values, and the weight of each


class ConstantRegressor(ProbabilisticRegressor, Mergeable):
    """Predicts the targets' empirical distribution, from which any loss takes its best constant.

    It holds the distinct targets, `values_`, and the weight of each, `weights_`.
    """

    _takes_missing = True

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> _Counts:
        tally = Tally.of(y, weights)
        return tally.values, tally.counts

    def _joined(self, first: _Counts, second: _Counts) -> _Counts:
        tally = Tally(*first).merge(Tally(*second))
        return tally.values, tally.counts

    def _solve(self, statistic: _Counts) -> None:
        self.values_, self.weights_ = statistic

    def _dist(self, X: Floats) -> Empirical:
        return _Repeated(Empirical(self.values_, self.weights_), (len(X),))


class _Repeated(Empirical):
    """The same list for every row. A copy for each would take rows times values of memory."""

    def __init__(self, one: Empirical, shape: tuple[int, ...]) -> None:
        self.one = one
        self.values = np.broadcast_to(one.values, shape + one.values.shape)
        self.weights = np.broadcast_to(one.weights, self.values.shape)

    def _each(self, result: Floats) -> Floats:
        return result + np.zeros(self.shape)

    @property
    def whole(self) -> bool:
        return self.one.whole

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.one, np.empty(self.shape)[rows].shape)

    def cdf(self, y: ArrayLike) -> Floats:
        return self._each(self.one.cdf(y))

    def _ppf(self, q: Floats) -> Floats:
        return self._each(self.one.ppf(q))

    def mean(self) -> Floats:
        return self._each(self.one.mean())

    def var(self) -> Floats:
        return self._each(self.one.var())

    def mode(self) -> Floats:
        return self._each(self.one.mode())

    def excess(self, a: ArrayLike) -> Floats:
        return self._each(self.one.excess(a))
