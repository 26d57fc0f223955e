"""Scopes: the rows whose amounts are small enough that their costs have a known range."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from minrisk.arrays import Floats, Mask
from minrisk.errors import listing
from minrisk.losses import Loss
from minrisk.tables.features import outward
from minrisk.tables.names import name_key
from minrisk.tables.values import quantities
from minrisk.training.tails import Tail
from minrisk.words import figure

if TYPE_CHECKING:
    from minrisk.training.problem import Problem

T = TypeVar("T")
_SHARES = np.array([0.9, 0.95, 0.99])

Amounts = dict[str, tuple[float, ...]]
"""For each column of numbers: a least value, the limit of each scope, and a greatest value."""


@dataclass(frozen=True)
class RowScope:
    """The rows whose cost columns are all within `limits`. The first column is the narrowed one."""

    limits: dict[str, tuple[float, float]]

    @property
    def column(self) -> str:
        return next(iter(self.limits))

    @property
    def up_to(self) -> float:
        return self.limits[self.column][1]

    def holds(self, columns: Mapping[str, Floats]) -> Mask:
        each = [
            (low <= columns[n]) & (columns[n] <= high) for n, (low, high) in self.limits.items()
        ]
        return np.logical_and.reduce(each)

    def __str__(self) -> str:
        return " and ".join(
            f"{listing([name])} {f'from {figure(low, 12)}' if low else 'up'} to {figure(high, 12)}"
            for name, (low, high) in self.limits.items()
        )


def amounts_of(problem: "Problem") -> tuple[Amounts, dict[str, float]]:
    """Of the columns that any costs might read; and the index of each one's tail."""
    table, encoder = problem.data.table, problem.encoder
    inputs = {
        c.name: quantities(table, c).values for c in encoder.columns if c.name in encoder.ranges
    }
    columns = (inputs | problem.data.cost_columns).items()
    tails = {name: Tail.of(np.nan_to_num(np.abs(values))).index for name, values in columns}
    return {name: _levels(values) for name, values in columns}, tails


def _levels(values: Floats) -> tuple[float, ...]:
    """Round numbers, each at or just above its quantile."""
    values = values[np.isfinite(values)]
    quantiles = np.quantile(values, _SHARES, method="inverted_cdf")
    low, high = outward(values)
    rounded = Context(prec=3, rounding=ROUND_CEILING)
    limits = (float(rounded.create_decimal(f"{q:.12g}")) for q in quantiles)
    return max(low, 0.0) if values.min() >= 0 else low, *limits, high


def scopes_of(loss: Loss, amounts: Amounts) -> tuple[RowScope, ...]:
    """From the narrowest to the widest, along the column that most narrows the costs' range."""
    own = under_names(loss.columns, amounts)
    if not own or len(own) < len(loss.columns):
        return ()
    whole = {name: (levels[0], levels[-1]) for name, levels in own.items()}

    def width(limits: dict[str, tuple[float, float]]) -> float:
        low, high = loss.limits_within(limits)
        return high - low

    for name, (low, high) in whole.items():  # smaller amounts than any so far, where they are safe
        if low > 0 and width(whole | {name: (0.0, high)}) < 1.5 * width(whole):
            whole[name] = 0.0, high

    def along(name: str) -> list[dict[str, tuple[float, float]]]:
        others = {other: limits for other, limits in whole.items() if other != name}
        return [{name: (whole[name][0], top), **others} for top in sorted(set(own[name][1:-1]))]

    best = min(map(along, own), key=lambda each: width(each[0]))
    return tuple(RowScope(limits) for limits in best if width(limits) < width({}))


def under_names(names: Iterable[str], known: Mapping[str, T]) -> dict[str, T]:
    """What is `known` of these columns, whose names may be spelt a little differently there."""
    keys = Counter(map(name_key, known))
    alike = {name_key(name): value for name, value in known.items() if keys[name_key(name)] == 1}
    return {
        name: known[name] if name in known else alike[name_key(name)]
        for name in names
        if name in known or name_key(name) in alike
    }
