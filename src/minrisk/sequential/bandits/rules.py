"""Three ways to choose among arms with no context."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints
from minrisk.bounds.checks import whole
from minrisk.errors import InputError
from minrisk.families import BetaBernoulli, Conjugate
from minrisk.families.base import require_positive
from minrisk.sequential.bandits.base import Bandit, draws_for, evenly, overall
from minrisk.sequential.bandits.beliefs import Beliefs, Worth

_FLAT = BetaBernoulli()
_FEW_BOUNDS = 1500  # to rank so many costs less than to solve for their level


class Rule(Bandit, ABC):
    _tries_all_first = True

    def __init__(
        self, arms: int | Iterable[Any], prior: Conjugate | None, worth: Worth | None, seed: int
    ) -> None:
        super().__init__(arms, seed)
        if prior is None and worth is not None:
            raise InputError("worth= needs a prior")
        self.beliefs = None if prior is None else Beliefs(prior, len(self.arms), worth)

    @abstractmethod
    def _choose(self, size: int, generator: np.random.Generator) -> Ints: ...

    def choose(self, size: int = 1) -> Array:
        """The arms to play in the next batch."""
        size, generator = whole(size, "size", 1), self._generator()
        n = self.rewards.count
        unready = self.beliefs is not None and not self.beliefs.ready
        if unready or (self._tries_all_first and np.count_nonzero(n) < len(n)):
            return self.arms[evenly((n == 0) | n.all(), size, generator)]
        return self.arms[self._choose(size, generator)]

    def update(self, arms: ArrayLike, rewards: ArrayLike) -> Self:
        """Learn from the arms played and what each paid, whoever chose them."""
        places, values = self._checked(arms, rewards)
        if not len(values):
            return self
        if self.beliefs is not None:
            self.beliefs.check(values)
        self._record(places, values)
        if self.beliefs is not None:
            self.beliefs.update(places, values, self.rewards)
        return self

    def _centres(self) -> Floats:
        return self.rewards.mean if self.beliefs is None else self.beliefs.centres()


class EpsilonGreedy(Rule):
    """The arm with the best mean, or with chance `epsilon` any arm. With no prior, sample means."""

    def __init__(
        self,
        arms: int | Iterable[Any],
        prior: Conjugate | None = None,
        *,
        epsilon: float = 0.1,
        worth: Worth | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(arms, prior, worth, seed)
        if not 0 <= epsilon <= 1:
            raise InputError("epsilon must be from 0 to 1")
        self.epsilon = epsilon

    def _choose(self, size: int, generator: np.random.Generator) -> Ints:
        centres = self._centres()
        least, most = centres[centres.argmin()], centres[centres.argmax()]
        top = centres >= most - 1e-9 * (most - least)
        chances = top * ((1 - self.epsilon) / np.count_nonzero(top)) + self.epsilon / len(top)
        return chances[:-1].cumsum().searchsorted(generator.random(size), side="right")


class UCB(Rule):
    """The arm with the greatest mean + `width` * standard error * sqrt(2 log t), after t rewards.

    In a batch each choice narrows its arm's error as a reward would, so the batch spreads out.
    """

    def __init__(
        self,
        arms: int | Iterable[Any],
        prior: Conjugate | None = None,
        *,
        width: float = 1.0,
        worth: Worth | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(arms, prior, worth, seed)
        require_positive(width=width)
        self.width = width

    def _choose(self, size: int, generator: np.random.Generator) -> Ints:
        n, centres = self.rewards.count, self._centres()
        if self.beliefs is None:
            # An arm that has only paid 0 so far is not known to be steady.
            variances = np.maximum(self.rewards.scatter / n, overall(self.rewards)[1] or 1)
        else:
            variances = n * self.beliefs.draws(256, generator).var(axis=0)
        scales = np.sqrt(variances * (2 * self.width**2 * math.log(n.sum())))
        return _highest(centres - centres[0], scales, n, size, generator)


class Thompson(Rule):
    """Each arm as often as it is likely to be the best. By default, rewards are 0 or 1.

    In a large batch, up to 16 choices share a posterior draw, which leaves each one's chances
    unchanged.
    """

    beliefs: Beliefs
    _tries_all_first = False

    def __init__(
        self,
        arms: int | Iterable[Any],
        prior: Conjugate | None = None,
        *,
        worth: Worth | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(arms, _FLAT if prior is None else prior, worth, seed)

    def _choose(self, size: int, generator: np.random.Generator) -> Ints:
        draws = self.beliefs.draws(draws_for(size), generator)
        order = generator.permutation(len(self.arms))  # for ties
        winners = order[draws.take(order, axis=1).argmax(axis=1)]
        if size > len(winners):
            generator.shuffle(winners := winners.repeat(-(-size // len(winners))))
        return winners[:size]


def _highest(
    means: Floats, scales: Floats, n: Floats, size: int, generator: np.random.Generator
) -> Ints:
    """The arms of the `size` highest bounds, mean + scale / sqrt(n + plays), in random order."""
    k = len(n)
    sure, depth = _guaranteed_plays(means, scales, n, size)
    order = generator.permutation(k)  # for ties
    plays = (n + sure)[order] + np.arange(depth)[:, None]
    bounds = (means[order] + scales[order] / np.sqrt(plays)).ravel()
    certain = np.arange(k).repeat(sure)
    rest = np.argpartition(bounds, split := len(bounds) - (size - len(certain)))[split:]
    generator.shuffle(chosen := np.concatenate([certain, order[rest % k]]))
    return chosen


def _guaranteed_plays(means: Floats, scales: Floats, n: Floats, size: int) -> tuple[Any, int]:
    """Plays that each arm is sure of, and how many more any may get."""
    if size * len(n) <= _FEW_BOUNDS or size < 20:
        return 0, size
    # Newton's method on (Σ needed)^(-1/2), which is concave, climbs to the level from below.
    least = scales / np.sqrt(n + size) + 1e-300
    level = (means + least).max()
    for _ in range(100):
        gaps = np.maximum(level - means, least)
        needed = np.maximum((scales / gaps) ** 2, n)
        plays, active = needed - n, needed * (needed > n)
        if (excess := plays.sum() - size) < max(_FEW_BOUNDS / len(n) - 32, 32):
            break
        total = active.sum()
        level += total * (math.sqrt(total / (total - excess)) - 1) / (active / gaps).sum()
    if excess <= -1:  # the bounds have no width, so the best mean takes all
        plays, excess = size * (np.arange(len(n)) == means.argmax()), 0
    slack = int(excess) + min(len(n), 32)  # other arms round up at this one's cost
    return np.maximum(plays.astype(np.intp) - slack, 0), slack + 2
