"""A number for each row that depends on its values alone, however the table was saved.

Model files hold these, so the arithmetic here is part of the file format.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints
from minrisk.tables import Column, Table, canonical
from minrisk.tables.sampling import scramble

Prints = NDArray[np.uint64]


def _cells(table: Table, columns: Sequence[Column], steps: Mapping[str, float]) -> Iterator[Prints]:
    for column in columns:
        values = canonical(table, column)
        if step := steps.get(column.name):
            with np.errstate(over="ignore"):
                values = np.where(np.isnan(values), np.nan, np.round(values / step) + 0.0)
        if values.dtype != object:
            yield np.ascontiguousarray(values).view(np.uint64)
            continue
        digests = {v: hashlib.sha256((v or "").encode()).digest()[:8] for v in set(values)}
        yield np.frombuffer(b"".join(map(digests.__getitem__, values)), "<u8")


def fingerprints(
    table: Table, columns: Sequence[Column], steps: Mapping[str, float] | None = None
) -> Prints:
    """A column named in `steps` is first rounded to its step."""
    prints = np.ones(len(table), np.uint64)
    for cells in _cells(table, columns, steps or {}):
        prints = scramble(scramble(prints) + cells)
    return prints


def chance_of_a_tie(counts: Ints) -> float:
    """That two rows share a value, from how many have each. It is never quite 0."""
    n = float(counts.sum())
    return float((counts @ (counts - 1.0) + 1) / (n * (n - 1) + 1))


def chance_of_a_twin(table: Table, columns: Sequence[Column]) -> float:
    """About how often two rows would be identical, if the columns were independent."""
    chance = 1.0
    for column, cells in zip(columns, _cells(table, columns, {}), strict=True):
        counts = np.unique(cells, return_counts=True)[1]
        ties = chance_of_a_tie(counts)
        if column.kind == "number" and len(counts) > len(table) / 5:
            ties = min(ties, _room_for_ties(cells.view(np.float64)))
        chance *= ties
    return float(chance)


def _room_for_ties(values: Floats) -> float:
    """The chance of a tie that the numbers' digits allow: next to none for 0.7318204."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 10 or np.unique(values, return_counts=True)[1].max() > 10:
        return 1.0  # a common value, such as 0 or missing, ties whatever the others' digits
    gaps = np.diff(distinct)
    for step in 10.0 ** np.arange(np.floor(np.log10(gaps.min() * 1.001)), -300, -1)[:6]:
        if np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=0.01):
            break
    return float(10 * step / (np.median(gaps) * len(distinct)))
