"""What the generative classifiers share: a fit that is a function of one statistic a class."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, listing
from minrisk.models.checks import positive
from minrisk.models.merging import MergeableClassifier
from minrisk.passes import merge

FLAT = 1e-10  # a standardised variance below this is rounding error
_MOST_STEPS = 50

_Summary = tuple[Array, Floats, list[Any]]  # the classes, and the weight and statistic of each


class GenerativeClassifier(MergeableClassifier):
    """p(class | x) ∝ p(class) p(x | class). `statistics_` holds each class's statistic."""

    priors: ArrayLike | None
    posterior: bool

    @property
    def statistics_(self) -> list[Any]:
        return self.summary_[2]

    @abstractmethod
    def _statistic(self, X: Floats, weights: Floats) -> Any:
        """The statistic of one class's rows, which has a `merge` method."""

    @abstractmethod
    def _estimate(self) -> None:
        """Set the densities' parameters from `statistics_`."""

    @abstractmethod
    def _log_densities(self, X: Floats) -> Floats:
        """log p(x | class), up to a constant for each row."""

    def _summarise(self, X: Floats, y: Array, weights: Floats, classes: Any = None) -> _Summary:
        from sklearn.utils.multiclass import check_classification_targets, unique_labels

        check_classification_targets(y)
        labels = np.unique(y) if classes is None else unique_labels(y, classes)
        members = [y == label for label in labels]
        statistics = [self._statistic(X[rows], weights[rows]) for rows in members]
        return labels, np.array([weights[rows].sum() for rows in members]), statistics

    def _joined(self, first: _Summary, second: _Summary) -> _Summary:
        from sklearn.utils.multiclass import unique_labels

        labels = unique_labels(first[0], second[0])
        held = merge(
            *(
                dict(zip(s[0].tolist(), zip(*s[1:], strict=True), strict=True))
                for s in (first, second)
            )
        )
        counts, statistics = zip(*(held[label] for label in labels.tolist()), strict=True)
        return labels, np.array(counts), list(statistics)

    def _solve(self, summary: _Summary) -> None:
        self.priors_ = self._priors(*summary[:2])
        self.summary_, self.classes_, self.class_count_ = summary, summary[0], summary[1]
        self._estimate()

    def fit_semi_supervised(
        self,
        X: ArrayLike,
        y: ArrayLike,
        unlabelled: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit by EM: each `unlabelled` row is shared among the classes by their probabilities."""
        labelled, pool = self.fit(X, y, sample_weight).summary_, self._new_rows(unlabelled)
        shares = np.zeros((len(pool), len(self.classes_)))
        for _ in range(_MOST_STEPS):
            last, shares = shares, scipy.special.softmax(self._logits(pool), axis=1)
            if np.abs(shares - last).max() < 1e-3:
                break
            statistics = [self._statistic(pool, share) for share in shares.T]
            self._solve(self._joined(labelled, (self.classes_, shares.sum(axis=0), statistics)))
        return self

    def _priors(self, labels: Array, counts: Floats) -> Floats:
        if self.priors is None:
            # Under a flat Dirichlet prior, each class that has rows gains one.
            counts = counts + (counts > 0) * bool(self.posterior)
            return counts / counts.sum()
        given = np.asarray(self.priors, dtype=float)
        if given.shape != counts.shape or np.any(given < 0) or not np.isclose(given.sum(), 1):
            raise InputError(f"priors must be shares that sum to 1, for {listing(labels)}")
        if not np.any(given * counts):
            raise InputError("priors give 0 to every class that has rows")
        return given * (counts > 0) / given[counts > 0].sum()

    def _logits(self, X: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors_) + self._log_densities(X)


def regularised(variances: Floats, count: Floats, reg_covar: float | None) -> Floats:
    """Standardised variances plus c / n.

    By default c is 1e-6, which leaves the maximum-likelihood fit as it is, and 1 where the rows
    have no spread, so that there is no such fit. With no rows, the variance is that of all classes.
    """
    flat = variances < FLAT
    if reg_covar is None:
        c = np.where(flat, 1, 1e-6)
    else:
        c = np.asarray(positive("reg_covar", reg_covar, or_zero=True))
    if reg_covar == 0 and np.any(flat & (count > 0)):
        raise InputError("a class has no spread in some direction: reg_covar must be above 0")
    return np.where(count > 0, np.maximum(variances, 0) + c / np.where(count > 0, count, 1), 1)
