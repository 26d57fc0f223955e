"""Arithmetic in a cost table's cell, such as `0.6*amount + 20`: parsed, never run as code.

sum     = product {("+" | "-") product}
product = factor {("*" | "/") factor}
factor  = ("+" | "-") factor | number ["%"] | column | "(" sum ")"
        | ("min" | "max") "(" sum "," sum {"," sum} ")"
column  = name | "[" any text "]" | "`" any text "`"
"""

import math
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing

Interval = tuple[float, float]
Node = float | str | tuple[str, "Node", "Node"]
"""A number, a column's name, or an operator with its two operands."""

_MOST_TOKENS = 200  # also bounds the depth of every recursion below
_MOST_KINKS = 40
_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
        |(?P<name>[^\W\d][\w.]*)|\[(?P<bracketed>[^\]]+)\]|`(?P<quoted>[^`]+)`|(?P<sign>\S))""",
    re.VERBOSE,
)
_SPELLINGS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{MULTIPLICATION SIGN}": "*", ";": ","}
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}


class _Parser:
    def __init__(self, text: str, subject: str) -> None:
        self.subject = subject
        self.tokens = [
            (str(match.lastgroup), _SPELLINGS.get(match[0].strip(), match[str(match.lastgroup)]))
            for match in _TOKEN.finditer(text)
            if match["sign"] not in ("$", "€", "£", "¥")
        ]
        if len(self.tokens) > _MOST_TOKENS:
            self.fail(f"it has more than {_MOST_TOKENS} parts")

    def fail(self, why: str) -> NoReturn:
        raise InputError(f"can't read {self.subject}: {why}")

    def unexpected(self) -> NoReturn:
        found = (
            f"{listing([self.tokens[0][1]])} is out of place" if self.tokens else "it ends early"
        )
        self.fail(f"{found} (use numbers, columns, + - * /, brackets, min and max)")

    def accept(self, *signs: str) -> str | None:
        if self.tokens and self.tokens[0][0] == "sign" and self.tokens[0][1] in signs:
            return self.tokens.pop(0)[1]
        return None

    def closed(self, node: Node) -> Node:
        return node if self.accept(")") else self.unexpected()

    def sum(self) -> Node:
        node = self.product()
        while sign := self.accept("+", "-"):
            node = (sign, node, self.product())
        return node

    def product(self) -> Node:
        node = self.factor()
        while sign := self.accept("*", "/"):
            node = (sign, node, self.factor())
        return node

    def factor(self) -> Node:
        if sign := self.accept("+", "-"):
            return (sign, 0.0, self.factor())
        if self.accept("("):
            return self.closed(self.sum())
        if not self.tokens or self.tokens[0][0] == "sign":
            self.unexpected()
        kind, word = self.tokens.pop(0)
        if kind == "number":
            return float(word) / 100 if self.accept("%") else float(word)
        if kind == "name" and word.lower() in ("min", "max") and self.accept("("):
            node = first = self.sum()
            while self.accept(","):
                node = (word.lower(), node, self.sum())
            if node is first and self.accept(")"):  # as when its comma was read as a decimal mark
                self.fail(f"{word} needs two values, with a comma and a space between them")
            return self.closed(node)
        if kind == "name" and word.lower() in ("inf", "infinity", "nan"):
            self.fail("a cost must be finite")
        return word


def parse(text: str, subject: str | None = None) -> Node:
    """`subject` is what an error calls the text; by default, a cost."""
    parser = _Parser(text, subject or f"the cost {listing([text])}")
    node = parser.sum()
    return parser.unexpected() if parser.tokens else node


def names(node: Node) -> list[str]:
    """The columns that an expression reads."""
    if isinstance(node, tuple):
        return names(node[1]) + names(node[2])
    return [node] if isinstance(node, str) else []


def evaluate(node: Node, columns: Mapping[str, Floats]) -> Any:
    """The value for each row: not finite where a cell is missing or a divisor is 0."""
    if isinstance(node, tuple):
        with np.errstate(all="ignore"):
            return _OPERATORS[node[0]](evaluate(node[1], columns), evaluate(node[2], columns))
    return columns[node] if isinstance(node, str) else node


def span(node: Node, ranges: Mapping[str, Interval]) -> Interval:
    """An interval that holds the value while the columns stay in `ranges`; others are free."""
    if isinstance(node, str):
        return ranges.get(node, (-math.inf, math.inf))
    if not isinstance(node, tuple):
        return node, node
    operator, left, right = node[0], span(node[1], ranges), span(node[2], ranges)
    if operator == "/" and right[0] <= 0 <= right[1]:
        return -math.inf, math.inf
    # Each operator is monotone in each operand, so its extremes are at the corners. A corner
    # with no value (0 times infinity) is passed over: its neighbours or 0 itself stand for it.
    with np.errstate(all="ignore"):
        corners = [float(_OPERATORS[operator](a, b)) for a in left for b in right]
    defined = [corner for corner in corners if not math.isnan(corner)] or [0.0]
    return min(defined), max(defined)


def filled(node: Node, name: str, value: float) -> float | str:
    """The expression as a cell again, with a number in place of the column `name`."""
    if not isinstance(node, tuple):
        return value if node == name else f"[{node}]" if isinstance(node, str) else node
    operator, left, right = node[0], filled(node[1], name, value), filled(node[2], name, value)
    if not isinstance(left, str) and not isinstance(right, str):
        return float(evaluate((operator, left, right), {}))
    if operator in ("min", "max"):
        return f"{operator}({left}, {right})"
    return f"({left} {operator} {right})"


def kinks(node: Node, name: str, columns: Mapping[str, Floats]) -> list[Any] | None:
    """Values of the column `name` between which the expression is straight; None if it curves."""
    if not isinstance(node, tuple) or name not in names(node):
        return []
    operator, sides = node[0], [kinks(side, name, columns) for side in node[1:]]
    reads = [name in names(side) for side in node[1:]]
    if sides[0] is None or sides[1] is None or (operator == "/" and reads[1]):
        return None
    if operator not in ("min", "max"):
        return None if operator == "*" and all(reads) else sides[0] + sides[1]
    # On each stretch between the kinks so far, the two sides may cross once.
    known = np.sort(np.broadcast_arrays(*sides[0], *sides[1], 0.0), axis=0)
    known = np.sort(np.nan_to_num(known, nan=0, posinf=0, neginf=0), axis=0)
    ends = [known[0] - 1 - np.abs(known[0]), *known, known[-1] + 1 + np.abs(known[-1])]
    gaps = [evaluate(("-", *node[1:]), {**columns, name: end}) for end in ends]
    with np.errstate(all="ignore"):
        roots = [
            a + (b - a) * np.divide(f, f - g)
            for (a, f), (b, g) in pairwise(zip(ends, gaps, strict=True))
        ]
    found = [*sides[0], *sides[1], *roots]
    return found if len(found) <= _MOST_KINKS else None


def negated(text: str) -> str:
    """The formula for minus this one, with the sign of each of its terms turned."""
    made, depth, after_value, last = [], 0, False, 0
    for match in _TOKEN.finditer(text := text.strip()):
        sign = _SPELLINGS.get(match["sign"], match["sign"])
        if sign in ("+", "-") and not depth and (after_value or not match.start()):
            made += [text[last : match.start("sign")], "+" if sign == "-" else "-"]
            last = match.end()
        depth += (sign == "(") - (sign == ")")
        if sign not in ("$", "€", "£", "¥"):
            after_value = sign in (None, ")", "%")
    turned = "".join(made) + text[last:]
    return turned.removeprefix("+").strip() if made[:1] == [""] else f"-{turned}"
