"""Some rows' decisions with the beliefs behind them, and the columns that `decide` adds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Categorical
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, positions
from minrisk.losses import Loss
from minrisk.rules.exploring import Exploration
from minrisk.rules.prospects import Prospects
from minrisk.training.target import Target


@dataclass(frozen=True, eq=False)
class Believed:
    """A linear rule has no `prospects`, and only its `usual_loss`."""

    actions: Array
    prospects: Prospects | None
    usual_loss: float = np.nan
    propensity: Floats | None = None

    def explored(self, exploration: Exploration | None, fixed: Mask, places: Ints) -> Self:
        """With some rows' actions drawn at random, though never a `fixed` row's."""
        if exploration is None or self.prospects is None:
            return self
        space, open_to = self.prospects.space, self.prospects.allowed
        codes, chances = exploration.drawn(
            space.coded(self.actions), open_to & ~fixed[:, None], places
        )
        return replace(self, actions=space.decoded(codes), propensity=chances)

    def with_fallback(self, fallback: Any, rows: Mask) -> Self:
        if not rows.any():
            return self
        actions = self.actions.copy()
        actions[rows] = fallback
        return replace(self, actions=actions)

    def columns(self, target: Target, loss: Loss, fallback: Any) -> dict[str, Array]:
        def whole(values: Array) -> Array:
            counts = target.task == "count"
            return np.clip(np.round(values), 0, 2.0**62).astype(np.int64) if counts else values

        new, levels = {"decision": self.actions}, {"q05": 0.05, "q50": 0.5, "q95": 0.95}
        if self.prospects is None:
            new["expected_loss"] = np.full(len(self.actions), self.usual_loss)
        else:
            dist, each = self.prospects.dist, {}
            if (own := self.prospects.potential) is not None:
                space, losses = self.prospects.space, self.prospects.by_action
                dist = own.under(codes := space.coded(self.actions))
                new["expected_loss"] = losses[np.arange(len(codes)), codes]
                names = (f"loss_{action}" for action in space.actions)
                each = dict(zip(names, np.where(own.allowed, losses, np.nan).T, strict=True))
            else:
                new["expected_loss"] = np.array(self.prospects.loss_of(self.actions))
            if isinstance(dist, Categorical):
                names = (f"p_{label}" for label in target.classes)
                new |= zip(names, dist.probabilities.T, strict=True)
            else:
                new["mean"] = dist.mean()
                new |= zip(levels, whole(dist.quantiles(list(levels.values()))), strict=True)
            new |= each
        if self.propensity is not None:
            new["propensity"] = self.propensity
        if loss.statistic in ("quantile", "mode") and not (
            isinstance(fallback, float) and fallback % 1
        ):
            new["decision"] = whole(new["decision"])
        return new


def as_action(fallback: Any, loss: Loss, target: Target) -> Any:
    if target.has_classes or loss.choices is not None:
        actions = loss.actions(target.classes)
        if (place := positions(label_array([fallback]), actions)[0]) < 0:
            raise no_such("action", fallback, actions)
        return actions[place]
    try:
        if np.isfinite(number := float(fallback)) and (number >= 0 or target.task != "count"):
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"the fallback must be a number, as the decisions are; not {listing([fallback])}"
    )
