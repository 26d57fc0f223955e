"""One option for each row under limits, with no row split."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.rules.relaxation import Programme, Relaxed

_WIDTHS = 1000, 20_000  # assignments kept at a time; the second only if the first left a gap
_CLOSE = 1e-6  # of the loss at stake, for a gap that is not worth a longer search
_FEW_ROWS = 40  # up to which every gap is worth it
_MOST_ROWS = 200  # to vary, once some assignment keeps the limits
_MOST_OPTIONS = 64


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each row's option, what one more unit of each limit is worth, and the relaxed optimum."""

    choice: Ints
    prices: Floats
    bound: float


def assign(losses: Floats, uses: Floats, room: Floats) -> Assignment | None:
    """The least total of `losses` with the total of each of `uses` within its `room`, if any."""
    rows, free = np.arange(len(losses)), losses.argmin(axis=1)
    room = room + 1e-13 * np.abs(uses).max(axis=2).sum(axis=1)  # 0.1 + 0.2 is within 0.3
    if np.all(uses[:, rows, free].sum(axis=1) <= room):
        return Assignment(free, np.zeros(len(room)), float(losses[rows, free].sum()))
    if np.any(uses.min(axis=2).sum(axis=1) > room):
        return None
    if len(room) == 1:
        extra = uses[0] - (least := uses[0].min(axis=1))[:, None]
        if (step := extra.max()) and np.all((extra == 0) | (extra > step * (1 - 1e-12))):
            return _by_sorting(losses, extra > 0, step, room[0] - least.sum())
    if (relaxed := Programme(losses, uses).solve(room)) is None:
        return None
    choice = _searched(losses, uses, room, relaxed)
    return None if choice is None else Assignment(choice, relaxed.prices, relaxed.bound)


def _by_sorting(losses: Floats, takes: Mask, step: float, room: float) -> Assignment:
    """Where an option `takes` one place or none, the places go to the rows that save most."""
    rows, places = np.arange(len(losses)), int(room / step)
    choice, best = np.where(takes, np.inf, losses).argmin(axis=1), losses.argmin(axis=1)
    wanting = np.flatnonzero(takes[rows, best])
    savings = losses[wanting, choice[wanting]] - losses[wanting, best[wanting]]
    order = np.argsort(-savings, kind="stable")
    choice[wanting[order[:places]]] = best[wanting[order[:places]]]
    worth = savings[order[places : places + 1]].sum() / step
    return Assignment(choice, np.array([worth]), float(losses[rows, choice].sum()))


def _searched(losses: Floats, uses: Floats, room: Floats, relaxed: Relaxed) -> Ints | None:
    """Vary the rows that are nearest to a tie at the relaxed prices, the nearest first.

    An assignment costs the relaxed optimum, plus its options' reduced costs, plus the price of the
    room that it leaves. So one whose reduced costs pass the gap so far can't win, and the search
    is exact unless more than a width of others remain.
    """
    rows, prices, base = np.arange(len(losses)), relaxed.prices, relaxed.shares.argmax(axis=1)
    reduced = losses + np.tensordot(prices, uses, 1)
    reduced -= (least := reduced.min(axis=1))[:, None]
    start = np.array([least.sum() - prices @ room, *(uses[:, rows, base].sum(axis=1) - room)])
    above = losses[rows, base].sum() - start[0]  # the base's loss, over the bound at these prices
    stake = abs(start[0] - losses.min(axis=1).sum()) + np.ptp(losses, axis=1).mean()
    others = reduced.copy()
    others[rows, base] = np.inf
    nearest = np.where(relaxed.shares.max(axis=1) < 1 - 1e-9, 0, others.min(axis=1))
    order = np.lexsort((relaxed.shares.max(axis=1), nearest))[: 25 * _MOST_ROWS]
    # A limit with no price must still be kept, so passing it counts against an assignment.
    urgency = np.ptp(losses, axis=1).mean() / np.ptp(uses, axis=2).mean(axis=1).clip(1e-300)
    close = (_CLOSE if len(losses) > _FEW_ROWS else 1e-12) * stake
    best, gap = (base, above) if np.all(start[1:] <= 0) else (None, np.inf)
    for width in _WIDTHS:
        # A state is its reduced costs, its loss over the bound, and its excess over each limit.
        states, steps, exact = np.array([[0.0, above, *start[1:]]]), [], True
        for place, row in enumerate(order):
            alive = np.flatnonzero(states[:, 0] + nearest[row] < gap - close)
            if not len(alive) or (place >= _MOST_ROWS and best is not None):
                break
            options = np.argsort(reduced[row], kind="stable")
            options = np.union1d(options[:_MOST_OPTIONS], base[row])
            moves = np.column_stack([reduced[row], losses[row], uses[:, row].T])
            moves[:, 1:] -= moves[base[row], 1:].copy()
            states = (states[alive, None] + moves[options]).reshape(-1, states.shape[1])
            kept = _undominated(states, np.flatnonzero(states[:, 0] < gap))
            fits = kept[np.all(states[kept, 2:] <= 0, axis=1)]
            winner = fits[np.argsort(states[fits, 1], kind="stable")[:1]]
            if len(kept) > width:
                over = states[kept, 2:]
                promise = states[kept, 0] + np.abs(over) @ prices / 4 + over.clip(0) @ urgency / 8
                kept, exact = np.union1d(kept[np.argsort(promise)[:width]], winner), False
            steps.append((row, alive[kept // len(options)], options[kept % len(options)]))
            if len(winner) and states[winner[0], 1] < gap:
                gap, best, state = states[winner[0], 1], base.copy(), (kept == winner).argmax()
                for changed, parents, taken in reversed(steps):
                    best[changed], state = taken[state], parents[state]
            states = states[kept]
        if exact or (len(losses) > _FEW_ROWS and gap <= 1000 * close):
            break
    return best


def _undominated(states: Floats, among: Ints) -> Ints:
    """Without those that use as much of the last limit and the same of the rest, for no less."""
    own = states[among]
    order = np.lexsort((own[:, 1], *own[:, :1:-1].T))
    own = own[order]
    kind = np.cumsum(np.any(np.diff(own[:, 2:-1], axis=0, prepend=own[:1, 2:-1]) != 0, axis=1))
    # Each kind's ranks lie below the last kind's, so that one running minimum serves them all.
    ranks = np.argsort(np.argsort(own[:, 1], kind="stable")) - kind * len(own)
    return among[order[ranks <= np.minimum.accumulate(ranks)]]
