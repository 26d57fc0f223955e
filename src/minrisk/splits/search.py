"""Looking for rows that are not independent, so that no guarantee ignores them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.splits.copies import count_copies, repeated_inputs
from minrisk.splits.design import SamplingDesign
from minrisk.splits.keys import row_codes
from minrisk.splits.time_columns import (
    counts_periods,
    drifting,
    holds_day_numbers,
    is_time,
    time_column,
)
from minrisk.splits.unit_columns import find_unit
from minrisk.statistics.association import ranks
from minrisk.tables import Column, Table, canonical, infer_column
from minrisk.tables.inputs import Inputs

_FEWEST_ROWS = 20


def declared_design(
    table: Table,
    group: str | None,
    groups: str | None,
    time: str | None,
    weight: str | None,
    independent: bool,
) -> SamplingDesign:
    """The design that the user's arguments state. `groups` is another name for `group`."""
    if None not in (group, groups) and group != groups:
        raise InputError("give --group or --groups, not both")
    group = group if groups is None else groups
    no_groups, no_time = says_none(table, group), says_none(table, time)
    return SamplingDesign(
        groups=() if group is None or no_groups else (table.find(group),),
        time=None if time is None or no_time else time_column(table, table.find(time)),
        weight=weight,
        find_groups=not (independent or no_groups),
        find_time=not (independent or no_time),
    )


def says_none(table: Table, name: str | None) -> bool:
    """Whether an argument is the word for no column, and not a column of that name."""
    return name == "none" and name not in table.names


def find_dependence(
    design: SamplingDesign,
    inputs: Inputs,
    target: Floats,
    identity: tuple[Column, ...],
    usable: Mapping[str, bool] | None = None,
    passed_over: Collection[str] = (),
) -> SamplingDesign:
    """The design with the groups, copies and time that these labelled rows show.

    `identity` is the columns that the model reads, the target last, and `usable` has those that it
    may read, each with whether it may do so even if it names people. Others are searched too:
    leaving one out doesn't make the rows independent.
    """
    table = inputs.table
    if len(table) < _FEWEST_ROWS or not (design.find_groups or design.find_time):
        return design
    named = identity[-1].name, design.weight, *design.groups, *passed_over
    taken = {table.match(name) for name in named if name}
    columns = readable(table, [name for name in table.names if name not in taken], identity)
    times = [column for column in columns if is_time(table, column)]
    if design.find_groups:
        labels = [c for c in columns if c.kind != "date" and c not in (*times, design.time)]
        design = _with_groups(design, inputs, ranks(target), identity, labels, usable or {})
    if design.find_time and design.time is None:
        # IDs can look like these, so they were tried as groups first.
        others = [c for c in columns if c not in times and c.name not in design.groups]
        times += [c for c in others if holds_day_numbers(table, c) or counts_periods(table, c)]
        design = replace(design, time=drifting(inputs, target, times, design.units(table)))
    if design.role == "input" and design.time is not None:
        units = design.units(table)
        if units.order is not None and units.brief(units.order):  # they won't come again
            design = replace(design, role="hidden")
    return design


def _with_groups(
    design: SamplingDesign,
    inputs: Inputs,
    ranked: Floats,
    identity: tuple[Column, ...],
    labels: list[Column],
    usable: Mapping[str, bool],
) -> SamplingDesign:
    table, alone = inputs.table, np.arange(len(inputs))
    copied = not design.copies and count_copies(inputs, ranked, identity, alone)
    if not design.groups:
        # Among copies, any column of many values looks like an ID.
        same = row_codes(table, design.copies or identity) if copied or design.copies else alone
        once = np.sort(np.unique(same, return_index=True)[1])
        unit = find_unit(inputs.take(once), ranked[once], labels)
        if unit is None and copied:  # but rows of one ID may be the very copies
            ids = [c for c in labels if c not in identity]
            unit = find_unit(inputs, ranked, ids) if ids else None
        if unit is not None:
            is_input = unit.learnable and unit.name in usable
            is_input &= not unit.personal or usable.get(unit.name, False)
            design = replace(design, groups=(unit.name,), role="input" if is_input else "hidden")
    if design.copies:
        return design
    row, groups = tuple(c for c in identity if c.name not in design.groups), alone
    if design.groups:
        groups = design.units(table).groups
    if count_copies(inputs, ranked, row, groups) if design.groups else copied:
        return replace(design, copies=row)
    if copied and design.role != "declared":  # within a group, where they would flatter it as known
        return replace(design, copies=(Column(design.groups[0], "category"), *row))
    if len(row) > 1 and (where := repeated_inputs(inputs, ranked, row[:-1], groups)):
        return replace(design, copies=row[:-1], consecutive=where == "consecutive")
    return design


def findings(given: SamplingDesign, found: SamplingDesign) -> list[str]:
    """A note on each thing that the search has added to a design."""
    notes = []
    if found.groups != given.groups:
        fate = {
            "input": "each value gets its own effect, and an unseen one the pooled prediction",
            "hidden": "they are kept together, and the column is no input",
        }
        alike = f"rows with the same {found.group_names} have like outcomes"
        notes.append(f"{alike}, so {fate.get(found.role, 'they are kept together')}")
    if found.copies != given.copies:
        which = "consecutive rows" if found.consecutive else "rows"
        notes.append(
            f"many {which} repeat another's inputs and are alike, so they are kept together"
        )
    notes = [f"{note} (--groups none turns this off)" for note in notes]
    if found.time and not given.time:
        notes.append(
            f"the data drift along {listing([found.time.name])}, so there is no guarantee, only "
            "a record of the past (--time none turns this off)"
        )
    return notes


def readable(table: Table, names: Iterable[str], known: tuple[Column, ...] = ()) -> list[Column]:
    """These columns, less the empty ones. One that can't be read as it seems is taken as text."""
    found, columns = {column.name: column for column in known}, []
    for name in names:
        try:
            column = found.get(name) or infer_column(table, name)
            if name not in found and column.is_quantity:
                canonical(table, column)
        except InputError:  # no model reads it, so it must not stop the work
            column = Column(name, "identifier")
        if column.kind != "empty":
            columns.append(column)
    return columns
