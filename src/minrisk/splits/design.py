"""How a table's rows hang together: groups, copies, time and weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import listing
from minrisk.splits.keys import Keys, id_hashes, row_hashes
from minrisk.splits.marks import marked
from minrisk.splits.units import Units
from minrisk.tables import Column, Table, canonical

_FILLED = {"groups": 0.25, "copies": 0.75}  # a copy says nothing more, so it need count for little


@dataclass(frozen=True)
class SamplingDesign:
    """Rows that share a value in any of `groups` belong together. So do `copies` of one row.

    The `role` of the groups' column is one of these:

    - declared: the user named it, so only new groups are of interest, and it is no input;
    - hidden: it was found, and can't be an input, as a person's ID can't;
    - input: it was found, and the model learns each value's effect.
    """

    groups: tuple[str, ...] = ()
    role: Literal["declared", "hidden", "input"] = "declared"
    copies: tuple[Column, ...] = ()  # the columns in which copies agree
    consecutive: bool = False  # only neighbouring rows are copies
    time: Column | None = None
    weight: str | None = None
    find_groups: bool = True
    find_time: bool = True

    @property
    def grouped(self) -> bool:
        return bool(self.groups or self.copies)

    @property
    def group_names(self) -> str:
        return listing(self.groups) if self.groups else "identical rows"

    @property
    def unit(self) -> str | None:
        return self.groups[0] if self.groups else None

    @property
    def learned_unit(self) -> str | None:
        """The column of groups, if each of them gets an effect of its own."""
        return self.unit if self.role == "input" else None

    @property
    def within_groups(self) -> Self:
        """The design of further rows of groups that a model knows."""
        return self if self.role == "declared" else replace(self, groups=())

    def amended(self, word: "SamplingDesign") -> Self:
        """A fit's design for other rows, with what the user has said of those."""
        design = self
        if word.groups or not word.find_groups:
            design = replace(design, groups=word.groups, role="declared", copies=())
            design = replace(design, find_groups=word.find_groups)
        if word.time or not word.find_time:
            design = replace(design, time=word.time, find_time=word.find_time)
        return design

    def weights(self, table: Table) -> Floats:
        """Each row's weight. A row of weight 0 is as good as absent."""
        if self.weight is None:
            return np.ones(len(table))
        weights = table.numbers(name := table.find(self.weight))
        table.refuse(name, ~(weights >= 0), "is not a weight, which is a number from 0 up")
        return weights

    def read(self, table: Table) -> dict[str, Array]:
        """What `RowFacts` needs of each row in a part of a table."""
        found = {f"group {name}": id_hashes(table, name) for name in self.groups}
        if self.copies:
            found["copies"] = row_hashes(table, self.copies)
        if self.time:
            found["times"] = canonical(table, self.time)
        weights: dict[str, Array] = {"weights": self.weights(table)} if self.weight else {}
        return found | weights | {"marked": marked(table)}

    def units(self, table: Table) -> Units:
        """The units of a table in memory."""
        facts = RowFacts.of(self, self.read(table) | {"labelled": np.ones(len(table), bool)})
        return facts.units(np.arange(len(table)))


@dataclass(frozen=True, eq=False)
class RowFacts:
    """What a design needs to know of every row of a whole table, by the row's place.

    `groups` numbers the rows that belong together in any way, and `copies` those that do as copies.
    An array that the design has no use for is None, so a plain table takes three bytes a row.
    """

    design: SamplingDesign
    present: Mask  # its weight is above 0, and it was not made up
    labelled: Mask
    marked: Mask  # by `suggest`
    unit_keys: Keys | None
    groups: Ints | None
    copies: Ints | None
    weights: Floats | None
    times: Floats | None

    @classmethod
    def of(cls, design: SamplingDesign, read: dict[str, Array]) -> Self:
        weights, copies = read.get("weights"), read.get("copies")
        present = np.ones(len(read["marked"]), bool) if weights is None else weights > 0
        if copies is not None and design.consecutive:
            copies = np.cumsum(np.append(True, copies[1:] != copies[:-1]))
        ids = [read[f"group {name}"] for name in design.groups]
        keys = ids if copies is None else [*ids, copies]
        return cls(
            design,
            present,
            read["labelled"] & present,
            read["marked"],
            ids[0] if ids else None,
            _components(keys) if keys else None,
            None if copies is None else _components([copies]),
            weights,
            read.get("times"),
        )

    def __len__(self) -> int:
        return len(self.present)

    @cached_property
    def unlabelled(self) -> int:
        return int(np.count_nonzero(self.present) - np.count_nonzero(self.labelled))

    @property
    def within_groups(self) -> Self:
        """The facts under `design.within_groups`."""
        design = self.design.within_groups
        return self if design.groups else replace(self, design=design, groups=self.copies)

    def units(self, rows: Any) -> Units:
        """The units of the rows at these places, or under this mask."""
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Units(
            places if self.groups is None else self.groups[places],
            np.broadcast_to(1.0, len(places)) if self.weights is None else self.weights[places],
            None if self.times is None else self.times[places],
        )

    def count(self, rows: Mask) -> int:
        """How many independent units these rows make."""
        return int(rows.sum()) if self.groups is None else len(np.unique(self.groups[rows]))

    def heaviest(self, rows: Mask) -> float:
        """The most that a unit counts for in a bound: the greatest weight among these rows.

        A bound that allowed for one giant among many small units would say little. So unless the
        user gave the groups or weights, it is the greatest size that the others fill well enough.
        """
        if self.groups is None:
            return 1.0 if self.weights is None else float(self.weights[rows].max())
        sizes = np.sort(self.units(rows).totals())
        limited = (np.cumsum(sizes) + sizes * np.arange(len(sizes))[::-1]) / len(sizes)
        if self.design.weight or (self.design.groups and self.design.role == "declared"):
            return float(sizes[-1])
        return float(
            sizes[limited >= sizes * _FILLED["groups" if self.design.groups else "copies"]][-1]
        )

    def with_their_groups(self, rows: Mask) -> Mask:
        return rows if self.groups is None else np.isin(self.groups, self.groups[rows])


def _components(keys: list[Array]) -> Ints:
    """Groups in which rows that share any one key are together. A key of 0 is missing."""
    rows, firsts = np.arange(len(keys[0])), []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(np.where(key == 0, rows, first[inverse]))
    if len(keys) == 1:
        return firsts[0]
    links = np.tile(rows, len(keys)), np.concatenate(firsts)
    graph = scipy.sparse.coo_array(
        (np.ones(len(links[0]), bool), links), shape=(len(rows), len(rows))
    )
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
