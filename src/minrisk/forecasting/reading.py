"""From a table's rows to a panel, setting aside the series that can't be used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.forecasting.clock import HOUR, Clock
from minrisk.forecasting.panel import Panel
from minrisk.forecasting.times import Times
from minrisk.forecasting.windows import latest
from minrisk.tables import Table
from minrisk.tables.dates import DAY, YEAR
from minrisk.tables.values import categories
from minrisk.words import counted

FEWEST_STEPS = 8
_MOST_CELLS = 200_000_000
_ABSENT = ("auto", "zero", "missing")


@dataclass(eq=False)
class SeriesRows:
    """A table's rows by series and time, as they are being checked. `kept` are still in use.

    `skipped` has each series that was set aside, with the cause.
    """

    table: Table
    target: str
    names: list[str]
    times: Times
    codes: Ints
    y: Floats
    kept: Mask
    notes: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, target: str, time: str, names: Sequence[str]) -> Self:
        """Read the three roles, and set aside any series with a cell that can't be read."""
        codes = np.zeros(len(table), np.intp)
        for name in names:
            keys, own = categories(table, name)
            rank = np.argsort(np.argsort([key.zfill(30) if key.isdigit() else key for key in keys]))
            codes = np.unique(codes * len(keys) + rank[own], return_inverse=True)[1]
        parsed, times = table.select(table.source.numbers(target)[0]), Times.read(table, time)
        kept = np.ones(len(table), bool)
        rows = cls(table, target, list(names), times, codes, parsed.values.copy(), kept)
        if len(empty := np.flatnonzero(np.isnan(times.values) & np.isnan(rows.y))):
            kept[empty] = [bool(cell) for cell in table.take(empty).texts(time)]
            kept |= parsed.unreadable
        kind = "date" if times.dated else "number"
        rows.set_aside(np.isnan(times.values), rows.cell(time, f"is not a {kind}"))
        rows.set_aside(parsed.unreadable | np.isinf(rows.y), rows.cell(target, "is not a number"))
        return rows

    def label(self, row: int) -> str:
        """Return the name of a row's series."""
        return self.labels(np.array([row]))[0]

    def labels(self, rows: Ints) -> list[str]:
        """Return the names of these rows' series."""
        own = self.table.take(rows)
        cells = zip(*(own.texts(name) for name in self.names), strict=True)
        return [" / ".join(each) for each in cells] if self.names else [""] * len(rows)

    def when(self, row: int) -> str:
        """Return a row's time as it is written."""
        return self.table.take([row]).texts(self.times.name)[0]

    def cell(self, name: str, fault: str) -> Callable[[int], str]:
        """Return a function that words this fault of a row's cell."""
        return lambda row: (
            f"column {listing([name])}, {self.table.locate(row)}: "
            f"{listing(self.table.take([row]).texts(name))} {fault}"
        )

    def set_aside(self, bad: Mask, cause: Callable[[int], str]) -> None:
        """Leave out the series of the bad rows. If that is most series, the table is at fault."""
        if not len(rows := np.flatnonzero(bad & self.kept)):
            return
        series, first = np.unique(self.codes[rows], return_index=True)
        if 2 * len(series) > len(np.unique(self.codes[self.kept])):
            raise InputError(cause(int(rows[0])))
        self.skip(np.sort(rows[first]), cause)
        self.kept &= ~np.isin(self.codes, series)

    def skip(self, rows: Ints, cause: Callable[[int], str]) -> None:
        """Record that the series of these rows, one row each, get no forecast."""
        if len(rows):
            labels = self.labels(rows)
            self.skipped |= dict(zip(labels, map(cause, rows.tolist()), strict=True))
            self.notes.append(f"no forecast for {listing(labels, 3)}: {self.skipped[labels[0]]}")

    def panel(self, horizon: int | None, absent: str, summed: bool = False) -> Panel:
        """Return the series on their clock, with room for the future rows or `horizon` steps.

        The origin follows the last value. For steps to be `summed`, it is at the first future row.
        """
        if absent not in _ABSENT:
            raise no_such("reading of absent times", absent, _ABSENT)
        self._drop_far_times()
        values = self.times.values
        self._require(len(np.unique(values[self.kept & ~np.isnan(self.y)])), 0)
        clock = Clock.of(np.unique(values[self.kept]), self.times.dated)
        ticks = clock.ticks(np.where(self.kept, values, clock.times(np.zeros(1, np.intp))))
        self._refuse_repeats(clock, ticks)
        self._drop_stray_values(ticks, clock.patience)
        rows = np.flatnonzero(self.kept)
        known = rows[~np.isnan(self.y[rows])]
        self._require(len(np.unique(ticks[known])), 0)
        later = ticks[rows][ticks[rows] > ticks[known].max()]
        end = int(later.min() if len(later) else ticks[known].max() + 1)
        ahead = max(int(ticks[rows].max()) + 1 - end, 0)
        ahead = min(ahead, horizon or ahead) or horizon or 1
        self._require(end - int(ticks[known].min()), ahead)

        first = np.full(self.codes.max() + 1, end)
        np.minimum.at(first, self.codes[known], ticks[known])
        order = np.unique(self.codes[rows])
        order = order[np.argsort(first[order], kind="stable")]
        if len(order) * (end + ahead) > _MOST_CELLS:
            raise InputError(
                f"{len(order):,} series of {end:,} steps of a {clock.name} are too many to hold; "
                "forecast fewer series at a time, or give a shorter history"
            )
        place = np.zeros(len(first), np.intp)
        place[order] = np.arange(len(order))
        rows = rows[ticks[rows] < end + ahead]
        grid = np.full((len(order), end + ahead), -1, np.int32)
        grid[place[self.codes[rows]], ticks[rows]] = rows
        grid = grid[(grid >= 0).any(axis=1)]
        y = np.where(grid >= 0, self.y[grid], np.nan)
        self._read_absent(y[:, :end], grid[:, :end] < 0, absent, clock)
        if not summed:
            end = int(np.flatnonzero(~np.isnan(y).all(axis=0))[-1]) + 1
            self._require(end - int(ticks[known].min()), y.shape[1] - end)
            if gap := y.shape[1] - end - ahead:
                self.notes.append(
                    f"the horizon takes in {counted(gap, 'step')} between the last value and the "
                    "future rows, which get no decision"
                )
        return Panel(clock, y, grid, end, ())

    def _drop_stray_values(self, ticks: Ints, most: int) -> None:
        """Where most series' future rows start together, a few later values mustn't undo that."""
        rows = np.flatnonzero(self.kept)
        known = rows[~np.isnan(self.y[rows])]
        last, first_blank = np.full((2, self.codes.max() + 1), [[-1], [ticks.max() + 1]])
        np.maximum.at(last, self.codes[known], ticks[known])
        blank = rows[ticks[rows] > last[self.codes[rows]]]
        np.minimum.at(first_blank, self.codes[blank], ticks[blank])
        current = np.unique(self.codes[rows[ticks[rows] >= last.max()]])
        current = current[last[current] >= 0]
        starts = np.bincount(first_blank[current], minlength=1)
        stray = known[ticks[known] >= starts.argmax()]
        if (
            len(stray)
            and 2 * starts.max() > len(current)
            and np.bincount(self.codes[stray]).max() <= most
        ):
            fault = self.cell(self.target, "lies where most series have future rows")(int(stray[0]))
            self.notes.append(f"{fault}; {counted(len(stray), 'such value')} read as empty")
            self.y[stray] = np.nan

    def _require(self, steps: int, ahead: int) -> None:
        if steps < (needed := max(FEWEST_STEPS, ahead + 2)):
            far = f" {counted(ahead, 'step')} ahead" if needed > FEWEST_STEPS else ""
            raise InputError(
                f"too short a history: it has {counted(steps, 'step')} of "
                f"{listing([self.times.name])} with a target, and a forecast{far} needs {needed}"
            )

    def _drop_far_times(self) -> None:
        """A mistyped year would otherwise move the origin, and end every series."""
        values = self.times.values
        while len(times := np.unique(values[self.kept])) > FEWEST_STEPS:
            gaps = np.diff(times)
            few = max(len(times) // 100, 1)
            ends = np.r_[0:few, len(gaps) - few : len(gaps)]
            k = int(ends[gaps[ends].argmax()])
            if gaps[k] <= 20 * np.median(gaps) or gaps[k] <= 5 * np.delete(gaps, ends).max():
                return
            far = self.kept & (values <= times[k] if k < few else values > times[k])
            if far.sum() > max(self.kept.sum() // 200, 1):
                return
            fault = self.cell(self.times.name, "is far from all other times")(int(far.argmax()))
            self.notes.append(f"{fault}; {counted(far.sum(), 'such row')} left out")
            self.kept &= ~far

    def _refuse_repeats(self, clock: Clock, ticks: Ints) -> None:
        rows = np.flatnonzero(self.kept)
        keys = self.codes[rows] * (ticks.max() + 1) + ticks[rows]
        order = np.argsort(keys, kind="stable")
        again = np.flatnonzero(np.diff(keys[order]) == 0)
        earlier, later = rows[order[again]], rows[order[again + 1]]
        if len(again) and _clocks_went_back(clock, self.times.values[later], again):
            self.y[earlier] = (self.y[earlier] + self.y[later]) / 2
            if not np.any(self.y[np.setdiff1d(rows, earlier)] % 1 > 0):
                self.y[earlier] = np.round(self.y[earlier])
            self.kept[later] = False
            self.notes.append(
                f"{self.when(later[0])} comes twice, as when clocks go back; its mean was taken"
            )
            return
        twin = np.full(len(ticks), -1)
        twin[later] = earlier

        def cause(row: int) -> str:
            whose = f"{listing([self.label(row)])} at " if self.names else ""
            when = listing(dict.fromkeys([self.when(twin[row]), self.when(row)]))
            if self.times.values[row] != self.times.values[twin[row]]:
                when += ", which fall in one step"
            return (
                f"two rows for {whose}{when} ({self.table.locate(twin[row])} and "
                f"{self.table.locate(row)}); sum them, or name with --series every column that "
                "tells the series apart"
            )

        self.set_aside(twin >= 0, cause)

    def _read_absent(self, y: Floats, absent: Mask, reading: str, clock: Clock) -> None:
        """Fill in the times that have no row, from each series' first value on, and say how."""
        known = ~np.isnan(y)
        absent = absent & np.logical_or.accumulate(known, axis=1)
        if reading == "auto" and (outage := _outages(known.sum(axis=0) == 0, clock.patience)).any():
            absent &= ~outage
            steps = counted(outage.sum(), "step")
            self.notes.append(f"{steps} in long runs with no value at all were read as unknown")
        if not absent.any():
            return
        inner = absent & np.logical_or.accumulate(known[:, ::-1], axis=1)[:, ::-1]
        why = ""
        if reading == "auto":
            reading, why = _likely_reading(y, known, inner)
        if reading == "zero":
            y[absent] = 0
        if count := int((absent if reading == "zero" else inner).sum()):
            other = "missing" if reading == "zero" else "zero"
            self.notes.append(
                f"{counted(count, 'time')} with no row {'was' if count == 1 else 'were'} read as "
                f"{'0' if reading == 'zero' else 'unknown'}"
                + (f", since {why} (--absent {other} changes this)" if why else "")
            )

    def wanted(self, panel: Panel) -> tuple[Mask, Ints]:
        """Return the cells to decide, and each series' origin."""
        width, end = panel.y.shape[1], panel.end
        last = latest(panel.reported)[:, -1]
        blank = (panel.rows >= 0) & (np.arange(width) > last[:, None])
        some_row: Array = panel.rows.max(axis=1)
        origins = np.full(len(panel), end)
        if blank[:, end:].any():
            # A series whose future rows start a little before the others' has its own origin.
            start = blank.argmax(axis=1)
            early = blank.any(axis=1) & (start < end) & (latest(blank)[:, -1] - start < width - end)
            early &= last >= 0
            origins[early] = start[early]
            cells = blank & (np.arange(width) >= origins[:, None])
            self.skip(some_row[~cells.any(axis=1)], lambda _: "it has no future rows")
        else:
            cells = (np.arange(width) >= end) & panel.active[:, end, None]
            ended = np.flatnonzero(~cells.any(axis=1) & (last >= 0))
            self.skip(
                panel.rows[ended, last[ended]],
                lambda row: f"it has ended, with no value since {self.when(row)}",
            )
            self.skip(some_row[last < 0], lambda _: "too short a history: it has no value yet")
        if not cells[last >= 0].any():
            raise InputError("too short a history: no series with future rows has a value yet")
        return cells, origins


def _clocks_went_back(clock: Clock, times: Floats, places: Ints) -> bool:
    """Whether the repeats are one hour of one night a year, each given just twice."""
    times = np.unique(times)
    apart = np.diff(times)
    return bool(
        clock.unit == "seconds"
        and clock.step <= HOUR
        and np.all(times % DAY < 4 * HOUR)
        and np.all((apart < HOUR) | (apart > 0.9 * YEAR))
        and np.all(np.diff(places) > 1)
    )


def _outages(empty: Mask, patience: int) -> Mask:
    """Return the ticks of those runs without any value that are far longer than is usual."""
    run = np.cumsum(~empty)
    lengths = np.bincount(run, empty)
    usual = np.median(np.append(np.sort(lengths[lengths > 0])[:-1], 1))
    return empty & (lengths[run] > max(patience, 15 * usual))


def _likely_reading(y: Floats, known: Mask, absent: Mask) -> tuple[str, str]:
    """Return how absent times are best read, and why. A sales export leaves out its zeros."""
    gaps, values = absent.sum(axis=1), y[known]
    if np.sum(values == 0) > 0.05 * gaps.sum():
        return "missing", "other rows have a target of 0"
    if np.mean(values < 0) > 0.05:
        return "missing", "the target can be negative"
    sold, count = known & (y > 0), np.maximum(known.sum(axis=1), 1)
    least = np.where(sold, y, np.inf).min(axis=1)
    near = least <= np.where(sold, y, 0).sum(axis=1) / count / 4
    if not np.any(values % 1):
        near |= (least <= 2) | (gaps > count / 4)
    # Scattered zeros make many short gaps, where a fault in the records makes one long one.
    runs = np.sum(absent[:, 1:] & ~absent[:, :-1], axis=1)
    if runs[near].sum() > runs.sum() / 2:
        return "zero", "the table seems to leave out its zeros, as sales exports do"
    return "missing", "the target is never near 0"
