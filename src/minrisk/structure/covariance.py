"""The covariance of all the standardised rows, and the Gaussian that fills their missing cells."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.models import ProbabilisticPCA
from minrisk.models.reduction.evidence import log_evidences
from minrisk.models.reduction.factors import Factors
from minrisk.models.reduction.spectrum import Statistic, merged, spectrum, statistic
from minrisk.statistics import Moments, Scaling
from minrisk.structure.measured import MOST_PASSES, Measured, note_not_converged

_TOLERANCE = 1e-6  # the most that any covariance moves


@dataclass(frozen=True, eq=False)
class Covariance:
    """A Gaussian `density`, and the `moments` that whole rows would have on average under it."""

    density: Factors
    moments: Statistic

    @classmethod
    def of(cls, rows: Measured, k: int | None = None) -> Self:
        """Fit the density with `k` dimensions, or by default those with the most evidence."""
        d = rows.X.shape[1]
        if rows.parts is not None and rows.cells == rows.count * d:
            moments = rows.gather(partial(_Part.of, rows.scaling, None), "covariances").moments
            if k is None:
                k = int(log_evidences(spectrum(moments)[0], rows.count, d).argmax())
            return cls(Factors.of(moments, k), moments)
        z = rows.scaling.standardise(rows.X)
        density = ProbabilisticPCA(k).fit(z).factors()
        if rows.parts is None:
            return cls(density, density.expected(z))
        if rows.count < d:  # too wide for a covariance matrix, so the sample's density must do
            work = partial(_Part.of, rows.scaling, density)
            return cls(density, rows.gather(work, "covariances").moments)
        return cls(*_by_em(rows, density))

    def with_dimension(self, rows: Measured, k: int) -> Factors:
        if rows.parts is not None and rows.cells == rows.count * rows.X.shape[1]:
            return Factors.of(self.moments, k)
        return self.density if k == self.density.W.shape[1] else self.of(rows, k).density


@dataclass(frozen=True, eq=False)
class _Part:
    moments: Statistic

    @classmethod
    def of(cls, scaling: Scaling, density: Factors | None, X: Floats) -> Self:
        z = scaling.standardise(X)
        return cls(statistic(z if density is None else density.impute(z), np.ones(len(z))))

    def merge(self, other: Self) -> Self:
        return type(self)(merged(self.moments, other.moments))


def _by_em(rows: Measured, density: Factors) -> tuple[Factors, Moments]:
    """A pass finds the expected moments, and the density is then fitted to those."""
    before = np.full((), np.inf)
    for step in range(1, MOST_PASSES + 1):
        moments = rows.gather(partial(_expected, rows.scaling, density), f"EM, pass {step}")
        density = Factors.of(moments, density.W.shape[1])
        if np.abs(moments.covariance - before).max() <= _TOLERANCE:
            break
        before = moments.covariance
    else:
        note_not_converged("EM")
    return density, moments


def _expected(scaling: Scaling, density: Factors, X: Floats) -> Moments:
    # A short block is repeated, lest it be taken for a wide table and go without the cells' doubt.
    copies = -(-X.shape[1] // len(X))
    found = density.expected(np.tile(scaling.standardise(X), (copies, 1)))
    assert isinstance(found, Moments)
    return Moments(found.count / copies, found.mean, found.scatter / copies)
