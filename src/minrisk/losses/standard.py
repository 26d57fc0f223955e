"""Losses whose best action has a closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.labels import label_array, label_key, positions
from minrisk.losses.base import Loss, Rows
from minrisk.losses.custom import Custom


@dataclass(frozen=True)
class ZeroOne(Loss):
    """1 for a wrong guess and 0 for a right one. The best guess is the mode."""

    takes = "classes"
    statistic = "mode"

    def __str__(self) -> str:
        return "zero-one"

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        guess, truth = np.asarray(action), np.asarray(outcome)
        if guess.dtype.kind in "iuf" and truth.dtype.kind in "iuf":
            return np.asarray(guess != truth, dtype=float)
        labels = {label_key(label) for label in set(guess.ravel().tolist())}
        return np.asarray(positions(guess, labels) != positions(truth, labels), dtype=float)

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        return dist.mode()

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        right = dist.pdf(action)
        return 1 - right if dist.discrete else np.ones_like(right)

    def limits(self) -> tuple[float, float]:
        return 0.0, 1.0


@dataclass(frozen=True)
class Squared(Loss):
    """(guess - outcome)², for each target. The best guess is the mean."""

    takes = "numbers"
    statistic = "mean"

    def __str__(self) -> str:
        return "squared"

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        return _miss(action, outcome) ** 2

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        return dist.mean()

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        return dist.var() + self(action, dist.mean())


@dataclass(frozen=True, kw_only=True)
class UnderOver(Loss):
    """`under` for each unit short and `over` for each unit too many.

    The best guess is the quantile at under / (under + over).
    """

    takes = "numbers"
    statistic = "quantile"

    under: float
    over: float

    def __post_init__(self) -> None:
        for name in ("under", "over"):
            cost = getattr(self, name)
            if not (isinstance(cost, Real) and 0 < float(cost) < np.inf):
                raise InputError(f"{name} must be a finite number above 0, not {cost!r}")
            object.__setattr__(self, name, float(cost))

    def __str__(self) -> str:
        return f"under={self.under:.12g},over={self.over:.12g}"

    @property
    def slopes(self) -> tuple[float, float]:
        return self.under, self.over

    def for_classes(self, classes: Sequence[object], others: Sequence[object] = ()) -> Loss:
        if label_array([*classes, *others]).dtype == object:
            return super().for_classes(classes, others)
        return Custom(self, low=0).for_classes(classes, others)

    @property
    def level(self) -> float:
        return self.under / (self.under + self.over)

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        short = _miss(action, outcome)
        return np.maximum(self.under * short, -self.over * short) + 0.0

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        return dist.ppf(self.level)

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        # max(a - Y, 0) = max(Y - a, 0) - (Y - a)
        short = dist.excess(action)
        if np.all(np.isinf(short)):
            return short
        return self.under * short + self.over * np.maximum(short - _miss(action, dist.mean()), 0)


class Absolute(UnderOver):
    """|guess - outcome|. The best guess is the median."""

    def __init__(self) -> None:
        super().__init__(under=1, over=1)

    def __repr__(self) -> str:
        return "Absolute()"

    def __str__(self) -> str:
        return "absolute"


def _miss(action: ArrayLike, outcome: ArrayLike) -> Floats:
    try:
        return np.asarray(outcome, dtype=float) - np.asarray(action, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"this loss needs numbers that line up: {error}") from None
