"""What every bandit shares: named arms, a seed, the rewards so far, and a file."""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk import storage
from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.bounds.checks import whole
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, label_key, positions
from minrisk.statistics import Moments


class Bandit:
    """`arms` are names, or their number. `rewards` has each arm's count, mean and scatter."""

    def __init__(self, arms: int | Iterable[Any], seed: int) -> None:
        if isinstance(arms, str):
            arms = [arms]
        if not isinstance(arms, Iterable):
            arms = range(whole(arms, "the number of arms", 2))
        self.arms = label_array(arms)
        if not 2 <= len(self.arms) == len(set(map(label_key, self.arms))):
            raise InputError(f"a bandit needs two or more different arms, not {listing(self.arms)}")
        self.seed, self.batches = whole(seed, "seed", 0), 0
        self.rewards = Moments(*np.zeros((3, len(self.arms))))

    def save(self, path: str | os.PathLike[str]) -> None:
        """`minrisk.load` gives a bandit that goes on exactly as this one would."""
        from minrisk.sequential.stored import sequential_types

        storage.save(path, self, sequential_types())

    def _generator(self) -> np.random.Generator:
        """A fresh stream for each batch, so that the random state is two whole numbers."""
        self.batches += 1
        return np.random.default_rng((self.seed, self.batches))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {arm: place for place, arm in enumerate(self.arms.tolist())}

    def _checked(self, arms: ArrayLike, rewards: ArrayLike) -> tuple[Ints, Floats]:
        named = arms if isinstance(arms, np.ndarray) else np.array(arms, dtype=object)
        named, values = np.atleast_1d(named), finite(rewards, "rewards")
        if named.ndim != 1 or named.shape != values.shape:
            raise InputError(f"give one reward for each arm played: {values.size} for {named.size}")
        try:
            places = np.fromiter(map(self._places.__getitem__, named.tolist()), np.intp, len(named))
        except KeyError:
            places = positions(named, self.arms)
            if places.min() < 0:
                raise no_such("arm", named[places.argmin()], self.arms) from None
        return places, values

    def _record(self, places: Ints, values: Floats) -> Mask:
        """Add the rewards, and say which arms had any."""
        batch = by_arm(places, values, len(self.arms))
        self.rewards = self.rewards.merge(batch)
        return batch.count > 0


def by_arm(places: Ints, values: Floats, arms: int) -> Moments:
    origin = values[0] if len(values) else 0.0
    count, shifted = np.bincount(places, minlength=arms).astype(float), values - origin
    mean = np.bincount(places, shifted, arms) / np.maximum(count, 1)
    scatter = np.bincount(places, (shifted - mean[places]) ** 2, arms).astype(float)
    return Moments(count, origin + mean, scatter)


def overall(arms: Moments) -> tuple[float, float]:
    """The mean and the variance of all the arms' rewards together."""
    count, origin = max(arms.count.sum(), 1), arms.mean[arms.count.argmax()]
    mean = origin + arms.count @ (arms.mean - origin) / count
    return float(mean), float(arms.scatter.sum() + arms.count @ (arms.mean - mean) ** 2) / count


def finite(values: ArrayLike, what: str) -> Floats:
    try:
        numbers = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{what} must be finite: hold a row back until it is complete")
    return numbers


def evenly(among: Mask, size: int, generator: np.random.Generator) -> Ints:
    """Equal shares of a batch, in random order."""
    return generator.permutation(np.resize(generator.permutation(np.flatnonzero(among)), size))


def draws_for(size: int) -> int:
    """How many posterior draws a batch needs. In a large one, up to 16 choices share each.

    Every choice still follows the posterior exactly, so the batch's expected reward is the same.
    """
    return min(size, max(64, -(-size // 16)))


def best_of(values: Array, generator: np.random.Generator) -> Ints:
    """The place of the greatest along the last axis. Ties go by a random order of the arms."""
    order = generator.permutation(values.shape[-1])
    return order[values[..., order].argmax(axis=-1)]
