"""Losses whose best action has a closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution, Empirical
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, label_key, positions
from minrisk.losses import expression
from minrisk.losses.base import Loss, Rows, Slopes, read_columns
from minrisk.losses.custom import Custom

_FREE = 1e-6  # the chance left beyond the guess, on a side where a miss costs nothing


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

    Each is a number, or arithmetic on the row's columns such as `"price - cost"`. The best guess
    is the quantile at under / (under + over).
    """

    takes = "numbers"
    statistic = "quantile"

    under: float | str
    over: float | str

    def __post_init__(self) -> None:
        for name in ("under", "over"):
            cost = getattr(self, name)
            if isinstance(cost, str):
                if expression.names(node := expression.parse(cost)):
                    object.__setattr__(self, name, cost.strip())
                    continue
                cost = float(expression.evaluate(node, {}))
            if not (isinstance(cost, Real) and 0 < float(cost) < np.inf):
                raise InputError(f"{name} must be a finite number above 0, not {cost!r}")
            object.__setattr__(self, name, float(cost))

    def __str__(self) -> str:
        under, over = (c if isinstance(c, str) else f"{c:.12g}" for c in (self.under, self.over))
        return f"under={under},over={over}"

    @cached_property
    def _nodes(self) -> list[expression.Node]:
        return [expression.parse(c) if isinstance(c, str) else c for c in (self.under, self.over)]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for node in self._nodes for name in expression.names(node)))

    @property
    def slopes(self) -> tuple[float, float] | None:
        return None if self.columns else (float(self.under), float(self.over))

    def _evaluated(self, rows: Rows | None) -> Slopes:
        columns = read_columns(self.columns, rows)
        under, over = (expression.evaluate(node, columns) for node in self._nodes)
        return under, over

    def undefined(self, rows: Rows | None) -> Any:
        under, over = self._evaluated(rows)
        return ~(np.isfinite(under) & np.isfinite(over) & (np.minimum(under, over) >= 0))

    @property
    def why_undefined(self) -> str:
        return "a cell is missing, a divisor is 0, or under or over is below 0"

    def row_slopes(self, rows: Rows | None) -> Slopes:
        if self.columns and np.any(undefined := self.undefined(rows)):
            raise InputError(
                f"a cost has no value in row {np.argmax(undefined) + 1}: it reads "
                f"{listing(self.columns)}, and {self.why_undefined}"
            )
        return self._evaluated(rows)

    def slopes_within(
        self, ranges: Mapping[str, expression.Interval]
    ) -> tuple[expression.Interval, ...]:
        spans = (expression.span(node, ranges) for node in self._nodes)
        return tuple((max(low, 0.0), max(high, 0.0)) for low, high in spans)

    def for_classes(self, classes: Sequence[object], others: Sequence[object] = ()) -> Loss:
        if self.columns or label_array([*classes, *others]).dtype == object:
            return super().for_classes(classes, others)
        return Custom(self, low=0).for_classes(classes, others)

    @property
    def level(self) -> float:
        return float(critical_level(*self.row_slopes(None)))

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        return pinball(_miss(action, outcome), *self.row_slopes(rows))

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        return dist.ppf(critical_level(*self.row_slopes(rows)))

    def best_constant(self, y: Floats, weights: Floats, rows: Rows | None = None) -> float:
        # The cost's slope in a is Σ w (under + over) 1(y <= a) - Σ w under.
        under, over = (weights * slope for slope in self.row_slopes(rows))
        mass = under + over if np.any(under + over) else weights
        return float(Empirical(y, mass).ppf(critical_level(under.sum(), over.sum())))

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        # max(a - Y, 0) = max(Y - a, 0) - (Y - a)
        short, (under, over) = dist.excess(action), self.row_slopes(rows)
        if np.all(np.isinf(short)):
            return short
        return under * short + over * np.maximum(short - _miss(action, dist.mean()), 0)


class Absolute(UnderOver):
    """|guess - outcome|. The best guess is the median."""

    def __init__(self) -> None:
        super().__init__(under=1, over=1)

    def __repr__(self) -> str:
        return "Absolute()"

    def __str__(self) -> str:
        return "absolute"


def critical_level(under: Floats | float, over: Floats | float) -> Floats:
    """Return under / (under + over), kept off 0 and 1, where a quantile may be infinite."""
    total = np.asarray(under + over, dtype=float)
    level = np.divide(under, total, out=np.full(total.shape, 0.5), where=total > 0)
    return np.where(level == 0, _FREE, np.where(level == 1, 1 - _FREE, level))


def pinball(short: Floats, under: Floats | float, over: Floats | float) -> Floats:
    """Return the cost of falling `short` by so much; a negative amount is a surplus."""
    return np.maximum(under * short, -over * short) + 0.0


def _miss(action: ArrayLike, outcome: ArrayLike) -> Floats:
    try:
        return np.asarray(outcome, dtype=float) - np.asarray(action, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"this loss needs numbers that line up: {error}") from None
