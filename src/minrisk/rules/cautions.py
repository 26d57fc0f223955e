"""Why a row is unlike those that the certificate covers."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import listing
from minrisk.tables import Encoded
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories
from minrisk.training.model import Model
from minrisk.training.scopes import under_names

_FAR = 0.5  # of the fitted range, beyond either end
_MOST_NAMED = 3

Caution = tuple[str, str | None, Ints]
"""A cause, the column that it is in, and the rows that have it."""


def of_inputs(model: Model, inputs: Inputs, time: str | None) -> Iterator[Caution]:
    """Gaps, values and sizes that the fitting rows lacked. A `time` is expected to run on."""
    encoded, table = inputs.encoded, inputs.table
    unknown, ranges = unknown_cells(model, encoded), usual_ranges(model, time)
    flagged = np.count_nonzero(unknown, axis=0)
    for j, feature in enumerate(encoded.features):
        name, values = feature.column, encoded.compact[:, j]
        if flagged[j]:
            unseen = np.zeros(len(table), bool)
            if feature.kind == "category" and feature.part == "value":
                keys, codes = categories(table, table.find(name))
                unseen = np.array([key not in ("", "na") for key in keys], bool)[codes]
                yield "a rare or unseen value in", name, np.flatnonzero(unknown[:, j] & unseen)
            if feature.part in ("value", "time", "length"):
                yield "missing", name, np.flatnonzero(unknown[:, j] & ~unseen)
        if feature.respells and not feature.has_slips and table.match(name):
            keys, codes = categories(table, table.find(name))
            slips = np.array(keys, object) != np.array(feature.respelled(keys), object)
            yield "a corrected spelling in", name, np.flatnonzero(slips[codes])
        if feature.part == "value" and name in ranges:
            far = np.flatnonzero((values < ranges[name][0]) | (values > ranges[name][1]))
            yield "far outside the fitted range in", name, far


def unknown_cells(model: Model, encoded: Encoded) -> Mask:
    """The gaps that are unlike any in the fitting rows."""
    if model.imputer is not None:
        return model.imputer.unknown(encoded)
    learned = np.array([feature.has_missing for feature in encoded.features], bool)
    return np.isnan(encoded.compact) & ~learned


def usual_ranges(model: Model, time: str | None) -> dict[str, tuple[float, float]]:
    """For each column of numbers, the standardised values past which it gets a caution."""
    found, fitted = {}, model.encoder.ranges
    for feature in model.encoder.features:
        name = feature.column
        if (feature.kind, feature.part) == ("number", "value") and name in fitted and name != time:
            low, high = fitted[name]
            reach = _FAR * (high / 2 - low / 2) * 2
            low, high = feature.standardise(np.array([low - reach, high + reach])).tolist()
            found[name] = low, high
    return found


def of_amounts(model: Model, columns: dict[str, Floats]) -> Iterator[Caution]:
    """Negative amounts, which turn a cost into a gain, where the fitting rows had none."""
    fitted = under_names(columns, model.amounts)
    for name, values in columns.items():
        if fitted.get(name, (0.0,))[0] >= 0:
            yield "a negative amount in", name, np.flatnonzero(values < 0)


def worded(cautions: list[Caution], rows: int) -> tuple[pl.Series, Mask]:
    """Each row's causes in words, or null; and which rows have any."""
    cautions, flagged = [each for each in cautions if len(each[2])], np.zeros(rows, bool)
    texts = pl.Series([None], dtype=pl.String).new_from_index(0, rows)
    if not cautions:
        return texts, flagged
    causes: dict[int, list[int]] = {}
    for k, (_, _, own) in enumerate(cautions):
        for row in own.tolist():
            causes.setdefault(row, []).append(k)
    said = {own: _sentence([cautions[k] for k in own]) for own in set(map(tuple, causes.values()))}
    places = sorted(causes)
    flagged[places] = True
    return texts.scatter(places, [said[tuple(causes[row])] for row in places]), flagged


def _sentence(cautions: list[Caution]) -> str:
    columns: dict[str, dict[str | None, None]] = {}
    for cause, column, _ in cautions:
        columns.setdefault(cause, {})[column] = None
    return "; ".join(
        f"{cause} {listing(filter(None, names), _MOST_NAMED)}".strip()
        for cause, names in columns.items()
    )
