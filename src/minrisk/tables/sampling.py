"""Random draws that depend on a row's place in its table, and not on how the table is cut up."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Array, Floats, Mask
from minrisk.tables.parts import Parts
from minrisk.tables.table import Table, joined


def scramble(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser: every bit of the input moves every bit of the output."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def uniform(keys: Array, seed: int, use: int) -> Floats:
    """For each whole-number key, a draw from [0, 1): SplitMix64's stream, read at that place."""
    start = scramble(scramble(np.array([seed % 2**64], np.uint64)) + np.uint64(use))
    bits = scramble(keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + start)
    return (bits >> np.uint64(11)).view(np.int64).astype(np.float64) * 2.0**-53


@dataclass(frozen=True, eq=False)
class RowSample:
    """The `size` rows with the least draws, in the table's order: a uniform sample."""

    table: Table
    draws: Floats
    size: int

    @classmethod
    def of(cls, table: Table, among: Mask | bool, size: int, share: float, seed: int) -> Self:
        """`share` is at least that of the table's rows which the sample may need."""
        draws = uniform(table.places, seed, 0)
        rows = np.flatnonzero((draws < share) & among)
        return cls(table.take(rows).block(0, len(rows)), draws[rows], size)._trimmed()

    def merge(self, other: Self) -> Self:
        table = joined([self.table, other.table])
        return type(self)(table, np.append(self.draws, other.draws), self.size)._trimmed()

    def _trimmed(self) -> Self:
        if len(self.draws) <= self.size:
            return self
        rows = np.sort(np.argpartition(self.draws, self.size)[: self.size])
        return type(self)(self.table.take(rows).block(0, self.size), self.draws[rows], self.size)


def needed_share(size: int, rows: float) -> float:
    """The share of so many rows that all but surely holds `size` of them."""
    return (size + 6 * size**0.5) / max(rows, 1)


def sample_rows(parts: Parts, size: int, seed: int) -> Table:
    """A uniform sample of the table's rows, in one pass."""
    share = needed_share(size, len(parts))
    work = partial(RowSample.of, among=True, size=size, share=share, seed=seed)
    return parts.gather(work, "sampling").table
