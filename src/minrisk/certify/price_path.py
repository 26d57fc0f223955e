"""A path of prices from safe to cheap, laid out before the rows that test it are looked at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from minrisk.arrays import Floats
from minrisk.certify.evidence import PlanningRows
from minrisk.certify.promises import ValueRange
from minrisk.rules.grammar import Limit
from minrisk.rules.prospects import Prices, mix
from minrisk.rules.relaxation import Programme

# How far inside its limit each level is set, in standard errors of the test.
_MARGINS = (-24, -8, -3, -0.5, 1, 2.5, 4, 8, 24)
_BETWEEN = np.arange(12) / 12
_STEP = 0.12  # standard errors between the points that are tested
_SURE = 4.0  # standard errors of room, with which a test all but surely passes


class Forecast(NamedTuple):
    """What a test of each limit should find, taken as an upper limit. Arrays end in the limits.

    `error` is the mean's standard error, and `unseen` the most that one further row would add.
    `bias` is the part of the mean that the model itself doesn't expect.
    """

    mean: Floats
    error: Floats
    unseen: Floats
    bias: Floats

    def unit(self, rows: float = 1.0) -> Floats:
        return np.maximum(self.error / rows**0.5 + self.unseen / rows / 2, 1e-300)

    def room(self, values: Floats, confidence: float, rows: float = 1.0) -> Floats:
        """The standard errors by which each test should pass, on this multiple of its rows."""
        margin = special.ndtri(confidence) * self.error / rows**0.5
        # Close to Gaffke's margin, whether the spread or the allowance for unseen rows rules it.
        unseen = self.unseen / rows
        margin = np.hypot(margin, (np.log1p(-confidence) + 1.5) * unseen) + 1.5 * unseen
        return np.clip((values - self.mean - margin) / self.unit(rows), -1e6, 1e6)


@dataclass(frozen=True, eq=False)
class PricePath:
    """The `points` to test in turn, and the `chances` that each is the last to pass.

    `forecast` is of every point that was considered. `slack` says that no limit should bind.
    """

    points: list[Prices]
    chances: Floats
    forecast: Forecast
    slack: bool


@dataclass(frozen=True, eq=False)
class PathPlanner:
    """Lays out paths from some `rows`, for a test on `ratio` times as many.

    `heaviest` is the most weight that one unit counts for in that test.
    """

    rows: PlanningRows
    ranges: list[ValueRange]
    ratio: float
    heaviest: float

    @cached_property
    def _programme(self) -> Programme:
        options, w = self.rows.options, self.rows.units.weights[:, None]
        return Programme(options.losses * w, options.uses * w)

    @cached_property
    def _signs(self) -> Floats:
        return np.array([limit.sign for limit in self.rows.limits])

    def at(self, limits: Sequence[Limit], levels: Floats, near: float = 1e-5) -> Prices | None:
        """The prices at which the model expects these `levels`, as upper limits; None if none do.

        A level of infinity is no limit. `near` is the share of the cost at stake left unresolved.
        """
        binding, own = np.isfinite(levels), self._signs * np.nan_to_num(levels, posinf=0)
        prices = np.zeros(len(levels))
        if binding.any():
            found = self._programme.prices(mix(limits, own)[binding], prices[binding], near)
            if found is None:
                return None
            prices[binding] = found.prices * (1 + 1e-6)  # rows at a tie go to the safe side
        return Prices(tuple(limits), tuple(prices.tolist()), tuple(own.tolist()))

    def forecast(self, point: Prices) -> Forecast:
        options, units, log, found = self.rows.options, self.rows.units, self.rows.log, []
        decisions, place = options.choose(point.weights)
        uses = options.uses[:, np.arange(len(place)), place]
        expected = (uses @ units.weights).reshape(2, -1)
        for k, (value, among) in enumerate(self.rows.observed(decisions, uses)):
            ends, sign, limits = self.ranges[k], self._signs[k], self.rows.limits
            sums, counts = units.totals(sign * value), units.totals(among)
            if not (counts.any() and expected[1, k]):
                found.append((ends.high, 0.0, ends.high - ends.low, 0.0))
                continue
            total = counts.sum()
            seen, said = sums.sum() / total, sign * expected[0, k] / expected[1, k]
            error = np.hypot.reduce(sums - seen * counts) / total
            usual = max(ends.high - said, 0) * np.sum((counts / total) ** 2)
            bias = np.sign(seen - said) * max(abs(seen - said) - error - usual, 0)
            # The test allows for a unit as heavy as any, and in a log for as rare an action.
            unseen = max(usual, (ends.high - said) * self.heaviest / total)
            unseen *= log.weights.max() if log and limits.reads_outcome(limits.each[k]) else 1
            found.append((said + bias, error / self.ratio**0.5, unseen / self.ratio, bias))
        return Forecast(*np.transpose(found))

    def path(self, limits: Sequence[Limit], values: Floats, confidence: float) -> PricePath:
        """For tests of these `values`, as upper limits. One of infinity is not tested."""
        points = list(_between(self._knots(limits, values)))[::-1]
        forecast = Forecast(*np.stack([self.forecast(point) for point in points], axis=1))
        room = forecast.room(values, confidence).min(axis=1)
        # The first test must have power, or the path ends there.
        kept = [int(np.argmax(room >= min(room.max(), _SURE) - 0.1))]
        spread = 1.2 * np.sqrt(1 + self.ratio)  # of the test's result about its forecast
        for k in range(kept[0] + 1, len(points)):
            step = max(_STEP, abs(room[k]) / 4 * (abs(room[k]) > 3 * spread))
            if abs(room[k] - room[kept[-1]]) >= step or k == len(points) - 1:
                kept.append(k)
        passing = np.minimum.accumulate(special.ndtr(room[kept] / spread))
        chances = passing - np.append(passing[1:], 0) + 1e-300
        chances = 0.9 * chances / chances.sum() + 0.1 / len(kept)
        return PricePath([points[k] for k in kept], chances, forecast, bool(passing[-1] > 0.995))

    def _knots(self, limits: Sequence[Limit], values: Floats) -> list[Prices]:
        """Prices from none up to the safest that the model can meet."""
        lows = np.array([ends.low for ends in self.ranges])
        knots = [free := self.at(limits, np.full(len(values), np.inf))]
        assert free is not None
        near = self.forecast(free)

        def inside(margin: float) -> Prices | None:
            return self.at(limits, np.maximum(values - near.bias - margin * near.unit(), lows))

        # The errors are measured at the limits themselves, or as near to them as can be.
        near = self.forecast(self.at(limits, values) or inside(-2) or inside(-8) or free)
        for low, high in pairwise((-100, *_MARGINS)):
            if point := inside(high):
                knots.append(point)
                continue
            for _ in range(4):  # what room there is may be all that the test has
                point = inside(middle := (low + high) / 2)
                knots += [point] * (point is not None)
                low, high = (middle, high) if point else (low, middle)
            break
        priced = [knot for knot in knots if knot and any(knot.prices)]
        first = [Prices(free.limits, free.prices, priced[0].levels if priced else free.levels)]
        return list(dict.fromkeys([*first, *priced]))


def _between(knots: list[Prices]) -> Iterator[Prices]:
    """The knots with points between them. Prices may differ by orders of magnitude."""
    for start, end in pairwise(knots):
        (p, q), (a, b) = np.array([start.prices, end.prices]), np.array([start.levels, end.levels])
        for t in _BETWEEN:
            prices = np.where(p * q > 0, p ** (1 - t) * q**t, p + t * (q - p))
            yield Prices(start.limits, tuple(prices.tolist()), tuple((a + t * (b - a)).tolist()))
    yield knots[-1]
