"""What the global models read for each forecast, from before its origin and in its own units."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.forecasting.closures import Closures
from minrisk.forecasting.panel import Input, Panel, Steps
from minrisk.forecasting.windows import (
    Sums,
    at,
    by_cycle,
    fading,
    latest,
    ratio,
    row_mean,
    row_quantiles,
    steady,
)
from minrisk.passes import each

_LIMIT = 30.0  # in standard deviations, for any feature
_MOST_DUMMIES = 12
_MOST_NAMED = 100  # series, for the trees to tell them apart


class Feature(NamedTuple):
    """A column that is read by the "line", the "trees" or "both".

    Only the trees read a "category", or a "raw" column, which is in the table's own units.
    """

    use: str
    values: Array


@dataclass(frozen=True, eq=False)
class Examples:
    """Forecasts to make or to learn from. `X` and the models' targets are in units of `scale`.

    `level` is a rolling mean, measured from the `smoothed` forecast, whose variance is `growth`
    times one step's. `repeated` is seasonal naive without outliers and closures, and `naive` with
    them. `seen` counts the values so far. The first column of `X` is the step ahead.
    """

    X: Array
    smoothed: Floats
    level: Floats
    scale: Floats
    growth: Floats
    repeated: Floats
    naive: Floats
    naive_sd: Floats
    seen: Floats
    closed: Mask
    uses: tuple[str, ...]

    def take(self, rows: Any) -> Self:
        """Return some of the examples."""
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)[:-1]})

    @classmethod
    def of(cls, panel: Panel, steps: Steps, seasons: tuple[int, ...]) -> Self:
        """Work out the examples for these steps, a block of series at a time."""
        from minrisk.forecasting.smoothing import smooth  # Numba loads only when it is needed

        closures = Closures.of(panel, seasons)
        y, order = closures.open_values(panel.y), np.argsort(steps.series, kind="stable")
        ends = np.searchsorted(steps.series[order], [block.stop for block in panel.blocks])
        places = np.split(order, ends[:-1])

        def smoothed(k: int) -> _Block:
            block, own = panel.blocks[k], steps.take(places[k])
            own = own._replace(series=own.series - block.start)
            found = smooth(y[block], own, seasons, panel.horizon)
            return _Block(panel, block, own, seasons, y[block], *found)

        blocks = list(each(smoothed, range(len(places))))
        totals, counts = np.sum(list(each(_Block.shocks, blocks)), axis=0)
        common, whole = (totals / (counts + 1))[None], {}
        for rows, part in zip(places, each(lambda b: b.examples(common), blocks), strict=True):
            for name, values in list(vars(part).items())[:-1]:
                if name not in whole:
                    whole[name] = np.empty((len(order), *values.shape[1:]), values.dtype)
                whole[name][rows] = values
        return replace(cls(**whole, uses=part.uses), closed=closures.closed(steps))


@dataclass(frozen=True, eq=False)
class _Block:
    """Some series: their values when open, before and after the smoother cut their outliers."""

    panel: Panel
    block: slice
    steps: Steps
    seasons: tuple[int, ...]
    uncut: Floats
    y: Floats
    errors: Floats
    found: Floats

    @property
    def season(self) -> int:
        return self.seasons[0] if self.seasons else 1

    @property
    def memory(self) -> int:
        return max(2 * self.season, min(8 * self.season, 30 + self.season), 20)

    def scales(self) -> Floats:
        """The size of a one-step error by the end of each tick. It is never 0."""
        count, squares = np.cumsum(~np.isnan(self.errors), axis=1), self.errors**2
        size = np.nan_to_num(fading(np.abs(self.y), np.inf))
        # Squares make too much of one outlier, and absolute errors too little of rare sales.
        recent = (
            1.25 * fading(np.abs(self.errors), self.memory) * fading(squares, self.memory) ** 0.5
        )
        variance = np.nan_to_num(recent + 0.02 * fading(squares, np.inf))
        # With hardly any errors to go by, a series is taken to vary by half its size.
        variance += (size / 2) ** 2 * (1 - count / 4).clip(min=0) ** 2
        return np.sqrt(variance + (1e-8 * size) ** 2) + (size == 0)

    def shocks(self) -> Floats:
        """The sum and the count of each tick's standardised errors."""
        z = np.clip(self.errors / self.scales(), -4, 4)
        return np.stack([np.nansum(z, axis=0), np.sum(~np.isnan(z), axis=0)])

    def examples(self, common: Floats) -> Examples:
        """The block's examples. `common` has the mean standardised error of all series, by tick."""
        (series, origin, _), h = self.steps, self.steps.ahead
        near, far, _, growth = self.found.T
        floored = self.panel.floored[self.block][series, origin]
        smoothed = np.maximum(far + (near - far) / h, np.where(floored, 0, -np.inf))
        scales, values = self.scales(), Sums(self.y, series)
        scale, z = (
            scales[series, origin - 1] * np.sqrt(growth),
            np.clip(self.errors / scales, -4, 4),
        )
        seen = np.cumsum(~np.isnan(self.y), axis=1)[series, origin - 1].astype(float)
        # An effect that is in proportion to the level is this times a constant.
        size = np.where(floored, np.minimum(smoothed / scale, _LIMIT), 0) / 5
        features = [
            *(Feature("trees", x) for x in (h, growth, np.minimum(seen, 3 * self.memory), size)),
            *(Feature("both", gap / scale) for gap in self._lags(smoothed, values)),
            *(Feature("both", gap / scale) for gap in self._last_year(smoothed, values)),
            *(Feature("both", x) for x in self._surprises(z, series)),
            *(Feature("trees", x) for x in self._spreads(scales)),
            *self._calendar(size),
            *(f for column in self.panel.inputs for f in self._input(column, size, z)),
        ]
        if len(self.panel) > 1:
            features += [Feature("both", x) for x in self._surprises(common, 0 * series)]
        if 1 < len(self.panel) <= _MOST_NAMED:
            features.append(Feature("category", series + self.block.start))
        X = np.empty((len(series), len(features)), np.float32)
        for j, (use, x) in enumerate(features):
            limit = _LIMIT if use in ("both", "line") else 1e30
            X[:, j] = x.clip(-limit, limit) if use == "raw" else steady(x.clip(-limit, limit))
        level = ratio(values.mean(origin, 4 * max(self.season, 2)) - smoothed, scale, 0)
        rest = (
            scale,
            growth,
            self._repeated(self.y),
            *self._naive(scale),
            seen,
            np.zeros(len(X), bool),
        )
        uses = tuple(feature.use for feature in features)
        return Examples(X, smoothed, steady(level.clip(-_LIMIT, _LIMIT)), *rest, uses)

    def _repeated(self, y: Floats) -> Floats:
        """The last value at the same place in the season, or else the last of all, or else 0."""
        (series, origin, _), cycles = self.steps, by_cycle(y, self.season, np.nan)
        last = np.take_along_axis(cycles, latest(~np.isnan(cycles)).clip(min=0), axis=1)
        same = at(last.reshape(len(y), -1), series, self.steps.same_slot(self.season))
        newest = at(y, series, latest(~np.isnan(y))[series, origin - 1], 0.0)
        return np.where(np.isnan(same), newest, same)

    def _naive(self, scale: Floats) -> tuple[Floats, Floats]:
        """Seasonal naive on the table's own values, and the size of its errors so far."""
        (series, origin, _), y, m = self.steps, self.panel.y[self.block], self.season
        changes = np.diff(by_cycle(y, m, np.nan), axis=1, prepend=np.nan).reshape(len(y), -1)
        sd = np.sqrt(fading(changes**2, np.inf)[series, origin - 1] * -(-self.steps.ahead // m))
        return self._repeated(y), np.where(np.isnan(sd), scale, sd)

    def _back(self, grid: Floats, last: Ints, count: int, stride: int = 1) -> Floats:
        """A row of `count` cells for each step, going back from the tick `last`."""
        return at(grid, self.steps.series[:, None], last[:, None] - stride * np.arange(count))

    def _lags(self, smoothed: Floats, values: Sums) -> Iterator[Floats]:
        """Recent values, errors and means, each measured from the forecast or from the level."""
        (series, origin, _), (near, far, level, _) = self.steps, self.found.T
        errors, m = Sums(self.errors, series), max(self.season, 2)
        recent, misses = self._back(self.y, origin - 1, 14), self._back(self.errors, origin - 1, 5)
        yield from (far - near, smoothed - level, recent[:, 0] - level)
        yield from (x - level for x in row_quantiles(recent, 1 / 6, 1 / 2, 5 / 6))
        yield from (*misses.T[:3], *row_quantiles(misses, 1 / 2))
        yield from (errors.mean(origin, width) for width in (m, 4 * m))
        yield from (values.mean(origin, width) - level for width in (m, 2 * m, 4 * m, 13 * m))
        for season in self.seasons or (1,):
            slot = self.steps.same_slot(season)
            same = self._back(self.y, slot, 8, season) - smoothed[:, None]
            yield from (*same.T[:2], row_mean(same[:, :4]), row_mean(same))
            yield from (*row_quantiles(same[:, :5], 1 / 2), at(self.errors, series, slot))
            # The same values again, each moved by the change in level since its own cycle.
            then = np.column_stack([values.mean(slot + 1 - k * season, season) for k in range(4)])
            moved = same[:, :4] + values.mean(origin, season)[:, None] - then
            last = self._back(self.y, origin - 1, 5, season)
            yield from (moved[:, 0], row_mean(moved))
            yield from (last[:, 0] - last[:, 1], last[:, 0] - row_mean(last[:, 1:]))

    @property
    def _week(self) -> int:
        """The longest season, or 0 unless a year is longer still."""
        week = max(self.seasons, default=1)
        return week if self.panel.clock.year > week else 0

    def _last_year(self, smoothed: Floats, values: Sums) -> Iterator[Floats]:
        """How the level moved over the same stretch a year ago, and the values around the time."""
        (_, origin, time), year, week = self.steps, self.panel.clock.year, self._week
        if not week:
            return
        ago = np.where(time - year + 2 * week < origin, time - year, -year)
        for width in (week, 4 * week):
            before = values.mean(origin - year, width)
            factor = ratio(values.mean(origin, width), before, 1).clip(0.5, 2)
            yield factor * (values.mean(ago + width // 2 + 1, width) - before)
        usual = values.mean(ago + 2 * week, 4 * week)
        factor = ratio(values.mean(origin, 4 * week), usual, 1).clip(0.5, 2)
        around = factor[:, None] * self._back(self.uncut, ago + 2 * week, 5, week)
        yield from (around[:, 2] - smoothed, row_mean(around) - smoothed)

    def _surprises(self, z: Floats, series: Ints) -> Iterator[Floats]:
        """Standardised errors: lately, at this place in the season, and on this date before."""
        (_, origin, time), clock, m = self.steps, self.panel.clock, self.season
        sums = Sums(z, series)
        yield from (sums.mean(origin, width) for width in (1, max(m, 3), 4 * max(m, 3)))
        wanted = [self.steps.same_slot(m)[:, None] - m * np.arange(4)]
        if self._week:
            ago, dates = (time - clock.year)[:, None], clock.year_before(np.arange(z.shape[1]))
            date = dates[time][:, None]
            wanted += [ago, ago + self._week * np.arange(-2, 3), date, dates[date.clip(min=0)]]
        for ticks in wanted:
            yield row_mean(at(z, series[:, None], np.where(ticks < origin[:, None], ticks, -1)))

    def _spreads(self, scales: Floats) -> Iterator[Floats]:
        """The errors' size, lately and at this place in the season, and how rare sales are."""
        series, last = self.steps.series, self.steps.origin - 1
        sizes, scale = np.abs(self.errors), scales[series, last]
        for memory in (4, self.memory, 6 * self.memory):
            yield fading(sizes, memory)[series, last] / scale
        for season in self.seasons:
            own = fading(by_cycle(sizes, season, np.nan), 12).reshape(len(sizes), -1)
            yield at(own, series, self.steps.same_slot(season)) / scale
        zeros = np.where(np.isnan(self.y), np.nan, self.y == 0)
        yield fading(zeros, self.memory)[series, last]
        yield (last - latest(zeros == 0)[series, last]).astype(float)

    def _calendar(self, size: Floats) -> Iterator[Feature]:
        time, places = self.steps.time, self.panel.clock.calendar(np.arange(self.y.shape[1]))
        yield from (Feature("trees", values[time]) for values in places.values())
        yield Feature("trees", time % self.season)
        for slot in range(self.season if 1 < self.season <= _MOST_DUMMIES else 0):
            yield Feature("line", size * (time % self.season == slot))

    def _input(self, column: Input, size: Floats, z: Floats) -> Iterator[Feature]:
        """A known column at the forecast's time, and any other at its origin."""
        (series, origin, time), grid = self.steps, column.on(self.panel.rows, self.block)
        when, last = (series, time if column.known else origin - 1), (series, origin - 1)
        yield Feature("category" if column.levels else "raw", grid[when])
        if column.levels and not column.known:
            return
        for x in [grid == k for k in range(min(column.levels, _MOST_DUMMIES))] or [grid]:
            x = np.where(np.isnan(grid), np.nan, x)
            # Measured from the series' first value, so that a constant is exactly 0.
            x = x - x[np.arange(len(x)), np.argmax(~np.isnan(x), axis=1)][:, None]
            change = x - (mean := fading(np.where(np.isnan(self.y), np.nan, x), self.memory))
            # The value ahead counts in its own unit, so that one never seen before has a size.
            ahead = x[when] - mean[last]
            unit = np.sqrt(fading(change**2, np.inf)[last] + ahead**2 / 25)
            use = "line" if column.levels else "both"
            yield Feature(use, shift := ratio(ahead, unit, 0))
            if column.known:
                yield Feature("line", shift * size)
                yield Feature("line", ratio(change[last], unit, 0))
                for season in self.seasons:
                    then = at(x, series, self.steps.same_slot(season))
                    yield Feature(use, ratio(x[when] - then, unit, 0))
                # The series' own slope on the column so far, drawn towards 0.
                cross, mass = (np.nancumsum(change * v, axis=1)[last] for v in (z, change + 0 * z))
                yield Feature(use, ratio(cross * ahead, mass + 20 * unit**2, 0))
