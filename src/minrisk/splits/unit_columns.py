"""Finding the column whose repeated values stand for units, such as shops or patients."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.statistics.association import (
    by_level,
    differ,
    ranks,
    residuals,
    standardised,
    stretches,
)
from minrisk.tables import Column, canonical
from minrisk.tables.features import MOST_LEVELS
from minrisk.tables.inputs import Inputs
from minrisk.tables.names import ID, name_words
from minrisk.tables.schema import RARE, is_personal, whole
from minrisk.tables.values import categories

_CHANCE = 0.005  # of a false alarm, over all columns
# With so many values, they must explain this share of what the other inputs leave. New rows
# seldom bring a new value to a column of few, and a bound over so few units is a loose one.
_LEAST_SHARE = {30: 0.02, 20: 0.25}
_FEWEST_PEOPLE = 5


@dataclass(frozen=True, eq=False)
class UnitColumn:
    """A column that may name units. `codes` numbers the values of the `rows` that have one."""

    name: str
    rows: Ints
    codes: Ints
    sizes: Ints
    personal: bool
    ordered: bool  # it holds numbers, which may be measurements

    @property
    def learnable(self) -> bool:
        """Whether a model that learned the common values would know a fair part of the rows."""
        common = np.sort(self.sizes[self.sizes >= RARE])[-MOST_LEVELS:]
        return bool(common.sum() >= len(self.rows) / 5)


def find_unit(inputs: Inputs, ranked: Floats, columns: list[Column]) -> UnitColumn | None:
    """The column whose values repeat and matter most to the outcomes, which are `ranked`."""
    candidates = list(filter(None, (_candidate(inputs, column) for column in columns)))
    shares = {unit: _share(inputs, ranked, unit, _CHANCE / len(candidates)) for unit in candidates}
    # A patient's height can pass for an ID, but the ID itself explains more, or has more values.
    return max(
        filter(shares.__getitem__, candidates),
        key=lambda unit: (unit.personal, round(shares[unit], 2), len(unit.sizes), not unit.ordered),
        default=None,
    )


def _candidate(inputs: Inputs, column: Column) -> UnitColumn | None:
    """The column, if it has many values that repeat, and none of them fills the table."""
    table = inputs.table
    keys: list[str] = []
    if number := column.kind == "number":
        values = canonical(table, column)
    else:
        keys, codes = categories(table, column.name)
        values = np.where([key in ("", "na") for key in keys], np.nan, np.arange(len(keys)))[codes]
    rows = np.flatnonzero(~np.isnan(values))
    if not whole(values[rows]) or not len(rows):
        return None
    distinct, codes, sizes = np.unique(values[rows], return_inverse=True, return_counts=True)
    personal, n, k = is_personal(column.name, keys), len(rows), len(sizes)
    effective = n**2 / (sizes @ sizes)  # as many units of one size
    many = k >= min(_LEAST_SHARE) and effective >= 15 and n - k >= max(10, n / 20)
    people = personal and np.sum(sizes > 1) >= _FEWEST_PEOPLE and effective >= k / 3
    ordered = number and not (personal or ID.fullmatch(name_words(column.name)))
    if not (many or people) or (ordered and _measured(inputs, column, rows, codes, distinct)):
        return None
    return UnitColumn(column.name, rows, codes, sizes, personal, ordered)


def _measured(inputs: Inputs, column: Column, rows: Ints, codes: Ints, distinct: Floats) -> bool:
    """Whether whole numbers are spread as measurements are, and not as codes.

    A measurement's rows crowd into a part of its range. If its values lie apart, each has few
    rows or they rise with another input. Codes are given out with no regard to any of that.
    """
    sizes = np.bincount(codes)
    if np.ptp(distinct) >= 3 * len(sizes):
        encoded = inputs.encoded
        others = [f.kind == "number" and f.column != column.name for f in encoded.features]
        firsts = rows[np.unique(codes, return_index=True)[1]]
        traits = ranks(np.nan_to_num(encoded.compact[np.ix_(firsts, np.flatnonzero(others)[:200])]))
        rising = np.abs(ranks(distinct[:, None]).T @ traits).max(initial=0) / len(sizes)
        if len(rows) < 1.5 * len(sizes) or rising > 0.7:
            return True
    if np.count_nonzero(np.diff(codes)) < len(sizes):  # each value's rows lie together
        return False
    part = stretches(np.arange(len(sizes), dtype=float), 6)
    means = np.bincount(part, sizes) / np.bincount(part)
    return bool(
        means.max() > 1.5 * means.min() and differ(ranks(sizes[:, None].astype(float)), part) < 0.01
    )


def _share(inputs: Inputs, ranked: Floats, unit: UnitColumn, chance: float) -> float:
    """The share that the units explain of what the other inputs leave, or 0 if it is too small.

    This is the intraclass correlation. The other inputs are fitted to other units, or those that
    are constant within a unit would take up its effect.
    """
    encoded, codes = inputs.encoded, unit.codes
    others = np.array([f.column != unit.name for f in encoded.features], bool)
    X = encoded.dense[np.ix_(unit.rows, np.flatnonzero(others[encoded.dense_sources])[:200])]
    left = standardised(residuals(X, ranked[unit.rows], codes % 5))
    sizes, means = by_level(left, codes)
    n, k = len(left), len(sizes)
    between = sizes @ means**2 / (k - 1)
    within = np.maximum(np.sum(left**2, axis=0) - (k - 1) * between, 0) / (n - k)
    excess = (between - within).sum() * (k - 1) / (n - sizes @ sizes / n)
    share = float(excess / (excess + within.sum())) if excess > 0 else 0.0
    least = min((s for count, s in _LEAST_SHARE.items() if k >= count), default=1.0)
    if share < (min(_LEAST_SHARE.values()) if unit.personal else least):
        return 0.0
    if unit.ordered and not _rough(sizes, means, between, within):
        return 0.0
    if (p := differ(left, codes)) >= (chance / 20 if unit.ordered else chance):
        return 0.0
    if p > 1e-12 and np.mean(left**4, axis=0).max() > 10:
        # A rare class's rows share a value by chance more often than that p says.
        rng = np.random.default_rng(0)
        return share * all(differ(left, rng.permutation(codes)) > p for _ in range(200))
    return share


def _rough(sizes: Floats, means: Floats, between: Floats, within: Floats) -> bool:
    """Whether neighbouring numbers' outcomes are unrelated, as those of codes are."""
    pairs = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    rough = pairs @ np.diff(means, axis=0) ** 2 / len(pairs)
    excess, noise = (rough - within).sum(), within.sum()
    return bool(excess > 5 / np.sqrt(len(sizes)) * noise and excess > (between - within).sum() / 3)
