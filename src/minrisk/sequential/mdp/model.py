"""A finite Markov decision process, known or estimated."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from minrisk.arrays import Floats, Ints, Mask
from minrisk.bounds.checks import numbers
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, label_key
from minrisk.sequential.mdp.environment import Environment


class Model:
    """A Markov decision process with finitely many states and actions.

    `transitions[s, a, t]` is the chance of going on in state t, and `rewards[s, a]` the mean.

    `ends[s, a]` is the chance of termination, after which nothing is earned. `start` gives each
    state's chance of beginning an episode, and `allowed[s, a]` the actions on offer. A large
    `transitions` may be a SciPy sparse matrix, with the row s * actions + a.
    """

    def __init__(
        self,
        transitions: Any,
        rewards: ArrayLike,
        *,
        ends: ArrayLike = 0.0,
        start: ArrayLike | None = None,
        allowed: ArrayLike = True,
        states: Iterable[object] | None = None,
        actions: Iterable[object] | None = None,
    ) -> None:
        means = numbers(rewards, "rewards")
        if means.ndim != 2 or not means.size:
            raise InputError("rewards needs a row for each state and a column for each action")
        n, k = means.shape
        self.states, self.actions = _labels(states, n, "states"), _labels(actions, k, "actions")
        self.allowed: Mask = _by_pair(allowed, means, "allowed") != 0
        self.rewards: Floats = np.where(self.allowed, means, 0)
        if not np.isfinite(self.rewards).all():
            raise InputError("rewards must be finite; rule an action out with `allowed`")
        if (stuck := ~self.allowed.any(axis=1)).any():
            raise InputError(f"no action is allowed in the state {listing(self.states_at(stuck))}")

        if not sparse.issparse(transitions):
            transitions = numbers(transitions, "transitions")
        if transitions.shape != ((n * k, n) if sparse.issparse(transitions) else (n, k, n)):
            raise InputError(f"transitions must be {n} states by {k} actions by {n} next states")
        moves = sparse.csr_array(transitions.reshape(n * k, n), dtype=float, copy=True)
        stops = np.where(self.allowed, _by_pair(ends, means, "ends"), 0)
        if not (np.all(moves.data >= 0) and np.all(stops >= 0)):
            raise InputError("a chance in transitions or ends is negative or missing")
        totals = np.where(self.allowed, moves.sum(axis=1).reshape(n, k) + stops, 1)
        for s, a in np.argwhere(abs(totals - 1) > 1e-6)[:1]:
            raise InputError(
                f"the chances for state {listing([self.states[s]])} and action "
                f"{listing([self.actions[a]])} sum to {totals[s, a]:.7g}, not 1"
            )
        moves.data *= np.repeat((self.allowed / totals).ravel(), np.diff(moves.indptr))
        moves.eliminate_zeros()
        self.transitions, self.ends = moves, stops / totals
        self.start = None if start is None else _start(start, n)

    @classmethod
    def from_env(cls, env: Any) -> Self:
        """Build the model from the table `P` that Gymnasium's toy-text environments declare.

        A time limit is no part of the process, and is left out.
        """
        world = Environment(env)
        if (outcomes := world.outcomes()) is None:
            raise InputError(
                "this environment declares no table P, or has a wrapper or option that may "
                "depart from it; use learn(env)"
            )
        pairs, chances, afters, rewards = outcomes
        n, k = len(world.states), len(world.actions)
        table = sparse.csr_array((chances, (pairs, afters)), shape=(n * k, n + 1))
        return cls.from_outcomes(
            table,
            np.bincount(pairs, chances * rewards, n * k).astype(float).reshape(n, k),
            start=world.declared("initial_state_distrib"),
            states=world.states,
            actions=world.actions,
        )

    @classmethod
    def from_outcomes(cls, table: Any, rewards: Floats, **rest: Any) -> Self:
        """Build the model from a sparse table of chances whose last column is termination."""
        ends = table[:, -1:].toarray().reshape(rewards.shape)
        return cls(table[:, :-1], rewards, ends=ends, **rest)

    def __repr__(self) -> str:
        return f"<Model of {len(self.states):,} states and {len(self.actions):,} actions>"

    def states_at(self, mask: Mask) -> list[Any]:
        return [self.states[place] for place in np.flatnonzero(mask)]

    def ahead(self, values: Floats) -> Floats:
        """Σ_t P(t | s, a) values(t), by state and action."""
        return (self.transitions @ values).reshape(self.rewards.shape)

    def chain(self, choices: Ints) -> tuple[Any, Floats]:
        """The transitions and rewards under one action for each state."""
        pairs = np.arange(len(choices)) * len(self.actions) + choices
        return self.transitions[pairs], self.rewards.ravel()[pairs]

    def restarting(self) -> Self:
        """The endless process in which a new episode follows each termination."""
        if not self.ends.any():
            return self
        if self.start is None:
            raise InputError("average reward restarts after each termination, so give `start`")
        again = sparse.csr_array(self.ends.reshape(-1, 1)) @ sparse.csr_array(self.start[None])
        endless = copy.copy(self)
        endless.transitions, endless.ends = self.transitions + again, np.zeros_like(self.ends)
        return endless

    def centred(self) -> tuple[Self, float]:
        """The process less a typical reward, and that reward, so that an offset costs no digits.

        Where episodes end, zero is the reward of having ended, and can't be moved.
        """
        if self.ends.any():
            return self, 0.0
        origin = float(np.median(np.where(self.allowed, self.rewards, -np.inf).max(axis=1)))
        moved = copy.copy(self)
        moved.rewards = np.where(self.allowed, self.rewards - origin, 0)
        return moved, origin


def _labels(given: Iterable[object] | None, count: int, name: str) -> list[Any]:
    if given is None:
        return list(range(count))
    labels = label_array(given).tolist()
    if not len({label_key(label) for label in labels}) == len(labels) == count:
        raise InputError(f"{name} must be {count} different labels, not {listing(labels)}")
    return labels


def _by_pair(values: ArrayLike, like: Floats, name: str) -> Floats:
    array = numbers(values, name)
    if array.shape not in ((), like.shape):
        raise InputError(f"{name} must have the shape of rewards, {like.shape}")
    return np.broadcast_to(array, like.shape)


def _start(start: ArrayLike, count: int) -> Floats:
    chances = numbers(start, "start")
    if chances.shape != (count,) or not (np.all(chances >= 0) and abs(chances.sum() - 1) < 1e-6):
        raise InputError(f"start must be {count} chances, one for each state, that sum to 1")
    return chances / chances.sum()
