"""The strength of a penalty chosen by k-fold validation, in one pass over the rows."""

from abc import abstractmethod
from collections.abc import Iterable
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Normal
from minrisk.errors import InputError
from minrisk.models.base import ProbabilisticRegressor, checked_weights
from minrisk.models.checks import positive
from minrisk.models.regression.lasso import Lasso, lasso_coefficients, standardised
from minrisk.models.regression.least_squares import LeastSquares
from minrisk.selection.folds import Fold
from minrisk.selection.merging import all_but_each, is_partition
from minrisk.selection.sample import checked_folds
from minrisk.statistics.regression import RegressionStatistic

_Pairs = list[tuple[RegressionStatistic, RegressionStatistic]]  # to fit on, and to score


class ValidatedPenalty(ProbabilisticRegressor):
    """`alpha_` has the least squared error out of fold; a tie goes to the stronger penalty.

    `cv` is a number of random folds, or pairs of rows to fit on and rows to score. `mse_path_` has
    a row for each of `alphas_` and a column for each fold.
    """

    _model: type[LeastSquares | Lasso]

    def __init__(
        self, alphas: ArrayLike | None = None, cv: int | Iterable[Fold] = 10, random_state: int = 0
    ) -> None:
        self.alphas = alphas
        self.cv = cv
        self.random_state = random_state

    @abstractmethod
    def _grid(self, statistic: RegressionStatistic) -> Floats: ...

    @abstractmethod
    def _path(self, statistic: RegressionStatistic) -> Floats:
        """A column of coefficients for each of `alphas_`."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        from sklearn.utils.validation import validate_data

        # The statistics find any NaN, which saves a pass.
        inputs, targets = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite=False, y_numeric=True
        )
        weights = None if sample_weight is None else checked_weights(sample_weight, len(inputs))
        whole, pairs = self._statistics(inputs, np.asarray(targets, dtype=float), weights)
        given = self._grid(whole) if self.alphas is None else np.ravel(self.alphas)
        if not len(given):
            raise InputError("alphas is empty")
        self.alphas_ = np.array([positive("alpha", alpha, or_zero=True) for alpha in given])

        errors = np.array([test.squared_errors(train, self._path(train)) for train, test in pairs])
        self.mse_path_ = errors.T / [test.count for _, test in pairs]
        total = errors.sum(axis=0)
        self.alpha_ = float(self.alphas_[total <= total.min() * (1 + 1e-9)].max())
        model = self._model(self.alpha_).fit_statistic(whole)
        self.coef_, self.intercept_, self.variance_ = model.coef_, model.intercept_, model.variance_
        self.log_likelihood_, self.n_parameters_ = model.log_likelihood_, model.n_parameters_
        return self

    def _statistics(
        self, X: Floats, y: Floats, weights: Floats | None
    ) -> tuple[RegressionStatistic, _Pairs]:
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        if isinstance(self.cv, Integral):
            count = min(int(self.cv), len(rows))
            if count < 2:
                raise InputError("validation needs at least 2 folds, and more than one sample")
            # The folds of `k_fold`, without the cost of listing the rows that each is fitted on.
            rows = np.random.default_rng(self.random_state).permutation(rows)
            tests, folds = [np.sort(rows[k::count]) for k in range(count)], None
        else:
            folds = checked_folds(self.cv, len(y))
            tests = [test for _, test in folds]
        parts = [RegressionStatistic.of(X, y, weights, test) for test in tests]
        if folds is None or is_partition(folds, len(y)):
            others = all_but_each(parts)
            whole = parts[0].merge(others[0])
        else:
            others = [RegressionStatistic.of(X, y, weights, train) for train, _ in folds]
            whole = RegressionStatistic.of(X, y, weights)
        pairs = [(a, b) for a, b in zip(others, parts, strict=True) if a.count and b.count]
        if not pairs:
            raise InputError("no fold has rows to fit on and rows to score, of weight above 0")
        return whole, pairs

    def _dist(self, X: Floats) -> Normal:
        return Normal(X @ self.coef_ + self.intercept_, self.variance_)


class RidgeCV(ValidatedPenalty):
    """`LeastSquares` with its L2 penalty chosen by validation.

    `alpha_` is the best of `alphas` over `cv` folds, from one pass over the rows. The folds are
    drawn over the whole table, so to fit in parts, give `alpha_` to `LeastSquares`.
    """

    _model = LeastSquares

    def _grid(self, statistic: RegressionStatistic) -> Floats:
        return statistic.count * np.geomspace(1e3, 1e-8, 45)

    def _path(self, statistic: RegressionStatistic) -> Floats:
        spectrum = statistic.spectrum()
        return np.hstack([spectrum.coefficients(alpha) for alpha in self.alphas_])


class LassoCV(ValidatedPenalty):
    """`Lasso` with its L1 penalty chosen by validation.

    `alpha_` is the best of `alphas` over `cv` folds, from one pass over the rows. The folds are
    drawn over the whole table, so to fit in parts, give `alpha_` to `Lasso`.
    """

    _model = Lasso

    def _grid(self, statistic: RegressionStatistic) -> Floats:
        factor = standardised(statistic)[0]
        most = max(np.abs(factor[:, -1] @ factor[:, :-1]).max(), 1e-6)  # leaves every column out
        return most * np.geomspace(1, 1e-3 if statistic.count > statistic.n_inputs else 1e-2, 40)

    def _path(self, statistic: RegressionStatistic) -> Floats:
        return lasso_coefficients(statistic, self.alphas_)
