"""What each possible decision is expected to cost on some rows, and to add to some limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from minrisk.arrays import Array, Floats, Ints
from minrisk.distributions import Distribution
from minrisk.errors import InputError
from minrisk.labels import label_array
from minrisk.losses import Loss
from minrisk.losses.base import cheapest
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Columns, Limits, quoted, taken
from minrisk.rules.space import DecisionSpace
from minrisk.tables import Table

_KNOTS = np.array([-3.6, -2.2, -1.1, 0, 1.1, 2.2, 3.6])  # normal scores of the quantiles taken
_SCORES = np.linspace(-3.6, 3.6, 37)
_BEYOND = np.array([0.25, 1, 4])  # widths of that range
_CELLS = 1_000_000  # decisions by outcomes, in all, that are worked out at a time


@dataclass(frozen=True)
class Prices:
    """A rule that keeps promises: each row takes the decision with the least

        expected loss + sum over limits of price E[counted (value - level)],

    with the sign turned for a lower limit. `levels` are a little inside the limits' own values.
    """

    limits: tuple[Limit, ...]
    prices: tuple[float, ...]
    levels: tuple[float, ...]

    @property
    def weights(self) -> Floats:
        """The price of each measure in `Options.uses`."""
        return np.array(self.prices) @ mix(self.limits, self.levels)


def mix(limits: Sequence[Limit], levels: Sequence[float] | Floats) -> Floats:
    """For each limit, the weights on `Options.uses` whose sum is at most 0 at its level."""
    signs = np.diag([limit.sign for limit in limits])
    return np.hstack([signs, -signs * levels])


@dataclass(frozen=True, eq=False)
class Options:
    """The coded `decisions` open to each row, with their expected `losses`.

    `uses` has E[counted value] for each limit, then E[counted] for each. `best` is the place of the
    decision that the loss alone would take. Where the options are `smooth`, so are the numbers
    between them.
    """

    space: DecisionSpace
    decisions: Array
    losses: Floats
    uses: Floats
    best: Ints
    smooth: bool

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        decisions, losses, best = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("decisions", "losses", "best")
        )
        uses = np.concatenate([part.uses for part in parts], axis=1)
        return cls(parts[0].space, decisions, losses, uses, best, parts[0].smooth)

    def take(self, rows: Array) -> Self:
        own = self.decisions[rows], self.losses[rows], self.uses[:, rows], self.best[rows]
        return type(self)(self.space, *own, self.smooth)

    def choose(self, weights: Floats) -> tuple[Array, Ints]:
        """Each row's decision at these prices, and the place of the nearest option."""
        charges = sum(w * use for w, use in zip(weights, self.uses, strict=True))
        priced, rows = self.losses + charges, np.arange(len(self.best))
        if self.space.actions:
            return (place := cheapest(priced)), place
        moved = np.ptp(charges, axis=1) > 1e-12 * np.abs(charges).max(axis=1)
        place = np.where(moved, cheapest(priced), self.best)
        decisions = self.decisions[rows, place]
        if self.smooth:  # the foot of the parabola through the option and its neighbours
            left = np.sum(self.decisions < decisions[:, None], axis=1) - 1
            right = np.sum(self.decisions <= decisions[:, None], axis=1)
            ends = np.clip([left, right], 0, priced.shape[1] - 1)
            (a, b), (f, g) = (t[rows, ends] - t[rows, place] for t in (self.decisions, priced))
            bend = np.where(moved & (a * b < 0), f * b - g * a, 0.0)
            shift = (f * b * b - g * a * a) / np.where(bend > 0, 2 * bend, np.inf)
            decisions = decisions + np.clip(shift, a, b)
        return decisions.round() if self.space.whole else decisions, place


