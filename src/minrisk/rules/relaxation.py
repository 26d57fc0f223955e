"""One option for each row under limits, as a linear programme in which a row may be split.

    minimise sum losses x,  with sum uses[k] x <= room[k], and each row's x adding up to 1.

At its prices, every row takes the option with the least loss + prices . uses, but for one split
row a limit at most. Many rows are solved by Dantzig and Wolfe's method: a small programme mixes
whole assignments, and its prices give the next one.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from minrisk.arrays import Floats, Ints

_DIRECT = 3000  # options in all, up to which HiGHS takes the programme whole
_BLOCKS = 100
_MOST_ROUNDS = 1000
_FEASIBLE = 1e-9  # of the most that a limit's use can vary
_PRECISE = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


@dataclass(frozen=True, eq=False)
class Relaxed:
    """Each row's share in each option, the limits' prices, and a bound below any total loss."""

    shares: Floats
    prices: Floats
    bound: float


class Programme:
    """`losses` is (rows, options) and `uses` is (measures, rows, options).

    A limit is a row of `mix`, which combines the measures. Assignments are kept from one set of
    limits to the next, which is then quick.
    """

    def __init__(self, losses: Floats, uses: Floats) -> None:
        self.losses, self.uses = losses, uses
        self._starts = np.arange(len(losses)) * losses.shape[1]
        self._choices: list[Ints] = []
        self._totals: list[Floats] = []
        self._spans = np.array([np.ptp(each, axis=1).sum() for each in (losses, *uses)])
        self._add(losses)

    def prices(self, mix: Floats, room: Floats, tolerance: float) -> Relaxed | None:
        """The optimum, whose shares are of whole assignments; None if nothing keeps the limits."""
        unit, units = self._spans[0] or 1.0, np.abs(mix) @ self._spans[1:]
        units = np.where(units > 0, units, 1.0)
        best, bound = np.zeros(len(room)), -np.inf
        for _ in range(_MOST_ROUNDS):
            totals = np.array(self._totals)
            over = ((totals[:, 1:] @ mix.T - room) / units).T[:, None]
            losses = (totals[None, :, 0] - totals[0, 0]) / unit
            if (found := _solved(losses, over, np.zeros(len(room)))) is None:
                # Make for the limits first. No assignment that lessens the excess means no way.
                weights, excess = _least_excess(over[:, 0])
                total = self._add(np.tensordot(weights / units @ mix, self.uses, 1))
                if weights @ ((mix @ total[1:] - room) / units) > min(_FEASIBLE, excess - 1e-13):
                    return None
                continue
            prices = found.prices * unit / units
            total = self._add(self.losses + np.tensordot(prices @ mix, self.uses, 1))
            if (dual := total[0] + prices @ (mix @ total[1:] - room)) > bound:
                best, bound = prices, dual
            if totals[0, 0] + found.bound * unit - bound <= tolerance * unit:
                break
        return found and Relaxed(found.shares, best, float(bound))

    def solve(self, room: Floats) -> Relaxed | None:
        """The optimum with a limit on each measure, and shares for the rows."""
        if self.losses.size <= _DIRECT:
            return _direct(self.losses, self.uses, room)
        if (found := self.prices(np.eye(len(room)), room, 1e-9)) is None:
            return None
        mixed = np.flatnonzero(found.shares[0] > 0)
        shares = self._unmixed(np.array([self._choices[k] for k in mixed]), found.shares[0, mixed])
        return Relaxed(shares, found.prices, found.bound)

    def _add(self, priced: Floats) -> Floats:
        """Keep the assignment that is cheapest at these priced losses. Returns its totals."""
        choice = priced.argmin(axis=1)
        cells = self._starts + choice
        self._choices.append(choice.astype(np.min_scalar_type(priced.shape[1])))
        self._totals.append(np.array([t.take(cells).sum() for t in (self.losses, *self.uses)]))
        return self._totals[-1]

    def _unmixed(self, choices: Ints, weights: Floats) -> Floats:
        """From a mix of assignments to one with few split rows, and no more loss or use.

        Blocks of the rows on which they differ each take a mix of their own. At a vertex few blocks
        are split, and those are parted again.
        """
        shares = np.zeros(self.losses.shape)
        rows, own = np.arange(len(shares)), np.tile(weights, (len(shares), 1))
        split = np.flatnonzero(np.ptp(choices, axis=0))
        while len(split) > len(self.uses):
            block = (
                np.arange(len(split)) * min(_BLOCKS + 4 * len(self.uses), len(split)) // len(split)
            )
            tables = np.array([t[split, choices[:, split]].T for t in (self.losses, *self.uses)])
            room = np.einsum("krs,rs->k", tables[1:], own[split])
            tables = np.add.reduceat(tables, np.unique(block, return_index=True)[1], axis=1)
            if (found := _direct(tables[0], tables[1:], room)) is None:
                break
            own[split] = found.shares[block]
            if (still := own[split].max(axis=1) < 1 - 1e-9).all():
                break
            split = split[still]
        for choice, share in zip(choices, own.T, strict=True):
            shares[rows, choice] += share
        return shares


def _direct(losses: Floats, uses: Floats, room: Floats) -> Relaxed | None:
    """By HiGHS, on a scale that suits its tolerances."""
    least, floors = losses.min(axis=1, keepdims=True), uses.min(axis=2, keepdims=True)
    unit, units = np.ptp(losses, axis=1).max() or 1.0, np.ptp(uses, axis=2).max(axis=1)
    units = np.where(units > 0, units, 1.0)
    spare = (room - floors.sum(axis=(1, 2))) / units
    found = _solved((losses - least) / unit, (uses - floors) / units[:, None, None], spare)
    return found and Relaxed(
        found.shares, found.prices * unit / units, float(found.bound * unit + least.sum())
    )


def _solved(losses: Floats, uses: Floats, room: Floats) -> Relaxed | None:
    rows, options = losses.shape
    cells = np.arange(losses.size)
    ones = scipy.sparse.csr_array((np.ones(losses.size), cells, np.arange(rows + 1) * options))
    ones = ones if rows > 20 else ones.toarray()  # SciPy stacks small dense ones far faster
    found = scipy.optimize.linprog(
        losses.ravel(),
        uses.reshape(len(room), -1),
        room,
        ones,
        np.ones(rows),
        method="highs-ds",
        options=_PRECISE | {"presolve": False},
    )
    if not found.success:
        return None
    shares = found.x.reshape(losses.shape).clip(min=0)
    return Relaxed(shares, np.maximum(-found.ineqlin.marginals, 0), found.fun)


def _least_excess(over: Floats) -> tuple[Floats, float]:
    """The least that a mix of assignments passes its worst limit by, and the limits' weights."""
    limits, count = over.shape
    found = scipy.optimize.linprog(
        np.append(np.zeros(count), 1),
        np.column_stack([over, -np.ones(limits)]),
        np.zeros(limits),
        [np.append(np.ones(count), 0)],
        [1],
        [*[(0, None)] * count, (None, None)],
        method="highs-ds",
        options=_PRECISE,
    )
    return -found.ineqlin.marginals, found.fun
