"""Doubly robust scores: what other decisions would have come to on the rows of a log.

With any model m that never saw the row, m(decision) + 1(taken = decision) (value - m) / chance has
the mean that the decisions' values would have, so long as the chances are right.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy import optimize

from minrisk.arrays import Floats, Ints, Mask
from minrisk.bounds.checks import risk
from minrisk.certify.summaries import UnitTotals
from minrisk.splits.units import Units
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.training.logging_policy import LoggingPolicy

_FOR_CHANCES = 0.1  # of the chance of a miss, where equal chances are unknown
_STRONGEST = 20.0  # hidden cause that is looked for


@dataclass(frozen=True, eq=False)
class LoggedRows:
    """The actions `taken` on some rows, and their `chances`: None if those are equal but unknown.

    An action is `tried` if the log could have taken it on the row, and then its chance was at
    least its `floor`. `likely` has each one's chance as a model gives it.
    """

    taken: Ints
    chances: Floats | None
    tried: Mask
    floor: Floats
    likely: Floats

    @classmethod
    def read(cls, table: Table, policy: LoggingPolicy) -> Self:
        log, inputs = policy.log, Inputs.of(table, policy.encoder)
        taken, given, likely = (
            log.taken(table, policy.actions),
            log.chances(table),
            policy.likely(inputs),
        )
        own, tried = (
            taken[:, None] == np.arange(len(policy.actions)),
            policy.allowed(inputs, likely),
        )
        if given is None:
            floor = np.maximum(likely, policy.least)
            return cls(taken, None if log.randomised else floor[own], tried, floor, likely)
        chance = given[:, None]
        others = 1 - chance if len(policy.actions) == 2 else np.minimum(policy.rarest, 1 - chance)
        floor = np.where(
            own, chance if len(policy.actions) == 2 else chance.clip(max=policy.rarest), others
        )
        return cls(taken, given, tried & (floor > 1e-9), floor, likely)

    def take(self, rows: Any) -> Self:
        chances = None if self.chances is None else self.chances[rows]
        return type(self)(
            self.taken[rows], chances, self.tried[rows], self.floor[rows], self.likely[rows]
        )

    @property
    def weights(self) -> Floats:
        """One over each row's chance, or over its action's share."""
        if self.chances is None:
            return len(self.taken) / np.bincount(self.taken)[self.taken]
        return 1 / self.chances

    def estimated(self, ours: Ints, values: Floats, expected: Floats) -> Floats:
        """The plain scores of our decisions, whose `expected` values a model gives."""
        return expected + (self.taken == ours) * self.weights * (values - expected)

    def scores(
        self,
        ours: Ints,
        values: Floats,
        expected: Floats,
        ends: tuple[float, float],
        units: Units,
        heaviest: float,
        covered: Mask | None = None,
        rival: Ints | Literal["log"] | None = None,
        within: tuple[float, float] | None = None,
    ) -> "Scores | None":
        """Of our decisions' values, less any `rival`'s. Those seen are `values`, held to `ends`.

        `expected` is a model's for every action, or for ours, and is held `within` a range. Where
        ours was not tried it counts as the worst. The rival's must have been tried.
        """
        rows, (low, high) = np.arange(len(ours)), ends
        least, most = np.clip(within or ends, low, high).tolist()
        values, m = (
            np.clip(values, low, high),
            np.clip(expected, least, most).reshape(len(rows), -1),
        )
        m, tried = np.broadcast_to(m, self.tried.shape), self.tried[rows, ours]
        direct, sign = np.where(tried, m[rows, ours], high), 1.0 * (tried & (self.taken == ours))
        floor = np.where(tried, self.floor[rows, ours], 1.0)
        # A score is at most base + rise / chance.
        base, rise = least, high - least
        if isinstance(rival, np.ndarray):
            direct, sign = direct - m[rows, rival], sign - (self.taken == rival)
            floor = np.where(ours == rival, 1.0, np.minimum(floor, self.floor[rows, rival]))
            direct[ours == rival], base = 0.0, 0.0
            rise = max(rise, most - low) if tried.all() else high - low
        elif rival:
            direct, base = direct - values, -rise
        own = slice(None) if covered is None else covered
        if not len(rows[own]):
            return None
        chances = None if self.chances is None else self.chances[own]
        residual = sign * (values - m[rows, self.taken])
        each = direct[own], residual[own], self.taken[own], chances, units.take(own)
        top = high if rival is None else high - low
        return Scores(*each, heaviest, m.shape[1], float(floor[own].min()), base, rise, top)


@dataclass(frozen=True, eq=False)
class Scores:
    """Each row's score is `direct` + `residual` / chance, and at most `base` + `rise` / chance.

    Their mean is at most `high`. No chance that could have counted was below `floor`.
    """

    direct: Floats
    residual: Floats
    taken: Ints
    chances: Floats | None
    units: Units
    heaviest: float
    actions: int
    floor: float
    base: float
    rise: float
    high: float

    def merge(self, other: Self) -> Self:
        def both(name: str, of: Any = lambda own: own) -> Any:
            pair = getattr(of(self), name), getattr(of(other), name)
            return None if pair[0] is None else np.concatenate(pair)

        arrays = {name: both(name) for name in ("direct", "residual", "taken", "chances")}
        units = Units(
            *(both(name, lambda own: own.units) for name in ("groups", "weights", "times"))
        )
        ends: dict[str, Any] = {
            "floor": min(self.floor, other.floor),
            "rise": max(self.rise, other.rise),
        }
        return replace(self, **arrays, **ends, units=units)

    def __len__(self) -> int:
        return self.units.count

    @cached_property
    def _shares(self) -> Floats:
        return np.bincount(self.taken, self.units.weights, self.actions) / self.units.weights.sum()

    @cached_property
    def _chances(self) -> Floats:
        return self._shares[self.taken] if self.chances is None else self.chances

    @property
    def mean(self) -> float:
        return float(
            np.average(self.direct + self.residual / self._chances, weights=self.units.weights)
        )

    @property
    def least_chance(self) -> float:
        return float(self._shares.min()) if self.chances is None else self.floor

    def _totals(self, chances: Floats, floor: float) -> UnitTotals:
        # Our action may be untried, or the rival's taken in its place, whatever the chances.
        top = max(self.base + self.rise / floor, self.high)
        scores = np.minimum(self.direct + self.residual / chances, top)
        return UnitTotals.of(scores, min(float(scores.min()), top), top, self.units, self.heaviest)

    def upper(self, confidence: float) -> float:
        """Equal chances that are unknown are bounded first, and the worst of those are taken.

        That is Berger and Boos's method (1994). The bound moves little with the chances, since the
        residuals' mean is near 0, and is highest with each one at an end of its interval.
        """
        if self.chances is not None:
            return min(self._totals(self.chances, self.floor).upper(confidence), self.high)
        alpha, ends = risk(confidence), []
        for action in range(self.actions):
            own = 1.0 * (self.taken == action)
            sides = (UnitTotals.of(v, 0, 1, self.units, self.heaviest) for v in (1 - own, own))
            others, most = (s.upper(1 - _FOR_CHANCES * alpha / (2 * self.actions)) for s in sides)
            ends.append((1 - others, most))
        chances, highest = np.array([low for low, _ in ends]), [high for _, high in ends]
        if (floor := float(chances.min())) <= 0:
            return self.high

        def bound(chances: Floats) -> float:
            return self._totals(chances[self.taken], floor).upper(1 - (1 - _FOR_CHANCES) * alpha)

        best = bound(chances)
        for action in np.unique(self.taken[self.residual != 0]):
            trial = np.where(np.arange(self.actions) == action, highest, chances)
            if (found := bound(trial)) > best:
                best, chances = found, trial
        return min(best, self.high)

    def below(self, value: float, confidence: float) -> bool:
        return self.upper(confidence) <= value

    def units_to_prove(self, below: float, confidence: float) -> int | None:
        if not (floor := self.least_chance):
            return None
        return self._totals(self._chances, floor).units_to_prove(below, confidence)

    def hidden_cause(self) -> float | None:
        """The least factor on the odds of an action that could bring a mean below 0 up to 0.

        Each weight less 1 may be off by that factor either way, while the weights keep their mean
        (Tan, 2006; Dorn and Guo, 2023). None if the mean is not below 0.
        """
        own = self.residual != 0
        if self.mean >= 0 or not own.any():
            return None
        r, w = self.residual[own], (self.units.weights * (1 / self._chances - 1))[own]

        def raised(factor: float) -> float:
            gaps = r - np.quantile(
                r, factor / (factor + 1), weights=w + 1e-12, method="inverted_cdf"
            )
            moved = np.where(gaps > 0, factor - 1, 1 / factor - 1) * gaps
            return self.mean + float(w @ moved / self.units.weights.sum())

        return (
            optimize.brentq(raised, 1, _STRONGEST, xtol=1e-3) if raised(_STRONGEST) > 0 else np.inf
        )
