"""Hashes of rows and cells that depend on their values alone, however the table was saved.

Private files and watches hold these, so the arithmetic here is part of the file format.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints, Mask
from minrisk.labels import TRUTHS
from minrisk.tables import Column, Table, canonical
from minrisk.tables.cells import MARKERS, written
from minrisk.tables.sampling import scramble
from minrisk.tables.values import categories, quantities

Keys = NDArray[np.uint64]
Steps = Mapping[str, float]
"""The step that a column is rounded to, by its name."""

_ODD = np.uint64(0x9E3779B97F4A7C15)
_NOISE_BITS = 12  # of a float, which leaves 12 digits: the rest may be lost in a copy
_TAIL = 256  # characters of an ID


def no_keys() -> Keys:
    return np.zeros(0, np.uint64)


def text_hashes(table: Table, column: Column) -> Keys:
    """A hash of each category. True, false and a missing cell each have one, however spelt."""
    keys, codes = categories(table, table.find(column.name))
    same = TRUTHS | dict.fromkeys(["na", "none"], "")
    digests = (hashlib.sha256(same.get(key, key).encode()).digest()[:8] for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")[codes]


def _cell_bits(table: Table, column: Column, step: float | None) -> Keys:
    if not column.is_quantity:
        return text_hashes(table, column)
    values = quantities(table, column).values
    if step:
        with np.errstate(over="ignore"):
            values = np.round(values / step)
    bits = (values + 0.0).view(np.uint64)  # a copy, with one zero
    bits += np.uint64(1 << (_NOISE_BITS - 1))
    bits >>= np.uint64(_NOISE_BITS)
    bits[np.isnan(values)] = 1
    return bits


def row_hashes(
    table: Table, columns: Sequence[Column], steps: Steps | None = None, start: Keys | None = None
) -> Keys:
    """A hash of each row's cells in these columns, which goes on from any hashes in `start`."""
    total = np.ones(len(table), np.uint64) if start is None else start.copy()
    for column in columns:
        total ^= total >> np.uint64(29)
        total *= _ODD
        total += _cell_bits(table, column, (steps or {}).get(column.name))
    return scramble(total)


def row_codes(table: Table, columns: Sequence[Column]) -> Ints:
    """A number for each distinct row."""
    return np.unique(row_hashes(table, columns), return_inverse=True)[1]


def id_hashes(table: Table, name: str) -> Keys:
    """A hash of each cell, or 0 for a missing one. It is quick though every cell differs."""
    text = written(table.series(table.find(name))).fill_null("").str.normalize("NFC")
    text = text.str.strip_chars().str.to_lowercase().str.tail(_TAIL)
    text = text.str.replace(r"^0*([0-9]+)(\.0*)?$", "${1}")  # 007 and 7.0 are 7
    cells = text.cast(pl.Binary).to_numpy().astype("S")
    width = -(-cells.itemsize // 8)
    total = np.zeros(len(table), np.uint64)
    for word in cells.astype(f"S{8 * width}").view("<u8").reshape(-1, width).T:
        total = np.where(word > 0, scramble(total * _ODD + word), total)
    return np.where(text.is_in(["na", *MARKERS]).to_numpy(), np.uint64(0), total)


@dataclass(frozen=True)
class RowKey:
    """A row's identity: its inputs in the top `input_bits`, and the whole row in the others.

    `columns` are the inputs, then the target. Those other bits are 0 with no target, else odd.
    """

    columns: tuple[Column, ...]
    input_bits: int

    hash = staticmethod(row_hashes)

    @property
    def target_bits(self) -> np.uint64:
        return np.uint64(2 ** (64 - self.input_bits) - 1)

    def __call__(self, table: Table, labelled: Mask) -> Keys:
        inputs = self.hash(table, self.columns[:-1])
        return self.packed(inputs, self.hash(table, self.columns[-1:], start=inputs), labelled)

    def packed(self, inputs: Keys, rows: Keys, labelled: Mask) -> Keys:
        return self.inputs(inputs) | (rows & self.target_bits | np.uint64(1)) * labelled

    def inputs(self, keys: Keys) -> Keys:
        return keys & ~self.target_bits

    def labelled(self, keys: Keys) -> Mask:
        return (keys.astype(np.uint8) & 1).view(bool)


def chance_of_a_tie(counts: Ints) -> float:
    """The chance that two rows share a value, from how many have each. It is never quite 0."""
    n = float(counts.sum())
    return float((counts @ (counts - 1.0) + 1) / (n * (n - 1) + 1))


def chance_of_a_twin(table: Table, columns: Sequence[Column]) -> float:
    """About how often two rows would be identical, if the columns were independent."""
    chance = 1.0
    for column in columns:
        counts = np.unique(_cell_bits(table, column, None), return_counts=True)[1]
        ties = chance_of_a_tie(counts)
        if column.kind == "number" and len(counts) > len(table) / 5:
            ties = min(ties, _room_for_ties(canonical(table, column)))
        if (chance := chance * ties) < 1e-30:
            break
    return float(chance)


def _room_for_ties(values: Floats) -> float:
    """The chance of a tie that the numbers' digits allow: next to none for 0.7318204."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 10 or np.unique(values, return_counts=True)[1].max() > 10:
        return 1.0  # a common value, such as 0 or missing, ties whatever the others' digits
    gaps = np.diff(distinct)
    # In units of the least gap, and up to a float's own digits, so that nothing overflows.
    size, least = np.log10(gaps.min()), gaps.min()
    gaps = np.minimum(gaps, float(least) * 1e30) / least
    for step in 10.0 ** (np.floor(size + 4e-4) - size - np.arange(6)):
        if np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=0.01):
            break
    return float(10 * step / (np.median(gaps) * len(distinct)))
