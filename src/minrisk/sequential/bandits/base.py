"""What every bandit shares: named arms, a seed, the rewards so far, and a file."""

import hashlib
import os
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, Mask
from minrisk.bounds.checks import whole
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, label_key, positions
from minrisk.statistics import Moments

_INCREMENT = 0x5851F42D4C957F2D14057B7EF767814F  # PCG's usual one


class Bandit:
    """A rule that chooses among `arms`, given as names or as their number.

    `rewards` has each arm's count, mean and scatter.

    Higher rewards are better. `update` takes them late or from a log, and refuses a bad batch
    whole. A `prior` from `minrisk.families` says what they are like: `BetaBernoulli` for 0 or 1,
    `GammaPoisson` for counts, `NormalInverseGamma` for any numbers, `DirichletCategorical` for
    stars, and so on. What it leaves open is set from all the arms' rewards. To value something
    other than the mean, pass `worth`, a function from the parameters to an arm's value; a bandit
    with one can't be saved.
    """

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
        from minrisk import files

        files.save(path, self)

    def _generator(self) -> np.random.Generator:
        """A fresh stream for each batch, so that the random state is two whole numbers."""
        self.batches += 1
        digest = hashlib.blake2b(b"%d %d" % (self.seed, self.batches), digest_size=16).digest()
        self._stream.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": {"state": int.from_bytes(digest, "little"), "inc": _INCREMENT},
            "has_uint32": 0,
            "uinteger": 0,
        }
        return self._stream

    @cached_property
    def _stream(self) -> np.random.Generator:
        """Return the one generator, kept since making it costs more than a small batch does."""
        return np.random.Generator(np.random.PCG64(0))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {arm: place for place, arm in enumerate(self.arms.tolist())}

    def _checked(self, arms: ArrayLike, rewards: ArrayLike) -> tuple[Ints, Floats]:
        named = arms if isinstance(arms, np.ndarray) else np.array(arms, dtype=object)
        named, values = named if named.ndim else named[None], finite(rewards, "rewards")
        if named.ndim != 1 or named.shape != values.shape:
            raise InputError(f"give one reward for each arm played: {values.size} for {named.size}")
        try:
            places = np.fromiter(map(self._places.__getitem__, named.tolist()), np.intp, len(named))
        except TypeError:
            raise InputError("the arms played must be one flat list of names") from None
        except KeyError:
            places = positions(named, self.arms)
            if places.min() < 0:
                raise no_such("arm", named[places.argmin()], self.arms) from None
        return places, values

    def _record(self, places: Ints, values: Floats) -> None:
        """Add the rewards to every arm's moments at once, as `Moments.merge` would."""
        before, k = self.rewards, len(self.arms)
        # Measured from one of the rewards, equal ones have no scatter whatever their offset.
        start = before.mean if np.count_nonzero(before.count) else np.full(k, values[0])
        count, gaps = before.count + np.bincount(places, minlength=k), values - start[places]
        step = np.bincount(places, gaps, k) / np.maximum(count, 1)
        gaps -= step[places]
        added = np.bincount(places, gaps * gaps, k) + before.count * step * step
        self.rewards = Moments(count, start + step, before.scatter + added)


def overall(arms: Moments) -> tuple[float, float]:
    """The mean and the variance of all the arms' rewards together."""
    count, gaps = max(arms.count.sum(), 1), arms.mean - arms.mean[0]
    step = arms.count.dot(gaps) / count
    gaps -= step
    return float(arms.mean[0] + step), float(arms.scatter.sum() + arms.count.dot(gaps**2)) / count


def finite(values: ArrayLike, what: str) -> Floats:
    try:
        numbers = np.array(values, dtype=float, copy=None, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if np.count_nonzero(np.isfinite(numbers)) < numbers.size:
        raise InputError(f"{what} must be finite: hold a row back until it is complete")
    return numbers


def evenly(among: Mask, size: int, generator: np.random.Generator) -> Ints:
    """Return a batch shared equally among the marked arms, in random order."""
    return generator.permutation(np.resize(generator.permutation(np.flatnonzero(among)), size))


def draws_for(size: int) -> int:
    """How many posterior draws a batch needs. In a large one, up to 16 choices share each.

    Every choice still follows the posterior exactly, so the batch's expected reward is the same.
    """
    return min(size, max(64, -(-size // 16)))
