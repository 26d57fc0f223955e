"""A result's answer in a few plain lines, and the money that its costs are shown in."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from minrisk.errors import InputError, listing
from minrisk.words import figure

TO_DO, SAVES, SURE, CARE = "What to do", "What it saves", "How sure", "Take care"
BOUNDS = 'each "at most" or "at least"'
_MOST_ACTIONS = 6


@dataclass(frozen=True)
class Money:
    """Costs are shown in a `unit`, and means as totals for `per` rows."""

    unit: str = ""
    per: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.per, Integral) or self.per < 1:
            raise InputError(f"--per must be a whole number of rows, 1 or more, not {self.per!r}")

    def unless(self, unit: str | None, per: int | None) -> "Money":
        """This, but for whichever is given."""
        return Money(self.unit if unit is None else unit, self.per if per is None else per)

    def rate(self, noun: str = "row") -> str:
        return f"per {noun}" if self.per == 1 else f"per {self.per:,} {noun}s"

    def amount(self, value: float, toward: Callable[[float], int] = round) -> str:
        """A cost as it is: `€12.50`, `3 hours`."""
        unit = str(self.unit or "").strip()
        if not (unit and unicodedata.category(unit[-1]) == "Sc"):
            return f"{figure(value, 4, toward)} {unit}".strip()
        text = figure(value, 4, toward)
        if 1 <= abs(value) < 1000 or len(text.partition(".")[2]) == 1:
            text = f"{toward(round(100 * value, 6)) / 100:,.2f}".removesuffix(".00")
        return f"-{unit}{text[1:]}" if text.startswith("-") else unit + text

    def about(self, mean: float) -> str:
        return self._total(mean, round)

    def at_most(self, mean: float) -> str:
        return self._total(mean, math.ceil)

    def at_least(self, mean: float) -> str:
        return self._total(mean, math.floor)

    def _total(self, mean: float, toward: Callable[[float], int]) -> str:
        """To four digits, however large: more would look more exact than a mean is."""
        total = mean * self.per
        if 1e4 <= abs(total) < 1e15:
            step = 10 ** (len(str(int(abs(total)))) - 4)
            total = toward(round(total / step, 6)) * step
        return self.amount(total, toward)

    def cost(self, estimate: float, upper: float | None, gains: bool, noun: str = "row") -> str:
        """A mean cost with any bound on it, as the `gains` that they are if need be."""
        said = f"about {self.about(-estimate if gains else estimate)} {self.rate(noun)}"
        if upper is None:
            return said
        if not gains:
            return f"{said}, and at most {self.at_most(upper)} on average"
        if upper > 0:
            return f"{said}, and a loss of at most {self.at_most(upper)} on average"
        return f"{said}, and at least {self.at_least(-upper)} on average"


class Answer:
    """Some sentences under each heading, in order. A heading with none is left out."""

    def __init__(self, parts: Mapping[str, Iterable[str]]) -> None:
        whole = (
            (heading, [s[0].upper() + s[1:] for s in own if s]) for heading, own in parts.items()
        )
        self.parts = {heading: own for heading, own in whole if own}

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each sentence, after a margin that has its heading if it is the first under that."""
        width = max(map(len, self.parts), default=0) + 2
        for heading, own in self.parts.items():
            for k, sentence in enumerate(own):
                yield ("" if k else heading).ljust(width), sentence

    def __repr__(self) -> str:
        return "\n".join(map("".join, self.lines()))


def cost_heading(gains: bool) -> str:
    return "What it gains" if gains else "What it costs"


def share(part: float) -> str:
    """In whole percents, but never 0% or 100% unless it is so."""
    if part < 0.01:
        return f"{figure(100 * part, 1)}%"
    if 0.99 < part < 1 - 1e-12:
        return f"{100 - float(figure(100 * (1 - part), 1)):.10g}%"
    return f"{part:.0%}"


def mix(shares: Mapping[Any, float]) -> str:
    """The actions that are taken, the commonest first: `83% 'review', 17% 'approve'`."""
    taken = sorted(((s, a) for a, s in shares.items() if s > 0), key=lambda pair: -pair[0])
    said = [f"{share(part)} {listing([action])}" for part, action in taken[:_MOST_ACTIONS]]
    if rest := taken[_MOST_ACTIONS:]:
        said.append(f"{share(sum(part for part, _ in rest))} others")
    return ", ".join(said)
