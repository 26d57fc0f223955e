"""Learning by acting in an environment, and the record of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.bounds.checks import whole
from minrisk.errors import InputError, no_such
from minrisk.sequential.mdp.environment import Environment, seeds
from minrisk.sequential.mdp.experience import Experience
from minrisk.sequential.mdp.learners import LEARNERS
from minrisk.sequential.mdp.model import Model
from minrisk.sequential.mdp.planning import checked_discount, evaluate, gaps
from minrisk.sequential.mdp.policy import Discount, TabularPolicy
from minrisk.words import counted

_CHECKPOINTS = 20
_LEAST, _GROWTH = 50, 0.03  # a review comes after this many steps, or this share of all so far


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The record of `learn`, with an entry in each array for each step.

    `checkpoints` holds the policy after some steps. States and actions are positions in its lists.
    """

    method: str
    states: Ints
    actions: Ints
    rewards: Floats
    terminated: Mask
    truncated: Mask
    checkpoints: dict[int, TabularPolicy]

    @property
    def policy(self) -> TabularPolicy:
        return self.checkpoints[len(self.rewards)]

    def episodes(self) -> tuple[Ints, Floats]:
        """The steps taken by the end of each finished episode, and its total reward."""
        ends = np.flatnonzero(self.terminated | self.truncated) + 1
        return ends, np.array([part.sum() for part in np.split(self.rewards, ends)[:-1]])

    def values(self, model: Model) -> Floats:
        """The exact value of each checkpoint's policy in the true `model`."""
        self._require(model)
        return np.array([evaluate(model, policy) for policy in self.checkpoints.values()])

    def regret(self, model: Model) -> Floats:
        """The running sum of v*(s) - q*(s, a): what the actions taken gave up, free of luck."""
        self._require(model)
        lost = gaps(model, self.policy.discount)[self.states, self.actions]
        if np.isinf(lost).any():
            raise InputError(
                "regret is infinite: an action taken is not allowed in this model, "
                "or lowers the average reward for good"
            )
        return np.cumsum(lost)

    def _require(self, model: Model) -> None:
        own = self.policy.states, self.policy.actions
        if not isinstance(model, Model) or (model.states, model.actions) != own:
            raise InputError("this needs a Model with the environment's states and actions")

    def __repr__(self) -> str:
        return (
            f"{self.method}, {counted(len(self.rewards), 'step')}: "
            f"{counted(self.terminated.sum(), 'episode')} terminated and "
            f"{self.truncated.sum():,} truncated.\n{self.policy}"
        )


def learn(
    env: Any,
    discount: Discount = 0.99,
    *,
    method: str = "posterior-sampling",
    steps: int = 100_000,
    seed: int = 0,
) -> Run:
    """Act for `steps` steps, by "posterior-sampling", "model" or "q-learning".

    The policy takes the first action in any state that was never visited.

    Posterior sampling plans on a draw from its posteriors. "model" plans on the observed shares,
    acts at random one time in ten, and is quicker with hundreds of states. Both seek out actions
    seldom tried, and end with the best policy in the estimated model; for average reward they
    explore at discount 0.999. Q-learning's random actions fall from all to one in twenty. It needs
    many more steps where rewards are distant, and for average reward the best average must be the
    same from every state.

    The policy's `value` is the learner's own estimate. `minrisk.report.episodes` has `plot_returns`
    and `plot_values`.
    """
    if method not in LEARNERS:
        raise no_such("learning method", method, LEARNERS)
    discount, steps = checked_discount(discount), whole(steps, "steps", 1)
    world = Environment(env)
    n, k = len(world.states), len(world.actions)
    seen = Experience(world.states, world.actions)
    world_seed, own_seed = seeds(seed, 2, training=True)
    learner = LEARNERS[method](seen, discount, own_seed)
    states, actions, afters = np.zeros((3, steps), dtype=np.intp)
    rewards, truncations = np.zeros(steps), np.zeros(steps, dtype=bool)
    marks = {-(-steps * (i + 1) // _CHECKPOINTS) for i in range(_CHECKPOINTS)}
    checkpoints, reviewed, due = {}, 0, _LEAST

    state, begins = world.reset(world_seed), True
    for step in range(steps):
        if begins:
            seen.starts[state] += 1
        action = learner.act(state, step / steps)
        after, reward, terminated, truncated = world.step(action)
        states[step], actions[step], rewards[step] = state, action, reward
        afters[step], truncations[step] = n if terminated else after, truncated and not terminated
        begins = terminated or truncated
        following = world.reset() if begins else after
        # After truncation the future is that of `after`, though nobody stays to see it.
        beyond = following if discount == "average" else None
        learner.observe(state, action, reward, beyond if terminated else after)
        state = following

        done = step + 1
        early = learner.stale and done - reviewed >= max(_LEAST, n * k)  # a review visits each pair
        if early or done >= due or done in marks:
            new = slice(reviewed, done)
            seen.add(states[new] * k + actions[new], rewards[new], afters[new])
            learner.review()
            reviewed, due = done, done + max(_LEAST, int(_GROWTH * done))
            if done in marks:
                checkpoints[done] = learner.policy().otherwise(world.actions[0])
    learner.check()
    return Run(method, states, actions, rewards, afters == n, truncations, checkpoints)
