"""A number for each row that depends on its values alone, however the table was saved.

Model files hold these, so the arithmetic here is part of the file format.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from minrisk.tables import Column, Table, canonical

Prints = NDArray[np.uint64]


def scramble(x: Prints) -> Prints:
    """SplitMix64's finaliser: every bit of the input moves every bit of the output."""
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def _cells(table: Table, columns: Sequence[Column]) -> Iterator[Prints]:
    for column in columns:
        values = canonical(table, column)
        if values.dtype != object:
            yield np.ascontiguousarray(values).view(np.uint64)
            continue
        digests = {v: hashlib.sha256((v or "").encode()).digest()[:8] for v in set(values)}
        yield np.frombuffer(b"".join(map(digests.__getitem__, values)), "<u8")


def fingerprints(table: Table, columns: Sequence[Column]) -> Prints:
    prints = np.ones(len(table), np.uint64)
    for cells in _cells(table, columns):
        prints = scramble(scramble(prints) + cells)
    return prints


def chance_of_a_twin(table: Table, columns: Sequence[Column]) -> float:
    """The chance that two rows are identical, if the columns were independent."""
    shares = (
        np.unique(cells, return_counts=True)[1] / len(table) for cells in _cells(table, columns)
    )
    return float(np.prod([share @ share for share in shares]))
