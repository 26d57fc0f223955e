"""The decisions with the least expected loss for a batch of rows, under limits on that batch."""

import logging

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError, listing
from minrisk.rules.allocation import Allocation, LimitUse
from minrisk.rules.limits import Limits, quoted
from minrisk.rules.menu import Batch, Menu, Part
from minrisk.rules.quantities import refined
from minrisk.rules.rounding import assign
from minrisk.rules.segments import segment_codes

log = logging.getLogger("minrisk")


def allocate(batch: Batch, by: str | None = None, fixed: Mask | None = None) -> Allocation:
    """Change some of the batch's own decisions, so that its limits hold at the least expected loss.

    They hold within each value of the column `by`. `fixed` rows count, and keep their decisions.
    """
    (limits := batch.limits).check_for_batch()
    for line in limits.absent_values(batch.table):
        log.warning("%s", line)
    names: list[str | None] = [None]
    segments = [np.arange(len(batch.own))]
    if by is not None:
        spelt, codes = segment_codes(batch.table, by)
        names, order = list(spelt), np.argsort(codes, kind="stable")
        segments = np.split(order, np.cumsum(np.bincount(codes))[:-1])
    fixed = ~batch.counted if fixed is None else fixed | ~batch.counted
    places = ["" if by is None else f" where {listing([by])} is {listing([n])}" for n in names]
    each = list(zip(segments, places, strict=True))

    decisions, prices, gap = _solved(batch, each, list(range(len(limits))), fixed)
    before, after, uses = batch.expected(batch.own), batch.expected(decisions), []
    for k, limit in enumerate(limits):
        others = [j for j in range(len(limits)) if j != k]
        without = batch.expected(_solved(batch, each, others, fixed)[0]) if others else before
        value, among = batch.terms(limit, decisions[:, None])
        for name, rows, price in zip(names, segments, prices[:, k].tolist(), strict=True):
            used = value[rows].sum() / ((among[rows].sum() or np.nan) if limit.is_ratio else 1)
            cost = float(np.sum(after[rows] - without[rows]))
            # Under a promise's prices a limit can lower the cost itself. Otherwise that is noise.
            cost = cost if batch.priced or cost > 1e-9 * np.abs(after[rows]).sum() else 0.0
            uses.append(LimitUse(str(limit), name, float(used), cost, price))
    changed, total = int(np.sum(decisions != batch.own)), float(after.sum())
    cost = total - float(before.sum())
    return Allocation(decisions, tuple(uses), by, changed, total, cost, gap, batch.priced)


def _solved(
    batch: Batch, segments: list[tuple[Ints, str]], active: list[int], fixed: Mask
) -> tuple[Array, Floats, float]:
    """The decisions under the `active` limits, each segment's prices, and the gap to the bound."""
    decisions, prices, gap = batch.own.copy(), np.zeros((len(segments), len(active))), 0.0
    uses, room, parts = batch.own_uses[active], batch.room[active], {}
    for k, (rows, _) in enumerate(segments):
        if np.any(uses[:, rows].sum(axis=1) > room + 1e-13 * np.abs(uses[:, rows]).sum(axis=1)):
            parts[k] = Part(
                rows[~fixed[rows]], np.array(active), room - uses[:, rows] @ fixed[rows]
            )
    if not parts:
        return decisions, prices, gap
    menu, settled = batch.first, [None] * len(parts)
    if not batch.limits.space.actions and all(len(part.rows) for part in parts.values()):
        menu, settled = refined(batch, list(parts.values()))  # type: ignore[assignment]
    for (k, part), price in zip(parts.items(), settled, strict=True):
        losses, own = part.tables(menu)
        if price is not None:
            decisions[part.rows], prices[k] = menu.decisions[part.rows, 0], price
        elif best := assign(losses, own, part.room):
            decisions[part.rows], prices[k] = menu.decisions[part.rows, best.choice], best.prices
            gap += max(np.take_along_axis(losses, best.choice[:, None], 1).sum() - best.bound, 0)
        else:
            rows, where = segments[k]
            given = ", given the decisions that are fixed" * bool(
                np.any(fixed[rows] & batch.counted[rows])
            )
            raise _impossible(batch.limits, part, menu, where + given)
    return decisions, prices, float(gap)


def _impossible(limits: Limits, part: Part, menu: Menu, where: str) -> InputError:
    """The error that names as few limits as can't hold together."""
    among, (losses, uses) = list(range(len(part.limits))), part.tables(menu)
    for k in range(len(among)):
        rest = [j for j in among if j != k]
        if rest and assign(losses, uses[rest], part.room[rest]) is None:
            among = rest
    named = quoted(limits.each[part.limits[k]] for k in among)
    if among[1:]:
        return InputError(f"the limits {named} contradict each other on these rows{where}")
    return InputError(f"no decisions on these rows keep the limit {named}{where}")
