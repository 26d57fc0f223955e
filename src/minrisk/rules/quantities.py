"""Numeric decisions under limits: the options close in on each row's relaxed optimum."""

import numpy as np

from minrisk.arrays import Floats
from minrisk.rules.menu import Batch, Menu, Part
from minrisk.rules.relaxation import Programme

_STEPS = np.array([0, -0.5, 0.5, -1, 1, -3, 3, -9, 9])
_MOST_ROUNDS = 16
_FAR = 32.0 ** np.arange(1, 7)  # widths of a row's range, for limits that nothing nearer keeps


def refined(batch: Batch, parts: list[Part]) -> tuple[Menu, list[Floats | None]]:
    """A menu whose first option is the relaxed optimum, with others near it.

    With it come the prices of each part in which that option keeps the limits and can't be beaten.
    """
    space, (low, high) = batch.limits.space, batch.range
    first = menu = batch.first
    centre, step = batch.own.astype(float), (high - low) / first.losses.shape[1]
    sizes = [np.abs(batch.own_uses[np.ix_(p.limits, p.rows)]).sum(1) + abs(p.room) for p in parts]
    last, far = np.inf, iter(_FAR)
    for _ in range(_MOST_ROUNDS):
        moved, total, prices = centre.copy(), 0.0, []
        for part, size in zip(parts, sizes, strict=True):
            programme = Programme(*part.tables(menu))
            # A sum of floats is to be within its limit in whatever order it is added up.
            inside = part.room - 1e-9 * size * (not space.whole)
            if relaxed := programme.solve(inside) or programme.solve(part.room):
                moved[part.rows] = np.vecdot(relaxed.shares, menu.decisions[part.rows])
                total += relaxed.bound - first.losses[part.rows, 0].sum()
            prices.append(None if relaxed is None else relaxed.prices)
        if any(each is None for each in prices):
            if (reach := next(far, None)) is None:
                return menu, [None] * len(parts)
            ends = np.column_stack([low, high]) + np.outer(high - low, [-reach, reach])
            first = menu = first.beside(batch.menu(space.allowed(ends, batch.own)))
            step = (high - low) * reach
            continue
        step = np.maximum(step, np.abs(moved - centre) * np.isfinite(last)) / 4
        step, centre = step.clip(min=2.0 * space.whole), moved
        near = space.allowed(centre[:, None] + np.outer(step, _STEPS), batch.own)
        menu = batch.menu(near).beside(first)
        if abs(last - total) <= 1e-7 * abs(total) and (not space.whole or step.max() <= 2):
            break
        last = total
    smooth = not (space.whole or batch.limits.jumps(batch.columns))
    over = [part.tables(menu)[1][..., 0].sum(axis=1) - part.room for part in parts]
    kept = (smooth and np.all(o <= 1e-12 * size) for o, size in zip(over, sizes, strict=True))
    return menu, [own if keeps else None for own, keeps in zip(prices, kept, strict=True)]
