"""Bellman's equations, for discounted reward and for average reward."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.sequential.mdp.model import Model

_TIE = 1e-12  # values closer than this share of the largest differ by rounding alone
_SWEEPS = 100_000
_DENSE = 100  # up to this many states, a dense solver is the faster


class Evaluation(NamedTuple):
    """A policy's `values` by state, and `q` for taking each action once and then following it.

    For average reward, `values` is the gain and `q` is on the scale of the bias. An action that
    is not allowed, or that gives up gain for good, has a `q` of minus infinity.
    """

    values: Floats
    q: Floats


Evaluator = Callable[[Ints], Evaluation]


def discounted(model: Model, discount: float, choices: Ints) -> Evaluation:
    """v = r + discount P v."""
    moves, rewards = model.chain(choices)
    if (n := len(choices)) <= _DENSE:
        values = np.linalg.solve(np.eye(n) - discount * moves.toarray(), rewards)
    else:
        values = _factor(sparse.eye_array(n) - discount * moves).solve(rewards)
    return Evaluation(values, _backup(model, discount, values))


def average(model: Model, choices: Ints) -> Evaluation:
    """g = P g and g + h = r + P h, for any chain: periodic, or with several closed classes."""
    moves, rewards = model.chain(choices)
    gain, bias = _gain_and_bias(moves, rewards)
    ahead = np.where(model.allowed, model.ahead(gain), -np.inf)
    slack = 100 * _TIE * abs(rewards).max()
    keeps_gain = ahead >= ahead.max(axis=1, keepdims=True) - slack
    return Evaluation(gain, np.where(keeps_gain, _backup(model, 1, bias) - gain[:, None], -np.inf))


def near_best(q: Floats) -> Mask:
    best = q.max(axis=1, keepdims=True)
    return q >= best - _TIE * abs(best).max()


def policy_iteration(model: Model, evaluator: Evaluator, choices: Ints | None = None) -> Ints:
    """Change actions only for strictly better ones, until a policy comes round again."""
    if choices is None:
        choices = near_best(_backup(model, 0, np.zeros(len(model.states)))).argmax(axis=1)
    seen = set()
    while (key := choices.tobytes()) not in seen:
        seen.add(key)
        good = near_best(evaluator(choices).q)
        choices = np.where(good[np.arange(len(good)), choices], choices, good.argmax(axis=1))
    return choices


def value_iteration(model: Model, discount: float) -> Ints:
    """Sweep until all states change alike, which bounds what the greedy policy can lose.

    A discount of 1 is average reward. Half steps then stop a periodic chain from oscillating.
    """
    values, ends = np.zeros(len(model.states)), model.ends.any()
    tolerance = 1e-11 if discount == 1 else max(1e-9 * (1 - discount), 1e-14)
    for _ in range(_SWEEPS):
        q = _backup(model, discount, values)
        best = q.max(axis=1)
        change = best - values
        if np.ptp(np.append(change, 0) if ends else change) <= tolerance * abs(best).max():
            return near_best(q).argmax(axis=1)
        values = best if discount < 1 else values + (change - change[0]) / 2
    cause = (
        "the discount is too near 1"
        if discount < 1
        else "the best average reward differs between states, or they mix very slowly"
    )
    raise InputError(f"value iteration did not settle: {cause}; use method='policy-iteration'")


def _backup(model: Model, discount: float, values: Floats) -> Floats:
    return np.where(model.allowed, model.rewards + discount * model.ahead(values), -np.inf)


def _factor(matrix: Any) -> Any:
    try:
        return splu(sparse.csc_array(matrix))
    except RuntimeError:
        raise InputError("some chances are too near 0 to tell where the process settles") from None


def _gain_and_bias(moves: Any, rewards: Floats) -> tuple[Floats, Floats]:
    _, classes = connected_components(moves, connection="strong")
    source, target = moves.nonzero()
    passing = np.isin(classes, classes[source[classes[source] != classes[target]]])
    closed, transient = np.flatnonzero(~passing), np.flatnonzero(passing)
    # 1 - P(stay) is taken as the sum of the other chances, which keeps a rare exit's digits.
    leaving = moves - sparse.diags_array(moves.diagonal())
    system = sparse.csr_array(sparse.diags_array(leaving.sum(axis=1)) - leaving)

    # In each closed class, fix h = 0 at the first state, and solve for the gain in its place.
    _, firsts, member = np.unique(classes[closed], return_index=True, return_inverse=True)
    places = np.arange(len(closed))
    is_first = np.isin(places, firsts).astype(float)
    ones = sparse.csr_array((np.ones(len(closed)), (places, firsts[member])), (len(closed),) * 2)
    factor = _factor(system[closed][:, closed] @ sparse.diags_array(1 - is_first) + ones)
    solved, stationary = factor.solve(rewards[closed]), factor.solve(is_first, "T")
    relative = solved * (1 - is_first)
    gain, bias = np.zeros(len(rewards)), np.zeros(len(rewards))
    gain[closed] = solved[firsts][member]
    bias[closed] = relative - np.bincount(member, stationary * relative)[member]

    if transient.size:
        factor, exits = _factor(system[transient][:, transient]), moves[transient][:, closed]
        base = gain[closed[0]]  # measured from this, equal gains stay exactly equal
        gain[transient] = base + factor.solve(exits @ (gain[closed] - base))
        bias[transient] = factor.solve((rewards - gain)[transient] + exits @ bias[closed])
    return gain, bias
