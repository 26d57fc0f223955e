"""Numbers as a neural network takes them best: tamed, and each with a row of ramps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats
from minrisk.models.nonlinear.validated import steady
from minrisk.statistics import Scaling

Singles = NDArray[np.float32]

_MOST_BANDS, _MOST_RAMPS, _BAND_ROWS = 17, 500, 5
_SKEWED = 1.5
_RAMP_HEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Embedding:
    """Each column with its outliers drawn in, or as its rank if it is skewed; then the ramps.

    A ramp rises between two of a column's `knots`, so that a network can learn a sharp change
    (Gorishniy, Rubachev and Babenko, 2022). A knot is the mean of a band of rows.
    """

    scaling: Scaling
    knots: list[Floats]
    ranks: list[Floats | None]  # at the knots
    centres: Floats  # of the ramps

    @classmethod
    def of(cls, X: Floats, weights: Floats) -> Self:
        scaling = Scaling.of(X, weights).with_half_gaps(X).without_constants(X)
        Z = np.sort(steady(scaling.standardise(X)), axis=0).T
        curved = np.count_nonzero(np.diff(Z), axis=1) > 1
        bands = min(max(_MOST_RAMPS // max(curved.sum(), 1), 3), _MOST_BANDS, len(X) // _BAND_ROWS)
        knots, ranks, centres = [], [], [np.zeros(0)]
        for z, curve in zip(Z, curved & (bands > 2), strict=True):
            means = np.array([band.mean() for band in np.array_split(z, bands)] if curve else [])
            own, first, counts = np.unique(steady(means), return_index=True, return_counts=True)
            rank = None
            if len(own) > 2 and abs(np.mean(z**3)) > _SKEWED:
                at_rows = np.interp(z, own, rank := first + counts / 2)
                rank = (rank - at_rows.mean()) / at_rows.std()
            knots.append(own)
            ranks.append(rank)
            centres.append(_ramps(z, own).mean(axis=0))
        return cls(scaling, knots, ranks, np.concatenate(centres))

    @property
    def width(self) -> int:
        return len(self.knots) + len(self.centres)

    def __call__(self, X: Floats) -> Singles:
        Z = steady(np.clip(self.scaling.standardise(X), -1e6, 1e6)).T
        found, start = np.empty((len(X), self.width), np.float32), len(Z)
        for j, (z, knots, ranks) in enumerate(zip(Z, self.knots, self.ranks, strict=True)):
            ramps = _ramps(z, knots)
            found[:, start : (start := start + ramps.shape[1])] = ramps
            z = z if ranks is None else np.interp(z, knots, ranks)
            found[:, j] = z / np.sqrt(1 + (z / 3) ** 2) if len(knots) else np.clip(z / 2, -3, 3)
        found[:, len(Z) :] -= self.centres
        return found


def _ramps(z: Floats, knots: Floats) -> Floats:
    return _RAMP_HEIGHT * np.clip((z[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
