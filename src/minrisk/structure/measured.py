"""A table's measurements: all in memory, or a sample of them and passes over the rest."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from minrisk.arrays import Floats
from minrisk.statistics import Moments, Scaling
from minrisk.structure.measurements import Measurements
from minrisk.tables import Parts, Table
from minrisk.tables.sampling import sample_rows

T = TypeVar("T")
log = logging.getLogger("minrisk")

MOST_PASSES = 100


def rows_in_memory(parts: Parts, sample: int | None, seed: int) -> Table:
    """The rows to hold in memory: all, or a uniform sample of a large table."""
    size = parts.sample_size(sample)
    return parts.whole() if len(parts) <= size else sample_rows(parts, size, seed)


@dataclass(frozen=True, eq=False)
class Measured:
    """The rows that have some measurement. `table` and `X` are those held in memory.

    `scaling`, `count` and `cells` are of them all. `parts` is there if some are not held.
    """

    measurements: Measurements
    table: Table
    X: Floats
    scaling: Scaling
    count: int
    cells: int
    parts: Parts | None

    @classmethod
    def of(cls, parts: Parts, table: Table, measurements: Measurements) -> Self:
        own, X = measured_rows(measurements, table)
        if len(table) == len(parts):
            scaling, cells = Scaling.of(X, np.ones(len(X))), int(np.sum(~np.isnan(X)))
            return cls(measurements, own, X, scaling, len(X), cells, None)
        moments, count = parts.gather(partial(_column_moments, measurements), "measuring")
        scaling = Scaling(moments.mean, np.sqrt(np.where(moments.scatter, moments.variance, 1)))
        if parts.progress:
            parts.progress("fitting the sample", 0, 1)
        return cls(measurements, own, X, scaling, count, int(moments.count.sum()), parts)

    def gather(self, work: Callable[[Floats], T], step: str) -> T:
        """The merged results for every block of rows, in the columns' own units."""
        if self.parts is None:
            return work(self.X)
        return self.parts.gather(partial(_apply, work, self.measurements), step)


def measured_rows(measurements: Measurements, table: Table) -> tuple[Table, Floats]:
    values = measurements.read(table)
    kept = ~np.isnan(values).all(axis=1)
    return (table, values) if kept.all() else (table.take(kept), values[kept])


def note_not_converged(method: str) -> None:
    log.warning("%s was still moving a little after %d passes, and stopped", method, MOST_PASSES)


def _apply(work: Callable[[Floats], Any], measurements: Measurements, block: Table) -> Any:
    X = measured_rows(measurements, block)[1]
    return work(X) if len(X) else None


def _column_moments(measurements: Measurements, block: Table) -> tuple[Moments, int]:
    values = measurements.read(block)
    measurements.note_gaps(block, values)
    return Moments.of(values, diagonal=True), int(np.sum(~np.isnan(values).all(axis=1)))
