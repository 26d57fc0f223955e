"""Named classes, and the Dirichlet prior."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy

from minrisk import distributions
from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.families.base import (
    Fit,
    FromLabels,
    Parameters,
    require_positive,
    require_rows,
)
from minrisk.families.belief import Conjugate, Mode, Size
from minrisk.families.rows import LabelCounts, distinct


def shares(counts: Floats, pseudo_count: float) -> Floats:
    """(count + a) / (n + K a)."""
    if not 0 <= pseudo_count < np.inf:
        raise InputError("pseudo_count must be a finite number, not below 0")
    require_rows(counts.sum())
    return (counts + pseudo_count) / np.sum(counts + pseudo_count)


def dirichlet_mode(alpha: Floats) -> tuple[Floats | None, str]:
    """(alpha - 1) / Σ (alpha - 1), where the density has one peak."""
    rise = np.maximum(alpha - 1, 0)
    if np.all(alpha == 1):
        return None, "no single mode: the density is flat"
    if np.any(alpha < 1) and (len(alpha) > 2 or np.all(alpha < 1)):
        return None, "no single mode: the density grows without limit at more than one point"
    peak = rise / rise.sum() if rise.any() else (alpha == 1).astype(float)
    return peak, "" if rise.all() else "the mode is at the edge, where a probability is 0"


@dataclass(frozen=True, eq=False)
class Categorical(FromLabels[Fit]):
    """The observed shares, after `pseudo_count` extra rows in each class; 1 is Laplace's rule.

    Without `classes`, they are the labels seen.
    """

    classes: Sequence[Any] | None = None
    pseudo_count: float = 0.0
    name = "categorical"

    def fit_statistic(self, statistic: LabelCounts) -> Fit:
        classes = statistic.labels if self.classes is None else list(self.classes)
        distinct(classes)
        counts = statistic.among(classes)
        p = shares(counts, self.pseudo_count)
        return Fit(
            self.name,
            {str(label): share for label, share in zip(classes, p.tolist(), strict=True)},
            distributions.Categorical(p, classes),
            float(counts.sum()),
            float(scipy.special.xlogy(counts, p).sum()),
            len(classes) - 1,
        )


@dataclass(frozen=True, eq=False)
class DirichletCategorical(FromLabels[Any], Conjugate):
    """Dirichlet(alpha) becomes Dirichlet(alpha + counts). One number serves for every class.

    Without `classes`, they are the labels of the first rows.
    """

    alpha: Any = 1.0
    classes: Sequence[Any] | None = None
    name = "dirichlet-categorical"

    def __post_init__(self) -> None:
        require_positive(alpha=self.alpha)
        if self.classes is not None:
            distinct(self.classes)
            if np.shape(self.alpha) not in ((), (len(self.classes),)):
                raise InputError(f"give one alpha, or one for each of {listing(self.classes)}")

    @property
    def _alphas(self) -> Floats:
        return np.ones(len(self._set("classes"))) * self.alpha

    def fit_statistic(self, statistic: LabelCounts) -> Self:
        if self.classes is None:
            require_rows(statistic.counts.sum())
            return replace(self, classes=statistic.labels).fit_statistic(statistic)
        before = self._alphas
        after = before + statistic.among(self.classes)
        return replace(self, alpha=after, log_evidence=_log_beta(after) - _log_beta(before))

    @property
    def predictive(self) -> distributions.Categorical:
        return distributions.Categorical(self._alphas / self._alphas.sum(), self.classes)

    @property
    def marginals(self) -> dict[str, distributions.Distribution]:
        rest = np.maximum(self._alphas.sum() - self._alphas, 1e-300)
        return {"p": distributions.Beta(self._alphas, rest)}

    def map(self) -> Mode:
        peak, note = dirichlet_mode(self._alphas)
        return Mode(None if peak is None else {"p": peak}, note)

    def _draw(self, size: Size, generator: np.random.Generator) -> Parameters:
        return {"p": generator.dirichlet(self._alphas, size)}


def _log_beta(alpha: Floats) -> float:
    return float(scipy.special.gammaln(alpha).sum() - scipy.special.gammaln(alpha.sum()))
