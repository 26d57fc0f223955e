"""Inputs along which the prediction may only rise, or only fall."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, label_key, positions, truths
from minrisk.training.problem import Problem

MonotoneLike = str | Iterable[str] | Mapping[str, str]

_FORM = re.compile(r"(.+?)\s*=\s*(up|down)\s*(?::\s*(.+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Direction:
    """As `column` rises, the target `rises` or falls; or the chance of its class `of` does."""

    column: str
    rises: bool
    of: Any = None

    @classmethod
    def parse(cls, given: MonotoneLike | None) -> tuple[Self, ...]:
        if isinstance(given, Mapping):
            given = [f"{name}={way}" for name, way in given.items()]
        found = []
        for text in [given] if isinstance(given, str) else given or ():
            if not (parts := _FORM.fullmatch(str(text).strip())):
                raise InputError(
                    f"can't read --monotone {listing([text])}; write COLUMN=up or COLUMN=down, "
                    "and to say whose chance, COLUMN=down:CLASS"
                )
            found.append(cls(parts[1], parts[2].lower() == "up", parts[3]))
        return tuple(found)

    def settled(self, problem: Problem) -> Self:
        """With the column as the table spells it, and with the class that is meant."""
        target, table = problem.target, problem.data.table
        table.require(name := table.match(self.column) or self.column)
        if (kind := problem.schema.kinds.get(name)) != "number":
            fault = f"is read as {'an' if kind in ('identifier', 'empty') else 'a'} {kind} column"
            raise InputError(
                f"--monotone needs an input of numbers, and {listing([name])} "
                f"{fault if kind else 'is not an input'}"
            )
        if len(target.classes) > 2 or (self.of is not None and not target.has_classes):
            have = f"has {len(target.classes) or 'no'} classes"
            have += "; if they are amounts, give --task regression" * target.has_classes
            raise InputError(
                f"--monotone is for a number, or for the chance of one of two classes, and "
                f"{listing([target.name])} {have}"
            )
        if not target.has_classes:
            return replace(self, column=name)
        place = _event(problem) if self.of is None else positions([self.of], target.classes)[0]
        if place < 0:
            raise no_such("class", self.of, target.classes)
        return replace(self, column=name, of=target.classes[place])

    def sign(self, problem: Problem) -> int:
        """The way that a model's score goes. For two classes, it is the second one's."""
        first = (
            self.of is not None
            and positions(label_array([self.of]), problem.target.classes)[0] == 0
        )
        return 1 if self.rises != first else -1

    def note(self, target: str) -> str:
        what = f"the predicted {listing([target])}"
        what = what if self.of is None else f"the chance of {listing([self.of])}"
        way = "falls" if self.rises else "rises"
        return f"{what} never {way} as {listing([self.column])} rises, other inputs being the same"


def signs(directions: tuple[Direction, ...], problem: Problem) -> dict[str, int]:
    found: dict[str, int] = {}
    for each in directions:
        if found.setdefault(each.column, sign := each.sign(problem)) != sign:
            raise InputError(f"--monotone gives {listing([each.column])} both directions")
    return found


def _event(problem: Problem) -> int:
    """The class that stands for true, or the greater number; else the costlier to get wrong.

    Where the costs are even, it is the rarer one.
    """
    classes = problem.target.classes
    keys = [label_key(each) for each in classes]
    if sorted((true := truths(keys)).values()) == ["0", "1"]:
        return [true[key] for key in keys].index("1")
    if not any(isinstance(each, str) for each in classes):
        return int(np.argmax(classes))
    regrets, counts = np.ptp(problem.action_costs(), axis=1), np.bincount(problem.y, minlength=2)
    means = np.bincount(problem.y, regrets, 2) / np.maximum(counts, 1)
    return int(np.argmin(counts) if np.isclose(*means) else np.argmax(means))
