"""A table's measurements as a few coordinates."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from minrisk.arrays import Array, Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.models import RandomProjection
from minrisk.models.reduction.evidence import log_evidences_by_column
from minrisk.models.reduction.factors import Factors
from minrisk.models.reduction.spectrum import spectrum
from minrisk.passes import Progress, one_thread, step
from minrisk.statistics import Scaling
from minrisk.structure.base import Structure, check_choices, either, plausible
from minrisk.structure.covariance import Covariance
from minrisk.structure.measured import Measured, rows_in_memory
from minrisk.structure.measurements import Measurements, names
from minrisk.structure.targets import fisher
from minrisk.tables import Table, open_table
from minrisk.words import counted

MODELS = ("pca", "probabilistic-pca", "fisher", "random")


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Structure):
    """The coordinates that `reduce` found, which are `loadings` times the standardised row.

    `explained` is each one's share of the variance; for Fisher's, of that between the classes.

    `decide` adds `z1`, `z2` and so on, and the row's `log_density` under probabilistic PCA. A
    missing cell is filled with its mean given the others. The file holds no rows.
    `minrisk.report.coordinates.plot_coordinates` draws it.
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
        weight = f"{weights[sizes].sum():.0%} of the evidence"
        if sizes == [0]:
            return f"No direction stands out from noise: the columns look unrelated ({weight})."
        stand = "direction stands" if sizes == [1] else "directions stand"
        most = ", the most that these columns can show" * (sizes == [len(self.columns) - 1])
        return f"{either(sizes)} {stand} out from noise ({weight}){most}."

    def __repr__(self) -> str:
        return f"Reduction ({self.model}) of {counted(len(self.columns), 'column')} to {self.k}"

    def leading_columns(self, count: int) -> Ints:
        """The columns with the largest loadings in the first two coordinates, in table order."""
        return np.sort(np.argsort(-np.abs(self.loadings[:2]).max(axis=0), kind="stable")[:count])

    def place(self, values: Floats) -> dict[str, Array]:
        z = self.scaling.standardise(values)
        places = (self.density.impute(z) - self.density.mean) @ self.loadings.T
        volume = ~np.isnan(z) @ np.log(self.scaling.scale)
        new = dict(zip(self.coordinates, places.T, strict=True))
        return new | {"log_density": self.density.infer(z)[1] - volume}


@step("reducing")
def reduce(
    data: Any,
    k: int | None = None,
    *,
    model: str | None = None,
    target: str | None = None,
    ignore: Iterable[str] = (),
    keep: Iterable[str] = (),
    seed: int = 0,
    sample: int | None = None,
    scheduler: Any = None,
    progress: Progress | None = None,
) -> Reduction:
    """Project a table's measurements onto `k` directions: by PCA, or with a target, Fisher's way.

    By default k is the dimension with the most evidence, and 2 at least where the model allows.
    A table of more than `sample` rows is read in passes, on a Dask `scheduler` if one is given.

    The `model` is "pca", "probabilistic-pca", "fisher" or "random". Fisher's gives at most one
    direction fewer than there are classes, and cuts a target of over 10 numbers into 5 bands.
    Columns are chosen as by `cluster`, but those with mostly one value are used. With many rows the
    evidence counts slight directions too, so for a summary go by `explained`.
    """
    model = model or ("pca" if target is None else "fisher")
    check_choices(model, MODELS, k, seed)
    if model == "fisher" and target is None:
        raise InputError("Fisher's projection needs a target")
    with open_table(data).running(scheduler, progress) as parts:
        table = rows_in_memory(parts, sample, seed)
        rows = Measured.of(parts, table, _measurements(table, target, names(ignore), names(keep)))
        n, d = rows.count, rows.X.shape[1]
        most = min(d - (model == "probabilistic-pca"), n - 2)
        if model != "fisher":
            _check_k(k, most, model)
        with one_thread():
            covariance = Covariance.of(rows)
            if model == "fisher" and target is not None:
                parted = fisher(rows, table, target, covariance.density)
                _check_k(k, most := min(most, parted.n_components_), model)
            density, (variances, axes) = covariance.density, spectrum(covariance.moments, k or 2)
            # A covariance needs two cells, and is known as well as the rows that have both allow.
            count = max(n * (rows.cells / (n * d)) ** 2, min(n, d + 1))
            root = np.sqrt(variances)[:, None] * axes
            weights = special.softmax(log_evidences_by_column(root, count))
            k = k or (most if model == "fisher" else min(max(2, int(weights.argmax())), most))
            loadings, explained = axes[:k], variances[:k] / variances.sum()
            if model == "probabilistic-pca":  # E[z | x] = (WᵀW + noise I)⁻¹ Wᵀ (x - mean)
                density = covariance.with_dimension(rows, k)
                own = np.sum(density.W**2, axis=0) + density.noise
                loadings = density.W.T / own[:, None]
                explained = own / (own.sum() + (d - k) * density.noise)
            elif model == "random":
                loadings, explained = RandomProjection(k, seed).fit(root).components_, None
            elif model == "fisher":
                loadings, explained = parted.components_[:k], parted.explained_variance_ratio_[:k]
    fitted = rows.measurements, target, rows.scaling, density, weights, loadings, explained
    return Reduction(model, len(parts), *fitted, sampled=None if rows.parts is None else len(table))


def _measurements(
    table: Table, target: str | None, ignore: list[str], keep: list[str]
) -> Measurements:
    aside = [] if target is None else [target]
    measurements = Measurements.of(table, ignore + aside, keep, heaps=True)
    left_out = measurements.left_out | dict.fromkeys(aside, "the target")
    measurements = replace(measurements, left_out=left_out)
    if len(measurements.columns) < 2:
        only = listing(measurements.names)
        others = f"; left out: {measurements.reasons}" * bool(left_out)
        raise InputError(f"there is only one column to reduce, {only}{others}")
    return measurements


def _check_k(k: int | None, most: int, model: str) -> None:
    if k is not None and k > most:
        raise InputError(f"k can be at most {most} for {model} on this table")
