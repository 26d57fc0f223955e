"""Whether a table is a set of series, whose own past would help to predict them."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.splits.search import readable
from minrisk.splits.time_columns import is_time
from minrisk.tables import Column, Table, canonical
from minrisk.tables.values import group_codes

_MOST_ROWS, _MOST_COLUMNS = 50_000, 40
_FEWEST_STEPS = 16  # of a series, on average
_LAGS = (1, 2, 3, 4, 5, 7, 12, 24)  # the next steps, and the usual seasons


def series_hint(table: Table, target: str, time: Column | None) -> list[str]:
    """Return a note that `forecast` suits the table, if it does. `time` is any that is known."""
    table = table.block(0, _MOST_ROWS)
    try:
        y = table.numbers(target := table.find(target))
    except InputError:
        return []
    table, y = table.take(~np.isnan(y)), y[~np.isnan(y)]
    if len(y) < _FEWEST_STEPS:
        return []
    columns = readable(table, [name for name in table.names if name != target][:_MOST_COLUMNS])
    for column in [time] if time else [c for c in columns if is_time(table, c)][:3]:
        if (ticks := _ticks(canonical(table, column))) is None:
            continue
        for names, codes in _keys(table, [c.name for c in columns if c.name != column.name], ticks):
            if _follows_itself(y, codes, ticks):
                what = f"a series for each {listing(names)}" if names else "one series"
                return [
                    f"the table is {what} along {listing([column.name])}; `minrisk forecast` suits "
                    "it, and learns from recent values as `fit` does not"
                ]
            break
    return []


def _ticks(times: Floats) -> Ints | None:
    """Each time's rank, if there are enough of them and most are one step apart."""
    distinct, ticks = np.unique(times, return_inverse=True)
    if len(distinct) < _FEWEST_STEPS or np.isnan(times).mean() > 0.01:
        return None
    gaps = np.diff(distinct[~np.isnan(distinct)])
    return ticks if np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) >= 0.7 else None


def _keys(table: Table, names: list[str], ticks: Ints) -> Iterator[tuple[tuple[str, ...], Ints]]:
    """No column, then one, then two, whose values have one row at most for each time."""

    def are_series(codes: Ints) -> bool:
        return len(np.unique(codes * len(ticks) + ticks)) >= 0.995 * len(ticks)

    if are_series(none := np.zeros(len(ticks), np.intp)):
        yield (), none
    most = len(ticks) / _FEWEST_STEPS
    codes = {name: np.unique(group_codes(table, name), return_inverse=True)[1] for name in names}
    few = sorted(
        (name for name in names if 0 < codes[name].max() < most), key=lambda n: codes[n].max()
    )
    yield from (((name,), codes[name]) for name in few if are_series(codes[name]))
    # A column that the time gives, such as the weekday, tells no series apart.
    times = ticks.max() + 1
    few = [name for name in few if len(np.unique(codes[name] * len(ticks) + ticks)) > times]
    for a, b in combinations(few[:8], 2):
        both = np.unique(codes[a] * len(ticks) + codes[b], return_inverse=True)[1]
        if both.max() < most and are_series(both):
            yield (a, b), both


def _follows_itself(y: Floats, codes: Ints, ticks: Ints) -> bool:
    """Whether most rows have one at the step before, and some lag is clearly correlated."""
    z = scipy.stats.rankdata(y)
    z -= (np.bincount(codes, z) / np.bincount(codes))[codes]
    keys, first = np.unique(codes * 2 * len(ticks) + ticks, return_index=True)
    for lag in _LAGS:
        places = np.searchsorted(keys, keys - lag)
        paired = keys[places] == keys - lag
        if lag == 1 and paired.mean() < 0.5:
            return False
        now, before = z[first][paired], z[first][places[paired]]
        spread = np.sqrt(np.sum(now**2) * np.sum(before**2))
        if now @ before > spread * max(0.15, 3.5 / np.sqrt(max(len(now), 1))):
            return True
    return False
