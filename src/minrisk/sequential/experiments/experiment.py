"""The result of a comparison, and its verdict in words."""

import math
from dataclasses import dataclass

from minrisk.errors import listing
from minrisk.words import at_least, at_most, figure, percent


@dataclass(frozen=True)
class Arm:
    """One arm's `observed` mean of `n` outcomes, and a summary of its posterior."""

    name: str
    n: float
    missing: float
    observed: float
    mean: float
    low: float
    high: float
    p_best: float
    expected_loss: float


@dataclass(frozen=True)
class Experiment:
    """The result of `compare`. `best` has the least expected loss; `stop` says it is proven best.

    `lead` is the least by which it beats every other arm, below 0 while it may be behind. It holds
    at every look at once, with chance `confidence`, given `assumptions`. So does `worse`, the arms
    proven worse than `best`. All are about the means of outcomes held to `limits`.
    """

    arms: tuple[Arm, ...]
    best: str
    stop: bool
    lead: float | None
    worse: tuple[str, ...]
    confidence: float
    outcome: str
    kind: str
    lower_is_better: bool
    pooled: bool
    group: str | None
    limits: tuple[float, float] | None
    limits_from_data: bool
    missing_rows: int
    assumptions: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def verdict(self) -> str:
        best, level = listing([self.best]), percent(self.confidence)
        if self.lead is None:
            return f"No verdict. {best} is the best guess, but it is not proven best."
        holds = f"at {level} confidence, however often you look"
        held = ""
        if self.limits is not None and self.kind != "rate":
            held = f" for outcomes held to the range {range_text(self.limits)}"
        if self.stop:
            side = "lower" if self.lower_is_better else "higher"
            others = [arm.name for arm in self.arms if arm.name != self.best]
            rivals = f"that of {listing(others)}" if len(others) == 1 else "every other arm's"
            return (
                f"Stop: {best} is best{held}. Its mean is {side} than {rivals} "
                f"by at least {at_least(self.lead)}, {holds}."
            )
        beaten = f" It is proven better than {listing(self.worse)}{held}." if self.worse else ""
        return (
            f"No winner yet. {best} is the best guess if you must choose now, "
            f"but it may be worse than another arm by up to {at_most(-self.lead)}{held}, {holds}."
            f"{beaten}"
        )


def range_text(limits: tuple[float, float]) -> str:
    """Return "low to high", with digits enough to tell the ends apart."""
    digits = 4 + max(0, math.floor(math.log10(max(map(abs, limits)) / (limits[1] - limits[0]))))
    return " to ".join(figure(end, digits) for end in limits)
