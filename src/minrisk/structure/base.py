"""What clusters and coordinates share: they place new rows, and save themselves."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.errors import InputError, no_such
from minrisk.passes import one_thread
from minrisk.structure.measurements import Measurements
from minrisk.tables import Table, read_table

_SURE = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class Structure(ABC):
    model: str
    rows: int
    measurements: Measurements
    sampled: int | None = field(default=None, kw_only=True)  # rows held, if not all were

    @property
    def columns(self) -> list[str]:
        return self.measurements.names

    @property
    def left_out(self) -> dict[str, str]:
        """Each column that was not used, and why."""
        return self.measurements.left_out

    @abstractmethod
    def place(self, values: Floats) -> dict[str, Array]:
        """The new columns, `log_density` last, for rows of measurements."""

    def decide(self, data: Any) -> Any:
        """The table, with each row's place and the `log_density` of the cells that it has."""
        return self.decided(read_table(data)).native()

    def decided(self, table: Table, notes: bool = True) -> Table:
        """Return what `decide` does, from and to minrisk's own kind of table."""
        values = self.measurements.read(table)
        if notes:
            self.measurements.note_gaps(table, values)
        with one_thread():
            new = self.place(values)
        new["log_density"][np.isnan(values).all(axis=1)] = np.nan
        return table.extended(new)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file of plain data, whole or not at all."""
        from minrisk import files

        files.save(path, self)


def check_choices(model: str, models: tuple[str, ...], k: int | None, seed: int) -> None:
    if model not in models:
        raise no_such("model", model, models)
    if k is not None and (not isinstance(k, Integral) or k < 1):
        raise InputError("k must be a whole number, 1 or more")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError("the seed must be a whole number from 0 to 4294967295")


def plausible(weights: Floats, chosen: int) -> list[int]:
    """The fewest sizes that hold nine tenths of the weight, and the chosen one."""
    order = np.argsort(-weights, kind="stable")
    enough = np.searchsorted(np.cumsum(weights[order]), _SURE) + 1
    return sorted({chosen, *order[:enough].tolist()})


def either(sizes: list[int]) -> str:
    """Return the sizes as text: `3`, `3 or 4`, `2, 3 or 5`, `2 to 6`."""
    if len(sizes) > 3:
        return f"{sizes[0]} to {sizes[-1]}"
    return " or ".join(filter(None, [", ".join(map(str, sizes[:-1])), str(sizes[-1])]))
