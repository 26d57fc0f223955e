"""What is predicted: a class, a count or any number."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Array, Floats, Mask
from minrisk.distributions import Categorical, Censored, Distribution, Rounded
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_array, matching_positions, positions
from minrisk.losses import Loss, Squared, ZeroOne
from minrisk.tables import Column, Labels, Table, infer_column

TASKS = ("classification", "regression", "count")
MOST_CLASSES = 100


@dataclass(frozen=True)
class Target:
    name: str
    task: str
    classes: tuple[Any, ...] = ()
    censored: bool = False  # an amount that is often exactly 0, and never less
    odds: tuple[float, ...] = ()  # each class's true share over its share in the fitting rows

    @classmethod
    def infer(cls, table: Table, name: str, loss: Loss | None, task: str | None) -> Self:
        if task is not None and task not in TASKS:
            raise no_such("task", task, TASKS)
        wants_classes = task == "classification" or (loss is not None and loss.takes == "classes")
        if not wants_classes and _many_numbers(table, name) is not None:
            return cls._of_numbers(table, name, task)
        column, labels = listing([name]), table.labels(name)
        if not labels.keys:
            raise InputError(f"the target {column} is empty")
        if len(labels.keys) == 1:
            raise InputError(
                f"the target {column} has only one class or value, {listing(labels.values)}, in "
                + "; ".join(["the rows to fit on", "there is nothing to learn", *labels.notes])
            )
        if task == "classification" or (task is None and _has_classes(table, name, labels, loss)):
            if len(labels.keys) > min(MOST_CLASSES, max(10, 0.75 * len(table))):
                raise InputError(
                    f"the target {column} has {len(labels.keys):,} different values in "
                    f"{len(table):,} rows, too many for classes (the most is {MOST_CLASSES})"
                )
            return cls(name, "classification", tuple(_values(table, labels)))
        return cls._of_numbers(table, name, task)

    @classmethod
    def of_classes(cls, table: Table, name: str, known: tuple[Any, ...]) -> Self:
        """With the classes that a fitted estimator knows, and any others that the rows have."""
        found = _values(table, table.labels(name))
        if found and np.all(positions(found, known) < 0):
            raise InputError(
                f"the estimator's classes {listing(known)} are not the target's, {listing(found)}"
            )
        every = [*known, *found]
        places = dict.fromkeys(positions(every, every).tolist())  # of each one's last spelling
        return cls(name, "classification", tuple(every[place] for place in places))

    @classmethod
    def _of_numbers(cls, table: Table, name: str, task: str | None) -> Self:
        y = table.numbers(name)
        not_count = (y < 0) | (np.floor(y) < y)
        if task == "count":
            table.refuse(name, not_count, "is not a count")
        if task == "count" or (task is None and not not_count.any() and np.nanmax(y) < 1e9):
            return cls(name, "count")
        return cls(name, "regression", censored=bool(np.nanmin(y) == 0 and np.sum(y == 0) > 2))

    @property
    def has_classes(self) -> bool:
        return self.task == "classification"

    @property
    def column(self) -> Column:
        return Column(self.name, "category" if self.has_classes else "number")

    def outcomes(self, table: Table, name: str | None = None) -> tuple[Array, Mask]:
        """The target's values, or a baseline's actions, and which rows have one."""
        name = table.find(name or self.name)
        if not self.has_classes:
            y = table.numbers(name)
            table.refuse(name, np.abs(y) > 1e100, "is too large")
            return y, ~np.isnan(y)
        labels = table.labels(name)
        values = self._as_classes(_values(table, labels))
        return label_array(values or [""])[labels.codes], labels.codes >= 0

    def _as_classes(self, labels: list[Any]) -> list[Any]:
        """True and false as the two classes spell them, which a database may give as 1 and 0."""
        if len(self.classes) != 2 or np.all(positions(labels, self.classes) >= 0):
            return labels
        places = matching_positions(labels, self.classes)
        return [self.classes[place] for place in places] if np.all(places >= 0) else labels

    def codes(self, outcomes: Array) -> Array:
        """The outcomes as models take them: a class is its place in `classes`."""
        return positions(outcomes, self.classes) if self.has_classes else outcomes

    def columns(self, outcomes: Array) -> Floats:
        """The outcomes as numbers for tests of association: class indicators, or one column."""
        if self.has_classes:
            return (self.codes(outcomes)[:, None] == np.arange(len(self.classes))).astype(float)
        return outcomes[:, None]

    def class_weights(self, outcomes: Array) -> Floats | float:
        """The weights that give these rows' classes their true shares."""
        return np.array([*self.odds, 1.0])[self.codes(outcomes)] if self.odds else 1.0

    def adapt(self, dist: Distribution) -> Distribution:
        """A model's predictive over this target's own outcomes, so that all scores compare."""
        if isinstance(dist, Categorical):
            logits = over_all_classes(dist, len(self.classes))
            return Categorical.from_logits(logits + np.log(self.odds or 1), self.classes)
        if dist.discrete:
            return dist
        return Rounded(dist) if self.task == "count" else Censored(dist) if self.censored else dist

    def settle(self, loss: Loss | None, seen: Array | None = None) -> Loss:
        """The loss for this target, or the reason why it can't be. `seen` are known outcomes."""
        if loss is None:
            return ZeroOne() if self.has_classes else Squared()
        column, loss = listing([self.name]), loss.for_target(self.name, self.classes)
        if self.name in loss.columns:
            raise self.read_by(loss, self.name)
        if not self.has_classes:
            if loss.takes == "classes" and not (loss.statistic and self.task == "count"):
                raise InputError(
                    f"{column} is modelled as a number, and the {loss} is for classes; use "
                    "squared, absolute or under=4,over=1, or fit with --task classification"
                )
            return loss
        others = [] if seen is None else list(dict.fromkeys(seen[self.codes(seen) < 0].tolist()))
        return loss.for_classes(self.classes, others)

    def read_by(self, loss: Loss, spelt: str) -> InputError:
        """The error for costs that take the target for an input."""
        return InputError(
            f"the costs read the target {listing([self.name])}, which new rows won't have"
            + loss.cited(spelt)
        )


