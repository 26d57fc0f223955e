"""The interface of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
from minrisk.labels import label_array

Rows = Mapping[str, Any]
"""The columns that a loss reads, by name."""


class Decision(NamedTuple):
    action: Any
    expected_loss: Any


class Loss(ABC):
    """L(action, outcome). A loss knows distributions, and no model."""

    @abstractmethod
    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        """What each action cost, given what happened."""

    @abstractmethod
    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        """The action with the least expected loss."""

    @abstractmethod
    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        """The expected loss of any action."""

    def decide(self, dist: Distribution, rows: Rows | None = None) -> Decision:
        """The best action and its expected loss: arrays, or plain values for one distribution."""
        action = self.best(dist, rows)
        pair = np.asarray(action), np.asarray(self.expected(action, dist, rows))
        return Decision(*(x.item() if x.ndim == 0 else x for x in pair))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the loss reads from each row."""
        return ()

    def limits(self) -> tuple[float, float]:
        """The least and the greatest possible loss; either may be infinite."""
        return 0.0, np.inf

    def actions(self, classes: Sequence[object] | Array) -> Array:
        """The actions to choose from when the outcome is one of `classes`."""
        return label_array(classes)

    def tabulate(self, classes: Sequence[object] | Array, rows: Rows | None = None) -> Floats:
        """The cost of each of `actions(classes)` under each class: ([rows,] actions, classes)."""
        return self(self.actions(classes)[:, None], label_array(classes)[None, :], rows)


def cheapest(expected: Floats) -> Ints:
    """The place of the least cost on the last axis. Ties, rounding aside, go to the first."""
    least = expected.min(axis=-1, keepdims=True)
    return np.argmax(expected <= least + 1e-12 * np.abs(least), axis=-1)
