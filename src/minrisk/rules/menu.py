"""A batch of rows, and what the decisions open to them would cost and use up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Columns, Limits, quoted, taken
from minrisk.rules.prospects import Prospects
from minrisk.tables import Table


@dataclass(frozen=True, eq=False)
class Menu:
    """Coded decisions for each row, their losses, and what each adds to each limit."""

    decisions: Array
    losses: Floats
    uses: Floats

    def beside(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.concatenate(pair, axis=-1) for pair in pairs))


@dataclass(frozen=True, eq=False)
class Part:
    """The `rows` of a segment that are free to change, and the `room` left under some `limits`."""

    rows: Ints
    limits: Ints
    room: Floats

    def tables(self, menu: Menu) -> tuple[Floats, Floats]:
        """Its own losses and uses."""
        return menu.losses[self.rows], menu.uses[np.ix_(self.limits, self.rows)]


@dataclass(frozen=True, eq=False)
class Batch:
    """The `prospects` cover the rows of `table` in order, and `own` are their coded decisions.

    The `limits` are over the `counted` rows. A policy's prices are added to the losses, so that
    as little as can be is given up of what it promised.
    """

    prospects: Sequence[Prospects]
    own: Array
    table: Table
    limits: Limits
    counted: Mask

    @cached_property
    def columns(self) -> Columns:
        return self.limits.read(self.table)

    def expected(self, decisions: Array) -> Floats:
        """Each row's expected loss, with no price."""
        if self.limits.space.actions:
            losses = np.take_along_axis(self._by_action, decisions[:, None], 1)
        else:
            losses = np.vstack([p.expected(own) for p, own in self._blocks(decisions[:, None])])
        return np.where(self.counted, losses[:, 0], 0.0)

    def terms(self, limit: Limit, decisions: Array) -> tuple[Floats, Floats]:
        """The limit's sum and count, for each row and decision."""
        terms = self.limits.counted(limit, taken(self.columns, slice(None), 1), decisions, None)
        none = np.zeros((1, decisions.shape[1]))
        value, among = (np.where(self.counted[:, None], each, none) for each in terms)
        if not np.isfinite(value).all():
            row = int(np.argmin(np.isfinite(value).all(axis=1)))
            raise InputError(
                f"{self.table.locate(row)}: the limit {quoted([limit])} has no amount there, as a "
                "cell is missing or a divisor is 0"
            )
        return value, among

    def uses(self, decisions: Array) -> Floats:
        """What each decision adds to each limit, taken as an upper limit on a sum."""
        uses = []
        for limit in self.limits:
            value, among = self.terms(limit, decisions)
            uses.append(limit.sign * (value - limit.value * among if limit.is_ratio else value))
        return np.array(uses)

    @cached_property
    def own_uses(self) -> Floats:
        return self.uses(self.own[:, None])[..., 0]

    @cached_property
    def room(self) -> Floats:
        return np.array([limit.sign * limit.value * (not limit.is_ratio) for limit in self.limits])

    @property
    def priced(self) -> bool:
        return any(each.prices and any(each.prices.prices) for each in self.prospects)

    def menu(self, decisions: Array) -> Menu:
        """A row's own decision stands in for any that a promise bans."""
        every = np.broadcast_to(decisions, (len(self.own), decisions.shape[1]))
        if self.prospects[0].limits.bans:
            banned = np.vstack([p.limits.banned(p.columns, own) for p, own in self._blocks(every)])
            every = decisions = np.where(banned, self.own[:, None], every)
        if self.limits.space.actions:
            losses = np.take_along_axis(self._by_action, every, 1)
        else:
            losses = np.vstack([each.expected(own) for each, own in self._blocks(every)])
        losses = losses + self._charges(every) if self.priced else losses
        if not np.isfinite(losses).all():
            raise InputError("the expected loss is infinite, so no decision is better than another")
        return Menu(every, losses, self.uses(decisions))

    def _charges(self, decisions: Array) -> Floats:
        """What the promises' prices add to each decision.

        For a number it is the one price a unit at which the row's own is best. The prices
        themselves would give up on some rows altogether, as one stock-out counts like any other.
        """
        if not self.limits.space.actions:
            return -self._slopes[:, None] * (decisions - self.own[:, None])
        each = ((p.prices.weights, p.uses(own)) for p, own in self._blocks(decisions) if p.prices)
        return np.vstack([np.tensordot(weights, uses, 1) for weights, uses in each])

    @cached_property
    def _slopes(self) -> Floats:
        step = 1.0 if self.limits.space.whole else 1e-4 * np.ptp(self.range, axis=0)
        return (self.expected(self.own + step) - self.expected(self.own - step)) / (2 * step)

    @cached_property
    def first(self) -> Menu:
        """Every action; or numbers across each row's range, the more the fewer the rows."""
        space = self.limits.space
        if space.actions:
            if self.prospects[0].potential is None:
                return self.menu(np.arange(len(space.actions))[None])
            return self.menu(np.vstack([each.actions for each in self.prospects]))
        count = int(np.clip(20_000 // len(self.own), 5, 129))
        if space.whole:
            count = min(count, int(np.ptp(self.range, axis=0).max()) + 2)
        numbers = np.linspace(*self.range, count, axis=1)
        return self.menu(space.around(numbers, self.own, self.limits.jumps(self.columns)))

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """Where each row's numbers are first tried."""
        space, ends = (
            self.limits.space,
            np.vstack([p.grid[:, [0, -1]] for p in self.prospects]),
        )
        low, high = np.minimum(ends[:, 0], self.own), np.maximum(ends[:, 1], self.own)
        low = np.minimum(low, space.floor) if np.isfinite(space.floor) else low
        return low, np.maximum(high, low + (space.whole or 1e-9 * (1 + np.abs(low))))

    def _blocks(self, decisions: Array) -> Iterator[tuple[Prospects, Array]]:
        ends = np.cumsum([len(each) for each in self.prospects])
        return zip(self.prospects, np.split(decisions, ends[:-1]), strict=True)

    @cached_property
    def _by_action(self) -> Floats:
        return np.vstack([each.by_action for each in self.prospects])
