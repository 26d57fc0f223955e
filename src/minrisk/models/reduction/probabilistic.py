"""Probabilistic PCA: a density, coordinates for rows with missing cells, and the dimension."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError
from minrisk.models.base import AllowsMissing, Unsupervised
from minrisk.models.checks import whole
from minrisk.models.reduction.base import Projection, signed
from minrisk.models.reduction.evidence import log_evidences
from minrisk.models.reduction.factors import Factors
from minrisk.models.reduction.spectrum import Statistic, merged, spectrum, statistic
from minrisk.statistics import Moments

_MOST_SEARCHED = 20  # dimensions, when each needs a run of EM
_GAPS = "rows with missing cells can't be fitted in parts; give all the rows to fit"


class ProbabilisticPCA(Projection, Unsupervised, AllowsMissing):
    """x = mean + W z + noise, fitted by maximum likelihood. NaN marks a missing cell.

    By default the dimension is that with the most evidence, which may be 0, and
    `dimension_weights_[k]` is the probability of dimension k. Only whole rows have a statistic,
    so `partial_fit` and `merge` refuse missing cells.
    """

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        rows, _, weights = self._rows(X, None, sample_weight)
        filled = ~np.isnan(rows).all(axis=1)
        if filled.any() and not np.isnan(rows[filled]).any():
            return self._adopt(statistic(rows[filled], weights[filled]))
        columns = Moments.of(rows, weights, diagonal=True)
        if not columns.count.all():
            raise InputError(f"column {columns.count.argmin()} has no values")
        unit = np.sqrt(columns.variance.mean()) or 1.0
        z, weights = (rows[filled] - columns.mean) / unit, weights[filled]
        k = self._dimension(rows.shape[1], lambda: _log_evidences(z, weights))
        model, _ = Factors.of(statistic(np.nan_to_num(z), weights), k).improved(z, weights)
        self._keep(Factors(columns.mean + unit * model.mean, unit * model.W, unit**2 * model.noise))
        self.summary_ = None
        return self

    def _summarise(self, X: Floats, y: Array, weights: Floats) -> Statistic:
        if np.isnan(X).any():
            raise InputError(_GAPS)
        return statistic(X, weights)

    def _joined(self, first: Statistic | None, second: Statistic | None) -> Statistic:
        if first is None or second is None:
            raise InputError(_GAPS)
        return merged(first, second)

    def _solve(self, moments: Statistic) -> None:
        n, d = float(moments.count), len(moments.mean)
        k = self._dimension(d, lambda: log_evidences(spectrum(moments)[0], n, d))
        self._keep(Factors.of(moments, k))

    def _dimension(self, d: int, evidences: Callable[[], Floats]) -> int:
        if self.n_components is None:
            self.dimension_weights_ = special.softmax(evidences())
        else:
            k = whole("n_components", self.n_components, 0, d - 1, f"n_features={d}")
            self.dimension_weights_ = np.eye(1, k + 1, k)[0]
        return int(self.dimension_weights_.argmax())

    def _keep(self, model: Factors) -> None:
        axes, lengths, _ = np.linalg.svd(model.W, full_matrices=False)
        self.mean_, self.components_ = model.mean, signed(axes.T)
        self.noise_variance_ = float(model.noise)
        self.explained_variance_ = lengths**2 + self.noise_variance_

    @property
    def explained_variance_ratio_(self) -> Floats:
        rest = (len(self.mean_) - self.n_components_) * self.noise_variance_
        return self.explained_variance_ / (self.explained_variance_.sum() + rest)

    def transform(self, X: ArrayLike) -> Floats:
        """The posterior mean of z."""
        return self._infer(X)[0]

    def impute(self, X: ArrayLike) -> Floats:
        """The rows, with each missing cell at its mean given the row's other cells."""
        rows = self._new_rows(X)
        return self.factors().impute(rows)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The log density of the cells that each row has."""
        return self._infer(X)[1]

    def score(self, X: ArrayLike, y: None = None) -> float:
        return float(self.score_samples(X).mean())

    def factors(self) -> Factors:
        lengths = np.sqrt(self.explained_variance_ - self.noise_variance_)
        return Factors(self.mean_, self.components_.T * lengths, self.noise_variance_)

    def _infer(self, X: ArrayLike) -> tuple[Floats, Floats]:
        rows = self._new_rows(X)
        return self.factors().infer(rows)


def _log_evidences(z: Floats, weights: Floats) -> Floats:
    """By Laplace's method if nearly all rows are whole. Otherwise by BIC, a fit at a time."""
    whole, n, d = ~np.isnan(z).any(axis=1), weights.sum(), z.shape[1]
    if weights[whole].sum() >= 0.9 * n:
        variances, _ = spectrum(statistic(z[whole], weights[whole]))
        return log_evidences(variances, weights[whole].sum(), d)
    start, scores = statistic(np.nan_to_num(z), weights), []
    for k in range(min(d - 1, len(z) // 2, _MOST_SEARCHED) + 1):
        _, log_likelihood = Factors.of(start, k).improved(z, weights)
        scores.append(log_likelihood - (d * k - k * (k - 1) / 2) * np.log(max(n, 2)) / 2)
        if k >= np.argmax(scores) + 2:
            break
    return np.array(scores)
