"""Three ways to choose actions while learning which are best."""

import random
from abc import ABC, abstractmethod
from functools import partial

import numpy as np
from scipy import sparse

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError
from minrisk.families import DirichletCategorical, NormalInverseGamma
from minrisk.families.rows import LabelCounts
from minrisk.sequential.mdp import solvers
from minrisk.sequential.mdp.experience import Experience
from minrisk.sequential.mdp.model import Model
from minrisk.sequential.mdp.policy import Discount, TabularPolicy
from minrisk.statistics import Moments

_EXPLORING_DISCOUNT = 0.999  # stands in for average reward, as early chains are ill-formed
_KNOWN = 5  # the fewest tries after which an action's estimate is believed
_OPTIMISTIC_REWARD = 2.0  # a reward beyond any seen, on the scale where the best is at most 1


class Learner(ABC):
    """`act` and `observe` run at every step; `review` runs whenever `seen` has grown."""

    def __init__(self, seen: Experience, discount: Discount, seed: int) -> None:
        self.seen, self.discount = seen, discount
        self.random = random.Random(seed)  # much faster than NumPy for one number at a time
        self.tries = [[0] * len(seen.actions) for _ in seen.states]
        self.stale = False  # asks for an early review

    def act(self, state: int, progress: float) -> int:
        """Return an action, untried if possible. `progress` is the share of the steps spent."""
        tries = self.tries[state]
        if 0 in tries:
            action = self.random.choice([a for a, count in enumerate(tries) if not count])
        elif self.random.random() < self.epsilon(progress):
            action = self.random.randrange(len(tries))
        else:
            action = self.greedy(state)
        tries[action] += 1
        return action

    @abstractmethod
    def epsilon(self, progress: float) -> float:
        """The chance of a random action."""

    @abstractmethod
    def greedy(self, state: int) -> int: ...

    def observe(self, state: int, action: int, reward: float, after: int | None) -> None:  # noqa: B027
        """Learn from one step. `after` is None if nothing more can be earned."""

    def review(self) -> None:  # noqa: B027
        pass

    def policy(self) -> TabularPolicy:
        return self.seen.policy(self.discount)

    def check(self) -> None:  # noqa: B027
        """Raise if what was seen shows that the method does not apply."""


class QLearning(Learner):
    """q += step (r + discount max q' - q), with the step n^-0.51 at a pair's nth try.

    For average reward, a running estimate of the gain is taken from r, and nothing is discounted.
    """

    def __init__(self, seen: Experience, discount: Discount, seed: int) -> None:
        super().__init__(seen, discount, seed)
        self._begin(None)

    def _begin(self, origin: float | None) -> None:
        n, k = self.seen.shape
        self.q, self.updates = [[0.0] * k for _ in range(n)], [[0] * k for _ in range(n)]
        self.origin, self.gain = origin, 0.0

    def epsilon(self, progress: float) -> float:
        return 0.05 + 0.95 * (1 - progress) ** 2

    def greedy(self, state: int) -> int:
        best = max(q := self.q[state])
        return self.random.choice([a for a, v in enumerate(q) if v >= best - 1e-9 * abs(best)])

    def observe(self, state: int, action: int, reward: float, after: int | None) -> None:
        # Rewards are measured from the first, until a termination shows that zero has a meaning.
        if after is None and self.origin != 0:
            self._begin(0.0)
        if self.origin is None:
            self.origin = reward
        self.updates[state][action] += 1
        step = self.updates[state][action] ** -0.51
        ahead = 0.0 if after is None else max(self.q[after])
        td_error = reward - self.origin - self.q[state][action]
        if self.discount == "average":
            td_error += ahead - self.gain
            self.gain += step * td_error / len(self.q)
        else:
            td_error += self.discount * ahead
        self.q[state][action] += step * td_error

    def policy(self) -> TabularPolicy:
        seen, origin = self.seen, self.origin or 0.0
        tried = seen.rows > 0
        q = np.where(tried | ~tried.any(axis=1, keepdims=True), self.q, -np.inf)
        if self.discount == "average":
            values = np.full(len(q), origin + self.gain)
        else:
            values = q.max(axis=1) + origin / (1 - self.discount)
        value = float(seen.starts @ values / seen.starts.sum())
        choices = solvers.near_best(q).argmax(axis=1)
        return seen.with_coverage(
            TabularPolicy(seen.states, seen.actions, choices, values, value, self.discount)
        )

    def check(self) -> None:
        if self.discount != "average":
            return
        gains = super().policy().values[self.seen.rows.min(axis=1) >= _KNOWN]
        if gains.size and np.ptp(gains) > 1e-3 * (self.seen.high - self.seen.low) > 0:
            raise InputError(
                "Q-learning needs one best average reward for all states, and in the steps "
                "seen it differs between them; use method='model'"
            )


