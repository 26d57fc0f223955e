"""Decisions with a little chance in them, so that their log can later be certified."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.tables.sampling import uniform


@dataclass(frozen=True)
class Exploration:
    """A `share` of the rows get an action at random."""

    share: float
    seed: int

    @classmethod
    def of(cls, share: float | None, seed: int | None) -> Self | None:
        """With no seed the draws are fresh, as they must be for batches to be independent."""
        if share is None:
            return None
        if not (isinstance(share, Real) and 0 < share <= 1):
            raise InputError(f"explore must be a share above 0 and at most 1, not {share!r}")
        if not (seed is None or (isinstance(seed, Integral) and seed >= 0)):
            raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
        return cls(float(share), int(np.random.default_rng(seed).integers(2**63)))

    def drawn(self, best: Ints, open_to: Mask, places: Ints) -> tuple[Ints, Floats]:
        """Each row's action, the `best` or any that is `open_to` it, and that action's chance."""
        own, counts = best[:, None] == np.arange(open_to.shape[1]), open_to.sum(axis=1)[:, None]
        chances = np.where(counts > 0, self.share * open_to / counts.clip(1), 0.0)
        chances += own * (1 - chances.sum(axis=1, keepdims=True))
        through = np.cumsum(chances, axis=1)
        taken = np.argmax(
            through > uniform(places, self.seed, 9)[:, None] * through[:, -1:], axis=1
        )
        return taken, chances[np.arange(len(best)), taken].round(12)
