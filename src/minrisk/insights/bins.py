"""Weighted means with their errors, over all rows or in bins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.splits.units import Units

FEWEST_ROWS = 5  # in any mean that is kept


def effective_count(units: Units) -> float:
    """Kish's (Σ w)² / Σ w², over groups: as many independent rows as these are surely worth."""
    totals = units.totals()
    return float(1 / np.sum((totals / totals.sum()) ** 2))


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows in order of x, in up to ten bins: each one's means, and the standard error of y's."""

    x: Floats
    y: Floats
    error: Floats
    rows: Ints
    effective_rows: Floats

    @classmethod
    def of(cls, x: Array, y: Array, units: Units) -> Self:
        bins = [(rows, units.take(rows)) for rows in _runs(x)]
        means, errors = np.transpose([own.mean_and_error(y[rows]) for rows, own in bins])
        return cls(
            np.array([np.average(x[rows], weights=own.weights) for rows, own in bins]),
            means,
            errors,
            np.array([len(rows) for rows, _ in bins]),
            np.array([effective_count(own) for _, own in bins]),
        )


def _runs(x: Array) -> list[Ints]:
    """Runs of about equal length. Equal values stay together, and no run is too short."""
    order = np.argsort(x, kind="stable")
    count = int(np.clip(len(x) // 25, 3, 10))
    last = x[order[np.arange(1, count) * len(x) // count - 1]]
    cuts = [0]
    for cut in np.searchsorted(x[order], last, side="right").tolist():
        if cuts[-1] + FEWEST_ROWS <= cut <= len(x) - FEWEST_ROWS:
            cuts.append(cut)
    return np.split(order, cuts[1:])
