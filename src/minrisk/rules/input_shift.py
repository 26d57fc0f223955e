"""Input columns that are plainly not what they were in the fitting rows."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import listing
from minrisk.tables import Encoder, Feature
from minrisk.tables.inputs import Inputs
from minrisk.tables.values import categories, quantities
from minrisk.words import counted, figure

_ENOUGH = 20  # rows, to say that what was seen now and then has become the rule


def shifted_columns(inputs: Inputs, encoder: Encoder) -> list[str]:
    """A note on each column that has been emptied, or seems to be in other units."""
    table, notes = inputs.table, []
    features = {feature.column: feature for feature in reversed(encoder.features)}
    for column in encoder.columns:
        feature, faults = features[column.name], []
        if column.kind == "category":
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
        notes += [f"column {listing([column.name])}: {fault}" for fault in faults if fault]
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
