"""The cells into which a numeric target is cut, and the scales on which it may look normal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from minrisk.arrays import Floats, Ints, Mask
from minrisk.distributions import CountHistogram, Distribution, Histogram
from minrisk.distributions.histogram import cell_of

_MOST_LUMPS = 6
_FEWEST_ROWS = 4  # behind a knot, so that none is a row's own value


@dataclass(frozen=True, eq=False)
class Warp:
    """A rising line through knots from the target's values to scores, continued at both ends."""

    values: Floats
    scores: Floats

    @classmethod
    def normal(cls, y: Floats, w: Floats) -> Self:
        """To normal scores, which stretches a bounded end and draws in a heavy tail."""
        _, which, rows = np.unique(y := _tamed(y), return_inverse=True, return_counts=True)
        mass = np.bincount(which, w)
        z = scipy.special.ndtri((np.cumsum(mass) - mass / 2) / mass.sum())[which]
        # Each knot is the mean of a block of rows. The blocks are smallest in the tails.
        place = scipy.special.ndtri((np.cumsum(rows) - rows / 2) / len(y))[which]
        end = -scipy.special.ndtri(min(_FEWEST_ROWS / len(y), 0.4))
        block = np.digitize(place, np.linspace(-end, end, int(min(len(y) ** (1 / 3), 16)) + 1))
        block = np.unique(block, return_inverse=True)[1]
        values, scores = (np.bincount(block, w * v) / np.bincount(block, w) for v in (y, z))
        kept = np.bincount(block) >= _FEWEST_ROWS - 1
        return cls(values[kept], scores[kept]) if kept.sum() > 1 else cls.straight(y, w)

    @classmethod
    def logarithmic(cls, y: Floats, w: Floats) -> Self:
        """To the logarithm of the distance from a floor, which is set to remove a right skew."""
        knots = cls.normal(y, w)
        low, middle, high = cls(knots.scores, knots.values)(np.array([-1.5, 0, 1.5]))
        if (ratio := min((high - middle) / (middle - low), 30)) < 1.2:
            return cls.straight(y, w)
        z = np.linspace(-3, 6, 46)
        return cls(middle + (high - middle) * (ratio ** (z / 1.5) - 1) / (ratio - 1), z)

    @classmethod
    def straight(cls, y: Floats, w: Floats) -> Self:
        """To standard deviations from the mean."""
        mean = np.average(y := _tamed(y), weights=w)
        sd = np.sqrt(np.average((y - mean) ** 2, weights=w)) if np.ptp(y) else 1.0
        return cls(mean + np.array([-sd, sd]), np.array([-1.0, 1.0]))

    def __call__(self, y: Floats) -> Floats:
        k = np.clip(np.searchsorted(self.values, y) - 1, 0, len(self.values) - 2)
        slopes = np.diff(self.scores) / np.diff(self.values)
        return self.scores[k] + slopes[k] * (y - self.values[k])


@dataclass(frozen=True, eq=False)
class Grid:
    """`lumps` are the cells that each hold one common value. A lump at an end is a hard limit."""

    edges: Floats
    lumps: Ints
    whole: bool
    resolution: float

    @classmethod
    def of(cls, y: Floats, w: Floats, whole: bool) -> Self | None:
        """None if the values are too few to have a shape."""
        values, rows = np.unique(y, return_counts=True)
        lumps = values[_stand_out(rows)]
        while not has_shape(y[rest := ~np.isin(y, lumps)]):
            if len(lumps) < 2:
                return None
            lumps = lumps[:-1]
        edges = _edges(Warp.normal(y[rest], w[rest]))
        half = 0.5 * whole
        low = y.min() - half if y.min() in lumps else -half if whole else -np.inf
        high = y.max() + half if y.max() in lumps else np.inf
        if whole:  # a common count has a cell to itself
            edges = np.append(edges, values[rows >= max(_FEWEST_ROWS, len(y) / 20)] - [[0], [1]])
        edges = np.clip(np.floor(edges) + half if whole else edges, low, high)
        edges = np.unique(np.concatenate([edges, lumps - half, lumps + half]))
        edges = edges if whole else np.sort(np.append(edges, lumps))
        return cls(edges, cell_of(edges, lumps), whole, float(np.median(np.diff(values))))

    def at_lump(self, y: Floats) -> Mask:
        """Whether each value is at each lump, with the values last."""
        return cell_of(self.edges, y) == self.lumps[:, None]

    def distribution(self, weights: Floats) -> Distribution:
        made = Histogram(self.edges, weights, self.resolution)
        return CountHistogram(made) if self.whole else made


def has_shape(y: Floats) -> bool:
    return len(y) >= 2 * _FEWEST_ROWS and bool(np.ptp(y))


def _tamed(y: Floats) -> Floats:
    """With a few wild values drawn in, so that they don't set the scale for all the others."""
    values = np.unique(y)
    few = min(3, len(values) // 4)
    low, high = values[few], values[-1 - few]
    return np.clip(y, low - 5 * (high - low), high + 5 * (high - low))


def _stand_out(rows: Ints) -> Ints:
    """The values with far more `rows` than their neighbours, by place and the commonest first."""
    if len(rows) < 2:
        return np.arange(1)
    near = sliding_window_view(np.pad(rows, 2, mode="reflect"), 5)[:, [0, 1, 3, 4]]
    usual = np.median(near, axis=1)
    clear = (rows > 2 * usual) & (np.sqrt(rows) > np.sqrt(usual) + 1.5) & (rows > rows.sum() / 200)
    commonest = np.argsort(-rows, kind="stable")
    return commonest[clear[commonest]][:_MOST_LUMPS]


def _edges(warp: Warp) -> Floats:
    """Even steps in the scores and in the values, then growing steps far beyond those seen."""
    inverse, (low, high) = Warp(warp.scores, warp.values), warp.values[[0, -1]]
    # The steps are offset, so that no edge falls on a value that rows share.
    even = (np.arange(40) + np.sqrt(0.2)) / 40
    parts = [inverse(warp.scores[0] + np.ptp(warp.scores) * even), low + (high - low) * even]
    for end, score, sign in (low, warp.scores[0], -1), (high, warp.scores[-1], 1):
        first = max(abs(inverse(score + sign * 0.1) - end), 1e-4 * (high - low))
        parts.append(end + sign * np.geomspace(first, 7.7 * np.sqrt(1.1) * (high - low), 20))
    return np.concatenate(parts)
