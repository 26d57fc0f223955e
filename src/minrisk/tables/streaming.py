"""Passes over a table, whether it is in memory or in parts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from minrisk.arrays import Array
from minrisk.tables.parts import Parts
from minrisk.tables.table import Table

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class OnePart:
    """A table in memory, with the passes of `Parts`. They all share its parsed columns."""

    first: Table

    def __len__(self) -> int:
        return len(self.first)

    def map(self, work: Callable[[Table], T], step: str) -> Iterator[T]:
        yield work(self.first)

    def gather(self, work: Callable[[Table], T], step: str) -> T:
        return work(self.first)


Stream = Parts | OnePart
"""A table whose rows have the places 0, 1, 2 and so on."""


def stream(parts: Parts, most: float) -> Stream:
    """The table as one part in memory, if it has at most `most` rows."""
    if len(parts) > most:
        return parts
    table = parts.whole()
    if not np.array_equal(table.places, np.arange(len(table))):
        places = np.zeros(len(table.source.frame), np.intp)
        places[table.rows] = np.arange(len(table))
        table = replace(table, source=replace(table.source, places=places))
    return OnePart(table)


class RowArrays(dict[str, list[Array]]):
    """Named arrays with an entry for each row. Those of a table's parts merge end to end."""

    @classmethod
    def of(cls, arrays: dict[str, Array]) -> "RowArrays":
        return cls({name: [values] for name, values in arrays.items()})

    def merge(self, other: "RowArrays") -> "RowArrays":
        return RowArrays({name: [*blocks, *other[name]] for name, blocks in self.items()})

    def joined(self) -> dict[str, Array]:
        """The whole arrays. The blocks are let go, so that memory holds one array twice at most."""
        return {name: np.concatenate(self.pop(name)) for name in list(self)}
