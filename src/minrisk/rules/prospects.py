"""What each possible decision is expected to cost on some rows, and to add to some limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.distributions import Distribution
from minrisk.distributions.cells import cells, grid
from minrisk.errors import InputError
from minrisk.labels import label_array
from minrisk.losses import Loss
from minrisk.losses.base import cheapest
from minrisk.rules.grammar import Limit
from minrisk.rules.limits import Columns, Limits, quoted, taken
from minrisk.rules.space import DecisionSpace
from minrisk.tables.inputs import Inputs
from minrisk.training.effects import Effects, PotentialOutcomes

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
            return (taken := self.decisions[rows, cheapest(priced)]), taken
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
    """Some rows' beliefs, with the columns that their costs read, and any `limits` and `prices`.

    Where actions change the outcome, `potential` has it under each.
    """

    dist: Distribution
    loss: Loss
    cost_columns: dict[str, Floats]
    limits: Limits
    columns: Columns
    potential: PotentialOutcomes | None = None
    prices: Prices | None = None

    @classmethod
    def of(
        cls,
        dist: Distribution,
        loss: Loss,
        rows: dict[str, Floats],
        limits: Limits,
        inputs: Inputs,
        effects: Effects | None,
    ) -> Self:
        try:
            columns = limits.read(inputs.table) if limits.columns else {}
        except InputError as error:
            raise InputError(f"the promises {quoted(limits)} can't be kept: {error}") from None
        potential = effects.outcomes(dist, inputs, limits.space.actions) if effects else None
        if potential and (none := ~potential.allowed.any(axis=1)).any():
            raise InputError(
                f"{inputs.table.locate(int(none.argmax()))}: the log never took any of these "
                "costs' actions on such a row"
            )
        return cls(dist, loss, rows, limits, columns, potential)

    def __len__(self) -> int:
        return len(self.dist)

    @property
    def space(self) -> DecisionSpace:
        return self.limits.space

    def best(self) -> Array:
        """Each row's decision."""
        if self.prices is not None and (any(self.prices.prices) or self.limits.bans):
            return self.space.decoded(self.options().choose(self.prices.weights)[0])
        if self.potential is None:
            return self._least[0]
        return self.space.decoded(cheapest(np.where(self.allowed, self.by_action, np.inf)))

    @cached_property
    def _least(self) -> tuple[Array, Floats]:
        return self.loss.least(self.dist, self.cost_columns)

    def loss_of(self, actions: Array) -> Floats:
        """Each row's expected loss, where its action leaves the outcome as it is."""
        if "_least" in vars(self) and actions is self._least[0]:
            return self._least[1]
        return self.loss.expected(actions, self.dist, self.cost_columns)

    @cached_property
    def allowed(self) -> Mask:
        """The actions that each row may get."""
        every = np.broadcast_to(np.arange(len(self.space.actions)), self.by_action.shape)
        return self._checked(
            ~self.limits.banned(self.columns, every)
            & (self.potential is None or self.potential.allowed)
        )

    def _checked(self, allowed: Mask) -> Mask:
        if not allowed.any(axis=1).all():
            tried = ", of those that the log tried there," * (self.potential is not None)
            raise InputError(f"on some rows no decision{tried} keeps {quoted(self.limits.bans)}")
        return allowed

    @cached_property
    def actions(self) -> Ints:
        """Every action's code for each row, with its best in place of any that it may not get."""
        every = np.broadcast_to(np.arange(len(self.space.actions)), self.by_action.shape)
        if self.potential is None and not self.limits.bans:
            return every
        best = cheapest(np.where(self.allowed, self.by_action, np.inf))
        return np.where(self.allowed, every, best[:, None])

    @cached_property
    def by_action(self) -> Floats:
        """The expected loss of every action."""
        space, loss, rows, own = self.space, self.loss, self.cost_columns, self.potential
        if space.classes:
            chances = self._chances()[:, None, :] if own is None else own.chances
            return np.sum(loss.tabulate(space.classes, rows) * chances, axis=-1)
        if own is None:
            return np.column_stack([loss.expected(a, self.dist, rows) for a in space.actions])
        actions = label_array(space.actions)[:, None]
        return np.vecdot(loss(actions, own.values, taken(rows, slice(None), 2)), own.chances)

    def expected(self, decisions: Floats) -> Floats:
        """The expected loss of each row's numeric `decisions`."""
        loss, rows = self.loss, self.cost_columns
        each: Any = decisions.T
        if loss.statistic:  # a closed form, whose moments are then worked out once for several
            each = np.array_split(each, min(each.size // 200_000 + 1, len(each)))
        return np.vstack([loss.expected(own, self.dist, rows) for own in each]).T

    def options(self) -> Options:
        """Every action, or a grid of numbers around each row's outcome."""
        space = self.space
        if space.actions:
            codes, losses = self.actions, np.take_along_axis(self.by_action, self.actions, 1)
            return Options(space, codes, losses, self.uses(codes), cheapest(losses), False)
        best, jumps = self.loss.best(self.dist, self.cost_columns), self.limits.jumps(self.columns)
        low, high = self.grid[:, :1], self.grid[:, -1:]
        reach = (high - low + space.whole) * _BEYOND
        decisions = np.hstack([low - reach, self.grid, high + reach])
        decisions = np.sort(space.around(decisions, best, jumps))
        outcomes, chances = cells(self.dist, decisions)
        losses = np.vstack([
            np.einsum("rdo,ro->rd", self._costs(decisions, outcomes, some), chances[some])
            for some in _chunks(decisions, outcomes)
        ])  # fmt: skip
        uses = self._uses(decisions, outcomes[:, None], chances[:, None])
        place, rows = np.argmax(decisions == best[:, None], axis=1), np.arange(len(self))
        if self.limits.bans:  # as with actions, the best that is left stands in for a banned one
            allowed = self._checked(~self.limits.banned(self.columns, decisions))
            place = np.where(
                allowed[rows, place], place, cheapest(np.where(allowed, losses, np.inf))
            )
            kept = rows[:, None], np.where(allowed, np.arange(allowed.shape[1]), place[:, None])
            decisions, losses, uses = decisions[kept], losses[kept], uses[:, *kept]
        return Options(space, decisions, losses, uses, place, not jumps)

    def uses(self, decisions: Array) -> Floats:
        """`Options.uses` for these coded decisions."""
        if not any(map(self.limits.reads_outcome, self.limits)):
            return self._uses(decisions, *np.ones((2, len(self), 1, 1)))
        if (own := self.potential) is None:
            return self._uses(decisions, *(each[:, None] for each in self._outcomes(decisions)))
        places = np.arange(len(self))[:, None], decisions
        return self._uses(decisions, own.values[places], own.chances[places])

    def _uses(self, decisions: Array, outcomes: Array, chances: Floats) -> Floats:
        uses = np.zeros((2, len(self.limits), *decisions.shape))
        for rows in _chunks(decisions, outcomes):
            columns, own = taken(self.columns, rows, 2), decisions[rows, :, None]
            for k, limit in enumerate(self.limits):
                terms = self.limits.counted(limit, columns, own, outcomes[rows])
                for use, term in zip(uses[:, k], terms, strict=True):
                    certain = term.shape[2] == 1
                    use[rows] = term[..., 0] if certain else np.vecdot(term, chances[rows])
        return uses.reshape(2 * len(self.limits), *decisions.shape)

    def _costs(self, decisions: Floats, outcomes: Floats, rows: slice) -> Floats:
        columns = taken(self.cost_columns, rows, 2)
        return self.loss(decisions[rows, :, None], outcomes[rows, None, :], columns)

    def _chances(self) -> Floats:
        return self.dist.pdf(label_array(self.space.classes)[:, None]).T

    @cached_property
    def grid(self) -> Floats:
        return grid(self.dist)

    def _outcomes(self, decisions: Array) -> tuple[Array, Floats]:
        """The coded outcomes that stand for each row's distribution, and their chances."""
        if classes := self.space.classes:
            chances = self._chances()
            return np.broadcast_to(np.arange(len(classes)), chances.shape), chances
        if self.space.actions:
            sizes = [action for action in self.space.actions if not isinstance(action, str)]
            decisions = np.broadcast_to(np.array(sizes, float), (len(self), len(sizes)))
        return cells(self.dist, np.sort(np.hstack([decisions, self.grid])))


def _chunks(decisions: Array, outcomes: Array) -> list[slice]:
    step = max(_CELLS // (decisions.shape[1] * outcomes.shape[-1]), 1)
    return [slice(start, start + step) for start in range(0, len(decisions), step)]
