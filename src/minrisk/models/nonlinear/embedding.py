"""Numbers as a neural network takes them best: tamed, and each with a row of ramps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Array, Floats, clipped
from minrisk.models.nonlinear.validated import steady
from minrisk.statistics import Scaling

Singles = NDArray[np.float32]

_MOST_BANDS, _MOST_RAMPS, _BAND_ROWS = 17, 500, 5
_SKEWED = 1.5
_ZERO, _ONE, _TWO, _RAMP_HEIGHT = map(np.array, (0.0, 1.0, 2.0, 0.3))
_FAR, _TAME = ((np.array(-reach), np.array(reach)) for reach in (1e6, 3.0))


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
            centres.append(_ramps(z[:, None], own[:-1], np.diff(own)).mean(axis=0))
        return cls(scaling, knots, ranks, np.concatenate(centres))

    @property
    def width(self) -> int:
        return len(self.knots) + len(self.centres)

    @cached_property
    def _layout(self) -> tuple[Array, ...]:
        """Each ramp's column, foot and length; which columns have no knots; and all the centres."""
        columns = np.repeat(np.arange(len(self.knots)), [len(own[1:]) for own in self.knots])
        feet, tops = (np.concatenate([k[part] for k in self.knots]) for part in np.s_[:-1, 1:])
        plain = [not len(own) for own in self.knots]
        return columns, *np.atleast_2d(feet, tops - feet, plain, self.centres)

    @cached_property
    def _ranked(self) -> list[tuple[int, Floats]]:
        return [(j, ranks) for j, ranks in enumerate(self.ranks) if ranks is not None]

    def __call__(self, X: Floats) -> Singles:
        columns, feet, lengths, plain, centres = self._layout
        Z = steady(clipped(self.scaling.standardise(X), *_FAR))
        ramps = _ramps(Z.take(columns, axis=1), feet, lengths).astype(np.float32) - centres
        for j, ranks in self._ranked:
            Z[:, j] = np.interp(Z[:, j], self.knots[j], ranks)
        tamed = Z / np.sqrt(_ONE + np.square(Z / _TAME[1]))
        np.copyto(tamed, clipped(Z / _TWO, *_TAME), where=plain)
        return np.concatenate([tamed, ramps], axis=1, dtype=np.float32)


def _ramps(Z: Floats, feet: Floats, lengths: Floats) -> Floats:
    return _RAMP_HEIGHT * clipped((Z - feet) / lengths, _ZERO, _ONE)
