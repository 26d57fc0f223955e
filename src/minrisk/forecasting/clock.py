"""The regular steps on which a table's times lie, and the calendar that goes with them."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError
from minrisk.tables.dates import DAY, YEAR
from minrisk.words import figure

HOUR, WEEK = 3600.0, 7 * DAY
UNLIKELY = np.log(1e4)  # minus the log of a chance too small to be taken for chance
_SLIP = 0.15  # of a step: a change of clocks in days, or a holiday in weeks
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60.0, "second": 1.0}
_MONTHS = {1: "month", 3: "quarter", 12: "year"}
_MONDAY = 4 * DAY  # the first after 1970 began


@dataclass(frozen=True, eq=False)
class Clock:
    """Tick k is at `start` + k `step`, in numbers, seconds or months since 1970.

    Where `kept` is given, the steps of each week from `start` are counted only at those places,
    as business days are. A month's tick falls `within` seconds of its start, or of its end if
    that is negative.
    """

    unit: Literal["numbers", "seconds", "months"]
    start: float
    step: float
    kept: Ints | None = None
    within: float = 0.0

    @classmethod
    def of(cls, times: Floats, dated: bool) -> Self:
        """Find the clock of these distinct times, which are in order."""
        gap = _commonest(np.diff(times))
        if dated and gap > 27 * DAY and np.mean(np.diff(times) % WEEK == 0) < 0.9:
            months = _months(times)
            early, late = times - _seconds(months), times - _seconds(months + 1)
            within = _commonest(min(early, late, key=lambda each: len(np.unique(each))))
            start, step = _grid(np.unique(months))
            clock = cls("months", start, step, within=within)
        else:
            clock = cls("seconds" if dated else "numbers", *_grid(times))
        clock = clock._without_idle_slots(clock.ticks(times))
        if clock.ticks(times[-1:])[0] > 50 * len(times):
            raise InputError(
                "the times have no regular step; sum the rows by hour, day, week or month first"
            )
        return clock

    def _without_idle_slots(self, ticks: Ints) -> Self:
        """Drop the weekdays and the times of day that have no row, beyond chance."""
        if self.unit != "seconds" or self.step > DAY or DAY % self.step:
            return self
        daily = round(DAY / self.step)
        span, slots = int(ticks[-1]) + 1, np.arange(7 * daily)
        days = np.floor((self.times(slots) - _MONDAY) / DAY) % 7
        hours = np.isin(slots % daily, ticks % daily)
        weekdays = np.isin(days, days[ticks % len(slots)])
        filled = min(len(np.unique(ticks)) / (span * np.mean(hours & weekdays)), 0.999)
        kept = np.ones(len(slots), bool)
        for seen, period in ((hours, daily), (weekdays, len(slots))):
            if span >= 1.5 * period and -np.log1p(-filled) * span * np.mean(~seen) > UNLIKELY:
                kept &= seen
        return self if kept.all() else replace(self, kept=np.flatnonzero(kept))

    def ticks(self, times: Floats) -> Ints:
        """Return the nearest tick to each time."""
        values = _months(times) if self.unit == "months" else times
        steps = np.round((values - self.start) / self.step).astype(np.intp)
        if self.kept is None:
            return steps
        weeks, slot = np.divmod(steps, round(WEEK / self.step))
        return weeks * len(self.kept) + np.searchsorted(self.kept, slot)

    def times(self, ticks: Ints) -> Floats:
        """Return each tick's time, as a number or in seconds since 1970."""
        if self.kept is not None:
            weeks, place = np.divmod(ticks, len(self.kept))
            ticks = weeks * round(WEEK / self.step) + self.kept[place]
        values = self.start + self.step * ticks
        if self.unit != "months":
            return values
        first, following = _seconds(values), _seconds(values + 1)
        if self.within < 0:
            return following + self.within
        return np.minimum(first + self.within, following - DAY + self.within % DAY)

    @property
    def name(self) -> str:
        """The step in words, such as `day`, `business day` or `15 minutes`."""
        if self.unit == "numbers":
            return figure(self.step)
        if self.unit == "months":
            return _MONTHS.get(int(self.step), f"{self.step:.0f} months")
        word, size = next((u for u in _UNITS.items() if not self.step % u[1]), ("second", 1.0))
        name = word if self.step == size else f"{figure(self.step / size)} {word}s"
        if self.kept is None:
            return name
        days = np.unique(self.calendar(np.arange(len(self.kept)))["weekday"])
        business = self.step == DAY and days.tolist() == [0, 1, 2, 3, 4]
        return "business day" if business else f"{name}, at {len(self.kept)} times of the week"

    @property
    def seasons(self) -> tuple[int, ...]:
        """The calendar's cycles in steps, from the shortest. Beyond days, that is the year."""
        if self.unit == "numbers":
            return ()
        if self.unit == "months" or self.step > DAY:
            return (self.year,) if self.year > 1 else ()
        week = round(WEEK / self.step) if self.kept is None else len(self.kept)
        daily = round(DAY / self.step)
        day = daily if self.kept is None else len(np.unique(self.kept % daily))
        return tuple(sorted({day, week} - {1}))

    @property
    def year(self) -> int:
        """The steps in a year, taken as 52 weeks where a step is a week or less; 0 for none."""
        if self.unit != "seconds":
            return 0 if self.unit == "numbers" else round(12 / self.step)
        if self.kept is not None:
            return 52 * len(self.kept)
        return round((52 * WEEK if self.step <= WEEK else YEAR) / self.step)

    @property
    def patience(self) -> int:
        """The steps of silence that are no sign of an end: a fortnight, and at least three."""
        if self.unit == "seconds":
            return max(self.year // 26, 3)
        return 7 if self.unit == "numbers" else 3

    def year_before(self, ticks: Ints) -> Ints:
        """Return the tick of the same date a year earlier, which may be negative."""
        if self.unit != "seconds":
            return ticks - self.year
        times = self.times(ticks)
        months = _months(times)
        return self.ticks(times - _seconds(months) + _seconds(months - 12))

    def calendar(self, ticks: Ints) -> dict[str, Floats]:
        """Return each tick's place in those of the day, week, month and year that it can show."""
        if self.unit == "numbers":
            return {}
        times = self.times(ticks)
        months, step = (
            _months(times),
            self.step if self.unit == "seconds" else self.step * YEAR / 12,
        )
        places = {
            "hour": (times % DAY / HOUR, DAY),
            "weekday": (np.floor((times - _MONDAY) / DAY) % 7, WEEK),
            "day": (np.floor((times - _seconds(months)) / DAY), 28 * DAY),
            "year": ((times - _seconds(months - months % 12)) // DAY * DAY / YEAR, 360 * DAY),
        }
        return {name: values for name, (values, cycle) in places.items() if step < cycle}


def _months(seconds: Floats) -> Floats:
    return np.floor(seconds).astype("datetime64[s]").astype("datetime64[M]").astype(float)


def _seconds(months: Floats) -> Floats:
    return months.astype(np.int64).astype("datetime64[M]").astype("datetime64[s]").astype(float)


def _commonest(values: Array) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _grid(times: Floats) -> tuple[float, float]:
    """Return the start and the length of the longest step on which nearly all the times lie."""
    if len(gaps := np.diff(times)) == 0:
        return float(times[0]), 1.0
    usual = _commonest(gaps)
    if np.any(times % 1):  # rounded fractions, such as months as parts of a year
        usual = float(np.ptp(times) / np.round(gaps / usual).sum())
    # Stamps that wander, as a logger's do, are about a round step apart.
    rounded = [size * np.round(np.median(gaps) / size) for size in (DAY, HOUR, 60.0)]
    wandering = [step for step in rounded if step and np.mean(gaps == usual) < 0.5]
    for step in (*wandering, usual):
        phase = _commonest(np.round((times - times[0]) % step, 9))
        slip = np.abs((times - times[0] - phase + step / 2) % step - step / 2)
        if np.mean(slip <= _SLIP * step) >= 0.9 and np.mean(gaps < step / 2) <= 0.02:
            return float(times[0] + phase - step * np.round(phase / step)), float(step)
    whole = np.round(gaps).astype(np.int64)
    return float(times[0]), float(gaps.min() if np.any(times % 1) else np.gcd.reduce(whole))
