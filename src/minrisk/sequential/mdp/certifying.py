"""A guarantee on a fixed policy's return, from episodes that played no part in making it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from minrisk.arrays import Ints
from minrisk.bounds import lower_bound
from minrisk.bounds.checks import numbers, risk, whole
from minrisk.errors import InputError, listing
from minrisk.sequential.mdp.environment import Environment, seeds
from minrisk.sequential.mdp.policy import TabularPolicy, no_action, places_of
from minrisk.words import at_least, counted, figure, percent

Range = tuple[float, float]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ReturnCertificate:
    """With probability `confidence`, the expected return of an episode is at least `lower`.

    The return is Σ discount^t reward_t, up to termination, truncation or `horizon` steps.
    `truncated` counts the episodes cut short, and `low` and `high` are the returns possible.
    """

    estimate: float
    lower: float
    confidence: float
    episodes: int
    truncated: int
    discount: float
    horizon: int
    low: float
    high: float

    def __str__(self) -> str:
        kind = "total reward" if self.discount == 1 else f"return at discount {self.discount}"
        return (
            f"With {percent(self.confidence)} confidence, the expected {kind} over an episode of "
            f"up to {counted(self.horizon, 'step')} is at least {at_least(self.lower)}.\n"
            f"The mean of {counted(self.episodes, 'fresh episode')} was {figure(self.estimate)}, "
            f"in a possible range of {figure(self.low)} to {figure(self.high)}.\n"
            f"Truncated: {self.truncated:,}. Nothing is claimed about rewards after a cut."
        )


def certify(
    policy: Callable[[Any], Any],
    env: Any,
    *,
    episodes: int = 1000,
    confidence: float = 0.95,
    discount: float | None = None,
    horizon: int | None = None,
    reward_range: Range | None = None,
    return_range: Range | None = None,
    seed: int = 0,
) -> ReturnCertificate:
    """Run a policy, or any function of the state that does not learn, and bound its return.

    `discount` is by default the policy's own, or else 1, and `horizon` the environment's time
    limit. The possible returns are `return_range`, or follow from `reward_range`, or from what
    the environment declares. They are settled before any episode runs.

    A declaration is not trusted through a wrapper that may change rewards or states, or a subclass
    that replaces `step`. With no range, or a return outside it, there is an error. Nothing is
    claimed past the horizon, so the bound is not on the planned value.

    Each episode has a seed that `learn` never uses, and `reset` must start it afresh. If you choose
    among policies by their certificates, certify the winner again with another `seed`.
    """
    world = Environment(env)
    episodes, _ = whole(episodes, "episodes", 1), risk(confidence)
    discount, horizon = _discount(policy, discount), _horizon(world, horizon)
    if isinstance(policy, TabularPolicy):
        choices = policy.among(world.states, world.actions)
    elif callable(policy):
        choices = np.full(len(world.states), -1)
    else:
        raise InputError(
            f"certify needs a policy, such as run.policy, not a {type(policy).__name__}"
        )

    rewards = -math.inf, math.inf
    if return_range is not None:
        low, high = _range(return_range, "return_range")
    elif reward_range is None and (outcomes := world.outcomes()) is not None:
        rewards = outcomes[3].min(), outcomes[3].max()
        low, high = _reachable(world, outcomes, choices, discount, horizon)
    else:
        rewards = _rewards(world, reward_range)
        weight = horizon if discount == 1 else (1 - discount**horizon) / (1 - discount)
        low, high = min(rewards[0], weight * rewards[0]), max(rewards[1], weight * rewards[1])

    act, rewards = _actor(policy, world, choices), _widened(*rewards)
    (least, most), returns, cuts = _widened(low, high), [], 0
    for fresh in seeds(seed, episodes, training=False):
        state, total = world.reset(fresh), 0.0
        for step in range(horizon):
            state, reward, terminated, truncated = world.step(act(state))
            if not rewards[0] <= reward <= rewards[1]:
                raise _outside("reward", reward, *rewards)
            total += discount**step * reward
            if terminated or truncated:
                break
        if not least <= total <= most:
            raise _outside("return", total, low, high)
        returns.append(total)
        cuts += not terminated
    lower = lower_bound(np.clip(returns, low, high), low, high, confidence)
    mean = float(np.mean(returns))
    return ReturnCertificate(mean, lower, confidence, episodes, cuts, discount, horizon, low, high)


def _discount(policy: object, given: float | None) -> float:
    if given is None:
        own = policy.discount if isinstance(policy, TabularPolicy) else 1.0
        return 1.0 if own == "average" else own
    if not (isinstance(given, Real) and 0 <= given <= 1):
        raise InputError(f"a certificate's discount must be from 0 to 1, not {listing([given])}")
    return float(given)


def _horizon(world: Environment, given: int | None) -> int:
    limit = world.time_limit
    if given is None:
        if limit is None:
            raise InputError("this environment has no time limit, so give a horizon in steps")
        return limit
    horizon = whole(given, "horizon", 1)
    if limit is not None and horizon > limit:
        raise InputError(f"the environment stops at {limit:,} steps, before the horizon")
    return horizon


def _actor(policy: Callable[[Any], Any], world: Environment, choices: Ints) -> Callable[[int], int]:
    def act(state: int) -> int:
        if choices[state] >= 0:
            return choices[state]
        if isinstance(policy, TabularPolicy):
            raise no_action([world.states[state]])
        return places_of("action", [policy(world.states[state])], world.actions)[0]

    return act


def _range(given: Any, name: str) -> Range:
    ends = numbers(given, name)
    if ends.shape != (2,) or not (np.isfinite(ends).all() and ends[0] <= ends[1]):
        raise InputError(f"{name} must be two finite numbers: the least and greatest possible")
    return float(ends[0]), float(ends[1])


def _rewards(world: Environment, given: Range | None) -> Range:
    if given is None and (given := world.declared("reward_range")) is None:
        raise InputError(
            "this environment does not declare its rewards, or a wrapper may change them; "
            "give reward_range or return_range, as possible and not as seen"
        )
    return _range(given, "reward_range")


def _reachable(
    world: Environment, outcomes: Any, choices: Ints, discount: float, horizon: int
) -> Range:
    """The worst and best paths that the declared table allows, cut off after any step."""
    pairs, _, afters, rewards = outcomes
    states, actions = np.divmod(pairs, len(world.actions))
    taken = (choices[states] < 0) | (choices[states] == actions)
    states, afters, rewards = states[taken], afters[taken], rewards[taken]
    start = world.declared("initial_state_distrib")
    begins = np.arange(len(choices)) if start is None else np.flatnonzero(start)
    ends = []
    for sign in (-1, 1):
        future = np.zeros(len(choices) + 1)
        for _ in range(horizon):
            best = np.full(len(future), -np.inf)
            np.maximum.at(best, states, sign * rewards + discount * future[afters])
            future = np.maximum(best, 0)
        ends.append(float(sign * best[begins].max()) + 0.0)
    return _range(ends, "the returns that P allows")


def _widened(low: float, high: float) -> Range:
    slack = _ROUNDING * max(abs(low), abs(high))
    return low - slack, high + slack


def _outside(what: str, value: float, low: float, high: float) -> InputError:
    return InputError(
        f"a {what} of {value:.6g} is outside its stated range, {low:.6g} to {high:.6g}, "
        "so no certificate can rest on that range"
    )
