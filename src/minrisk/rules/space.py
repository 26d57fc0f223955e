"""What can happen, and what can be decided."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.labels import label_array, matching_positions, positions
from minrisk.losses import Loss
from minrisk.training.loss_range import ResidualSummary
from minrisk.training.target import Target


@dataclass(frozen=True)
class DecisionSpace:
    """The `target` has `classes`, or is a number. A decision is one of `actions`, or a number.

    Such a number may have to be `whole`, and no limit pushes it below `floor`. In arrays, a class
    or an action is coded as its place in the list.
    """

    target: str
    classes: tuple[Any, ...] = ()
    actions: tuple[Any, ...] = ()
    whole: bool = False
    floor: float = -np.inf

    @classmethod
    def of(cls, target: Target, loss: Loss, residuals: ResidualSummary | None = None) -> Self:
        if target.has_classes or loss.choices is not None:
            return cls(target.name, target.classes, tuple(loss.actions(target.classes).tolist()))
        counts = target.task == "count"
        positive = counts or target.censored or (residuals and residuals.positive)
        whole = counts and loss.statistic in ("quantile", "mode")
        return cls(target.name, (), (), whole, 0.0 if positive else -np.inf)

    def allowed(self, numbers: Floats, best: Floats) -> Floats:
        """Each row's `numbers` as decisions. A row's `best` may itself lie below the floor."""
        floor = np.minimum(self.floor, best)[:, None]
        return np.maximum(numbers.round() if self.whole else numbers, floor)

    def around(self, numbers: Floats, best: Floats, jumps: list[Floats]) -> Floats:
        """Each row's `best`, its `numbers`, the floor, and the decisions either side of `jumps`."""
        for jump in jumps:
            at = np.where(np.isfinite(jump), jump, best)[:, None]
            gap = 1.0 if self.whole else 1e-9 * (np.abs(at) + np.ptp(numbers, 1, keepdims=True))
            numbers = np.hstack([numbers, at + gap * np.array([-1, 0, 1])])
        floor = np.full((len(best), int(np.isfinite(self.floor))), self.floor)
        return np.hstack([best[:, None], self.allowed(np.hstack([numbers, floor]), best)])

    def coded(self, decisions: Array) -> Array:
        return positions(decisions, self.actions) if self.actions else decisions.astype(float)

    def decoded(self, codes: Array) -> Array:
        return label_array(self.actions)[codes] if self.actions else codes

    def coded_outcomes(self, outcomes: Array) -> Array:
        """A class that the model doesn't know is -1."""
        return matching_positions(outcomes, self.classes) if self.classes else outcomes