@dataclass(frozen=True, eq=False)
class Prospects:
    """Some rows' beliefs, with the columns that their costs read, and any `limits`."""

    dist: Distribution
    loss: Loss
    cost_columns: dict[str, Floats]
    limits: Limits
    columns: Columns

    @classmethod
    def of(
        cls, dist: Distribution, loss: Loss, rows: dict[str, Floats], limits: Limits, table: Table
    ) -> Self:
        try:
            return cls(dist, loss, rows, limits, limits.read(table))
        except InputError as error:
            raise InputError(f"the promises {quoted(limits)} can't be kept: {error}") from None

    def __len__(self) -> int:
        return len(self.dist)

    @property
    def space(self) -> DecisionSpace:
        return self.limits.space

    @cached_property
    def quantiles(self) -> Floats:
        """A few of each row's, from far below to far above."""
        return self.dist.quantiles(special.ndtr(_KNOTS)).T.astype(float)

    def best(self, prices: Prices | None) -> Array:
        """Each row's decision, at any `prices` on the limits."""
        if prices is None or not any(prices.prices):
            return self.loss.best(self.dist, self.cost_columns)
        return self.space.decoded(self.options().choose(prices.weights)[0])

    def expected(self, decisions: Array | None = None) -> Floats:
        """The expected loss of each row's numeric `decisions`, or of every action."""
        space, loss, rows = self.space, self.loss, self.cost_columns
        if space.classes:
            chances = self._chances()[:, None, :]
            return np.sum(loss.tabulate(space.classes, rows) * chances, axis=-1)
        each: Any = space.actions if decisions is None else decisions.T
        if loss.statistic:  # a closed form, whose moments are then worked out once for several
            each = np.array_split(each, min(each.size // 200_000 + 1, len(each)))
        return np.vstack([loss.expected(own, self.dist, rows) for own in each]).T

    def options(self) -> Options:
        """Every action, or a grid of numbers around each row's outcome."""
        space = self.space
        if space.actions:
            losses = self.expected()
            codes = np.broadcast_to(np.arange(len(space.actions)), losses.shape)
            return Options(space, codes, losses, self.uses(codes), cheapest(losses), False)
        best, jumps = self.loss.best(self.dist, self.cost_columns), self.limits.jumps(self.columns)
        low, high = self._grid[:, :1], self._grid[:, -1:]
        reach = (high - low + space.whole) * _BEYOND
        decisions = np.hstack([low - reach, self._grid, high + reach])
        decisions = np.sort(space.around(decisions, best, jumps))
        outcomes, chances = self._cells(decisions)
        losses = np.vstack([
            np.einsum("rdo,ro->rd", self._costs(decisions, outcomes, rows), chances[rows])
            for rows in _chunks(decisions, outcomes)
        ])  # fmt: skip
        uses = self._uses(decisions, outcomes, chances)
        place = np.argmax(decisions == best[:, None], axis=1)
        return Options(space, decisions, losses, uses, place, not jumps)

    def uses(self, decisions: Array) -> Floats:
        """`Options.uses` for these coded decisions."""
        if any(map(self.limits.reads_outcome, self.limits)):
            return self._uses(decisions, *self._outcomes(decisions))
        return self._uses(decisions, *np.ones((2, len(self), 1)))

    def _uses(self, decisions: Array, outcomes: Array, chances: Floats) -> Floats:
        uses = np.zeros((2, len(self.limits), *decisions.shape))
        for rows in _chunks(decisions, outcomes):
            columns, own = taken(self.columns, rows, 2), decisions[rows, :, None]
            for k, limit in enumerate(self.limits):
                terms = self.limits.counted(limit, columns, own, outcomes[rows, None, :])
                for use, term in zip(uses[:, k], terms, strict=True):
                    certain = term.shape[2] == 1
                    use[rows] = term[..., 0] if certain else np.vecdot(term, chances[rows, None])
        return uses.reshape(-1, *decisions.shape)

    def _costs(self, decisions: Floats, outcomes: Floats, rows: slice) -> Floats:
        columns = taken(self.cost_columns, rows, 2)
        return self.loss(decisions[rows, :, None], outcomes[rows, None, :], columns)

    def _chances(self) -> Floats:
        return self.dist.pdf(label_array(self.space.classes)[:, None]).T

    @cached_property
    def _grid(self) -> Floats:
        between = np.array([np.interp(_SCORES, _KNOTS, knot) for knot in np.eye(len(_KNOTS))])
        middle = self.quantiles[:, 3:4]  # about which equal quantiles stay exactly equal
        grid = middle + np.einsum("rk,kg->rg", self.quantiles - middle, between)
        return grid.round() if self.dist.whole else grid

    def _outcomes(self, decisions: Array) -> tuple[Array, Floats]:
        """The coded outcomes that stand for each row's distribution, and their chances."""
        if classes := self.space.classes:
            chances = self._chances()
            return np.broadcast_to(np.arange(len(classes)), chances.shape), chances
        if self.space.actions:
            sizes = [action for action in self.space.actions if not isinstance(action, str)]
            decisions = np.broadcast_to(np.array(sizes, float), (len(self), len(sizes)))
        return self._cells(np.sort(np.hstack([decisions, self._grid])))

    def _cells(self, ends: Floats) -> tuple[Floats, Floats]:
        """The middles of cells with these `ends`, the chance of passing which is then exact."""
        ends = np.floor(ends) if self.dist.whole else ends
        middles = (ends[:, 1:] + ends[:, :-1]) / 2
        middles = np.minimum(np.floor(middles + 1), ends[:, 1:]) if self.dist.whole else middles
        top = 2 * ends[:, -1:] - middles[:, -1:] + self.dist.whole
        chances = np.diff(self.dist.cdf(ends.T).T, prepend=0, append=1).clip(min=0)
        return np.hstack([ends[:, :1], middles, top]), chances


def _chunks(decisions: Array, outcomes: Array) -> list[slice]:
    step = max(_CELLS // (decisions.shape[1] * outcomes.shape[1]), 1)
    return [slice(start, start + step) for start in range(0, len(decisions), step)]
