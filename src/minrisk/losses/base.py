"""The interface of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution, Empirical
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array

Rows = Mapping[str, Any]
"""The columns that a loss reads, by name."""

Slopes = tuple[Floats | float, Floats | float]
"""The cost of a unit too few and of a unit too many: each a number, or one for each row."""

_TIE = np.array(1e-12)


class Decision(NamedTuple):
    action: Any
    expected_loss: Any


class Loss(ABC):
    """L(action, outcome). A loss knows distributions, and no model.

    Other packages ask a loss what it can do, through the members below, and never what it is.
    """

    takes: str | None = None
    """The outcomes that it is meant for: "classes", "numbers", or None for either."""

    statistic: ClassVar[str | None] = None
    """The best action is the distribution's "mean", "quantile" or "mode"; None for any other."""

    choices: Any = None
    """The only actions allowed, or None if any possible outcome is one."""

    @abstractmethod
    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        """What each action cost, given what happened."""

    @abstractmethod
    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        """The action with the least expected loss."""

    @abstractmethod
    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        """The expected loss of any action."""

    def least(self, dist: Distribution, rows: Rows | None = None) -> tuple[Array, Floats]:
        """`best`, and its `expected` loss."""
        action = self.best(dist, rows)
        return action, self.expected(action, dist, rows)

    def decide(self, dist: Distribution, rows: Rows | None = None) -> Decision:
        """The best action and its expected loss: arrays, or plain values for one distribution."""
        pair = map(np.asarray, self.least(dist, rows))
        return Decision(*(x.item() if x.ndim == 0 else x for x in pair))

    def best_constant(self, y: Floats, weights: Floats, rows: Rows | None = None) -> Any:
        """The one action that costs least over these weighted rows."""
        return float(self.best(Empirical(y, weights)))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the loss reads from each row."""
        return ()

    def cited(self, column: str | None = None) -> str:
        """For a message: where the loss's file reads this column, or else lists the outcomes."""
        return ""

    @property
    def slopes(self) -> tuple[float, float] | None:
        """The cost of a unit too few and of a unit too many, if both are the same on all rows."""
        return None

    def row_slopes(self, rows: Rows | None) -> Slopes | None:
        """Each row's cost of a unit too few and too many, if the loss is linear in the miss."""
        return self.slopes

    def slopes_within(
        self, ranges: Mapping[str, tuple[float, float]]
    ) -> tuple[tuple[float, float], ...] | None:
        """The least and the greatest of each slope while its columns stay in `ranges`."""
        return self.slopes and tuple((slope, slope) for slope in self.slopes)

    @property
    def allows_any_number(self) -> bool:
        """Whether every number is an action."""
        return self.takes != "classes" and self.choices is None

    @property
    def is_table(self) -> bool:
        """Whether it lists its actions by name, each with its costs."""
        return False

    def for_target(self, name: str, classes: Sequence[Any]) -> "Loss":
        """This loss for the target of that `name`, which its costs may read."""
        return self

    def to_dict(self) -> dict[Any, dict[Any, float | str]] | None:
        """The costs as `{action: {outcome: cost}}`, if they are a table."""
        return None

    def limits(self) -> tuple[float, float]:
        """The least and the greatest possible loss; either may be infinite."""
        return 0.0, np.inf

    def limits_within(
        self, ranges: Mapping[str, tuple[float, float]], classes: Sequence[object] | None = None
    ) -> tuple[float, float]:
        """The limits while its columns stay in `ranges`, and the outcome among `classes`."""
        return self.limits()

    def limits_given(
        self, ranges: Mapping[str, tuple[float, float]], outcomes: tuple[float, float]
    ) -> tuple[float, float]:
        """`limits_within`, while a numeric outcome stays in a range too."""
        return self.limits_within(ranges)

    def undefined(self, rows: Rows | None) -> Any:
        """Which rows have a cost with no value, from a missing cell or a division by 0."""
        return False

    @property
    def why_undefined(self) -> str:
        """What can leave a row without a cost, in words."""
        return "a cell is missing or a divisor is 0"

    def worst(self, action: Array, rows: Rows | None = None) -> Floats:
        """The most that each action can cost, whatever the outcome."""
        return np.full(len(action), self.limits()[1])

    def worst_excess(
        self,
        rival: object,
        held: tuple[float, float],
        ranges: Mapping[str, tuple[float, float]] | None = None,
        classes: Sequence[object] | None = None,
    ) -> float:
        """The most that any action can cost beyond `rival`'s, with costs `held` to a range.

        A rival of None stands for any action. `ranges` and `classes` are as in `limits_within`.
        """
        return held[1] - held[0]

    def for_classes(self, classes: Sequence[object], others: Sequence[object] = ()) -> "Loss":
        """This loss for a target of `classes`, or an error. `others` are further outcomes."""
        if self.takes == "numbers":
            raise InputError(
                f"the target is modelled as classes, and the loss {self} is for numbers"
            )
        return self

    def actions(self, classes: Sequence[object] | Array) -> Array:
        """The actions to choose from when the outcome is one of `classes`."""
        return label_array(classes)

    def tabulate(self, classes: Sequence[object] | Array, rows: Rows | None = None) -> Floats:
        """The cost of each of `actions(classes)` under each class: ([rows,] actions, classes)."""
        return self(self.actions(classes)[:, None], label_array(classes)[None, :], rows)


def read_columns(names: Sequence[str], rows: Rows | None) -> dict[str, Floats]:
    """Return the named columns as numbers. One that the rows lack is an error."""
    known = [] if rows is None else list(getattr(rows, "columns", rows))
    for name in names:
        if not known:
            raise InputError(f"the costs read the column {listing([name])}: pass its rows")
        if name not in known:
            raise no_such("column", name, known)
    return {} if rows is None else {name: np.asarray(rows[name], dtype=float) for name in names}


def cheapest(expected: Floats) -> Ints:
    """The place of the least cost on the last axis. Ties, rounding aside, go to the first."""
    least = np.minimum.reduce(expected, axis=-1, keepdims=True)
    return (expected <= least + _TIE * np.abs(least)).argmax(axis=-1)
