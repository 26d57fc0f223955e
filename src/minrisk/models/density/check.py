"""Whether rows could have come from a fit, allowing for its fitted parameters and for ties.

The line is cut into cells, never through a rounded value or a bin. The rows, and many samples
simulated from the fit, are each refitted by one scoring step. Each is then measured against its own
refit in three ways: Anderson and Darling's, which sees a wrong shape; the likelihood ratio of all
the cells; and that of the one worst run of cells, which sees a gap or a second peak. The p-value is
the share of samples whose worst measure is as extreme.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Distribution
from minrisk.models.density.sample import Observations

_SAMPLES = 1999
_STEP = 1e-3


def check(
    sample: Observations,
    fit: Distribution,
    nearby: Callable[[Floats], Distribution] | None,
    k: int,
    seed: int,
) -> tuple[float | None, float]:
    """The p-value, or None with too few cells for one; and the greatest gap between the cdfs."""
    n, values, half = round(sample.rows), sample.tally.values, sample.step / 2
    through = np.append(0, np.cumsum(sample.tally.counts))
    lows, highs = sample.ends
    starts = np.where((lows == 0) & (sample.support == "counts"), -np.inf, lows - half)
    misses = through[1:] / n - fit.cdf(highs + half), through[:-1] / n - fit.cdf(starts)
    gap = float(np.abs(misses).max())

    edges = _edges(sample, fit)
    if len(edges) <= (0 if nearby is None else k):
        return None, gap
    p = _cells(fit, edges)
    seen = np.diff(through[np.searchsorted(values, edges)], prepend=0, append=n)
    counts = np.vstack([seen, np.random.default_rng(seed).multinomial(n, p, _SAMPLES)])
    expected = np.broadcast_to(p, counts.shape)
    if nearby is not None:
        forward, back = (_cells(nearby(sign * _STEP * np.eye(k)), edges) for sign in (1, -1))
        slopes = (forward - back) / (2 * _STEP * np.sqrt(p)[:, None])
        axes, sizes, _ = np.linalg.svd(slopes, full_matrices=False)
        axes = axes[:, sizes > 1e-4]  # a parameter at its limit moves nothing
        shift = (counts / n - p) / np.sqrt(p) @ axes @ axes.T / np.sqrt(p)
        expected = special.softmax(np.log(p) + np.clip(shift, -3, 3), axis=1)

    below = np.cumsum(p)[:-1]
    drift = np.cumsum(counts / n - expected, axis=1)[:, :-1]
    shape = drift**2 @ ((p[:-1] + p[1:]) / np.maximum(below * (1 - below), 1e-12))
    ratio = special.rel_entr(counts / n, expected).sum(axis=1)
    rank = np.min([_as_large(x) for x in (shape, ratio, _worst_run(counts / n, expected))], axis=0)
    return float(np.mean(rank <= rank[0])), gap


def _edges(sample: Observations, fit: Distribution) -> Floats:
    """Cells of equal probability, and finer ones in each tail, out to where no row should be."""
    cells = int(np.clip(sample.rows / 2, 6, 64))
    tail = np.geomspace(0.01 / sample.rows, 1 / cells, 5)[:-1]
    edges = fit.ppf(np.r_[tail, np.arange(1, cells) / cells, 1 - tail])
    if sample.step:
        places = np.round((edges - sample.low) / sample.step)
        edges = sample.low + sample.step * (np.append(places, places.min() - 1) + 0.5)
    if (bins := sample.bins) is not None:  # an edge within a bin moves to just past it
        within = np.searchsorted(bins.lows, edges) - 1
        past = np.nextafter(bins.highs[within] + sample.step / 2, np.inf)
        edges = np.where((within >= 0) & (edges <= bins.highs[within]), past, edges)
    edges = np.unique(edges[edges > 0] if sample.support == "counts" else edges)
    level = fit.cdf(edges)
    return edges[(np.diff(level, prepend=0) > 1e-11) & (level < 1 - 1e-11)]


def _cells(dist: Distribution, edges: Floats) -> Floats:
    through = dist.cdf(edges.reshape((-1,) + (1,) * len(dist.shape)))
    return np.diff(through, axis=0, prepend=0, append=1)


def _worst_run(seen: Floats, expected: Floats) -> Floats:
    """The greatest divergence of a run of cells from its expected share."""
    sums = np.pad(np.cumsum([seen, expected], axis=-1), ((0, 0), (0, 0), (1, 0)))
    runs = [sums[..., w:] - sums[..., :-w] for w in (1, 2, 4, 8) if 2 * w <= seen.shape[1]]
    a, b = np.clip(np.concatenate(runs, axis=-1), 1e-15, 1 - 1e-15)
    return np.max(a * np.log(a / b) + (1 - a) * np.log((1 - a) / (1 - b)), axis=1)


def _as_large(measures: Floats) -> Ints:
    """How many of the measures are at least as large as each, rounding aside."""
    return len(measures) - np.searchsorted(np.sort(measures), measures - 1e-9 * np.abs(measures))
