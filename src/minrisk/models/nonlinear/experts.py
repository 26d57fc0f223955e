"""A mixture of experts: point masses and a few normals, all of which move with the inputs.

A row's outcome is a lump of the grid, or a normal's draw on a warped scale. The log odds of each
part, and the mean and log deviation of each normal, are sparse lines in the row's terms. What a
normal puts beyond a hard limit lands on the limit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Floats, Mask
from minrisk.distributions import Distribution
from minrisk.distributions.histogram import cell_of
from minrisk.models.nonlinear.grid import Grid, Warp

_STRAY = 1e-4  # the chance of an outcome that no part explains
_BLOCK = 2048  # rows


@dataclass(frozen=True, eq=False)
class Experts:
    """The rows of `lines` are the normals' means, their log deviations, then the parts' log odds.

    The odds are against the first normal, and those of the lumps come last. `ridge` is the prior
    precision of each coefficient. The first term is the constant.
    """

    grid: Grid
    warp: Warp
    lines: Floats
    ridge: Floats

    @classmethod
    def of(cls, grid: Grid, terms: Floats, prices: Floats, y: Floats, w: Floats) -> Self:
        """The warp and the number of normals that score best, once their size is paid for.

        A term is kept in a line where its squared z-score is above its price.
        """
        rest, fits = ~grid.at_lump(y).any(axis=0), []
        straight, logs, normal = (
            make(y[rest], w[rest]) for make in (Warp.straight, Warp.logarithmic, Warp.normal)
        )
        warps = [(straight, 2), (normal, len(normal.values))] + [(logs, 3)] * (len(logs.values) > 2)
        for warp, size in warps:
            start = cls._start(grid, warp, terms.shape[1], y, w)
            one, last = start._improved(terms, y, w, 40, prices)
            fits.append((last - 1.5 * size, one))
            for normals in 2, 3:
                start = one._split(normals, terms[rest], y[rest])
                made, score = start._improved(terms, y, w, 40, prices)
                fits.append((score - 1.5 * size, made))
                if score <= last:
                    break
                last = score
        return max(fits, key=lambda fit: fit[0])[1]

    @classmethod
    def _start(cls, grid: Grid, warp: Warp, width: int, y: Floats, w: Floats) -> Self:
        """One standard normal, and each lump at its share of the rows."""
        lumps, lines = grid.at_lump(y) @ w, np.zeros((2 + len(grid.lumps), width))
        lines[2:, 0] = np.log((lumps + 1) / (w.sum() - lumps.sum()))
        return cls(grid, warp, lines, np.full(lines.shape, 10.0))

    def _split(self, normals: int, terms: Floats, y: Floats) -> Self:
        """Its one normal as several narrower ones, spread over its misses on these rows."""
        misses = self.warp(y) - terms @ self.lines[0]
        means, others = self.lines[[0] * normals], np.zeros((2 * normals - 1, terms.shape[1]))
        means[:, 0] += np.quantile(misses, np.linspace(0.05, 0.95, normals))
        others[:normals, 0] = np.log(misses.std() / normals + 1e-3)
        lines = np.vstack([means, others, self.lines[2:]])
        return replace(self, lines=lines, ridge=np.full(lines.shape, 10.0))

    def refitted(self, terms: Floats, y: Floats, w: Floats) -> Self:
        """The same warp, parts and priors, with the lines moved to suit these rows."""
        return self._improved(terms, y, w, 4)[0]

    def predict(self, terms: Floats) -> Distribution:
        cuts, stray = self._cells()
        weights = np.empty((len(terms), len(stray)))
        for start in range(0, len(terms), _BLOCK):
            mean, sd, share = (x[..., None] for x in self._parts(terms[start : start + _BLOCK]))
            below = np.sum(share[: len(mean)] * scipy.special.ndtr((cuts - mean) / sd), axis=0)
            block = np.maximum(np.diff(below), 0) + stray
            block[:, self.grid.lumps] += share[len(mean) :, :, 0].T
            weights[start : start + _BLOCK] = block
        return self.grid.distribution(weights)

    def _cells(self) -> tuple[Floats, Floats]:
        """The edges on the warped scale, with the ends open, and each cell's stray chance."""
        cuts = np.clip(self.warp(self.grid.edges), -1e9, 1e9)
        stray = np.diff(cuts) / (1 + np.maximum(cuts[1:] ** 2, cuts[:-1] ** 2)) ** 3
        cuts[[0, -1]] = -1e12, 1e12
        return cuts, _STRAY * stray / stray.sum() + 1e-300

    def _parts(self, terms: Floats) -> tuple[Floats, Floats, Floats]:
        """Each normal's mean and deviation, and each part's share, with the rows last."""
        values, k = self.lines @ terms.T, (len(self.lines) + 1 - len(self.grid.lumps)) // 3
        logits = np.vstack([np.zeros(len(terms)), values[2 * k :]])
        odds = np.exp(logits - logits.max(axis=0))
        return values[:k], np.exp(np.clip(values[k : 2 * k], -7, 2)), odds / odds.sum(axis=0)

    def _improved(
        self, terms: Floats, y: Floats, w: Floats, steps: int, prices: Floats | None = None
    ) -> tuple[Self, float]:
        """EM with a Newton step for each line, and the log-likelihood less a price for its size.

        With `prices` the priors are learned too, by MacKay's rule for relevance.
        """
        (cuts, stray), cell = self._cells(), cell_of(self.grid.edges, y)
        ends, at_lump = cuts[[cell, cell + 1]][:, None], self.grid.at_lump(y)
        made, last = self, -np.inf
        for _ in range(steps):
            chance, slopes, curves = _derivatives(*made._parts(terms), ends, at_lump, stray[cell])
            ridge = made.ridge
            information = (terms.T * (w * curves)[:, None]) @ terms
            covariance = np.linalg.inv(information + ridge[..., None] * np.eye(ridge.shape[1]))
            step = np.einsum("pij,pj->pi", covariance, (w * slopes) @ terms - ridge * made.lines)
            # Far from the peak a step can overshoot, so the typical row moves by at most 1.
            moved = np.einsum("pi,pij,pj->p", step, information, step) / (curves @ w + 1e-9)
            lines = made.lines + step / np.sqrt(np.maximum(moved, 1))[:, None]
            used = np.maximum(1 - ridge * np.diagonal(covariance, axis1=1, axis2=2), 1e-9)
            if prices is not None:
                ridge = np.clip(prices * used / (lines**2 + 1e-12), 0.05, 1e6)
            made, score = (
                replace(made, lines=lines, ridge=ridge),
                w @ np.log(chance) - 2 * used.sum(),
            )
            if prices is not None and abs(score - last) < 1e-4 * len(y):
                break
            last = score
        return made, float(score)


