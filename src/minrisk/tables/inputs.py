"""A table together with its encoding."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.tables.encoder import Encoded, Encoder
from minrisk.tables.table import Table


@dataclass(frozen=True, eq=False)
class Inputs:
    """A table as the models see it."""

    table: Table
    encoded: Encoded

    @classmethod
    def of(cls, table: Table, encoder: Encoder) -> Self:
        return cls(table, encoder.encode(table))

    def __len__(self) -> int:
        return len(self.encoded)

    def take(self, rows: Any) -> "Inputs":
        return Inputs(self.table.take(rows), self.encoded.take(rows))

    @cached_property
    def categorical(self) -> list[int]:
        return np.flatnonzero(self.encoded.categorical).tolist()

    def view(self, name: str) -> Floats:
        """`compact` has category codes and missing cells; `dense` is one-hot and filled in."""
        matrix = self.encoded.compact if name == "compact" else self.encoded.dense
        return matrix if matrix.shape[1] else np.zeros((len(self), 1))


class LazyInputs(Inputs):
    """Rows whose table is made only if something reads it."""

    def __init__(self, encoded: Encoded, make_table: Callable[[], Any]) -> None:
        vars(self).update(encoded=encoded, make_table=make_table)

    @cached_property
    def table(self) -> Table:
        return vars(self)["make_table"]()
