"""Bounds for each value of a column: on the cost, and on each action's share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.certify.bound import Bound
from minrisk.certify.case import Claim, Decisions
from minrisk.certify.summaries import Summary
from minrisk.errors import InputError, listing
from minrisk.labels import positions
from minrisk.passes import merge
from minrisk.rules.segments import segment_codes
from minrisk.splits.split import needed
from minrisk.tables import Table
from minrisk.tables.values import category_key

MOST_SEGMENTS = 200
_MOST_ACTIONS = 12  # beyond which their shares are left out

Summariser = Callable[[Floats, float, float, Mask, Floats | None], Summary | None]
"""From the rows' values, their range, which of them are covered, and in a log those expected."""


def check_segments(table: Table, by: str) -> None:
    _check_count(len(segment_codes(table, by)[0]), by)


def _check_count(count: int, by: str) -> None:
    if count > MOST_SEGMENTS:
        raise InputError(
            f"{listing([by])} has {count:,} values or more, too many for segments (the most is "
            f"{MOST_SEGMENTS}); add a column that puts them in bands"
        )


@dataclass(frozen=True, eq=False)
class Tally:
    """One segment's rows. `sides` has a summary of each quantity, and one of its opposite."""

    name: str
    rows: int
    sides: list[tuple[Summary, Summary]]

    def merge(self, other: Self) -> Self:
        return replace(self, rows=self.rows + other.rows, sides=merge(self.sides, other.sides))


def tallies(
    table: Table,
    by: str,
    costs: Floats,
    ends: tuple[float, float],
    taken: Array,
    actions: Sequence[Any],
    summarise: Summariser,
    expected: Floats | None,
) -> dict[str, Tally]:
    """Each segment's costs, which count within `ends`, and which `actions` were `taken` there."""
    names, codes = segment_codes(table, by)
    _check_count(len(names), by)
    quantities, places = [(costs, *ends, expected)], positions(taken, actions) if actions else taken
    quantities += [(1.0 * (places == k), 0.0, 1.0, None) for k in range(len(_bounded(actions)))]
    found = {}
    for k, name in enumerate(names):
        own = codes == k
        sides: Any = [
            (
                summarise(v, low, high, own, m),
                summarise(-v, -high, -low, own, m if m is None else -m),
            )
            for v, low, high, m in quantities
        ]
        found[category_key(name)] = Tally(name, int(own.sum()), sides)
    return found


def _bounded(actions: Sequence[Any]) -> Sequence[Any]:
    """The actions that need bounds. Of two, the second's follow from the first's."""
    return (
        actions[:1] if len(actions) == 2 else actions if 2 < len(actions) <= _MOST_ACTIONS else ()
    )


def segment_bounds(
    found: dict[str, Tally], actions: Sequence[Any], among: str, alpha: float, least: int
) -> Iterator[Bound]:
    """Bounds that hold together, for the segments with at `least` so many independent units."""
    large = [key for key, own in found.items() if min(own.rows, len(own.sides[0][0])) >= least]
    for key, own in sorted(found.items(), key=lambda item: (-item[1].rows, item[0])):
        if key not in large:
            yield _bound(own, among, None, np.nan, None, None)
            continue
        level = 1 - alpha / (2 * len(large) * len(own.sides))
        for action, (up, down) in zip([None, *_bounded(actions)], own.sides, strict=True):
            lower, upper = 0.0 - down.upper(level), up.upper(level)
            yield _bound(own, among, action, up.mean, lower, upper)
            if action is not None and len(actions) == 2:
                yield _bound(own, among, actions[1], 1 - up.mean, 1 - upper, 1 - lower)


def _bound(own: Tally, among: str, action: Any, mean: float, *ends: float | None) -> Bound:
    quantity = f"{'cost' if action is None else f'share of {action!r}'} in {own.name!r}"
    details = {"segment": own.name, "action": action}
    return Bound(quantity, among, mean, ends[0], ends[1], own.rows, None, details)


class Segments(Claim):
    """The cost and the actions' shares in each segment."""

    def summarise(self, rows: Decisions) -> dict[str, Tally] | None:
        if not len(rows := rows.labelled):
            return None
        case, actions = self.case, self.case.decider.space(self.case.loss).actions
        ends, table = (case.range.low, case.range.high), rows.data.table

        def summarise(values: Floats, low: float, high: float, own: Mask, m: Any) -> Summary | None:
            return case.summary(rows, values, low, high, own, expected=m)

        return tallies(
            table,
            case.by or "",
            rows.costs,
            ends,
            rows.actions,
            actions,
            summarise,
            rows.expected(),
        )

    def conclude(self, found: dict[str, Tally], confidence: float) -> Iterator[Bound]:
        case, actions = self.case, self.case.decider.space(self.case.loss).actions
        _check_count(len(found), case.by or "")
        least = fewest(case.facts.design.grouped)
        return segment_bounds(found, actions, case.among, 1 - confidence, least)


def absent_segments(bounds: list[Bound], sample: Table, by: str) -> Iterator[Bound]:
    """Entries for the segments that the table has, and the rows to certify on don't."""
    own = [bound for bound in bounds if "segment" in bound.details]
    present = {category_key(bound.details["segment"]) for bound in own}
    for name in segment_codes(sample, by)[0]:
        if category_key(name) not in present:
            yield _bound(Tally(name, 0, []), (own or bounds)[0].among, None, np.nan, None, None)


def fewest(grouped: bool) -> int:
    return needed("group" if grouped else "row", 0.95)
