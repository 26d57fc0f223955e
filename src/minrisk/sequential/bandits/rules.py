"""Three ways to choose among arms with no context."""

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
from minrisk.sequential.bandits.base import Bandit, best_of, draws_for, evenly, overall
from minrisk.sequential.bandits.beliefs import Beliefs, Worth

_FLAT = BetaBernoulli()


class Rule(Bandit, ABC):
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
        untried = self.rewards.count == 0
        if self.beliefs is not None and not self.beliefs.ready:
            return self.arms[evenly(untried | ~untried.any(), size, generator)]
        if untried.any() and not isinstance(self, Thompson):
            return self.arms[evenly(untried, size, generator)]
        return self.arms[self._choose(size, generator)]

    def update(self, arms: ArrayLike, rewards: ArrayLike) -> Self:
        """Learn from the arms played and what each paid, whoever chose them."""
        places, values = self._checked(arms, rewards)
        if self.beliefs is not None:
            self.beliefs.check(values)
        played = np.flatnonzero(self._record(places, values))
        if self.beliefs is not None and len(played):
            self.beliefs.update(places, values, played, self.rewards)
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
        top = np.flatnonzero(centres >= centres.max() - 1e-9 * np.ptp(centres))
        chosen = top[generator.integers(len(top), size=size)]
        exploring = np.flatnonzero(generator.random(size) < self.epsilon)
        chosen[exploring] = generator.integers(len(self.arms), size=len(exploring))
        return chosen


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
            errors = np.sqrt(np.maximum(self.rewards.variance, overall(self.rewards)[1] or 1) / n)
        else:
            errors = self.beliefs.draws(256, generator).std(axis=0)
        bonuses = self.width * errors * np.sqrt(2 * np.log(n.sum()))
        counts = _filled(centres - centres.max(), bonuses * np.sqrt(n), n, size, generator)
        return generator.permutation(np.repeat(np.arange(len(n)), counts))


class Thompson(Rule):
    """Each arm as often as it is likely to be the best. By default, rewards are 0 or 1."""

    beliefs: Beliefs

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
        winners = best_of(self.beliefs.draws(draws_for(size), generator), generator)
        return winners[generator.permutation(size) % len(winners)]


def _filled(
    means: Floats, scales: Floats, n: Floats, size: int, generator: np.random.Generator
) -> Ints:
    """Share out `size` plays so as to level the bounds, mean + scale / sqrt(n + plays)."""
    # The plays needed are convex in the level, so Newton's method climbs to it from below.
    level = np.max(means + scales / np.sqrt(n + size))
    for _ in range(100):
        needed = (scales / (level - means)) ** 2
        plays = np.maximum(needed - n, 0)
        if (excess := plays.sum() - size) < 0.5:
            break
        level += excess / (2 * needed / (level - means))[plays > 0].sum()
    counts = plays.astype(np.intp)
    for _ in range(size - counts.sum()):
        counts[best_of(means + scales / np.sqrt(n + counts), generator)] += 1
    return counts
