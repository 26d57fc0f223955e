"""Anything with Gymnasium's `reset`, `step` and discrete spaces. Gymnasium is never imported."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minrisk.bounds.checks import whole
from minrisk.errors import InputError, listing

# Any other wrapper may change rewards or states, so that what is declared inside it is untrue.
_TRANSPARENT = {"OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "TimeLimit"}


class Environment:
    """An environment whose states and actions are numbered from 0."""

    def __init__(self, env: Any) -> None:
        needs = ("reset", "step", "observation_space", "action_space")
        if not all(hasattr(env, name) for name in needs):
            raise InputError(
                f"an environment needs {listing(needs)}, as gymnasium.make(name) has; "
                f"this is a {type(env).__name__}"
            )
        self.env = env
        self.states = _members(env.observation_space, "observations")
        self.actions = _members(env.action_space, "actions")
        self._places = {state: place for place, state in enumerate(self.states)}

    def place(self, state: Any) -> int:
        try:
            return self._places[state]
        except (KeyError, TypeError):
            raise InputError(f"the state {listing([state])} is not in observation_space") from None

    def reset(self, seed: int | None = None) -> int:
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise InputError("reset must return a state and info, as in Gymnasium")
        return self.place(result[0])

    def step(self, action: int) -> tuple[int, float, bool, bool]:
        """The next state, the reward, terminated and truncated."""
        result = self.env.step(self.actions[action])
        if len(result) != 5:
            raise InputError("step must return state, reward, terminated, truncated and info")
        reward = float(result[1])
        if not math.isfinite(reward):
            raise InputError(f"the environment gave a reward of {reward}")
        return self.place(result[0]), reward, bool(result[2]), bool(result[3])

    def _layers(self) -> Iterator[Any]:
        """Yield the wrappers from the outermost inwards, and last the environment."""
        layer = self.env
        while layer is not None:
            yield layer
            layer = getattr(layer, "env", None)

    @property
    def time_limit(self) -> int | None:
        limits = (getattr(layer, "_max_episode_steps", None) for layer in self._layers())
        return min(filter(None, limits), default=None)

    def declared(self, name: str) -> Any:
        """An attribute such as `P`, or None if it is absent or may not describe `step`."""
        layer = next((e for e in self._layers() if type(e).__name__ not in _TRANSPARENT), None)
        if name == "P" and getattr(layer, "fickle_passenger", False):
            return None  # this Taxi makes moves that its table leaves out
        if _steps_differently(layer):
            return None
        if hasattr(layer, "env") and name not in {*vars(layer), *dir(type(layer))}:
            return None  # the wrapper would only pass on what it wraps
        return getattr(layer, name, None)

    def outcomes(self) -> Any:
        """The declared table as columns: pair, chance, next state, reward; or None.

        A pair is state * actions + action. Termination is the next state `len(states)`.
        """
        if (table := self.declared("P")) is None:
            return None
        try:
            rows = [
                (pair, chance, len(self.states) if ended else self.place(after), reward)
                for pair, (state, action) in enumerate(itertools.product(self.states, self.actions))
                for chance, after, reward, ended in table[state][action]
                if chance
            ]
            pairs, chances, afters, rewards = np.array(rows, dtype=float).T
        except (LookupError, TypeError, ValueError):
            raise InputError(
                "P[state][action] must list (chance, next state, reward, terminated)"
            ) from None
        return pairs.astype(np.intp), chances, afters.astype(np.intp), rewards


def _steps_differently(layer: Any) -> bool:
    """Whether a subclass replaces the `step` of the Gymnasium environment that it inherits from."""
    for depth, kind in enumerate(kinds := type(layer).__mro__):
        if kind.__module__.startswith("gymnasium.envs."):
            return any("step" in vars(each) for each in kinds[:depth])
    return False


def seeds(seed: int, count: int, *, training: bool) -> list[int]:
    """Seeds for `reset`: even for training and odd for certificates, so the two never meet.

    All lie above 2^62, far from those that people pick when they record a log.
    """
    generator = np.random.default_rng([whole(seed, "seed", 0), training])
    return (2 * generator.integers(2**61, 2**62, count) + (not training)).tolist()


def _members(space: Any, what: str) -> list[Any]:
    if isinstance(getattr(space, "spaces", None), tuple):
        return list(itertools.product(*(_members(part, what) for part in space.spaces)))
    if not hasattr(space, "n") or getattr(space, "shape", None):
        kind = type(space).__name__
        raise InputError(f"{what} must be Discrete, or a Tuple of Discrete, not {kind}")
    first = int(getattr(space, "start", 0))
    return list(range(first, first + int(space.n)))
