"""A target's distribution, of any shape, given the inputs and a forecast of its mean and spread."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Distribution
from minrisk.models.nonlinear.experts import Experts
from minrisk.models.nonlinear.grid import Grid, Warp, has_shape
from minrisk.models.nonlinear.validated import steady
from minrisk.statistics import Scaling

_MOST_COLUMNS, _MOST_BENT = 12, 4
_MOST_ROWS = 3000  # at the lumps, and as many between them
_KNOTS = np.array([-0.8, 0.0, 0.8])
_PRICE, _BEND_PRICE = 3.0, 6.0


@dataclass(frozen=True, eq=False)
class Terms:
    """A constant, the forecast and the most telling input `columns`, some of them with bends."""

    columns: Ints
    scaling: Scaling
    bent: Ints  # among the forecast's two columns and those inputs
    reach: Floats  # the least and greatest of each bent column, rounded

    @classmethod
    def of(cls, forecast: Floats, X: Floats, outcomes: Floats, w: Floats) -> Self:
        """Ranks each input by how well it, or its distance from its mean, follows any outcome."""
        scaling = Scaling.of(X, w)
        Z, Y = scaling.standardise(X), Scaling.of(outcomes, w).standardise(outcomes)
        views = Z, Scaling.of(steady(np.abs(Z)), w).standardise(steady(np.abs(Z)))
        merit = np.max([np.abs(view.T @ (w[:, None] * Y)) for view in views], axis=(0, 2))
        columns = np.argsort(-steady(merit / w.sum()), kind="stable")[:_MOST_COLUMNS]
        many = [2 + k for k, j in enumerate(columns) if len(np.unique(X[:, j])) > 3]
        kept = Scaling(scaling.centre[columns], scaling.scale[columns])
        bent = np.array([0, *many[:_MOST_BENT]])
        seen = np.hstack([forecast, Z[:, columns]])[:, bent]
        return cls(columns, kept, bent, steady(np.quantile(seen, [0, 1], axis=0)).round(1))

    @property
    def prices(self) -> Floats:
        sizes = 1, 2 + len(self.columns), len(self.bent) * len(_KNOTS)
        return np.repeat([0, _PRICE, _BEND_PRICE], sizes)

    def __call__(self, forecast: Floats, X: Floats) -> Floats:
        Z = steady(np.hstack([forecast, self.scaling.standardise(X[:, self.columns])]))
        # A bend changes only its own end of the line, and is not carried beyond the rows seen.
        within = np.clip(Z[:, self.bent], *self.reach)
        bends = [np.maximum((within - k) * np.copysign(1, k), 0) for k in _KNOTS]
        return np.hstack([np.ones((len(Z), 1)), Z, *bends])


@dataclass(frozen=True, eq=False)
class FreeForm:
    """A `forecast` has two columns: the standardised mean, and the log of the deviation."""

    terms: Terms
    experts: Experts

    @classmethod
    def of(cls, forecast: Floats, X: Floats, y: Floats, w: Floats, grid: Grid) -> Self | None:
        """None if too few of these rows lie between the lumps."""
        forecast, X, y, w = _thinned(grid, forecast, X, y, w)
        at_lump = grid.at_lump(y).T
        if not has_shape(y[rest := ~at_lump.any(axis=1)]):
            return None
        z = Warp.normal(y[rest], w[rest])(y) * rest
        terms = Terms.of(forecast, X, np.column_stack([at_lump, z, (z**2 - 1) * rest]), w)
        return cls(terms, Experts.of(grid, terms(forecast, X), terms.prices, y, w))

    def refitted(self, forecast: Floats, X: Floats, y: Floats, w: Floats) -> Self:
        forecast, X, y, w = _thinned(self.experts.grid, forecast, X, y, w)
        return replace(self, experts=self.experts.refitted(self.terms(forecast, X), y, w))

    def predict(self, forecast: Floats, X: Floats) -> Distribution:
        return self.experts.predict(self.terms(forecast, X))


def _thinned(grid: Grid, forecast: Floats, X: Floats, y: Floats, w: Floats) -> list[Floats]:
    """Enough rows for so small a model. Rare ones are all kept, and weights restore the shares."""
    lumpy = grid.at_lump(y).sum(axis=0)
    steps = 1 + np.bincount(lumpy, minlength=2) // _MOST_ROWS
    rows = np.concatenate([np.flatnonzero(lumpy == k)[::step] for k, step in enumerate(steps)])
    weights = w[rows] * steps[lumpy[rows]] / steps.min()
    return [forecast[rows], X[rows], y[rows], weights]
