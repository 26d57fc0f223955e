"""A mergeable summary of losses, of bounded size."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.bounds.checks import checked, from_depth, numbers, risk, to_depths
from minrisk.bounds.gaffke import gaffke_depth
from minrisk.errors import InputError

_CELLS = 2**16
_STEPS = [0.0, *(2.0**power for power in range(-1000, 1))]


@dataclass(frozen=True, eq=False)
class LossHistogram:
    """Counts of losses, each held as its depth below `high` in shares of the range.

    Up to 65,536 distinct losses are kept as they are. Beyond that they are rounded up, which can
    only raise a bound, to the finest grid of halvings of the range on which they fill no more
    cells than that. Empty cells cost nothing, so the grid is fine wherever the losses crowd. The
    grids nest, so merged parts equal the whole.
    """

    low: float
    high: float
    depths: Floats
    counts: Floats
    step: float  # of the grid, as a share of the range; 0 when nothing was rounded

    @classmethod
    def of(
        cls, losses: ArrayLike, low: float, high: float, counts: ArrayLike | None = None
    ) -> Self:
        """Summarise `losses`. `counts` says how many rows had each; by default one."""
        values, low, high = checked(losses, low, high)
        depths = to_depths(values, low, high)
        if counts is None:
            depths, repeats = np.unique(depths, return_counts=True)
            return cls._binned(low, high, depths, repeats.astype(np.float64), 0.0)
        rows = numbers(counts, "counts")
        whole = np.isfinite(rows) & (rows >= 0) & (rows == np.floor(rows))
        if rows.shape != values.shape or not whole.all() or not rows.any():
            raise InputError("counts must be one whole number for each loss, 0 or more, not all 0")
        return cls._binned(low, high, depths[rows > 0], rows[rows > 0], 0.0)

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    def merge(self, other: Self) -> Self:
        """The histogram of both sets of rows."""
        if (self.low, self.high) != (other.low, other.high):
            raise InputError(
                f"can't merge losses that range from {self.low} to {self.high} "
                f"with ones from {other.low} to {other.high}"
            )
        depths, counts = np.append(self.depths, other.depths), np.append(self.counts, other.counts)
        return self._binned(self.low, self.high, depths, counts, max(self.step, other.step))

    def upper_bound(self, confidence: float = 0.95) -> float:
        """Gaffke's upper bound on the expected loss."""
        depth = gaffke_depth(self.depths, self.counts, risk(confidence))
        return from_depth(depth, self.low, self.high)

    @classmethod
    def _binned(cls, low: float, high: float, depths: Floats, counts: Floats, step: float) -> Self:
        order = np.argsort(depths, kind="stable")
        depths, counts = depths[order], counts[order]

        def fits(step: float) -> bool:
            return bool(np.count_nonzero(np.diff(_floor(depths, step))) < _CELLS)

        if not fits(step):
            step = _STEPS[bisect_left(_STEPS, True, lo=_STEPS.index(step), key=fits)]
        cells, starts = np.unique(_floor(depths, step), return_index=True)
        return cls(low, high, cells, np.add.reduceat(counts, starts), step)


def _floor(depths: Floats, step: float) -> Floats:
    """Round down to the grid. This is exact, as the step is a power of two."""
    return np.floor(depths / step) * step if step else depths
