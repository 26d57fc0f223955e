"""One column of a table, as its distinct values and their counts."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, listing
from minrisk.families.rows import LabelCounts
from minrisk.models.density.bins import BITS, MOST_VALUES, Bins, Rounding
from minrisk.models.density.sample import grid_step
from minrisk.tables import Column, Parts, Table, infer_column
from minrisk.tables.cells import Cells
from minrisk.tables.counting import count_labels
from minrisk.tables.sampling import RowSample, sample_rows
from minrisk.tables.values import quantities
from minrisk.words import counted

_ENOUGH = 100  # cells, to tell what a column holds


class CountedColumn(NamedTuple):
    """A column's distinct values and counts. It has `bins` if each value stands for a range."""

    counts: LabelCounts
    numeric: bool
    notes: list[str]
    bins: Bins | None = None


def read_column(parts: Parts, name: str, size: int, seed: int) -> CountedColumn:
    """Every row is counted. With more than `size`, a sample tells what the column holds."""
    name, large = parts.first.find(name), len(parts) > size
    table = _sample(parts, name, size, seed) if large else parts.whole()
    column = infer_column(table, name)
    if column.kind not in ("number", "category"):
        kind = {"date": "holds dates", "empty": "is empty", "text": "holds free text"}.get(
            column.kind, "holds identifiers"
        )
        raise InputError(f"column {listing([name])} {kind}; give one of numbers or categories")
    if column.kind == "number":
        seen = _numbers(table, column, parts if large else None)
    elif large:
        found = count_labels(parts, table, name)
        seen = CountedColumn(LabelCounts(found.values, found.counts), False, found.notes)
    else:
        labels = table.labels(name)
        counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.values))
        seen = CountedColumn(
            LabelCounts(labels.values, counts.astype(float)), False, list(labels.notes)
        )
    missing = len(parts) - round(seen.counts.counts.sum())
    if missing == len(parts):
        raise InputError(f"column {listing([name])} is empty")
    if missing:
        seen.notes.append(f"left out {counted(missing, 'missing cell')} of {len(parts):,}")
    return seen


def _sample(parts: Parts, name: str, size: int, seed: int) -> Table:
    """Of a sparse column, the sample is drawn from the rows that have a cell."""
    table = sample_rows(parts, size, seed)
    if len(_filled(name, size, seed, table).table) < _ENOUGH:
        filled = parts.gather(partial(_filled, name, size, seed), "sampling").table
        return filled if len(filled) else table
    return table


def _filled(name: str, size: int, seed: int, table: Table) -> RowSample:
    cells = Cells.of(table.series(name))
    among = ~cells.missing(table.source.options.markers)[cells.codes]
    return RowSample.of(table, among, size, 1, seed)


class _Strays(NamedTuple):
    """The first few texts that are no numbers, and where the first is."""

    texts: list[str]
    where: str

    def merge(self, other: Self) -> Self:
        return type(self)(list(dict.fromkeys(self.texts + other.texts))[:3], self.where)


def _values(table: Table, column: Column) -> tuple[Floats, _Strays | None]:
    parsed = quantities(table, column)
    values, odd = parsed.values[~np.isnan(parsed.values)], table.take(parsed.unreadable)
    texts = list(dict.fromkeys(odd.texts(column.name)))
    return values, _Strays(texts, odd.locate(0)) if texts else None


def _binned(column: Column, rounding: Rounding, block: Table) -> tuple[Bins, _Strays | None]:
    values, strays = _values(block, column)
    return Bins.of(values, rounding), strays and strays.merge(strays)


def _numbers(table: Table, column: Column, parts: Parts | None) -> CountedColumn:
    (values, strays), bins, notes = _values(table, column), None, []
    counts: Array
    if parts is None:
        values, counts = np.unique(values, return_counts=True)
    else:
        bins, strays = parts.gather(partial(_binned, column, Rounding.of(values)), "counting")
        values, counts, bins = bins.lows, bins.counts, None if bins.exact else bins
    if bins is not None:
        values = bins.middles(grid_step(np.union1d(bins.lows, bins.highs), counts.sum()))
        notes.append(
            f"over {MOST_VALUES:,} distinct values: every row is counted, but rounded to about "
            f"{BITS} significant bits"
        )
    if not 1e-100 < (np.abs(values).max(initial=0) or 1) < 1e100:
        raise InputError(f"column {listing([column.name])} is too large or small: change its units")
    if strays:
        notes.append(f"{listing(strays.texts, 3)} read as missing (first on {strays.where})")
    return CountedColumn(LabelCounts(values.tolist(), counts.astype(float)), True, notes, bins)
