"""Series with future rows and no value yet, each forecast as one more of its peers."""

from dataclasses import replace

import numpy as np
from scipy import special

from minrisk.arrays import Floats, Ints, Mask
from minrisk.distributions import Empirical
from minrisk.errors import listing
from minrisk.forecasting.combining import Forecasts
from minrisk.forecasting.errors import LEVELS
from minrisk.forecasting.panel import Panel
from minrisk.forecasting.reading import SeriesRows
from minrisk.tables.values import categories

_MOST_PEERS = 100
# A few peers understate the range, so each may be off by half its size, as a young series may.
_FACTORS = np.exp(0.5 * special.ndtri(np.arange(0.5, 5) / 5) - 0.1)


def with_newcomers(read: SeriesRows, panel: Panel, found: Forecasts) -> Forecasts:
    """Return the last fold's forecasts, in which each new series has the mixture of its peers'.

    Its peers are the series that share the most of its names, such as its store.
    """
    series = np.unique(found.steps.series)
    rows = np.arange(len(found.y)).reshape(len(series), -1)
    new: Mask = panel.reported.sum(axis=1)[series] == 0
    if not new.any():
        return found
    some_row, g = panel.rows.max(axis=1)[series], found.guesses
    keys = np.column_stack([categories(read.table, name)[1][some_row] for name in read.names])
    old = np.flatnonzero(~new)
    old = old[np.argsort(g.mean[rows[old]].sum(axis=1), kind="stable")]
    variance = g.variance.copy()
    floored, whole, closed = (x.copy() for x in (g.floored, g.whole, g.closed))
    mixtures: dict[bytes, list[Floats]] = {}
    given: dict[int, Floats] = {}
    for k in np.flatnonzero(new):
        shared = np.sum(keys[old] == keys[k], axis=1)
        peers, own = rows[_spread(old[shared == shared.max()])], rows[k]
        floored[own], whole[own] = g.floored[peers].all(), g.whole[peers].all()
        closed[own] = g.closed[peers].all(axis=0)
        if (key := peers.tobytes()) not in mixtures:
            mixtures[key] = [_mixture(found, step, g.whole[peers]) for step in peers.T]
        given |= dict(zip(own.tolist(), mixtures[key], strict=True))
        variance[own] = np.maximum(np.var(mixtures[key], axis=1), g.variance[peers].min(axis=0))
    read.notes.append(
        f"no value yet for {listing(read.labels(some_row[new]), 3)}: the forecast is the range of "
        "the other series, a rough guess that the backtest doesn't cover"
    )
    guesses = replace(g, variance=variance, floored=floored, whole=whole, closed=closed)
    return replace(found, guesses=guesses, given=given)


def _spread(peers: Ints) -> Ints:
    """Return a few of the peers, which are in order of size, evenly."""
    count = min(len(peers), _MOST_PEERS)
    return peers[(np.arange(0.5, count) * len(peers) / count).astype(np.intp)]


def _mixture(found: Forecasts, rows: Ints, whole: Mask) -> Floats:
    """Return the quantiles of an outcome that is any one of these rows', times any factor."""
    dist = found.distribution(rows)
    values = np.multiply.outer(dist.values, _FACTORS)
    weights = np.broadcast_to(np.asarray(dist.weights)[..., None], values.shape)
    mixed = np.ravel(Empirical(values.ravel(), weights.ravel()).quantiles(LEVELS))
    return np.round(mixed) if whole.all() else mixed
