"""Rolling origins: fit at each cutoff, forecast up to the next, and learn from earlier errors.

The last forecast is made in the same way as those of the backtest, by one more turn of the loop.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, repeat
from typing import Self

import numpy as np

from minrisk.arrays import Ints
from minrisk.forecasting.combining import Forecasts, Opinions, combined, stakes
from minrisk.forecasting.features import Examples
from minrisk.forecasting.members import Members
from minrisk.forecasting.panel import Panel, Steps
from minrisk.forecasting.seasons import find_season
from minrisk.passes import Progress, each

_SHARES = (0.4, 0.55, 0.7, 0.85)  # of the values, that come before each cutoff
_FORECASTS = 20_000  # in a fold, unless three origins of all series are more
_TRAINING = 100_000
_REPEATS = 4  # steps ahead at which one outcome is learned from
_RECALLED = 100_000  # earlier forecasts, for the weights and the errors


@dataclass(frozen=True, eq=False)
class Fold:
    """The models learn from before `cutoff`, and forecast each of `series` from its origin."""

    cutoff: int
    series: Ints
    origins: Ints

    @classmethod
    def at(cls, panel: Panel, cutoff: int, origins: Ints) -> Self:
        """Return the fold of all the series that are active at these origins."""
        place, series = np.nonzero(panel.active[:, origins].T)
        return cls(cutoff, series, origins[place])


def backtest_folds(panel: Panel) -> list[Fold]:
    """Return folds over the later values, with origins as close together as is quick."""
    counts = np.cumsum(panel.reported.sum(axis=0))
    cutoffs = np.searchsorted(counts, np.multiply(_SHARES, counts[-1])) + 1
    folds, cycle = [], int(np.prod(panel.clock.seasons))
    for cutoff, stop in pairwise(np.unique([*cutoffs, panel.end]).tolist()):
        stride = -(-(stop - cutoff) // max(_FORECASTS // (len(panel) * panel.horizon), 3))
        while np.gcd(stride, cycle) > 1:  # or each step ahead would always be the same weekday
            stride -= 1
        folds.append(Fold.at(panel, cutoff, np.arange(cutoff, stop, stride)))
    return folds


def anchored_folds(panel: Panel) -> list[Fold]:
    """Return folds that stay as they are when the table grows by one horizon, or by several.

    The last one has the last cutoff, though it may have no origin yet.
    """
    cutoffs = [8]
    while (later := cutoffs[-1] * 3 // 2) <= panel.end:
        cutoffs.append(later)
    origins = np.arange(panel.end % panel.horizon, panel.end, panel.horizon)
    return [
        Fold.at(panel, cutoff, origins[(origins >= cutoff) & (origins < stop)])
        for cutoff, stop in pairwise([*cutoffs, panel.end])
    ]


def roll(
    panel: Panel,
    folds: list[Fold],
    cover: int,
    season: int | None,
    seed: int,
    progress: Progress | None,
) -> Iterator[Forecasts]:
    """Yield each fold's forecasts, which rest on nothing from its origins or later."""
    past: list[Opinions] = []
    for done, (fold, seasons, opinions) in enumerate(_opinions(panel, folds, season, seed), 1):
        past.append(opinions)
        rng, earlier = np.random.default_rng([seed, fold.cutoff]), Opinions.joined(past)
        # Whole windows, so that the errors of their sums can be seen.
        first = np.flatnonzero(earlier.time[cover - 1 :: cover] < fold.cutoff) * cover
        first = np.sort(rng.permutation(first)[: _RECALLED // cover + 1000])
        earlier = earlier.take((first[:, None] + np.arange(cover)).ravel())
        yield combined(panel, opinions, earlier, cover, seasons, rng)
        if progress:
            progress("rolling origins", done, len(folds))


def _opinions(
    panel: Panel, folds: list[Fold], season: int | None, seed: int
) -> Iterator[tuple[Fold, tuple[int, ...], Opinions]]:
    def seasons_at(fold: Fold) -> tuple[int, ...]:
        if season is not None:
            return (season,) if season > 1 else ()
        if panel.clock.unit == "numbers":
            return find_season(panel.y[:, : fold.cutoff])
        return panel.clock.seasons

    for seasons, alike in groupby(folds, seasons_at):
        own = list(alike)
        yield from zip(own, repeat(seasons), _under(panel, own, seasons, seed))


def _under(panel: Panel, folds: list[Fold], seasons: tuple[int, ...], seed: int) -> list[Opinions]:
    """Return the opinions of folds with the same seasons, whose examples take one pass."""
    parts = []
    for fold in folds:
        parts += [
            _lessons(panel, fold.cutoff, seed),
            Steps.after(fold.series, fold.origins, panel.horizon),
        ]
    steps = Steps(*map(np.concatenate, zip(*parts, strict=True)))
    examples = Examples.of(panel, steps, seasons)
    ends = np.cumsum([0, *(len(part.time) for part in parts)])

    def opine(k: int) -> Opinions:
        rows = np.arange(ends[2 * k], ends[2 * k + 1])
        taught, asked = (
            examples.take(r)
            for r in (rows[~examples.closed[rows]], slice(*ends[2 * k + 1 : 2 * k + 3]))
        )
        series, _, time = parts[2 * k].take(~examples.closed[rows])
        outcomes, w = len(np.unique(series * panel.end + time)), stakes(series, taught.scale)
        members = Members.fit(taught, panel.y[series, time], w, outcomes, seed)
        kept = "scale", "growth", "seen", "naive", "naive_sd", "closed"
        forecasts, spread = members.predict(asked)
        rest = {name: getattr(asked, name) for name in kept} | parts[2 * k + 1]._asdict()
        return Opinions(members=forecasts, spread=spread, **rest)

    return list(each(opine, range(len(folds))))


def _lessons(panel: Panel, cutoff: int, seed: int) -> Steps:
    """Return outcomes from before the cutoff, each with a few of the origins that it had."""
    rng, horizon = np.random.default_rng([seed, cutoff, 1]), panel.horizon
    cells = np.flatnonzero(~np.isnan(panel.y[:, :cutoff]))
    cells = np.sort(rng.choice(cells, min(len(cells), _TRAINING), replace=False))
    repeats = int(np.clip(_TRAINING // (2 * max(len(cells), 1)), 1, min(horizon, _REPEATS)))
    series, time = np.divmod(np.repeat(cells, repeats), cutoff)
    spaced = (rng.random(len(cells))[:, None] + np.arange(repeats)) / repeats
    origin = time - (horizon * spaced).astype(np.intp).ravel()
    return Steps(series, origin, time).take(panel.active[series, np.maximum(origin, 0)])
