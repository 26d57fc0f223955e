"""A target as classes, and the directions that best part them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.models import FisherProjection
from minrisk.models.reduction.factors import Factors
from minrisk.statistics import Scaling
from minrisk.structure.measured import Measured, measured_rows
from minrisk.structure.measurements import Measurements
from minrisk.tables import Column, Table, infer_column
from minrisk.tables.counting import count_labels
from minrisk.tables.values import quantities
from minrisk.words import figure

_MOST_VALUES, _BANDS = 10, 5


def classes(table: Table, name: str) -> tuple[Ints, list[str]]:
    """Each row's class, or -1, and the classes' names. Many numbers are cut into five bands."""
    column = infer_column(table, name)
    if (cuts := _cuts(table, column)) is not None:
        bands = [*(f"up to {figure(cut)}" for cut in cuts), f"over {figure(cuts[-1])}"]
        return _bands(column, cuts, table), bands
    labels = table.labels(name)
    return labels.codes, [str(value) for value in labels.values]


def _cuts(table: Table, column: Column) -> Floats | None:
    if column.kind != "number":
        return None
    values = quantities(table, column).values
    known = values[~np.isnan(values)]
    if len(np.unique(known)) <= _MOST_VALUES:
        return None
    cuts = np.quantile(known, np.arange(1, _BANDS) / _BANDS, method="lower")
    return np.unique(np.minimum(cuts, known[known < known.max()].max()))


def _bands(column: Column, cuts: Floats, table: Table) -> Ints:
    values = quantities(table, column).values
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))


def fisher(rows: Measured, table: Table, target: str, density: Factors) -> FisherProjection:
    """Return Fisher's projection in every direction. `table`, in memory, fixes any bands."""
    if rows.parts is None:
        codes = classes(table, target)[0][np.isin(table.rows, rows.table.rows)]
        _check(target, np.bincount(codes[codes >= 0]).astype(float))
        found = _fitted(rows.scaling, density, rows.X, codes)
    else:
        column = infer_column(table, target)
        coding: Callable[[Table], Ints]
        if (cuts := _cuts(table, column)) is not None:
            coding = partial(_bands, column, cuts)
        else:
            labels = count_labels(rows.parts, table, target)
            _check(target, labels.counts)
            coding = labels.codes
        work = partial(_of_block, rows.measurements, rows.scaling, density, coding)
        found = rows.parts.gather(work, "classes")
    if found is None or not hasattr(found, "components_"):
        raise InputError(f"the target {listing([target])} needs at least two values")
    return found


def _check(target: str, sizes: Floats) -> None:
    if (count := np.count_nonzero(sizes)) > 1 and count > sizes.sum() / 2:
        raise InputError(f"the target {listing([target])} has too few rows for each of its values")


def _of_block(
    measurements: Measurements,
    scaling: Scaling,
    density: Factors,
    coding: Callable[[Table], Ints],
    block: Table,
) -> FisherProjection | None:
    table, X = measured_rows(measurements, block)
    return _fitted(scaling, density, X, coding(table))


def _fitted(scaling: Scaling, density: Factors, X: Floats, codes: Ints) -> FisherProjection | None:
    if not (known := codes >= 0).any():
        return None
    z = density.impute(scaling.standardise(X[known]))
    return FisherProjection().partial_fit(z, codes[known])
