"""Looking for rows that are not independent, so that no guarantee ignores them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.policy.cases import Inputs
from minrisk.policy.dependence.clocks import drifting, holds_day_numbers, is_clock
from minrisk.policy.dependence.entities import Search
from minrisk.policy.layout import Layout, row_codes
from minrisk.policy.ledgers.copies import count_copies
from minrisk.statistics.association import ranks
from minrisk.tables import Column, Table, canonical, infer_column
from minrisk.words import counted


def find_dependence(
    layout: Layout, inputs: Inputs, target: Floats, identity: tuple[Column, ...]
) -> tuple[Layout, list[str]]:
    """`layout` with the groups and the time that these labelled rows show, and a note on each.

    `identity` is the columns that the model reads, the target last. Every other column is looked
    at too: leaving one out of the model doesn't make the rows independent.
    """
    table = inputs.table
    if layout.independent or len(table) < 20:
        return layout, []
    taken = {
        table.find(name) for name in (identity[-1].name, layout.weight, *layout.groups) if name
    }
    columns = readable(table, [name for name in table.names if name not in taken], identity)
    return search(layout, inputs, target, identity, columns)


def search(
    layout: Layout,
    inputs: Inputs,
    target: Floats,
    identity: tuple[Column, ...],
    columns: list[Column],
) -> tuple[Layout, list[str]]:
    """As `find_dependence`, with only `columns` as possible IDs and clocks."""
    table, ranked, given = inputs.table, ranks(target), layout.groups
    clocks = [column for column in columns if is_clock(table, column)]
    labels = [] if given else [c for c in columns if c.kind != "date" and c not in clocks]
    # These stay among the labels too, since IDs can be of that size.
    clocks += [c for c in columns if c not in clocks and holds_day_numbers(table, c)]

    rows = Search(inputs, ranked)
    layout = replace(layout, groups=(*given, *(c.name for c in labels if rows.named(c))))
    copies = 0
    if not layout.copies:
        row = tuple(column for column in identity if column.name not in layout.groups)
        if copies := count_copies(inputs, ranked, row, layout.units(table).groups):
            layout = replace(layout, copies=row)
    if layout.copies:  # among copies, any column of many values looks like an ID
        once = np.sort(np.unique(row_codes(table, layout.copies), return_index=True)[1])
        rows = Search(inputs.take(once), ranked[once])
    layout = _with_unnamed_ids(layout, rows, labels)

    notes = [
        f"rows with the same {listing([name])} have like outcomes, so they are kept together, "
        "as with --group"
        for name in layout.groups[len(given) :]
    ]
    if copies:
        notes.append(
            f"{counted(copies, 'row')} repeat another exactly, so copies are kept together"
        )
    if layout.time is None and (clock := drifting(inputs, target, clocks, layout.units(table))):
        layout = replace(layout, time=clock)
    return layout, notes


def _with_unnamed_ids(layout: Layout, rows: Search, columns: list[Column]) -> Layout:
    table = rows.inputs.table
    groups = layout.units(table).groups
    found = [c for c in columns if c.name not in layout.groups and rows.shaped(c, groups)]
    # A patient's height can pass for an ID. The column with the most values is the ID itself.
    found.sort(key=lambda c: (-row_codes(table, (c,)).max(), c.kind == "number"))
    for column in found:
        if rows.shaped(column, layout.units(table).groups):
            layout = replace(layout, groups=(*layout.groups, column.name))
    return layout


def readable(table: Table, names: Iterable[str], known: tuple[Column, ...] = ()) -> list[Column]:
    """These columns, less the empty ones. One that can't be read as it seems is taken as text."""
    found, columns = {column.name: column for column in known}, []
    for name in names:
        try:
            column = found.get(name) or infer_column(table, name)
            if name not in found and column.kind in ("number", "date"):
                canonical(table, column)
        except InputError:  # no model reads it, so it must not stop the work
            column = Column(name, "identifier")
        if column.kind != "empty":
            columns.append(column)
    return columns
