"""What a certificate says of each value of a column, and of the gaps between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from minrisk.certify.bound import Bound


@dataclass(frozen=True)
class Interval:
    estimate: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Segment:
    """The cost per row where a column has the value `name`, and the `shares` of the actions.

    One that is `too_small` for a bound has no figures.
    """

    name: str
    rows: int
    too_small: bool
    estimate: float | None
    lower: float | None
    upper: float | None
    shares: dict[Any, Interval]


@dataclass(frozen=True)
class Gap:
    """The greatest difference between two segments: in the share of `action`, or else in cost."""

    action: Any
    highest: str
    lowest: str
    estimate: float
    lower: float
    upper: float
    shown: tuple[str, ...]  # the pair whose intervals are `lower` apart, the higher first


def segments_of(bounds: Iterable[Bound]) -> tuple[Segment, ...]:
    """The largest first. Where there are known and new units, the intervals cover both."""
    by_name: dict[str, dict[Any, list[Bound]]] = {}
    for bound in (bound for bound in bounds if "segment" in bound.details):
        own = by_name.setdefault(bound.details["segment"], {})
        own.setdefault(bound.details["action"], []).append(bound)
    cases = {b.among for own in by_name.values() for b in own[None]}
    made = []
    for name, own in by_name.items():
        if len(costs := own.pop(None)) < len(cases) or any(b.upper is None for b in costs):
            made.append(Segment(name, min(b.rows for b in costs), True, None, None, None, {}))
            continue
        shares, rows = {action: _hull(each) for action, each in own.items()}, _weakest(costs).rows
        made.append(Segment(name, rows, False, **vars(_hull(costs)), shares=shares))
    return tuple(made)


def _weakest(bounds: list[Bound]) -> Bound:
    return max(bounds, key=lambda bound: bound.weakness)


def _hull(bounds: list[Bound]) -> Interval:
    weakest = _weakest(bounds)
    return Interval(weakest.estimate, min(b.lower or 0.0 for b in bounds), weakest.weakness)


def gaps_of(segments: Iterable[Segment]) -> tuple[Gap, ...]:
    """In cost, and in each action's share. They follow from the intervals, and hold with them."""
    large: list[Any] = [segment for segment in segments if not segment.too_small]
    made = []
    for action in [None, *large[0].shares] if large[1:] else ():
        own = {s.name: s if action is None else s.shares[action] for s in large}
        lowest, *_, highest = sorted(own, key=lambda name: own[name].estimate)
        lower, shown = max((own[a].lower - own[b].upper, (a, b)) for a, b in permutations(own, 2))
        upper = max(a.upper - b.lower for a, b in permutations(own.values(), 2))
        estimate = own[highest].estimate - own[lowest].estimate
        made.append(
            Gap(action, highest, lowest, estimate, max(lower, 0.0), upper, shown * (lower > 0))
        )
    return tuple(made)
