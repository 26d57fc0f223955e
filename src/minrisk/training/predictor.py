"""What a policy ships: an average of predictive distributions, or a rule for one loss."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats, log_softmax
from minrisk.distributions import Categorical, Distribution, mix
from minrisk.distributions.base import log
from minrisk.errors import InputError
from minrisk.losses import Loss, Rows
from minrisk.models.nonlinear.calibration import Calibration
from minrisk.tables.inputs import Inputs
from minrisk.training.blend import Blend, moments_of
from minrisk.training.members import Member
from minrisk.training.target import Target

_LEAST = -16.0  # a member's log probability, so that its certainty alone can't decide


@dataclass(frozen=True, eq=False)
class Stack:
    """`weights` names members and blends. A member with no weight is there for a blend.

    With a `calibration`, what is averaged is the classes' log probabilities.
    """

    target: Target
    members: dict[str, Member]
    blends: dict[str, Blend]
    weights: dict[str, float]
    calibration: Calibration | None = None

    def predict(self, inputs: Inputs) -> Distribution:
        if self.target.has_classes:
            return self._predict_classes(inputs)
        own = {name: member.predict(inputs) for name, member in self.members.items()}
        parts = []
        for name in self.weights:
            if blend := self.blends.get(name):
                dist = blend.predict(
                    {each: moments_of(own[each]) for each in blend.weights}, inputs
                )
            else:
                dist = self.members[name].unscale(own[name])
            parts.append(self.target.adapt(dist))
        return mix(parts, self._weights)

    @cached_property
    def _weights(self) -> Floats:
        return np.array(list(self.weights.values()))

    def _predict_classes(self, inputs: Inputs) -> Categorical:
        target, weights = self.target, self._weights
        each = [self.members[name].logits(inputs, len(target.classes)) for name in self.weights]
        if self.calibration is not None:
            logs = np.maximum(log_softmax(np.array(each)), _LEAST)
            return pooled(target, logs, weights, self.calibration)
        logs = log_softmax(_with_odds(target, np.array(each))) + log(weights)[:, None, None]
        return Categorical.from_logits(np.logaddexp.reduce(logs), target.classes)

    def act(self, inputs: Inputs, loss: Loss, rows: Rows) -> Array:
        plain = self.target.task == "regression" and not (self.target.censored or self.blends)
        if plain and loss.statistic == "mean" and all(m.is_line for m in self.members.values()):
            # The mean is all that is wanted, and is far quicker than the spread.
            each = ((self.members[name], weight) for name, weight in self.weights.items())
            return np.sum([w * m.estimator.predict(m.matrix(inputs)) for m, w in each], axis=0)
        return loss.best(self.predict(inputs), rows)


def log_chances(target: Target, dists: list[Distribution]) -> Floats:
    """(members, rows, classes), in the mix of classes that the members were fitted to."""
    logs = np.array([dist.log_probabilities for dist in dists if isinstance(dist, Categorical)])
    return np.maximum(log_softmax(logs - np.log(target.odds or 1)), _LEAST)


def pooled(target: Target, logs: Floats, weights: Floats, calibration: Calibration) -> Categorical:
    """The calibrated average of the members' `log_chances`."""
    logits = calibration(weights.dot(logs.reshape(len(logs), -1)).reshape(logs.shape[1:]))
    return Categorical.from_logits(_with_odds(target, logits), target.classes)


def _with_odds(target: Target, logits: Floats) -> Floats:
    return logits + np.log(target.odds) if target.odds else logits


@dataclass(frozen=True, eq=False)
class Rule:
    """Straight from inputs to actions. `usual_loss` is its mean cost in cross-validation."""

    target: Target
    estimator: Any
    usual_loss: float = np.nan

    @property
    def members(self) -> dict[str, Member]:
        return {}

    def predict(self, inputs: Inputs) -> Distribution:
        raise InputError("a linear rule gives actions, and no distribution; fit another model")

    def act(self, inputs: Inputs, loss: Loss, rows: Rows) -> Array:
        X = inputs.view("dense")
        if self.target.has_classes:
            return loss.actions(self.target.classes)[self.estimator.choose(X)]
        guess = self.estimator.predict(X)
        if self.target.task == "count" and loss.statistic == "quantile":
            guess = np.round(guess)
        return (
            np.maximum(guess, 0) if self.target.task == "count" or self.target.censored else guess
        )
