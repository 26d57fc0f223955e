"""What acting gains on the held-back rows of a log, and on which of them. Nothing is certified."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.splits.units import Units
from minrisk.tables import Encoded, Feature
from minrisk.tables.sampling import uniform
from minrisk.words import figure

_POINTS = 20
_FEWEST = 30  # rows, for a figure that shows no one of them
_MOST_COLUMNS, _MOST_LEVELS = 3, 4


@dataclass(frozen=True)
class Gainers:
    """The mean `gain` per row, with its standard error, where a `column` is as `rows` says."""

    column: str
    rows: str
    gain: float
    error: float


@dataclass(frozen=True, eq=False)
class Gains:
    """The `gains` per row of the whole table, as a growing share of it gets its best other action
    in place of `default`. The rows that are expected to gain most come first.

    `chosen` is the share and the gain of the decisions themselves.
    """

    default: Any
    rows: int
    shares: Floats
    gains: Floats
    errors: Floats
    chosen: tuple[float, float]
    who: tuple[Gainers, ...]

    @classmethod
    def of(
        cls,
        actions: tuple[Any, ...],
        default: int,
        expected: Floats,
        scores: Floats,
        tried: Mask,
        ours: Ints,
        units: Units,
        encoded: Encoded | None,
    ) -> Self | None:
        """From every action's `expected` cost and its score. `encoded` tells who gains."""
        others = tried & (np.arange(len(actions)) != default)
        if (own := tried[:, default] & others.any(axis=1)).sum() < 5 * _FEWEST:
            return None
        rows, units = np.flatnonzero(own), units.take(own)
        best = np.where(others, expected, np.inf)[rows].argmin(axis=1)
        hoped, seen = (t[rows, default] - t[rows, best] for t in (expected, scores))
        step = 1e-6 * np.abs(hoped).max() or 1.0
        order = np.lexsort((uniform(rows, 0, 10), -np.round(hoped / step)))
        reached = np.empty(len(rows))
        reached[order] = np.cumsum(units.weights[order]) / units.weights.sum()
        shares = np.linspace(0, 1, min(_POINTS, len(rows) // _FEWEST) + 1)
        gains, errors = np.transpose(
            [units.mean_and_error(seen * (reached <= s + 1e-9)) for s in shares]
        )
        taken = ours[rows] != default, scores[rows, default] - scores[rows, ours[rows]]
        share, gain = (units.mean_and_error(values)[0] for values in taken)
        who = () if encoded is None else _who(encoded.take(rows), hoped, seen, units)
        return cls(actions[default], len(rows), shares, gains, errors, (share, gain), who)


def _who(encoded: Encoded, hoped: Floats, seen: Floats, units: Units) -> tuple[Gainers, ...]:
    """The columns are picked by what the model expects, so that chance in the scores picks none."""
    parted = []
    for feature, values in zip(encoded.features, encoded.compact.T, strict=True):
        levels = _levels(feature, values) if feature.part == "value" else {}
        if len(levels := {name: own for name, own in levels.items() if own.sum() >= _FEWEST}) > 1:
            spread = sum(
                own.mean() * (hoped[own].mean() - hoped.mean()) ** 2 for own in levels.values()
            )
            parted.append((spread, feature.column, levels))
    parted = sorted(parted, key=lambda each: -each[0])[:_MOST_COLUMNS]
    return tuple(
        Gainers(column, name, *units.take(own).mean_and_error(seen[own]))
        for spread, column, levels in parted
        for name, own in levels.items()
        if spread > 0.1 * parted[0][0]
    )


def _levels(feature: Feature, values: Floats) -> dict[str, Mask]:
    if feature.kind == "category":
        common = np.argsort(feature.shares[: len(feature.keys)], kind="stable")[::-1][:_MOST_LEVELS]
        return {feature.keys[k] or "empty": values == k for k in common}
    values = feature.centre + feature.scale * values
    if len(distinct := np.unique(values[~np.isnan(values)])) <= _MOST_LEVELS:
        return {figure(round(v / feature.scale, 3) and v, 3): values == v for v in distinct}
    low, high = np.nanquantile(values, [1 / 3, 2 / 3])
    first, second = figure(low, 3), figure(high, 3)
    middle = {f"{first} to {second}": (low < values) & (values <= high)}
    return {f"up to {first}": values <= low} | middle | {f"over {second}": values > high}
