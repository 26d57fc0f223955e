"""A table's series side by side on one clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.forecasting.clock import UNLIKELY, Clock
from minrisk.forecasting.windows import latest

_CELLS = 500_000  # in a block


class Steps(NamedTuple):
    """Forecasts to make: each is of a `series` at a `time`, from the values before `origin`."""

    series: Ints
    origin: Ints
    time: Ints

    @classmethod
    def after(cls, series: Ints, origins: Ints, horizon: int) -> Self:
        """Return the next `horizon` steps of each series from its origin, one run after another."""
        times = (origins[:, None] + np.arange(horizon)).ravel()
        return cls(np.repeat(series, horizon), np.repeat(origins, horizon), times)

    @property
    def ahead(self) -> Ints:
        """How far ahead each is, from 1."""
        return self.time - self.origin + 1

    def same_slot(self, season: int) -> Ints:
        """Return the last tick before the origin that is whole seasons before the time."""
        return self.time - season * -(-self.ahead // season)

    def take(self, rows: Array | slice) -> Self:
        """Return some of the steps."""
        return type(self)(*(values[rows] for values in self))


@dataclass(frozen=True, eq=False)
class Input:
    """A column by the table's rows: numbers, or the codes of so many `levels`. NaN is missing.

    A `known` one is given ahead of time. `by_time` has its value at each tick if all the series
    share it, and `always` says that a blank cell is only a value not written down. It reads as
    missing on the `hidden` cells of the panel.
    """

    name: str
    values: Floats
    known: bool
    levels: int = 0
    by_time: Floats | None = None
    always: bool = True
    hidden: Mask | None = None

    def on(self, rows: Array, block: slice = slice(None)) -> Floats:
        """Return the values on a block of the panel's grid of rows, with gaps filled from the past.

        An export that leaves out days with no sales would otherwise give the target away.
        """
        rows = rows[block]
        grid = np.where(rows >= 0, self.values[rows], np.nan)
        if self.by_time is not None:
            grid = np.where(rows >= 0, grid, self.by_time)
        given = ~np.isnan(grid) if self.always else (rows >= 0) | ~np.isnan(grid)
        grid = np.take_along_axis(grid, latest(given).clip(min=0), axis=1)
        return grid if self.hidden is None else np.where(self.hidden[block], np.nan, grid)


@dataclass(frozen=True, eq=False)
class Panel:
    """Series down and ticks across. `y` is NaN where unknown, as it is from tick `end` on.

    `rows` has each cell's row in the table, or -1. Series are in the order of their first ticks,
    so that the past keeps its places as the table grows.
    """

    clock: Clock
    y: Floats
    rows: Array
    end: int
    inputs: tuple[Input, ...]

    def __len__(self) -> int:
        return len(self.y)

    @property
    def horizon(self) -> int:
        """The steps that lie ahead."""
        return self.y.shape[1] - self.end

    @cached_property
    def reported(self) -> Mask:
        """The cells whose value is in the table."""
        return (self.rows >= 0) & ~np.isnan(self.y)

    @cached_property
    def active(self) -> Mask:
        """Whether each series, seen from each origin, has begun and has not ended.

        It has ended after a silence that is longer than any before, and unlikely at its rate.
        """
        active, ticks = np.zeros(self.y.shape, bool), np.arange(self.y.shape[1])
        for block in self.blocks:
            seen = self.reported[block]
            last, count = latest(seen), seen.cumsum(axis=1)
            silence = np.where(last >= 0, ticks - last, 0)
            longest = np.take_along_axis(np.maximum.accumulate(silence, 1), last.clip(min=0), 1)
            rate = count / (np.maximum(last - seen.argmax(axis=1)[:, None], 0) + 2)
            ended = silence > np.maximum(longest, self.clock.patience)
            ended &= -np.log1p(-rate) * silence > UNLIKELY
            active[block, 1:] = ((count > 0) & ~ended)[:, :-1]
        return active

    @cached_property
    def floored(self) -> Mask:
        """Whether each series, seen from each origin, stays at 0 or above, but for rare returns."""
        floored, ticks = np.ones(self.y.shape, bool), np.arange(self.y.shape[1] - 1)
        for block in self.blocks:
            y = self.y[block, :-1]
            below, above = (np.cumsum(np.where(s > 0, s, 0), axis=1) for s in (-y, y))
            # Returns come singly, where a signed series stays below 0 for a while.
            runs = np.cumsum((y < 0) & (np.roll(y, 1, axis=1) < 0) & (ticks > 0), axis=1)
            floored[block, 1:] = (below <= 0.02 * above) & (300 * runs <= ticks)
        return floored

    @cached_property
    def whole(self) -> Mask:
        """Whether each series, seen from each origin, has been whole numbers."""
        whole = np.ones(self.y.shape, bool)
        other = (self.y % 1 > 0) | (np.abs(self.y) > 2.0**50)  # where every float is whole
        whole[:, 1:] = ~np.logical_or.accumulate(other[:, :-1], axis=1)
        return whole

    @property
    def blocks(self) -> list[slice]:
        """Runs of series that are worked on at once, so that memory stays small."""
        size = max(_CELLS // self.y.shape[1], 1)
        return [slice(start, min(start + size, len(self))) for start in range(0, len(self), size)]
