"""Input columns that are plainly not what they were in the fitting rows."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import listing
from minrisk.tables import Encoder, Feature
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories, quantities
from minrisk.training.model import Model
from minrisk.words import counted, figure

_ENOUGH = 20  # rows, to say that what was seen now and then has become the rule
_MOST = 5000  # rows, to compare with the fitted ones
_SHIFT = 0.2  # as a share of the rows; half a standard deviation, for a normal column


def shifted_columns(inputs: Inputs, model: Model, time: str | None, unit: str | None) -> list[str]:
    """One note on each column that is empty, in other units, stuck or shifted.

    A batch may well be of one `unit`. Along a `time`, inputs are known to shift, and those with few
    values to stay as they are.
    """
    encoder, faults = model.encoder, _changed(inputs, model.encoder)
    if model.imputer is not None and len(inputs) >= _ENOUGH:
        X = inputs.encoded.compact[:: len(inputs) // _MOST + 1]
        for feature, values, bands in zip(encoder.features, X.T, model.imputer.values, strict=True):
            if feature.part == "value" and feature.column not in (time, unit, *faults):
                varied = feature.kind == "number" and len(np.unique(bands)) > len(bands) / 2
                if time is None or (varied and np.all(values == values[0])):
                    faults[feature.column] = _moved(values[~np.isnan(values)], feature, bands)
    return [f"column {listing([name])}: {fault}" for name, fault in faults.items() if fault]


def _moved(values: Floats, feature: Feature, bands: Floats) -> str | None:
    """By the greatest gap between the shares here and when fitted, well beyond chance."""
    if len(values) < _ENOUGH:
        return None
    if feature.kind == "category":
        shares = np.bincount(values.astype(np.intp), minlength=feature.levels) / len(values)
        gap = np.abs(shares - feature.shares).max()
    else:
        # A band's mean lies within it, which leaves a band's share in doubt.
        here, fitted = (
            np.searchsorted(np.sort(v), bands, "right") / len(v) for v in (values, bands)
        )
        short, before = (
            np.searchsorted(np.sort(v), bands, "left") / len(v) for v in (values, bands)
        )
        gap = max(np.abs(here - fitted).max(), np.abs(short - before).max()) - 1 / len(bands)
    if gap > _SHIFT + 2 / np.sqrt(len(values)) or (np.ptp(values) == 0 and gap * len(values) > 8):
        how = "has one value in every row" if np.ptp(values) == 0 else "has shifted"
        return f"it {how}, unlike the fitting rows, so the certificate may not hold for this batch"
    return None


def _changed(inputs: Inputs, encoder: Encoder) -> dict[str, str | None]:
    table = inputs.table
    notes: dict[str, str | None] = {}
    features = {feature.column: feature for feature in reversed(encoder.features)}
    for column in (column for column in encoder.columns if table.match(column.name)):
        feature, faults = features[column.name], []
        if not column.is_quantity:
            keys, codes = categories(table, table.find(column.name))
            empty = np.array([key == "" for key in keys], bool)[codes]
        else:
            values = quantities(table, column).values
            if _as_usual(values, feature, encoder.ranges.get(column.name)):
                continue
            empty = np.isnan(values)
            if column.name in encoder.ranges and feature.kind == "number":
                faults.append(_rescaled(values[~empty], feature, *encoder.ranges[column.name]))
        faults.append(_emptied(int(empty.sum()), len(table), feature))
        if any(faults):
            notes[column.name] = next(filter(None, faults))
    return notes


def _as_usual(values: Floats, feature: Feature, limits: tuple[float, float] | None) -> bool:
    """The common case, told from the two extremes, which an empty cell would make NaN."""
    if limits is None or not len(values):
        return False
    (low, high), least, most = limits, values.min(), values.max()
    inside = low - (high - low) <= least and most <= high + (high - low)
    return bool(inside and max(-least, most) >= _tiny(feature))


def _tiny(feature: Feature) -> float:
    return float(np.hypot(feature.centre, feature.scale)) / 100


def _emptied(empty: int, rows: int, feature: Feature) -> str | None:
    if feature.part == "present":
        return None
    share = sum(
        s for key, s in zip(feature.keys, feature.shares, strict=False) if key in ("", "na")
    )
    if feature.has_missing:  # how often is not kept
        odd = empty == rows >= _ENOUGH
    else:
        odd = 2 * empty > rows and (not share or (share < 0.2 and rows >= _ENOUGH))
    if not odd:
        return None
    return (
        f"empty in {counted(empty, 'row')} out of {counted(rows, 'row')}, though it had values "
        "when fitted; their decisions rest on the other columns, and may cost more than certified"
    )


def _rescaled(values: Floats, feature: Feature, low: float, high: float) -> str | None:
    values, width = values[values != 0], high - low  # 0 is 0 in any unit
    far = np.sum((values < low - width) | (values > high + width))
    if 2 * far > len(values):
        fault = f"lies far outside the fitted range in {counted(far, 'row')}"
    elif (
        len(values) >= _ENOUGH
        and np.abs(values).max() < _tiny(feature)
        and len(np.unique(values)) >= _ENOUGH / 2
    ):
        fault = "every value is under a hundredth of the usual size when fitted"
    else:
        return None
    return f"{fault} (it ran from about {figure(low)} to {figure(high)}); check its units"
