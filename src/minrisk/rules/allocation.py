"""What the limits on a batch did to its decisions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from minrisk.answers import Money
from minrisk.arrays import Array
from minrisk.errors import listing
from minrisk.words import counted, figure


@dataclass(frozen=True)
class LimitUse:
    """How much of a `limit` is `used` in the batch, or in one `segment` of it.

    `cost` is what the total expected loss would fall by without this limit, and `worth` what it
    would fall by with one more unit: a row for a count or a share, and otherwise 1 of the amount.
    """

    limit: str
    segment: str | None
    used: float
    cost: float
    worth: float


@dataclass(frozen=True, eq=False)
class Allocation:
    """The limits `changed` so many decisions, and added `cost` to the total `expected_loss`.

    No decisions that keep them can do better by more than `gap`. `table` has them, as `decide`
    gives it. If the policy's promises are `priced`, `gap` and each `worth` count those prices too.
    """

    codes: Array
    limits: tuple[LimitUse, ...]
    by: str | None
    changed: int
    expected_loss: float
    cost: float
    gap: float
    priced: bool
    table: Any = None

    def to_dict(self) -> dict[str, Any]:
        figures = {k: v for k, v in vars(self).items() if k not in ("codes", "table")}
        return figures | {"limits": [vars(use) for use in self.limits]}

    def sentences(self, money: Money | None = None) -> list[str]:
        amount = (money or Money()).amount
        if not self.changed:
            said = ["The limits change no decision."]
        else:
            near = "No decisions that keep them do better."
            if self.gap > 1e-9 * abs(self.expected_loss):
                share = figure(100 * self.gap / (abs(self.expected_loss) or self.gap), 2)
                near = (
                    f"That is within {figure(self.gap, 2)} ({share}%) of the least that any "
                    "decisions which keep them could cost."
                )
            if self.priced:
                near = (
                    "The model's promises are priced in, so as to give up little of them, and a "
                    "saving below counts those prices."
                )
            kind, sign = ("gain", -1) if self.expected_loss < 0 else ("cost", 1)
            said = [
                f"The limits change {counted(self.changed, 'decision')}, and take the expected "
                f"{kind} of the batch from {amount(sign * (self.expected_loss - self.cost))} to "
                f"{amount(sign * self.expected_loss)}. {near}"
            ]
        limits = dict.fromkeys(use.limit for use in self.limits)
        return [*said, *(self._sentence(limit, amount) for limit in limits)]

    def _sentence(self, limit: str, amount: Callable[[float], str]) -> str:
        uses = [use for use in self.limits if use.limit == limit]
        cost, dearest = sum(use.cost for use in uses), max(uses, key=lambda use: use.worth)
        binding = sum(use.cost != 0 or use.worth > 0 for use in uses)
        if self.by is None:
            used = (
                "counts no row"
                if math.isnan(dearest.used)
                else f"comes to {figure(dearest.used, 6)}"
            )
            said, where = f"{limit}: it {used}", ""
        else:
            reached = f"it is reached in {binding:,} of {len(uses):,}"
            said = f"{limit}, for each {listing([self.by])}: {reached}"
            where = f" in {listing([dearest.segment])}, and no more elsewhere"
        if not binding:
            return f"{said}, and costs nothing."
        unit = "row" if limit.startswith(("count", "share")) else "unit"
        more = f"One more {unit}" if "<=" in limit.rpartition(")")[2] else f"One {unit} less"
        said += f", and {'costs' if cost >= 0 else 'saves'} {amount(abs(cost))}"
        return f"{said}. {more} would save {amount(dearest.worth)}{where}."

    def __str__(self) -> str:
        return "\n".join(self.sentences())
