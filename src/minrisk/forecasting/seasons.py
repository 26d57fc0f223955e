"""The season of series whose times are plain numbers, and so have no calendar."""

import numpy as np
from scipy import signal

from minrisk.arrays import Floats

_LONGEST = 400
_MOST_SERIES = 500


def find_season(y: Floats) -> tuple[int, ...]:
    """Return the lag at which the series' changes repeat, if that is beyond chance.

    Differences remove trends, and ranks remove units and outliers. A multiple of the season
    repeats as well as it does, so the shortest lag that is nearly the best is taken.
    """
    from scipy.stats import rankdata

    changes = np.diff(y[:_MOST_SERIES], axis=1)
    longest = min(changes.shape[1] // 3, _LONGEST)
    changes = changes[np.sum(~np.isnan(changes), axis=1) > 2]
    if longest < 2 or not len(changes):
        return ()
    z = rankdata(changes, axis=1, nan_policy="omit")
    z = (z - np.nanmean(z, axis=1, keepdims=True)) / (np.nanstd(z, axis=1, keepdims=True) + 1e-9)

    def lagged(x: Floats) -> Floats:
        products = signal.fftconvolve(x, x[:, ::-1], axes=1).sum(axis=0)
        return products[x.shape[1] - 1 :][: longest + 1]

    pairs = np.maximum(lagged(1.0 * ~np.isnan(z)), 1)
    repeats = lagged(np.nan_to_num(z)) / pairs
    # A season is a peak that follows a trough; slow drift only fades with the lag.
    peaks = np.minimum(repeats, repeats - np.minimum.accumulate(repeats))
    # Series may move together, so many of them count for little more than one.
    noise = np.sqrt(1.5 / np.minimum(pairs, 4 * changes.shape[1]))
    peaks = np.where((peaks > 3.3 * noise) & (np.arange(longest + 1) > 1), peaks, 0)
    if not (best := int(peaks.argmax())):
        return ()
    return (
        next(
            lag for lag in range(2, best + 1) if not best % lag and peaks[lag] > 0.7 * peaks[best]
        ),
    )
