"""A user's own function of guess and outcome, with the best action found numerically."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Categorical, Distribution
from minrisk.distributions.search import golden_section
from minrisk.errors import InputError
from minrisk.labels import label_array
from minrisk.losses.base import Loss, Rows, cheapest
from minrisk.losses.matrix import CostMatrix
from minrisk.losses.quadrature import Expectation

_BLOCK = 512  # rows at a time, since each needs hundreds of nodes


class Tabulated(CostMatrix):
    """A function's costs for the classes seen so far. Another class may cost `low` to `high`."""

    def __init__(self, costs: dict[Any, dict[Any, float]], low: float, high: float) -> None:
        super().__init__(costs)
        self.low, self.high = low, high

    def limits(self) -> tuple[float, float]:
        least, most = super().limits()
        return min(least, self.low), max(most, self.high)

    # The table doesn't list every outcome, so only the limits can be relied on.
    worst = Loss.worst
    worst_excess = Loss.worst_excess
    limits_within = Loss.limits_within


class Custom(Loss):
    """`function(guess, outcome)` as a loss. It runs faster if it takes NumPy arrays.

    The guess is one of `actions` if they are given, else a class or any number. Give `low` and
    `high` if the loss is bounded, and a certificate needs no cap.
    """

    def __init__(
        self,
        function: Callable[[Any, Any], Any],
        *,
        actions: Sequence[Any] | None = None,
        low: float = -np.inf,
        high: float = np.inf,
    ) -> None:
        if not low <= high:
            raise InputError("a loss's low must not be above its high")
        self.function, self.low, self.high = function, float(low), float(high)
        self.choices = None if actions is None else label_array(actions)

    def __str__(self) -> str:
        return f"the function {getattr(self.function, '__name__', type(self.function).__name__)}"

    def limits(self) -> tuple[float, float]:
        return self.low, self.high

    def actions(self, classes: Sequence[object] | Array) -> Array:
        return label_array(classes) if self.choices is None else self.choices

    def for_classes(
        self, classes: Sequence[object] | Array, others: Sequence[object] = ()
    ) -> Tabulated:
        """The same loss as a table, which a model file can hold. `others` are outcomes only."""
        outcomes = label_array([*classes, *others]).tolist()
        actions = self.actions(classes).tolist()
        costs = {a: {o: float(self.function(a, o)) for o in outcomes} for a in actions}
        return Tabulated(costs, self.low, self.high)

    def _values(self, guess: ArrayLike, outcome: ArrayLike) -> Floats:
        guess, outcome = np.broadcast_arrays(guess, outcome)
        try:
            values = np.asarray(self.function(guess, outcome), dtype=float)
            if values.shape == guess.shape:
                return values
        except (TypeError, ValueError):
            pass  # written for one pair at a time, with `if` or `max`
        return np.vectorize(self.function, otypes=[float])(guess, outcome)

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        values = self._values(action, outcome)
        if not np.isfinite(values).all():
            raise InputError(f"{self} gave a loss that is not a finite number")
        return values

    def _blocks(self, dist: Distribution) -> Iterator[tuple[slice, Expectation]]:
        if len(dist.shape) > 1:
            raise InputError("a custom loss takes one target at a time")
        if not dist.shape:
            yield slice(None), Expectation(self._values, dist)
            return
        for start in range(0, len(dist), _BLOCK):
            block = slice(start, start + _BLOCK)
            yield block, Expectation(self._values, dist[block])

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        if isinstance(dist, Categorical):
            return self.for_classes(dist.classes).expected(action, dist)
        shape = np.broadcast_shapes(np.shape(action), dist.shape)
        guess = np.broadcast_to(np.asarray(action, dtype=float), shape).ravel()
        parts = [expectation(guess[block]) for block, expectation in self._blocks(dist)]
        return np.concatenate([[], *parts]).reshape(shape)

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        if isinstance(dist, Categorical):
            return self.for_classes(dist.classes).best(dist)
        if self.choices is not None and self.choices.dtype.kind not in "iuf":
            raise InputError("for a numeric outcome, a custom loss's actions must be numbers")
        parts = [self._search(expectation) for _, expectation in self._blocks(dist)]
        return np.concatenate([[], *parts]).reshape(dist.shape)

    def _search(self, expectation: Expectation) -> Floats:
        grid = expectation.guesses
        if self.choices is not None:
            each = [expectation(np.full(grid.shape[1], float(a))) for a in self.choices]
            return self.choices[cheapest(np.stack(each, axis=-1))]
        # The best guess need not be a possible outcome, so the grid reaches far beyond them.
        reach = np.maximum(grid[-1] - grid[0], 1e-9 * np.abs(grid[0]) + 1e-100)
        steps = np.multiply.outer(np.geomspace(1, 1e12, 7), reach)
        grid = np.concatenate([grid[0] - steps[::-1], grid, grid[-1] + steps])
        costs = np.stack([expectation(guess) for guess in grid])
        middle = len(grid) // 2  # on a plateau, stay nearest the median
        order = np.argsort(np.abs(np.arange(len(grid)) - middle), kind="stable")
        place = order[cheapest(costs[order].T)] if np.isfinite(costs.min(0)).all() else None
        if place is None or np.any((place == 0) | (place == len(grid) - 1)):
            raise InputError(
                f"{self} has no finite least expected value; is it a gain, not a loss?"
            )
        found = np.take_along_axis(grid, place[None], 0)[0]
        left = np.where(grid < found, grid, -np.inf).max(axis=0)
        right = np.where(grid > found, grid, np.inf).min(axis=0)
        refined = golden_section(expectation, left, right)
        trials = [found, refined.round(), refined] if expectation.whole else [found, refined]
        winner = cheapest(np.stack([expectation(trial) for trial in trials], axis=-1))
        return np.choose(winner, trials)
