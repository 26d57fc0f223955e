"""The labels in a column of a large table, with every row counted."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.tables.classes import read_labels
from minrisk.tables.frames import to_series
from minrisk.tables.parts import Parts
from minrisk.tables.table import Table

MOST_LABELS = 200_000


@dataclass(frozen=True, eq=False)
class Counted:
    """As `Labels`, with each label's count, and the code of each cell as it is written."""

    name: str
    by_cell: dict[Any, int]
    values: list[Any]
    counts: Floats
    notes: list[str]

    def codes(self, block: Table) -> Ints:
        return np.array([self.by_cell[cell] for cell in _cells(block, self.name)], np.intp)


def count_labels(parts: Parts, sample: Table, name: str) -> Counted:
    """Cells are counted as written. What they mean is then settled once, beside the sample."""
    seen = parts.gather(partial(_Cells.of, name), "counting").counts
    frame = sample.source.frame[np.append(sample.rows, np.zeros(len(seen), np.intp))]
    frame = frame.with_columns(to_series(name, [*_cells(sample, name), *seen]))
    labels = read_labels(replace(sample.source, frame=frame), name, np.arange(len(frame)), False)
    codes = labels.codes[len(sample) :]
    counts = np.bincount(codes + 1, list(seen.values()), len(labels.values) + 1)[1:].astype(float)
    by_cell = dict(zip(seen, codes.tolist(), strict=True))
    return Counted(name, by_cell, labels.values, counts, list(labels.notes))


def _cells(table: Table, name: str) -> list[Any]:
    series = table.series(name)
    return (series.fill_nan(None) if series.dtype.is_float() else series).to_list()


@dataclass(frozen=True, eq=False)
class _Cells:
    name: str
    counts: Counter[Any]

    def __post_init__(self) -> None:
        if len(self.counts) > MOST_LABELS:
            raise InputError(f"column {listing([self.name])} has over {MOST_LABELS:,} categories")

    @classmethod
    def of(cls, name: str, block: Table) -> Self:
        return cls(name, Counter(_cells(block, name)))

    def merge(self, other: Self) -> Self:
        return type(self)(self.name, self.counts + other.counts)
