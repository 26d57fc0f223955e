"""Closed times, on which nothing sells: found from the past, as seen from each origin."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.forecasting.clock import UNLIKELY
from minrisk.forecasting.panel import Input, Panel, Steps
from minrisk.forecasting.windows import at, by_cycle, latest

_FEWEST = 3  # closed cycles in a row
MOST_FLAG_LEVELS = 4  # of a column that may say "closed"
_STRAY_SALES = 0.02  # on its closed rows, as a share of those that open rows would have


@dataclass(frozen=True, eq=False)
class Flag:
    """The `cells` on which a known column has one value, and where that `closes` a series."""

    name: str
    cells: Mask
    closes: Mask


@dataclass(frozen=True, eq=False)
class Closures:
    """What had been seen by the end of each tick.

    A series has `begun` with its first sale. `slots` says, for each season, that the series had
    long sold nothing at that place in it, as on Sundays. On a `shut` tick no series sold.
    """

    begun: Mask
    slots: dict[int, Mask]
    flags: list[Flag]
    shut: Mask
    year_before: Ints | None

    @classmethod
    def of(cls, panel: Panel, seasons: tuple[int, ...]) -> Self:
        """Find the closures of a panel."""
        sold, ticks = np.nan_to_num(panel.y) != 0, np.arange(panel.y.shape[1])
        begun = np.logical_or.accumulate(sold, axis=1)
        slots = {
            season: np.vstack([_idle(sold[b], begun[b], season) for b in panel.blocks])
            & panel.floored
            for season in seasons
        }
        counted = begun & panel.active & panel.floored & ~np.isnan(panel.y)
        for idle in slots.values():
            counted &= ~idle
        surprise = np.vstack([_surprise(sold[b], counted[b]) for b in panel.blocks])
        flags = [f for each in panel.inputs for f in _flags(each, panel, sold & counted, surprise)]
        shut = ~sold.any(axis=0) & (surprise.sum(axis=0) > UNLIKELY / 2)
        shut &= ticks - latest(sold.any(axis=0)[None])[0] <= panel.clock.patience
        dated = "weekday" in panel.clock.calendar(ticks[:1])
        return cls(begun, slots, flags, shut, panel.clock.year_before(ticks) if dated else None)

    def closed(self, steps: Steps) -> Mask:
        """Return which steps, as seen from their origins, will sell nothing."""
        series, last = steps.series, steps.origin - 1
        closed = ~self.begun[series, last]
        for season, idle in self.slots.items():
            closed |= at(idle, series, steps.same_slot(season), False)
        for flag in self.flags:
            closed |= flag.cells[series, steps.time] & flag.closes[series, last]
        if self.year_before is not None:  # the same date was shut in both of the last two years
            once = self.year_before[steps.time].clip(min=0)
            twice = self.year_before[once].clip(min=0)
            closed |= self.shut[once] & self.shut[twice] & (once <= last)
        return closed

    def open_values(self, y: Floats) -> Floats:
        """Return `y` without the zeros of closed times, which say nothing of demand."""
        closed = ~self.begun | self.shut
        for idle in self.slots.values():
            closed |= idle
        for flag in self.flags:
            closed |= flag.cells & flag.closes
        return np.where(closed & (y == 0), np.nan, y)


def _idle(sold: Mask, begun: Mask, season: int) -> Mask:
    """Whether a slot's run without sales is unlikely, by the other slots and by its own past."""
    width = sold.shape[1]
    own = by_cycle(sold, season, False)
    cycles, sales = by_cycle(begun, season, False).cumsum(axis=1), own.cumsum(axis=1)
    run = np.minimum(np.arange(own.shape[1])[:, None] - latest(own), cycles)
    run, cycles, sales = (each.reshape(len(sold), -1)[:, :width] for each in (run, cycles, sales))
    total = sold.cumsum(axis=1)
    since = np.maximum(np.arange(width) - run * season, 0)
    others = (total - np.take_along_axis(total, since, axis=1)) / (run * (season - 1) + 1)
    before = np.where(sales > 0, sales / (cycles - run + 1), 1)
    return (run >= _FEWEST) & (-np.log1p(-np.minimum(others, before)) * run > UNLIKELY)


def _surprise(sold: Mask, counted: Mask) -> Floats:
    """Minus the log of the chance of no sale in each cell, by its series' earlier cells."""
    zeros = counted & ~sold
    chance = (zeros.cumsum(axis=1) - zeros + 0.5) / (counted.cumsum(axis=1) - counted + 1)
    return np.where(counted, -np.log(chance), 0).astype(np.float32)


def _flags(column: Input, panel: Panel, sold: Mask, surprise: Floats) -> list[Flag]:
    levels = np.unique(column.values[~np.isnan(column.values) & column.known])
    if not 2 <= len(levels) <= MOST_FLAG_LEVELS:
        return []
    grid, found = column.on(panel.rows), []
    for level in levels:
        cells = grid == level
        seen = cells & (surprise > 0)
        sales, expected = sold & seen, -np.expm1(-surprise) * seen
        closes = sales.sum(axis=0).cumsum() < _STRAY_SALES * expected.sum(axis=0).cumsum()
        closes &= (surprise * (seen & ~sold)).sum(axis=0).cumsum() > UNLIKELY
        if (closes := closes & (seen.any(axis=0).cumsum() >= 2)).any():
            # One series among many may stay open, and its sales are then no strays.
            stray = np.maximum(_STRAY_SALES * expected.cumsum(axis=1), 1)
            found.append(Flag(column.name, cells, closes & (sales.cumsum(axis=1) <= stray)))
    return found
