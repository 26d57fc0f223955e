"""Exponential smoothing, as a bank of models weighted by their errors so far.

No parameter is fitted, so one pass gives the forecast from every origin, each from its past alone.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numba
import numpy as np

from minrisk.arrays import Array, Floats
from minrisk.forecasting.panel import Steps

_GAINS = (0.02, 0.07, 0.2, 0.5, 0.95)
_TRENDS = ((0.0, 0.0), (0.04, 0.995), (0.3, 0.9))  # a share of the level's gain, and the damping
_SEASON_GAINS = (0.03, 0.2)
_OUTLIER = 2.0  # times the largest recent error
_TEMPER = 0.25  # half the likelihood's own power, since no model in the bank is the true one


def smooth(
    y: Floats, steps: Steps, seasons: tuple[int, ...], horizon: int
) -> tuple[Floats, Floats, Floats]:
    """Return `y` with its lone outliers drawn in, its one-step errors, and a row for each step.

    That has the forecasts of the models that have been best one step ahead and half of `horizon`
    ahead, the level without its season, and the error's variance as a multiple of one step's.
    """
    shapes = [(1, 0.0, 0), *product(seasons, _SEASON_GAINS, (0, 1))]
    bank = np.array([(a, *trend, *s) for a, trend, s in product(_GAINS, _TRENDS, shapes)], float)
    order = np.lexsort((steps.origin, steps.series))
    series, origins, times = steps.take(order)
    starts = np.searchsorted(series, np.arange(len(y) + 1))
    y, errors, found = y.copy(), np.full(y.shape, np.nan), np.zeros((len(order), 4))
    memory, far = max(100.0, 6.0 * max(seasons, default=1)), max((horizon + 1) // 2, 2)
    for k, own in enumerate(map(slice, starts, starts[1:])):
        _run(y[k], bank, memory, far, origins[own], times[own], errors[k], found[own])
    return y, errors, found[np.argsort(order)]


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # no folder for the cache can be written
        return numba.njit(function, nogil=True)


@_compiled
def _run(
    y: Floats,
    bank: Floats,
    memory: float,
    far: int,
    origins: Array,
    times: Array,
    errors: Floats,
    found: Floats,
) -> None:
    size = len(bank)
    gain, growth, damping, ratio = bank[:, 0], bank[:, 1], bank[:, 2], bank[:, 5]
    periods = np.zeros(size, np.int64)
    for g in range(size):
        periods[g] = int(bank[g, 3])
    level, trend, season = np.zeros(size), np.zeros(size), np.zeros((size, periods.max()))
    # Row 0 is for one step ahead and row 1 for `far`, whose forecasts wait for their outcomes.
    scores, weights, counts = np.zeros((2, size)), np.zeros((2, size)), np.zeros(2)
    waiting, reach = np.zeros((far, size)), np.zeros((2 * far + 1, size))
    for h in range(2 * far):
        for g in range(size):
            reach[h + 1, g] = damping[g] * (1 + reach[h, g])
    asked, start, seen, signed, usual = 0, -1, 0, False, np.zeros(2)
    prior, widest, strayed = np.ones(size), 0.0, 0.0
    for t in range(len(y)):
        asking = asked < len(origins) and origins[asked] == t
        if seen and (seen < 60 or t % 4 == 0):
            for g in range(size):
                # A season is trusted as it repeats, and ratios make no sense of a signed series.
                repeats = min(max((t - start) / periods[g] - 1, 0.05), 1.0)
                prior[g] = 0.0 if signed and ratio[g] else 1.0 if periods[g] == 1 else repeats**2
            _weigh(scores[0], _TEMPER * counts[0], prior, weights[0])
            _weigh(scores[1], _TEMPER * counts[1] / far**0.5, prior, weights[1])
        while asking:
            h, out, mean_gain = times[asked] - t + 1, found[asked], 0.0
            for g in range(size):
                base = level[g] + reach[h, g] * trend[g]
                own = season[g, times[asked] % periods[g]]
                guess = base + own * (base if ratio[g] else 1.0)
                out[0] += weights[0, g] * guess
                out[1] += weights[1, g] * guess
                out[2] += weights[0, g] * level[g]
                mean_gain += weights[0, g] * gain[g]
            rise = mean_gain**2
            if usual[0] > 0:  # the theory's rise in variance gives way to the one seen
                shown = min(max(usual[1] / usual[0] - 1, 0.0) / (far - 1), 2.0 * far)
                rise += (shown - rise) * counts[1] / (counts[1] + 4 * far)
            out[3] = 1 + (h - 1) * rise
            asked += 1
            asking = asked < len(origins) and origins[asked] == t
        known = not np.isnan(y[t])
        signed = signed or y[t] < 0
        if start < 0:
            if known:
                start, seen = t, 1
                level[:] = y[t]
            continue
        seen += known
        scored = known and t - start >= far
        keep = 1 - 1 / memory
        if known:
            guess = 0.0
            for g in range(size):
                base = level[g] + damping[g] * trend[g]
                guess += weights[0, g] * (
                    base + season[g, t % periods[g]] * (base if ratio[g] else 1.0)
                )
            # An error far beyond all recent ones is cut, unless it follows another, as in a jump.
            error, most = y[t] - guess, _OUTLIER * widest
            stray = (
                abs(error) > most > 0
                and seen > max(2 * season.shape[1], 12)
                and error * strayed <= 0
            )
            errors[t], strayed = (np.sign(error) * most, error) if stray else (error, 0.0)
            y[t], widest = (
                guess + errors[t] if stray else y[t],
                max(abs(errors[t]), widest * keep**0.5),
            )
        for g in range(size):
            m = periods[g]
            base = level[g] + reach[far, g] * trend[g]
            own = season[g, (t + far - 1) % m]
            waiting[(t + far - 1) % far, g] = base + own * (base if ratio[g] else 1.0)
            trend[g] *= damping[g]
            level[g] += trend[g]
            if known:
                own = season[g, t % m]
                error = y[t] - level[g] - own * (level[g] if ratio[g] else 1.0)
                scores[0, g] = keep * scores[0, g] + _huber(error, usual[0])
                if scored:
                    scores[1, g] = keep * scores[1, g] + _huber(
                        y[t] - waiting[t % far, g], usual[1]
                    )
                change = max(gain[g], 1 / seen) * error / (max(1 + own, 0.1) if ratio[g] else 1.0)
                level[g] += change
                if growth[g]:  # at first the trend is the mean change so far
                    trend[g] += max(growth[g], 1 / seen) * change * min(gain[g] * seen, 1.0)
                if m > 1 and t - start >= m:
                    step = max(bank[g, 4], m / (t - start + m)) * (1 - gain[g] / 2) * error
                    if not ratio[g]:
                        season[g, t % m] += step
                    elif level[g] > 0:
                        season[g, t % m] = min(max(own + step / level[g], -1.0), m)
            if m > 1 and t - start < 3 * m and (t - start + 1) % m == 0:
                level[g], slope = _decompose(y, start, t + 1, m, ratio[g] > 0, season[g])
                trend[g] = slope if growth[g] else 0.0
        if known:
            for k in range(1 + scored):
                counts[k] = keep * counts[k] + 1
                usual[k] = scores[k].min() / counts[k]


@_compiled
def _huber(error: float, variance: float) -> float:
    """The squared error, growing only as a line beyond three standard deviations."""
    square = error * error
    if variance <= 0 or square <= 9 * variance:
        return square
    return 6 * np.sqrt(square * variance) - 9 * variance


@_compiled
def _weigh(scores: Floats, power: float, prior: Floats, weights: Floats) -> None:
    """Set weights in proportion to prior * score ** -power."""
    least, total = np.inf, 0.0
    for g in range(len(scores)):
        least = min(least, scores[g] if prior[g] else np.inf)
    for g in range(len(scores)):
        weights[g] = prior[g] * (1.0 if scores[g] <= least else (least / scores[g]) ** power)
        total += weights[g]
    for g in range(len(scores)):
        weights[g] /= total


@_compiled
def _decompose(
    y: Floats, start: int, stop: int, m: int, ratio: bool, season: Floats
) -> tuple[float, float]:
    """Set the season from the first few whole cycles, and return the last level and the slope."""
    total, count, rise, pairs = 0.0, 0, 0.0, 0
    for t in range(start, stop):
        if not np.isnan(y[t]):
            total, count = total + y[t], count + 1
            if t - m >= start and not np.isnan(y[t - m]):
                rise, pairs = rise + y[t] - y[t - m], pairs + 1
    mean, slope, middle = total / count, rise / max(pairs, 1) / m, (start + stop - 1) / 2
    for first in range(start, start + m):
        total, count = 0.0, 0
        for t in range(first, stop, m):
            if not np.isnan(y[t]):
                total, count = total + y[t] - mean - slope * (t - middle), count + 1
        size = (mean if mean > 0 else np.inf) if ratio else 1.0
        season[first % m] = total / max(count, 1) / size
    return mean + slope * (stop - 1 - middle), slope
