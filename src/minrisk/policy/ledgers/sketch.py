"""Rows rounded and hashed so short that only an overlap of many rows shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from minrisk.arrays import Array, Mask
from minrisk.policy.ledgers.fingerprints import Prints, fingerprints
from minrisk.tables import Column, Table, canonical

_SPARE_BITS = 6  # about one new row in a hundred matches by chance


@dataclass(frozen=True, eq=False)
class Sketch:
    """It knows rows that have lost digits on the way, as in a float32 column."""

    columns: tuple[Column, ...]
    steps: dict[str, float]
    bits: int
    prints: Prints

    @classmethod
    def of(cls, table: Table, columns: tuple[Column, ...], copied: bool) -> Self:
        """With `copied`, a row's exact copies are not the work of chance, and count once."""
        table = distinct_rows(table, columns) if copied else table
        bits = len(table).bit_length() + _SPARE_BITS
        numbers = [column for column in columns if column.kind in ("number", "date")]
        # Coarse, but with far more possible rows than prints, so that no print names a row.
        digits = np.clip((bits + 6) / max(len(numbers), 1), 6, 16)
        steps = {}
        for column in numbers:
            values = np.unique(canonical(table, column))
            if len(values := values[~np.isnan(values)]) > 1:
                low, high = np.quantile(values / 4, [0.1, 0.9])
                # An odd multiple, so that round numbers don't lie on the edges of the steps.
                steps[column.name] = float(f"{(high - low) / 2**digits:.1e}") * np.sqrt(3)
        return cls.at(table, columns, steps, bits)

    @classmethod
    def at(
        cls, table: Table, columns: tuple[Column, ...], steps: dict[str, float], bits: int
    ) -> Self:
        prints = fingerprints(table, columns, steps) >> np.uint64(64 - bits)
        return cls(columns, steps, bits, np.sort(prints))

    def matches(self, table: Table) -> Mask:
        prints = fingerprints(table, self.columns, self.steps) >> np.uint64(64 - self.bits)
        return np.isin(prints, self.prints)

    def knows(self, table: Table) -> bool:
        return self.beyond_chance(int(self.matches(table).sum()), len(table))

    def beyond_chance(self, matches: int, rows: int) -> bool:
        return more_than_twins(np.unique(self.prints, return_counts=True)[1], matches, rows)


def distinct_rows(table: Table, columns: tuple[Column, ...]) -> Table:
    return table.take(np.unique(fingerprints(table, columns), return_index=True)[1])


def more_than_twins(counts: Array, matches: int, rows: int) -> bool:
    """A new row repeats an old one about as often as an old one repeats another.

    `counts` says how many old rows have each print.
    """
    twins, alone = int(counts[counts > 1].sum()), int(np.sum(counts == 1))
    # Fisher's exact test. Twins come in pairs, so there is half as much evidence as it seems.
    old = [-(-twins // 2), alone // 2]
    total = rows + sum(old)
    return bool(matches and stats.hypergeom.sf(matches - 1, total, matches + old[0], rows) < 1e-4)