def _derivatives(
    mean: Floats, sd: Floats, share: Floats, ends: Floats, at_lump: Mask, stray: Floats
) -> tuple[Floats, Floats, Floats]:
    """The chance of each row's cell, and the slope and curvature of its log along each line."""
    a, b = (ends - mean) / sd
    side = np.where(a > 0, -1, 1)  # subtract in the nearer tail
    mass = np.abs(scipy.special.ndtr(side * b) - scipy.special.ndtr(side * a)) + 1e-300
    joint = share * np.vstack([mass, at_lump])
    chance = joint.sum(axis=0) + stray
    credit = joint / chance
    own, explained = credit[: len(mean)], credit.sum(axis=0)
    # E e and E e² - 1, for a standard normal e that lies between a and b
    at_a, at_b = np.minimum(np.exp(-np.square([a, b]) / 2) / (np.sqrt(2 * np.pi) * mass), 1e8)
    first, second = at_a - at_b, a * at_a - b * at_b
    known = own * np.clip(first**2 - second, 0.05, 1)  # 1 - Var e: a wide cell tells less
    slopes = [own * first / sd, own * second, (credit - explained * share)[1:]]
    curves = [known / sd**2, 2 * own, (explained * share * (1 - share))[1:]]
    return chance, np.vstack(slopes), np.vstack(curves)
