"""A table's measurements as a few coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.models import FisherProjection, ProbabilisticPCA, RandomProjection
from minrisk.models.reduction.evidence import log_evidences_by_column
from minrisk.models.reduction.factors import Factors
from minrisk.models.reduction.spectrum import spectrum
from minrisk.statistics import Scaling
from minrisk.structure.base import Structure, check_choices, either, plausible
from minrisk.structure.measurements import Measurements, names
from minrisk.tables import Table, infer_column, read_table
from minrisk.tables.values import quantities
from minrisk.words import counted, figure

MODELS = ("pca", "probabilistic-pca", "fisher", "random")
_MOST_VALUES, _BANDS = 10, 5


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Structure):
    """Made by `reduce` or `load`. The coordinates are `loadings` times the standardised row.

    `explained` is each one's share of the variance; for Fisher's, of that between the classes.
    """

    target: str | None
    scaling: Scaling
    density: Factors  # of standardised rows; it also fills their missing cells
    dimension_weights: Floats  # by dimension, from 0
    loadings: Floats
    explained: Floats | None

    @property
    def k(self) -> int:
        return len(self.loadings)

    @property
    def k_weights(self) -> dict[int, float]:
        return dict(enumerate(self.dimension_weights.tolist()))

    @property
    def coordinates(self) -> list[str]:
        return [f"z{j}" for j in range(1, self.k + 1)]

    @property
    def verdict(self) -> str:
        weights = self.dimension_weights
        sizes = plausible(weights, int(weights.argmax()))
        weight = f"weight {weights[sizes].sum():.0%}"
        if sizes == [0]:
            return f"No direction stands out from noise: the columns look unrelated ({weight})."
        stand = "direction stands" if sizes == [1] else "directions stand"
        most = ", the most that these columns can show" * (sizes == [len(self.columns) - 1])
        return f"{either(sizes)} {stand} out from noise ({weight}){most}."

    def __repr__(self) -> str:
        return f"Reduction ({self.model}) of {counted(len(self.columns), 'column')} to {self.k}"

    def weightiest(self, count: int) -> Ints:
        """The columns with the largest loadings in the first two coordinates, in table order."""
        return np.sort(np.argsort(-np.abs(self.loadings[:2]).max(axis=0), kind="stable")[:count])

    def place(self, values: Floats) -> dict[str, Array]:
        z = self.scaling.standardise(values)
        places = (self.density.impute(z) - self.density.mean) @ self.loadings.T
        volume = ~np.isnan(z) @ np.log(self.scaling.scale)
        new = dict(zip(self.coordinates, places.T, strict=True))
        return new | {"log_density": self.density.infer(z)[1] - volume}


def reduce(
    data: Any,
    k: int | None = None,
    *,
    model: str | None = None,
    target: str | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seed: int = 0,
) -> Reduction:
    """Project a table's measurements onto `k` directions: by PCA, or with a target, Fisher's way.

    By default k is the dimension with the most evidence, and 2 at least where the model allows.
    """
    model = model or ("pca" if target is None else "fisher")
    check_choices(model, MODELS, k, seed)
    if model == "fisher" and target is None:
        raise InputError("Fisher's projection needs a target")
    table, aside = read_table(data), [] if target is None else [target]
    measurements = Measurements.of(table, names(ignore) + aside, names(keep), heaps=True)
    left_out = measurements.left_out | dict.fromkeys(aside, "the target")
    measurements = replace(measurements, left_out=left_out)
    if (d := len(measurements.columns)) < 2:
        only = listing(measurements.names)
        others = f"; left out: {measurements.reasons}" * bool(left_out)
        raise InputError(f"there is only one column to reduce, {only}{others}")
    values = measurements.read(table)
    filled = ~np.isnan(values).all(axis=1)
    scaling = Scaling.of(values, np.ones(len(values)))
    z = scaling.standardise(values[filled])
    most = min(d - (model == "probabilistic-pca"), len(z) - 2)
    if model == "fisher" and target is not None:
        codes = classes(table, target)[0][filled]
        most = min(most, _count_classes(target, codes) - 1)
    if k is not None and k > most:
        raise InputError(f"k can be at most {most} for {model} on this table")

    with threadpool_limits(1):
        density = ProbabilisticPCA().fit(z).factors()
        variances, axes = spectrum(density.expected(z), k or 2)
        # A covariance needs two cells, and is known only as well as the rows that have both allow.
        count = max(len(z) * np.mean(~np.isnan(z)) ** 2, min(len(z), d + 1))
        weights = special.softmax(
            log_evidences_by_column(np.sqrt(variances)[:, None] * axes, count)
        )
        k = k or (most if model == "fisher" else min(max(2, int(weights.argmax())), most))
        loadings, explained = axes[:k], variances[:k] / variances.sum()
        if model == "probabilistic-pca":  # E[z | x] = (WᵀW + noise I)⁻¹ Wᵀ (x - mean)
            fit = ProbabilisticPCA(k).fit(z)
            density, explained = fit.factors(), fit.explained_variance_ratio_
            loadings = density.W.T / fit.explained_variance_[:, None]
        elif model == "random":
            loadings, explained = RandomProjection(k, seed).fit(density.impute(z)).components_, None
        elif model == "fisher":
            known = codes >= 0
            fisher = FisherProjection(k).fit(density.impute(z[known]), codes[known])
            loadings, explained = fisher.components_, fisher.explained_variance_ratio_
    return Reduction(
        model, len(table), measurements, target, scaling, density, weights, loadings, explained
    )


def _count_classes(target: str, codes: Ints) -> int:
    count = len(np.unique(codes[codes >= 0]))
    if count < 2:
        raise InputError(f"the target {listing([target])} needs at least two values")
    if count > np.sum(codes >= 0) / 2:
        raise InputError(f"the target {listing([target])} has too few rows for each of its values")
    return count


def classes(table: Table, name: str) -> tuple[Ints, list[str]]:
    """Each row's class, or -1, and the classes' names. Many numbers are cut into five bands."""
    column = infer_column(table, name)
    if column.kind == "number":
        values = quantities(table, column).values
        known = values[~np.isnan(values)]
        if len(np.unique(known)) > _MOST_VALUES:
            cuts = np.quantile(known, np.arange(1, _BANDS) / _BANDS, method="lower")
            cuts = np.unique(np.minimum(cuts, known[known < known.max()].max()))
            bands = [*(f"up to {figure(cut)}" for cut in cuts), f"over {figure(cuts[-1])}"]
            return np.where(np.isnan(values), -1, np.searchsorted(cuts, values)), bands
    labels = table.labels(name)
    return labels.codes, [str(value) for value in labels.values]
