"""The rows that candidates are compared on, and their folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.selection.folds import Fold, k_fold
from minrisk.selection.merging import all_but_each, is_partition
from minrisk.statistics import RegressionStatistic


@dataclass(frozen=True, eq=False)
class Sample:
    """`X` is the caller's own kind of table, or None. `weights` is None if all are 1."""

    X: Any
    y: Array
    weights: Floats | None

    @classmethod
    def of(cls, X: Any, y: ArrayLike, weights: ArrayLike | None) -> Self:
        outcomes = np.asarray(y)
        if not outcomes.ndim or not len(outcomes):
            raise InputError("there are no outcomes to compare the candidates on")
        if outcomes.dtype.kind == "f" and not np.isfinite(outcomes).all():
            raise InputError("an outcome is missing or infinite")
        if outcomes.dtype == object and any(v is None or v != v for v in outcomes.flat):
            raise InputError("an outcome is missing")
        if X is not None and np.shape(X)[:1] != (len(outcomes),):
            raise InputError(f"inputs of shape {np.shape(X)} don't fit {len(outcomes)} outcomes")
        if weights is None:
            return cls(X, outcomes, None)
        w = np.asarray(weights, dtype=float)
        if w.shape != (len(outcomes),) or not np.all(np.isfinite(w) & (w >= 0)) or not w.any():
            raise InputError("give one finite weight for each row, none below 0 and not all 0")
        return cls(X, outcomes, w)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def counts(self) -> Floats:
        """How many rows each row stands for."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Ints) -> Self:
        from sklearn.utils import _safe_indexing  # public, despite its name

        X = None if self.X is None else _safe_indexing(self.X, rows)
        return type(self)(X, self.y[rows], None if self.weights is None else self.weights[rows])


@dataclass(frozen=True, eq=False)
class Split:
    """A sample and its folds, with what several candidates can share."""

    sample: Sample
    folds: list[Fold]

    @cached_property
    def tests(self) -> list[Sample]:
        return [self.sample.take(test) for _, test in self.folds]

    @cached_property
    def mergeable(self) -> bool:
        return is_partition(self.folds, len(self.sample))

    @cached_property
    def regressions(self) -> list[RegressionStatistic]:
        """The statistic of the rows that each fold is fitted on."""
        return all_but_each([RegressionStatistic.of(t.X, t.y, t.weights) for t in self.tests])


def cut(folds: int | Iterable[Fold], kept: Array, seed: int, strata: Array | None) -> list[Fold]:
    """Folds of the `kept` rows: this many, or the given ones, whose positions count every row."""
    if isinstance(folds, Integral):
        return k_fold(int(kept.sum()), int(folds), seed, strata=strata)
    place = np.cumsum(kept) - 1
    given = [[place[rows][kept[rows]] for rows in fold] for fold in checked_folds(folds, len(kept))]
    if not all(len(train) and len(test) for train, test in given):
        raise InputError("every fold needs rows to fit on and rows to score, of weight above 0")
    return [(train, test) for train, test in given]


def checked_folds(folds: Any, rows: int) -> list[Fold]:
    try:
        every = np.arange(rows)
        given = [(every[np.asarray(train)], every[np.asarray(test)]) for train, test in folds]
    except (TypeError, ValueError, IndexError):
        given = []
    if not given:
        raise InputError("folds are a whole number, or pairs of rows to fit on and rows to score")
    return given


def hold_out(rows: int, share: float, seed: int, strata: Array | None) -> Fold:
    """One fold that scores this share of the rows, and of each stratum."""
    held = round(share * rows) if 0 < share < 1 else 0
    if not 0 < held < rows:
        raise InputError(f"a holdout of {listing([share])} leaves no rows to fit on or to score")
    order = np.random.default_rng(seed).permutation(rows)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    test = np.sort(order[((np.arange(held) + 0.5) * rows / held).astype(int)])
    return np.setdiff1d(np.arange(rows), test), test
