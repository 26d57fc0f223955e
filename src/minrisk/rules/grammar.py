"""The text of a limit, such as `share(decision=approve | risk=bad) <= 0.1`. It is never run.

limit     = kind "(" what ["|" condition] ")" ("<=" | ">=") number ["%"]
what      = condition, for count and share; an expression as in a cost file, for total and mean
condition = clause {"and" clause}
clause    = name ("=" | "!=") value | expression ("<" | "<=" | ">" | ">=") expression
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, Self

from minrisk.errors import InputError, listing
from minrisk.losses import expression
from minrisk.losses.expression import Node

DECISION = "\0decision"
"""The name that the bare word `decision` gets. In quotes, that word is a column's name."""

KINDS = ("count", "share", "total", "mean")
_SPELLINGS = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "“": '"', "”": '"', "\u2018": "'", "\u2019": "'"}
)
_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|`[^`]*`|\[[^\]]*\]""")
_LIMIT = re.compile(r"(\w+)\s*\((.*)\)\s*([<>=!]+)([^()]*)", re.DOTALL)
_NUMBER = re.compile(r"\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(%?)")
_ANOTHER = rf"(?i)\b({'|'.join(KINDS)})\s*\("
_EXAMPLE = '"count(decision=review) <= 200"'


@dataclass(frozen=True)
class Match:
    """`name` has the `value`, or with `equal` false, has another."""

    name: str
    value: str
    equal: bool


@dataclass(frozen=True)
class Order:
    """`left` is above `right`, or not below it unless `strict`."""

    left: Node
    right: Node
    strict: bool


Condition = tuple[Match | Order, ...]


@dataclass(frozen=True)
class Limit:
    """`measure`, such as `count(decision=review)`, is to be `at_most` or at least `value`."""

    measure: str
    at_most: bool
    value: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not isinstance(text, str):
            raise InputError(f"a limit is text, such as {_EXAMPLE}; not {listing([text])}")
        plain, reader = " ".join(text.translate(_SPELLINGS).split()), _Reader(text)
        if not (found := _LIMIT.fullmatch(_masked(plain))):
            reader.fail(f"write it as in {_EXAMPLE}")
        if found[3] not in ("<=", ">="):
            reader.fail(f"after the bracket comes <= or >=, not {found[3]}")
        if not (number := _NUMBER.fullmatch(found[4])) or math.isinf(float(number[1])):
            reader.fail("it must end in one plain number, such as 200, 2e6, 0.05 or 5%")
        value = float(number[1]) / (100 if number[2] else 1)
        measure = f"{found[1].lower()}({plain[slice(*found.span(2))].strip()})"
        limit = cls(measure, found[3] == "<=", value)
        if limit.kind not in KINDS:
            reader.fail("it must start with count, share, total or mean")
        if limit.kind == "share" and not 0 <= value <= 1:
            reader.fail("a share is from 0 to 1, or a percentage such as 5%")
        if not limit.is_ratio and number[2]:
            reader.fail(f"a {limit.kind} is no percentage; for a part of the rows, use share")
        if limit.kind == "count" and value < 0:
            reader.fail("a count is a number of rows")
        if re.search(r"\)\s*[<>]=", _masked(found[2])) and re.search(_ANOTHER, found[2]):
            reader.fail("give each limit on its own, with another --limit")
        limit.parts  # noqa: B018  (a fault in them is named now)
        return limit

    def __str__(self) -> str:
        return f"{self.measure} {'<=' if self.at_most else '>='} {self.value:.12g}"

    @property
    def kind(self) -> str:
        return self.measure.partition("(")[0]

    @property
    def is_ratio(self) -> bool:
        return self.kind in ("share", "mean")

    @property
    def sign(self) -> float:
        """The factor that makes this an upper limit."""
        return 1.0 if self.at_most else -1.0

    @cached_property
    def parts(self) -> tuple[Condition | None, Node, Condition]:
        """The condition that is counted, or else the amount that is summed; and among what."""
        reader = _Reader(str(self))
        what, *among = _split(self.measure[len(self.kind) + 1 : -1], r"\|")
        if among[1:]:
            reader.fail("it has two bars; join conditions with `and`")
        rows = reader.condition(among[0]) if among else ()
        if self.kind in ("count", "share"):
            return reader.condition(what), 1.0, rows
        if re.search("[<>=]", _masked(what)):
            reader.fail(f"{self.kind} takes an amount, as in total(amount | decision=approve)")
        return None, reader.amount(what), rows

    @property
    def clauses(self) -> Condition:
        return (*(self.parts[0] or ()), *self.parts[2])


def _masked(text: str) -> str:
    """The text with all that is in quotes blanked out, so that no sign there is taken for one."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def _split(text: str, pattern: str) -> list[str]:
    spans = [found.span() for found in re.finditer(pattern, _masked(text))]
    ends = [0, *(end for span in spans for end in span), len(text)]
    return [text[start:stop].strip() for start, stop in zip(ends[::2], ends[1::2], strict=True)]


@dataclass(frozen=True)
class _Reader:
    limit: str

    def fail(self, why: str) -> NoReturn:
        raise InputError(f"can't read the limit {listing([self.limit])}: {why}")

    def condition(self, text: str) -> Condition:
        return tuple(map(self.clause, _split(text, r"(?i)\sand\s|\s&&?\s")))

    def clause(self, text: str) -> Match | Order:
        masked = _masked(text)
        if re.search(r"(?i)\sor\s", masked):
            self.fail("conditions can't be joined by `or`; a value with that word goes in quotes")
        if slip := re.search(r"=([<>])\s*[-+]?[0-9.]+(e[0-9]+)?$", masked):
            self.fail(f"write {slip[1]}= to compare, or put the value in quotes")
        if not (sign := re.search(r"==|!=|<=|>=|[=<>]", masked)):
            self.fail(f"{listing([text])} is no condition, such as decision=review or age > 60")
        left, right = text[: sign.start()].strip(), text[sign.end() :].strip()
        if not (left and right):
            self.fail(f"{sign[0]} needs something on each side")
        # A value may start with a sign, as `>50K` does.
        if re.search(r"\w\s*[=<>]", masked[sign.end() :]):
            self.fail(
                "join conditions with `and`, and count all actions but one as decision!=none; a "
                "value with =, < or > in it goes in quotes"
            )
        if sign[0] in ("=", "==", "!="):
            name, value = map(_word, (left, right))
            name, value = (value, name) if value == DECISION else (name, value)
            return Match(name, value, sign[0] != "!=")
        above, below = (left, right) if sign[0][0] == ">" else (right, left)
        return Order(self.amount(above), self.amount(below), len(sign[0]) == 1)

    def amount(self, text: str) -> Node:
        def name(found: re.Match[str]) -> str:
            return f"`{_word(found[0])}`"

        words = rf"{_QUOTED.pattern}|(?<![\w.])(?i:decision)(?![\w.])"
        return expression.parse(re.sub(words, name, text), f"the limit {listing([self.limit])}")


def _word(text: str) -> str:
    if text.lower() == "decision":
        return DECISION
    return text[1:-1] if _QUOTED.fullmatch(text) else text
