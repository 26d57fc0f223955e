"""What each action would do to each row's outcome, learned from a log.

The stack predicts the outcome as it came under the log's own mix of actions. An action moves that
prediction's mean by its effect, and for a number it also reshapes it, alike on all rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Categorical, Distribution, Empirical
from minrisk.distributions.cells import cells, grid, tilted
from minrisk.distributions.normal import levels_at
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, positions
from minrisk.statistics import Scaling
from minrisk.tables.inputs import Inputs
from minrisk.training.effect_learners import Effect
from minrisk.training.logging_policy import LoggingPolicy

SHAPE_LEVELS = levels_at(np.array([-np.inf, -2, -1.2, -0.6, 0, 0.6, 1.2, 2, np.inf]))
_LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class PotentialOutcomes:
    """The `chances` of some `values` under each action: (rows, actions, values).

    A class's value is its place in `classes`. Only `allowed` actions may be chosen.
    """

    classes: tuple[Any, ...]
    values: Array
    chances: Floats
    allowed: Mask

    def under(self, taken: Ints) -> Distribution:
        """Each row's outcome, under the action at its place in `taken`."""
        rows = np.arange(len(taken))
        if self.classes:
            return Categorical(self.chances[rows, taken], self.classes)
        return Empirical(self.values[rows, taken], self.chances[rows, taken])


@dataclass(frozen=True, eq=False)
class Effects:
    """`contrasts` has each action's effects beside the commonest one's, on each of the `moments`.

    `offset` is what the log's own mix of actions leaves unexplained. `shapes` says where outcomes
    fell among the predicted quantiles, by action. A `positive` outcome is never below 0.
    """

    logging: LoggingPolicy
    scaling: Scaling
    contrasts: tuple[tuple[Effect, ...], ...]
    offset: Floats
    shapes: Floats | None
    positive: bool

    @property
    def vary(self) -> bool:
        return any(effect.varies for own in self.contrasts for effect in own)

    def places(self, actions: tuple[Any, ...]) -> Ints:
        """Where the actions of some costs stand among the log's."""
        known = self.logging.actions
        if not actions or np.any((places := positions(label_array(actions), known)) < 0):
            raise InputError(
                f"this model knows the effects of {listing(known)}; give costs for those only"
            )
        return places

    def outcomes(
        self, dist: Distribution, inputs: Inputs, actions: tuple[Any, ...]
    ) -> PotentialOutcomes:
        """Under each of these `actions`, from the stack's prediction."""
        usual, likely, own = moments(dist), self.logging.likely(inputs), self.places(actions)
        X = features(inputs, usual, self.scaling, isinstance(dist, Categorical))
        effects = np.array([[effect(X) for effect in each] for each in self.contrasts])
        means = self.means(usual, effects.transpose(2, 0, 1), likely)[:, own]
        allowed = self.logging.allowed(inputs, likely)[:, own]
        if isinstance(dist, Categorical):
            classes = tuple(dist.classes.tolist())
            codes = np.broadcast_to(np.arange(len(classes)), means.shape)
            return PotentialOutcomes(classes, codes, means, allowed)
        values, chances = zip(*self._numbers(dist, means[..., 0], own), strict=True)
        return PotentialOutcomes((), np.stack(values, 1), np.stack(chances, 1), allowed)

    def means(self, usual: Floats, effects: Floats, likely: Floats) -> Floats:
        """(rows, actions, moments). A row too near an end is moved, and keeps its effects."""
        means = effects + (usual + self.offset - np.einsum("ra,ram->rm", likely, effects))[:, None]
        if self.shapes is not None:
            floor = 0.1 * np.abs(usual)[:, None] if self.positive else -np.inf
            return means + np.maximum(floor - means.min(axis=1, keepdims=True), 0)
        means = np.concatenate([1 - means.sum(axis=2, keepdims=True), means], axis=2)
        lift = np.maximum(_LEAST_CHANCE - means.min(axis=1), 0)
        lift[np.arange(len(lift)), means.min(axis=1).argmax(axis=1)] -= lift.sum(axis=1)
        means = np.maximum(means + lift[:, None], _LEAST_CHANCE)
        return means / means.sum(axis=2, keepdims=True)

    def _numbers(
        self, dist: Distribution, means: Floats, own: Ints
    ) -> Iterator[tuple[Floats, Floats]]:
        """Reweighting keeps a count whole and a 0 at 0. What it can't reach, a shift does."""
        assert self.shapes is not None
        values, chances = cells(dist, grid(dist))
        through = np.cumsum(chances, axis=1)
        for mean, shape in zip(means.T, self.shapes[own], strict=True):
            shaped = np.diff(np.interp(through, SHAPE_LEVELS, shape), prepend=0).clip(min=0)
            weights = tilted(values, shaped, mean)
            rest = mean - np.vecdot(weights, values)
            yield values + (rest * (np.abs(rest) > 1e-7 * np.ptp(values, axis=1)))[:, None], weights


def moments(dist: Distribution) -> Floats:
    """What effects are learned on: a number's mean, or the chance of each class but the first."""
    return dist.probabilities[:, 1:] if isinstance(dist, Categorical) else dist.mean()[:, None]


def features(inputs: Inputs, usual: Floats, scaling: Scaling, classes: bool) -> Floats:
    """The inputs and the `usual` outcome, since effects often grow with that, or with its doubt."""
    own = [scaling.standardise(usual).clip(-20, 20), *[8 * usual * (1 - usual)] * classes]
    return np.hstack([inputs.view("dense"), np.hstack(own).round(5)])