def over_all_classes(dist: Categorical, count: int) -> Floats:
    """A model's logits. Its rows can lack a rare class, which must not then be impossible."""
    logits = np.full((len(dist), count), np.log(1e-3 / count))
    logits[:, dist.classes] = dist.log_probabilities
    return logits


def has_target(table: Table, name: str) -> tuple[Mask, tuple[str, ...]]:
    """Before the task is known: which rows have a target, and notes on how it was read."""
    if (values := _many_numbers(table, name)) is not None:
        return ~np.isnan(values), ()
    labels = table.labels(name)
    return labels.codes >= 0, labels.notes


def _many_numbers(table: Table, name: str) -> Floats | None:
    """The column, if it is plainly numbers, and too many for classes. Labels are slow to read."""
    table.require(name)
    parsed = table.select(table.source.numbers(name, ".")[0])
    some = parsed.values[~np.isnan(parsed.values)][:5000]
    return (
        None if parsed.unreadable.any() or len(np.unique(some)) <= MOST_CLASSES else parsed.values
    )


def _has_classes(table: Table, name: str, labels: Labels, loss: Loss | None) -> bool:
    if loss is not None and loss.takes:
        return loss.takes == "classes" or bool(loss.slopes and labels.keys == ["0", "1"])
    whole = all(re.fullmatch(r"-?\d+", key) for key in labels.keys)
    if not whole and infer_column(table, name).kind != "number":
        return True
    if table.source.numbers(name, ".")[0].timed and 3 * len(labels.keys) <= len(table):
        return True  # slots in a timetable
    # Codes are few, and each is common. Small counts thin out towards their greatest value.
    counts = np.bincount(labels.codes[labels.codes >= 0])
    codes = whole and len(counts) <= 10 and counts.min() >= max(3, counts.max() / 5)
    return len(counts) == 2 or (codes and loss is None)


def _values(table: Table, labels: Labels) -> list[Any]:
    """Labels as plain values. A file's `0` and `1` are the numbers that a dataframe would hold."""
    values = [v if isinstance(v, str | int | float) else str(v) for v in labels.values]
    plain = all(isinstance(v, str) and re.fullmatch(r"0|-?[1-9]\d{0,14}", v) for v in values)
    return [int(v) for v in values] if plain and table.source.is_text else values