class _Planner(Learner):
    """A learner that follows the best policy of a model, which it rebuilds at each review."""

    def __init__(self, seen: Experience, discount: Discount, seed: int) -> None:
        super().__init__(seen, discount, seed)
        self.generator = np.random.default_rng(seed)
        self.choices: Ints = np.zeros(len(seen.states), dtype=np.intp)
        self.stale_at = [0] * len(seen.states)

    @abstractmethod
    def planning_model(self, rewards: Moments) -> tuple[sparse.csr_array, Floats]:
        """Return each pair's outcomes and mean reward, given rewards whose best is near 1."""

    def greedy(self, state: int) -> int:
        """Return the planned action, until it becomes known or its tries have doubled."""
        tries, choice = self.tries[state], int(self.choices[state])
        if tries[choice] < self.stale_at[state]:
            return choice
        self.stale = True
        return tries.index(min(tries))  # the plan may be going round a loop

    def review(self) -> None:
        seen, endless = self.seen, self.discount == "average"
        # Zero matters only as the reward of having ended.
        origin = 0.0 if seen.terminates and not endless else seen.low
        unit = max(seen.high, origin) - min(seen.low, origin) or 1.0
        count, mean, scatter = seen.rewards.count, seen.rewards.mean, seen.rewards.scatter
        scaled = Moments(count, np.where(count > 0, mean - origin, 0) / unit, scatter / unit**2)
        table, rewards = self.planning_model(scaled)
        model = Model.from_outcomes(table, rewards.reshape(seen.shape), start=seen.start)
        model = model.restarting() if endless else model
        discount = _EXPLORING_DISCOUNT if self.discount == "average" else self.discount
        evaluator = partial(solvers.discounted, model, discount)
        self.choices = solvers.policy_iteration(model, evaluator, self.choices)
        tries, needed = seen.rows[np.arange(len(self.choices)), self.choices], _known_after(count)
        self.stale_at, self.stale = np.where(tries < needed, needed, 2 * tries).tolist(), False


class EstimatedModel(_Planner):
    """A planner on the observed shares, optimistic about actions tried too seldom (R-max)."""

    def epsilon(self, progress: float) -> float:
        return 0.1

    def planning_model(self, rewards: Moments) -> tuple[sparse.csr_array, Floats]:
        known = rewards.count >= _known_after(rewards.count)
        return self.seen.shares(known), np.where(known, rewards.mean, _OPTIMISTIC_REWARD)


class PosteriorSampling(_Planner):
    """A planner on one draw from the posterior, which needs no random actions.

    Each pair's outcomes have a Dirichlet prior worth about one step. Those not yet seen are
    drawn as one, and their chance goes to one visited state, which keeps the draw sparse. No
    prior scaled by the rewards seen can foresee a far larger one, so a pair seldom tried is
    taken, optimistically, to pay the most for ever.
    """

    def __init__(self, seen: Experience, discount: Discount, seed: int) -> None:
        super().__init__(seen, discount, seed)
        self.beliefs: dict[int, tuple[float, DirichletCategorical]] = {}

    def epsilon(self, progress: float) -> float:
        return 0.0

    def planning_model(self, rewards: Moments) -> tuple[sparse.csr_array, Floats]:
        seen, counts = self.seen, self.seen.counts.copy()
        counts.sort_indices()
        size, outcomes = counts.shape[0], len(seen.states) + 1
        known = rewards.count >= _known_after(rewards.count)
        own = np.arange(size) // len(seen.actions)
        # A state that can't be acted in would stay optimistic for ever, and draw every plan to it.
        visited = np.flatnonzero(np.append(seen.rows.any(axis=1), seen.terminates))
        novelty = np.ones(size)
        novel = np.where(known, self.generator.choice(visited, size), own)
        for pair in np.flatnonzero(known).tolist():
            part = slice(counts.indptr[pair], counts.indptr[pair + 1])
            if self.beliefs.get(pair, (0,))[0] != rewards.count[pair]:
                self.beliefs[pair] = rewards.count[pair], _posterior(counts.data[part], outcomes)
            chances = self.beliefs[pair][1].rvs(random_state=self.generator)["p"]
            counts.data[part], novelty[pair] = chances[:-1], chances[-1]
        table = sparse.diags_array(known * 1.0) @ counts
        table += sparse.csr_array((novelty, (np.arange(size), novel)), counts.shape)
        typical = np.average(rewards.mean, weights=rewards.count)
        prior = NormalInverseGamma(loc=typical, strength=1.0, alpha=2.0, scale=0.25)
        means = prior.fit_statistic(rewards).rvs(random_state=self.generator)["mean"]
        return table, np.where(known, means, _OPTIMISTIC_REWARD)


def _known_after(tries: Floats) -> float:
    """Return the tries that end optimism. They keep rising, so bad luck rules no action out."""
    return _KNOWN + 2 * float(np.log1p(tries.mean()))


def _posterior(counts: Floats, outcomes: int) -> DirichletCategorical:
    """Return the posterior over the outcomes seen and, last, a draw from all outcomes."""
    labels = list(range(len(counts)))
    alpha = np.append(np.full(len(counts), 1 / outcomes), 1.0)
    return DirichletCategorical(alpha, [*labels, -1]).fit_statistic(LabelCounts(labels, counts))


LEARNERS: dict[str, type[Learner]] = {
    "posterior-sampling": PosteriorSampling,
    "model": EstimatedModel,
    "q-learning": QLearning,
}
