"""Looking for rows that are not independent, so that no guarantee ignores them."""

import re
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.errors import InputError, listing
from minrisk.policy.association import by_level, differ, follow, ranks, standardised
from minrisk.policy.cases import Inputs
from minrisk.policy.fingerprints import chance_of_a_twin
from minrisk.policy.layout import Layout, group_codes, row_codes
from minrisk.policy.screening import residuals
from minrisk.tables import Column, Table, canonical, infer_column
from minrisk.tables.schema import name_words
from minrisk.words import counted

_ENTITY = re.compile(
    r"(.* )?(|[cpsu]|uu|gu)id( \d+)?|id .*"
    r"|(patient|customer|client|user|subject|participant|person|member|account|household|family"
    r"|student|employee|device|session|group|cluster|name|email)"
    r"( ?(id|no|nr|number|num|key|code|ref|name))?"
)
# New rows come from the same places and kinds, so these are categories, though they hold codes.
_CATEGORY = re.compile(
    r"(.* )?((zip|post|postal|area|region|state|icd ?\d*|diagnosis|occupation|industry)( ?code)?"
    r"|(country|category|type|status|currency|language)( ?(code|id))?)"
)
_NOT_A_CLOCK = re.compile(r"birth|\bdob\b|\bborn\b")


def find_dependence(
    layout: Layout, inputs: Inputs, target: Floats, identity: tuple[Column, ...]
) -> tuple[Layout, list[str]]:
    """`layout` with the groups and the time that these labelled rows show, and a note on each.

    `identity` is the columns that the model reads, the target last. Every other column is looked
    at too: leaving one out of the model doesn't make the rows independent.
    """
    table, notes = inputs.table, []
    if layout.independent or len(table) < 20:
        return layout, []
    taken = {
        table.find(name) for name in (identity[-1].name, layout.weight, *layout.groups) if name
    }
    columns = _readable(table, [name for name in table.names if name not in taken], identity)
    dated = [j for j, f in enumerate(inputs.encoded.features) if f.part not in ("value", "present")]
    X = inputs.encoded.dense[:, ~np.isin(inputs.encoded.dense_sources, dated)]
    ranked = ranks(target)

    if not layout.groups:
        sources = np.array([f.column for f in inputs.encoded.features], object)
        for column in columns:
            if column.kind == "date" or (codes := _entities(table, column, ranked)) is None:
                continue
            own = np.flatnonzero(sources == column.name)
            others = inputs.encoded.dense[:, ~np.isin(inputs.encoded.dense_sources, own)]
            if differ(np.hstack([ranked, standardised(residuals(others, ranked))]), codes) < 0.005:
                layout = replace(layout, groups=(*layout.groups, column.name))
                notes.append(
                    f"rows with the same {listing([column.name])} have like outcomes, so they are "
                    "kept together, as with --group"
                )
    if not layout.grouped and (copies := _copies(table, identity)):
        layout = replace(layout, copies=identity)
        notes.append(
            f"{counted(copies, 'row')} repeat another exactly, so copies are kept together"
        )
    if layout.time is None:
        units = layout.units(table)
        clocks = [
            c for c in columns if c.kind == "date" and not _NOT_A_CLOCK.search(name_words(c.name))
        ]
        chances = {}
        for column in clocks:
            times = canonical(table, column)
            rows = np.flatnonzero(~np.isnan(times))
            if len(rows) >= max(20, len(table) / 2) and np.ptp(times[rows]) > 0:
                if units.take(rows).brief(times[rows]):  # then a group is one observation
                    rows = rows[np.unique(units.groups[rows], return_index=True)[1]]
                chances[column] = _drift(X[rows], target[rows], times[rows])
        if chances and min(chances.values()) < 1 / len(chances):
            layout = replace(layout, time=min(chances, key=chances.__getitem__))
    return layout, notes


def _readable(table: Table, names: list[str], known: tuple[Column, ...]) -> list[Column]:
    found = {column.name: column for column in known}
    for name in names:
        if name not in found:
            try:
                found[name] = infer_column(table, name)
            except InputError:  # an ambiguous column that the model doesn't read
                found[name] = Column(name, "identifier")
    return [found[name] for name in names if found[name].kind != "empty"]


def _entities(table: Table, column: Column, ranked: Floats) -> Ints | None:
    """The column's groups, if its values repeat and look like the names of individuals."""
    if _CATEGORY.fullmatch(name_words(column.name)):
        return None
    named = bool(_ENTITY.fullmatch(name_words(column.name)))
    if column.kind == "number" and not named:
        values = canonical(table, column)
        return _numbered_entities(values, ranked) if not np.isnan(values).any() else None
    codes = group_codes(table, column.name)
    sizes = np.unique(codes, return_counts=True)[1]
    if np.sum(sizes > 1) < 5:
        return None
    # A few groups are a category (treatment and control) unless the name says ID.
    many = len(sizes) >= 20 and sizes.max() <= len(codes) / 10
    if named and (many or not re.search("group|cluster|name", name_words(column.name))):
        return codes
    coded = np.mean(
        [any(map(str.isdigit, text)) for text in table.take(slice(200)).texts(column.name)]
    )
    return codes if many and (column.kind == "identifier" or coded > 0.9) else None


def _numbered_entities(values: Floats, ranked: Floats) -> Ints | None:
    """Whole numbers are labels, not amounts, if neighbouring values' outcomes are unrelated."""
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    k, n = len(distinct), len(values)
    dense = np.all(distinct == np.round(distinct)) and np.ptp(distinct) < 2 * k
    if not (dense and 30 <= k <= n / 2 and sizes.max() <= n / 10):
        return None
    rows, means = by_level(ranked, codes)
    within = np.maximum(n - rows @ means**2, 0) / (n - k)
    pairs = 1 / (1 / rows[1:] + 1 / rows[:-1])
    rough = pairs @ np.diff(means, axis=0) ** 2 / (k - 1)
    between = rows @ means**2 / (k - 1)
    return (
        codes if np.any((rough > (1 + 8 / np.sqrt(k)) * within) & (rough > between / 2)) else None
    )


def _copies(table: Table, identity: tuple[Column, ...]) -> int:
    """How many rows repeat another, if they are many and too detailed to do so by chance."""
    repeats = len(table) - len(np.unique(row_codes(table, identity)))
    if repeats < 0.05 * len(table):
        return 0
    return repeats if chance_of_a_twin(table, identity) * len(table) < 1e-3 else 0


def _drift(X: Floats, target: Floats, times: Floats) -> float:
    """Below 1 if the target, its link to the inputs, or the inputs change along `times`."""
    left = residuals(X, ranks(target))
    of_target = follow(ranks(np.hstack([target, left, np.abs(left)])), times)
    X = X[:, :200] - X[:, :200].mean(axis=0)
    of_inputs = follow(ranks(np.hstack([X, X * left[:, -1:]])), times)
    return min(of_target / 0.004, of_inputs / 0.001)
