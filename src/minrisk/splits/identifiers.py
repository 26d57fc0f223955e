"""Knowing fitted rows by an ID column, however their other cells have been edited."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from minrisk.arrays import Mask
from minrisk.splits.keys import Keys, id_hashes, no_keys, text_hashes
from minrisk.tables import Column, Table
from minrisk.tables.names import ID, name_words
from minrisk.tables.values import quantities

_TRAITS = 16  # the low bits of a key
_LOW = np.uint64(2**_TRAITS - 1)


def find_identifier(table: Table, columns: list[Column]) -> str | None:
    """An identifier or an index among these columns, in which every row has a value of its own."""
    names = [c.name for c in columns if c.kind in ("identifier", "text") or table.is_index(c.name)]
    for name in sorted(names, key=lambda name: not ID.fullmatch(name_words(name))):
        if len(np.unique(hashes := id_hashes(table, name))) == len(table) and hashes.all():
            return name
    return None


@dataclass(frozen=True, eq=False)
class Identifiers:
    """The fitted rows' IDs, sorted. Each key also has a bit for each of the row's `traits`.

    The traits tell an edited row from another that has the same number in a new file. A number's
    bit says which side of its median it is on.
    """

    column: str
    declared: bool
    traits: tuple[Column, ...]
    medians: dict[str, float]
    keys: Keys = field(default_factory=no_keys)

    @classmethod
    def of(cls, table: Table, column: str, declared: bool, inputs: tuple[Column, ...]) -> Self:
        numbers = [trait for trait in inputs[:_TRAITS] if trait.is_quantity]
        medians = {c.name: float(np.nanmedian(quantities(table, c).values)) for c in numbers}
        return cls(column, declared, inputs[:_TRAITS], medians)

    def read(self, table: Table) -> Keys:
        """Each row's key. A table need not have a column that was only found."""
        if not (self.declared or table.match(self.column)):
            return np.zeros(len(table), np.uint64)
        keys = id_hashes(table, self.column) & ~_LOW
        for place, trait in enumerate(self.traits):
            if trait.name in self.medians:
                bit = quantities(table, trait).values > self.medians[trait.name]
            else:
                bit = text_hashes(table, trait) % 2 == 1
            keys |= bit.astype(np.uint64) << np.uint64(place)
        return keys

    def match(self, keys: Keys, among: Mask) -> tuple[Mask, bool]:
        """Which of these rows have a fitted ID, and whether the IDs can be relied on."""
        if not len(self.keys):
            return np.zeros(len(keys), bool), False
        old = self.keys[np.searchsorted(self.keys, keys & ~_LOW).clip(max=len(self.keys) - 1)]
        found = among & (old ^ keys <= _LOW) & (keys > _LOW)
        if self.declared or not found.any():
            return found, self.declared
        others = np.random.default_rng(0).choice(self.keys, found.sum())
        apart, by_chance = (
            np.bitwise_count((each ^ keys[found]) & _LOW).sum() for each in (old[found], others)
        )
        alike = 2 * int(apart) < by_chance
        # Numbers that start again in each file match in bulk, and their rows are unrelated.
        restarted = not alike and found.sum() >= max(min(among.sum(), len(self.keys)) / 2, 5)
        return found & (not restarted), bool(alike and by_chance >= 20)
