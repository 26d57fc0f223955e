"""Knowing fitted rows in a table that was saved again with fewer decimals, or other labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.errors import listing
from minrisk.splits.keys import Keys, chance_of_a_tie, row_hashes
from minrisk.splits.matching import Overlap, more_than_twins
from minrisk.tables import Column, Table, canonical
from minrisk.tables.dates import DAY
from minrisk.tables.schema import RARE
from minrisk.tables.values import quantities
from minrisk.words import counted

_SPARE_BITS = 6  # about one new row in a hundred matches by chance
_ENOUGH = 20  # rows, to say that a column has none of its labels
_MOST_LABELS = 50


@dataclass(frozen=True, eq=False)
class Sketch:
    """The top `bits` of some rows' hashes, with their numbers rounded to `steps`."""

    columns: tuple[Column, ...]
    steps: dict[str, float]
    bits: int
    keys: Keys

    def knows(self, table: Table, hashes: Callable[..., Keys]) -> bool:
        """Whether more of the table's rows match than chance explains."""
        new = hashes(table, self.columns, self.steps) >> np.uint64(64 - self.bits)
        return more_than_twins(self.keys, new)


@dataclass(frozen=True, eq=False)
class Resaved:
    """A sketch so coarse that it outlasts rounding. It would also match a customer's later row,
    so it is consulted only where a table shows that it has lost digits or labels.

    `grains` has each number's usual last place, and the share of cells that were rounder.
    """

    columns: tuple[Column, ...]
    sketch: Sketch
    grains: dict[str, tuple[float, float]]
    labels: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, table: Table, columns: tuple[Column, ...]) -> Self:
        some = table.take(slice(None, None, len(table) // 5000 + 1))
        values = {column.name: canonical(some, column) for column in columns}
        grains, labels = {}, {}
        for column in columns:
            if not column.is_quantity:
                if column is not columns[-1] and (usual := _labels(values[column.name])):
                    labels[column.name] = usual
            elif len(places := _last_places(values[column.name], column)):
                middle = float(np.quantile(places, 0.5, method="higher"))
                grains[column.name] = middle, float(np.mean(places > middle))
        kept, steps = _coarsest(some, columns, values, len(table).bit_length() + _SPARE_BITS)
        sketch = Sketch(kept, steps, 64, np.sort(row_hashes(table, kept, steps)))
        return cls(columns, sketch, grains, labels)

    def check(self, table: Table, hashes: Callable[..., Keys]) -> None:
        """Refuse rows that seem new, if they are fitted ones in another form."""
        relabelled = [c for c in self.columns if self._relabelled(table, c)]
        if needed := [column.name for column in relabelled if column in self.sketch.columns]:
            raise Overlap(
                f"column {listing(needed[:1])} has none of the values that it was fitted with "
                f"({listing(self.labels[needed[0]], 3)}), so rows that the model learned from "
                "can't be told from new ones; spell them as before, or fit with --ignore on it"
            )
        changed = relabelled or any(self._rounded(table, column) for column in self.columns)
        if changed and self.sketch.knows(table, hashes):
            raise Overlap(
                f"many of these {counted(len(table), 'row')} are nearly the same as ones that the "
                "model learned from, as after rounding, float32 or a change of labels; give new "
                "rows only, or the original table as it was"
            )

    def _relabelled(self, table: Table, column: Column) -> bool:
        if column.name not in self.labels:
            return False
        filled = list(filter(None, canonical(table, column)))
        return len(filled) >= _ENOUGH and set(self.labels[column.name]).isdisjoint(filled)

    def _rounded(self, table: Table, column: Column) -> bool:
        if column.name not in self.grains:
            return False
        usual, share = self.grains[column.name]
        values = quantities(table, column).values
        places = _last_places(values, column)
        with np.errstate(over="ignore"):  # a float32 that was widened has digits it can't hold
            widened = (values.astype(np.float32) == values) & (values * 1024 % 1 > 0)
        if widened.mean() > 0.1:
            return True
        spread = np.sqrt(share * (1 - share) * len(places))
        return bool(np.sum(places > usual) > (share + 0.1) * len(places) + 3 * spread)


def _labels(keys: Array) -> tuple[str, ...]:
    """A column's labels, if a few of them cover nearly all of it."""
    names, counts = np.unique(list(filter(None, keys)), return_counts=True)
    common = counts >= RARE
    few = common.sum() <= _MOST_LABELS and counts[common].sum() >= 0.9 * counts.sum()
    return tuple(names[common].tolist()) if few else ()


def _unit(column: Column) -> float:
    return DAY if column.kind == "date" else 1.0


def _last_places(values: Floats, column: Column) -> Floats:
    """The power of ten of each value's last digit, or of its eighth. Dates are in days."""
    values = np.abs(values / _unit(column))
    values = values[values > 1e-290]
    last = np.floor(np.log10(values)) - 7
    digits = np.rint(values / 10.0**last).astype(np.int64)
    return last + np.sum(digits[:, None] % 10 ** np.arange(1, 8) == 0, axis=1)


def _coarsest(
    table: Table, columns: tuple[Column, ...], values: dict[str, Array], bits: float
) -> tuple[tuple[Column, ...], dict[str, float]]:
    """The columns and steps that tell 2**bits rows apart: numbers, and categories if need be.

    Steps are powers of ten, as roundings are. The widest is refined first, as it loses least.
    """

    @cache
    def told(column: Column, step: float = 0.0) -> float:
        """Bits, by how seldom two rows tie."""
        hashes = row_hashes(table, [column], {column.name: step})
        return float(-np.log2(chance_of_a_tie(np.unique(hashes, return_counts=True)[1])))

    kept = [c for c in columns if c.is_quantity or c is columns[-1]]
    steps: dict[str, float] = {}
    for column in kept:
        if column.is_quantity:
            distinct = np.unique(values[column.name] / _unit(column))
            if len(distinct := distinct[~np.isnan(distinct)]) > 1:
                span = np.ptp(np.quantile(distinct / 2, [0.1, 0.9]))
                steps[column.name] = _unit(column) * 10.0 ** int(np.floor(np.log10(2 * span)))
    has = {column: told(column, steps.get(column.name, 0.0)) for column in kept}
    while sum(has.values()) < bits:
        if finer := [c for c in kept if c.name in steps and has[c] < told(c) - 0.1]:
            column = max(finer, key=lambda c: steps[c.name] / _unit(c))
            steps[column.name] /= 10
        elif others := [c for c in columns if c not in has]:
            column = max(others, key=told)
        else:
            break
        has[column] = told(column, steps.get(column.name, 0.0))
    return tuple(has), steps
