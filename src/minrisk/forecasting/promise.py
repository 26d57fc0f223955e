"""A share of shortages that is kept on any sequence, by tracking each series' quantile online.

The decision is at least the forecast's quantile plus sd · sinh(q). After each outcome, q moves by
eta (missed - alpha), and is held above a floor, which can only raise it. Adding up T such moves,

    share missed - alpha <= q_T / (eta T) <= (B + h eta) / (eta T),

where no q above B would have missed, and h outcomes arrive at a time. The sinh makes B grow only
with the logarithm of the largest error. The method is that of Gibbs and Candès (2021).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing
from minrisk.losses import Loss
from minrisk.rules.grammar import DECISION, Limit, Order
from minrisk.rules.limits import Limits, quoted
from minrisk.words import counted, figure

_AIM = 0.9  # alpha is this much of the limit, so that the slack is outgrown in a finite time
_FLOOR = -1.0  # or a long calm would buy a long run of shortages
_CEILING = 200.0  # where sinh is still far from overflow


@dataclass(frozen=True)
class Record:
    """One series' own `share` over its `rows`, and its own `slack`."""

    series: str
    rows: int
    share: float
    slack: float


@dataclass(frozen=True)
class Promise:
    """How a `limit` has fared over `rows` past decisions: the `share` that it is about.

    That can be no further than `slack` beyond the limit, on any sequence whose errors are no wilder
    than those seen. `gap` is the like bound for this very sequence, from the tracker's offsets.
    Those are of all the series together, and `worst` has the one that missed most often. The past
    decisions are replayed, as by a run `every` so many steps.
    """

    limit: str
    rows: int
    share: float
    slack: float
    gap: float
    every: int
    worst: Record | None

    def sentences(self) -> list[str]:
        """Return the promise in words."""
        said = [
            f"{self.limit} is kept in the long run for each series, whatever the series does, if "
            f"you run this once every {counted(self.every, 'step')} and act on each decision, with "
            "the same options and no change to past rows."
        ]
        if self.rows:
            share, slack = figure(self.share, 3), figure(self.slack, 2, math.ceil)
            said.append(
                f"Over {counted(self.rows, 'replayed decision')} the share was {share}. Over so "
                f"many, it can pass the limit by at most {slack} on any sequence whose errors are "
                "no larger than these were, and that slack shrinks as 1 / time."
            )
        if own := self.worst:
            said.append(
                "That is all the series together, and each has its own slack. The worst, "
                f"{listing([own.series])}, had a share of {figure(own.share, 3)} over "
                f"{counted(own.rows, 'decision')}, with a slack of "
                f"{figure(own.slack, 2, math.ceil)}."
            )
        return [
            *said,
            "It is a rate over time, not a chance for any one step, and no bound on cost.",
        ]


class Tracker:
    """The offset q of each series, with its tallies. `side` is 1 to guard against shortages."""

    def __init__(self, limit: Limit, side: int, ties_miss: bool, series: int, batch: int) -> None:
        self.limit, self.side, self.ties_miss, self.batch = limit, side, ties_miss, batch
        self.alpha = _AIM * (limit.value if limit.at_most else 1 - limit.value)
        self.eta = 0.3 / np.sqrt(batch)  # the outcomes of one batch tend to miss together
        self.offset, self.reach, self.rows, self.missed = np.zeros((4, series))

    @classmethod
    def of(cls, limits: Limits, loss: Loss, series: int, batch: int) -> Self | None:
        """Return a tracker for the limit that reads the outcome, if there is one."""
        if not (own := list(filter(limits.reads_outcome, limits))):
            return None
        limit, (condition, _, among) = own[0], own[0].parts
        clause = condition[0] if condition and len(condition) == 1 and not among else None
        sides = [clause.left, clause.right] if isinstance(clause, Order) else []
        plain = DECISION in sides and all(isinstance(side, str) for side in sides)
        example = f'"share({limits.space.target} > decision) <= 0.05"'
        if limit.kind != "share" or not plain or not 0 < limit.value < 1:
            raise InputError(
                f"the limit {quoted([limit])} can't be kept through time; one that reads the "
                f"outcome must be a share between 0 and 1, such as {example}"
            )
        if len(limits) > 1:
            raise InputError(f"the promise {quoted([limit])} can't be kept beside other limits")
        if not loss.allows_any_number:
            raise InputError(f"the promise {quoted([limit])} needs a loss that allows any number")
        holds = limits.terms(limit, {}, np.zeros(2), np.array([1.0, 0.0]))[0]
        short, tie = (holds == limit.at_most).tolist()
        if tie and not short:
            raise InputError(
                f"no decision keeps {quoted([limit])} when the outcome is 0; let a tie count the "
                "other way"
            )
        return cls(limit, 1 if short else -1, tie, series, batch)

    @property
    def level(self) -> float:
        """The level of the quantile that the offset is added to."""
        return 1 - self.alpha if self.side > 0 else self.alpha

    def decide(
        self, series: Ints, best: Floats, quantile: Floats, sd: Floats, whole: Mask, floored: Mask
    ) -> Floats:
        """Return the cheapest decisions that are on the safe side of the tracked quantile."""
        safe = quantile + self.side * sd * np.sinh(np.minimum(self.offset[series], _CEILING))
        safe = np.where(whole, np.round(safe), safe)
        safe = np.maximum(safe, np.where(floored, 0, -np.inf))
        return np.maximum(best, safe) if self.side > 0 else np.minimum(best, safe)

    def learn(
        self, series: Ints, decisions: Floats, quantile: Floats, sd: Floats, whole: Mask, y: Floats
    ) -> None:
        """Take in the outcomes of one origin's decisions."""
        missed = (self.side * (y - decisions) > 0) | (self.ties_miss & (y == decisions))
        rows, misses = (np.bincount(series, w, len(self.offset)) for w in (None, missed))
        self.offset = np.maximum(self.offset + self.eta * (misses - self.alpha * rows), _FLOOR)
        self.rows, self.missed = self.rows + rows, self.missed + misses
        needed = np.arcsinh((self.side * (y - quantile) + self.ties_miss * whole) / sd)
        # A sale on a closed day is missed at any offset, so it counts at the one that it met.
        met = np.where(missed, self.offset[series] - self.eta * self.batch, 0)
        np.maximum.at(self.reach, series, np.maximum(needed, met))

    def slacks(self) -> Floats:
        """Return each series' greatest possible excess of misses, in rows."""
        return np.where(self.rows > 0, self.reach / self.eta + self.batch, 0)

    def _share(self, missed: float, rows: float) -> float:
        return float(missed / rows if self.limit.at_most else 1 - missed / rows)

    def promise(self, labels: Sequence[str], every: int) -> Promise:
        """Return the record of all the series together, and of the worst."""
        worst, scored = None, np.flatnonzero(self.rows)
        if len(scored) > 1:
            k = scored[np.argmax(self.missed[scored] / self.rows[scored])]
            own = int(self.rows[k])
            share = self._share(self.missed[k], own)
            worst = Record(labels[k], own, share, float(self.slacks()[k] / own))
        rows = self.rows.sum() or np.nan
        gap = np.sum(self.offset.clip(min=0)) / self.eta / rows
        share, slack = self._share(self.missed.sum(), rows), float(self.slacks().sum() / rows)
        return Promise(
            str(self.limit), int(self.rows.sum()), share, slack, float(gap), every, worst
        )
