"""A table of costs, actions by outcomes."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats, Ints, clipped
from minrisk.distributions import Categorical, Distribution
from minrisk.distributions.base import pick
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, label_key, matching_positions, positions
from minrisk.losses import expression
from minrisk.losses.base import Loss, Rows, cheapest, read_columns


class CostMatrix(Loss):
    """Costs by name: `{action: {outcome: cost}}`.

    There may be more actions than outcomes. A cost is a number (negative for a gain) or
    arithmetic on the row's columns, such as `"0.6*amount + 20"`. A tie goes to the first action.

    `{action: cost}`, or the one outcome `cost`, is for costs that read a numeric target.
    A dataframe is read as a cost file is, with the actions in its column or index `action`.
    """

    def __init__(self, costs: Any) -> None:
        if is_frame(costs):
            costs, self.origins = _read(costs)
        if isinstance(costs, Mapping) and any(isinstance(r, str) for r in costs.values()):
            costs = {a: r if isinstance(r, Mapping) else {"cost": r} for a, r in costs.items()}
        if not isinstance(costs, Mapping) or not all(
            isinstance(r, Mapping) for r in costs.values()
        ):
            raise InputError("give costs by name, as {action: {outcome: cost}}")
        if not costs or not all(costs.values()):
            raise InputError("the costs need at least one action and one outcome")
        self.choices = _distinct(list(costs), "action")
        by_key = {label_key(o): o for row in reversed(list(costs.values())) for o in row}
        self.outcomes = label_array(by_key.values()).tolist()
        self.cells = [self._row(action, row) for action, row in costs.items()]
        constants = [node for row in self.nodes for node in row if not expression.names(node)]
        if not all(np.isfinite(expression.evaluate(node, {})) for node in constants):
            raise InputError("a cost must be finite")

    def _row(self, action: object, row: Mapping[Any, float | str]) -> list[float | str]:
        places = positions(label_array(self.outcomes), _distinct(list(row), "outcome"))
        cells = [list(row.values())[place] if place >= 0 else None for place in places]
        for outcome, cell in zip(self.outcomes, cells, strict=True):
            if not (isinstance(cell, Real) or (isinstance(cell, str) and cell.strip())):
                raise InputError(
                    f"the action {listing([action])} has no cost for the outcome "
                    f"{listing([outcome])}"
                )
        return [cell if isinstance(cell, str) else float(cell or 0) for cell in cells]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From a file with a row for each action. Its first header cell is `action`."""
        costs, origins = _read(path)
        return cls(costs).citing(origins)

    @cached_property  # and so not saved, as a model file holds no paths
    def origins(self) -> dict[str | None, str]:
        """The place in a file of the first cost to read each column. Under None is the header's."""
        return {}

    def citing(self, origins: dict[str | None, str]) -> Self:
        self.origins = origins
        return self

    def cited(self, column: str | None = None) -> str:
        return f" ({self.origins[column]})" if column in self.origins else ""

    @property
    def takes(self) -> str | None:  # type: ignore[override]
        return None if list(map(label_key, self.outcomes)) == ["cost"] else "classes"

    @property
    def is_table(self) -> bool:
        return True

    def for_target(self, name: str, classes: Sequence[Any]) -> Loss:
        from minrisk.losses.formulas import for_target  # which builds on this class

        return self if self.takes else for_target(self, name, classes)

    def to_dict(self) -> dict[Any, dict[Any, float | str]]:
        rows = (dict(zip(self.outcomes, row, strict=True)) for row in self.cells)
        return dict(zip(self.choices, rows, strict=True))

    def __repr__(self) -> str:
        return f"CostMatrix({self.to_dict()!r})"

    def __str__(self) -> str:
        return "cost table"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CostMatrix) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    @cached_property
    def nodes(self) -> list[list[expression.Node]]:
        return [[expression.parse(c) if isinstance(c, str) else c for c in r] for r in self.cells]

    @property
    def columns(self) -> tuple[str, ...]:
        return self._names

    @cached_property
    def _names(self) -> tuple[str, ...]:
        read = (name for row in self.nodes for node in row for name in expression.names(node))
        return tuple(dict.fromkeys(read))

    def spans(self, ranges: Mapping[str, expression.Interval] | None = None) -> Floats:
        """Each cell's least and greatest cost, (actions, outcomes, 2), for columns in `ranges`."""
        return np.array([[expression.span(n, ranges or {}) for n in row] for row in self.nodes])

    def limits(self) -> tuple[float, float]:
        spans = self.spans()
        return float(spans.min()), float(spans.max())

    def limits_within(
        self, ranges: Mapping[str, expression.Interval], classes: Sequence[object] | None = None
    ) -> tuple[float, float]:
        spans = self.spans(ranges)[:, slice(None) if classes is None else self.require(classes)]
        return float(spans.min()), float(spans.max())

    def worst(self, action: Array, rows: Rows | None = None) -> Floats:
        return self(action, label_array(self.outcomes)[:, None], rows).max(axis=0)

    def worst_excess(
        self,
        rival: object,
        held: tuple[float, float],
        ranges: Mapping[str, expression.Interval] | None = None,
        classes: Sequence[object] | None = None,
    ) -> float:
        # Both actions meet the same outcome and the same amount, so that is taken piece by piece.
        pieces = [dict(ranges or {})]
        for name, (low, high) in list(pieces[0].items())[:1]:
            pieces = [pieces[0] | {name: ends} for ends in pairwise(np.linspace(low, high, 33))]
        spans = np.clip([self.spans(piece) for piece in pieces], *held)
        spans = spans[:, :, slice(None) if classes is None else self.require(classes)]
        excess = (spans[:, :, None, :, 1] - spans[:, None, :, :, 0]).max(axis=(0, 3))
        np.fill_diagonal(excess, 0.0)
        theirs = slice(None) if rival is None else positions(label_array([rival]), self.choices)
        return float(excess[:, theirs].max())

    def for_classes(self, classes: Sequence[object], others: Sequence[object] = ()) -> Loss:
        self.require([*classes, *others])
        return self

    def actions(self, classes: Sequence[object] | Array = ()) -> Array:
        return label_array(self.choices)

    def require(self, outcomes: Sequence[object] | Array) -> Ints:
        """Where each outcome stands in the table. One that it lacks is an error."""
        return find_labels(label_array(outcomes), self.outcomes, "outcome", self.cited())

    def tabulate(self, classes: Sequence[object] | Array, rows: Rows | None = None) -> Floats:
        return self._table(rows)[..., self.require(classes)]

    @cached_property
    def _fixed(self) -> Floats | None:
        """The table, if it is the same on every row."""
        return None if self._names else self._evaluated(None)

    def _table(self, rows: Rows | None) -> Floats:
        return self._evaluated(rows) if self._fixed is None else self._fixed

    def _evaluated(self, rows: Rows | None) -> Floats:
        columns = read_columns(self.columns, rows)
        values = [expression.evaluate(node, columns) for row in self.nodes for node in row]
        flat = np.stack(np.broadcast_arrays(*values), axis=-1)
        return flat.reshape(*flat.shape[:-1], len(self.choices), len(self.outcomes))

    def undefined(self, rows: Rows | None) -> Any:
        return ~np.isfinite(self._table(rows)).all(axis=(-2, -1))

    def _defined(self, rows: Rows | None) -> Floats:
        table = self._table(rows)
        if table is not self._fixed and not np.isfinite(table).all():
            raise InputError(
                f"a cost has no value in row {np.argmax(self.undefined(rows)) + 1}: "
                f"{listing(self.columns)} is missing there, or a divisor is 0"
            )
        return table

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        table = self._defined(rows)
        cell = find_labels(action, self.choices, "action") * len(self.outcomes)
        cell = cell + find_labels(outcome, self.outcomes, "outcome")
        return pick(table.reshape(*table.shape[:-2], len(self.choices) * len(self.outcomes)), cell)

    @cached_property
    def _for_classes(self) -> dict[tuple[Any, ...], tuple[Floats, Floats, Floats]]:
        """A table that is the same on every row, by the classes that it has been asked for."""
        return {}

    def expected_by_action(self, dist: Distribution, rows: Rows | None = None) -> Floats:
        """The expected cost of every action, on the last axis."""
        if isinstance(dist, Categorical):
            chance, classes = dist.probabilities, tuple(dist.classes.tolist())
            if (found := self._for_classes.get(classes)) is None:
                found = _with_ends(self._defined(rows)[..., self.require(classes)])
                if self._fixed is not None:
                    self._for_classes[classes] = found
        elif dist.discrete and all(re.fullmatch(_NUMBER, label_key(o)) for o in self.outcomes):
            chance = np.stack([dist.pdf(float(o)) for o in self.outcomes], axis=-1)
            if np.any(chance.sum(axis=-1) < 1 - 1e-9):
                known = listing(self.outcomes)
                raise InputError(f"outcomes other than the costs' {known} can happen")
            found = _with_ends(self._defined(rows))
        else:
            raise InputError("a cost table needs a distribution over its outcomes")
        # Chances add up to 1 only roughly, and a flat cost of 50 must come out as 50.
        table, low, high = found
        return clipped(np.add.reduce(table * chance[..., None, :], axis=-1), low, high)

    def least(self, dist: Distribution, rows: Rows | None = None) -> tuple[Array, Floats]:
        place = cheapest(each := self.expected_by_action(dist, rows))
        return self._actions[place], pick(each, place)

    @cached_property
    def _actions(self) -> Array:
        return self.actions()

    def best(self, dist: Distribution, rows: Rows | None = None) -> Array:
        return self.actions()[cheapest(self.expected_by_action(dist, rows))]

    def expected(self, action: ArrayLike, dist: Distribution, rows: Rows | None = None) -> Floats:
        return pick(
            self.expected_by_action(dist, rows), find_labels(action, self.choices, "action")
        )


_NUMBER = r"-?[0-9]+(\.[0-9]+)?"


def is_frame(costs: object) -> bool:
    return not callable(costs) and hasattr(type(costs), "columns")


def _read(source: Any) -> tuple[dict[Any, Any], dict[str | None, str]]:
    from minrisk.losses.cost_file import read_costs  # Polars loads only if a table is read

    return read_costs(source)


def _with_ends(table: Floats) -> tuple[Floats, Floats, Floats]:
    return table, table.min(axis=-1), table.max(axis=-1)


def _distinct(labels: list[Any], what: str) -> list[Any]:
    keys = [label_key(label) for label in labels]
    if repeated := [label for label, key in zip(labels, keys, strict=True) if keys.count(key) > 1]:
        raise InputError(f"the costs list the {what} {listing(repeated[:1])} twice")
    return label_array(labels).tolist()


def find_labels(values: ArrayLike, labels: list[Any], what: str, cited: str = "") -> Ints:
    places = matching_positions(values, labels)
    if np.count_nonzero(places < 0):
        absent = dict.fromkeys(np.asarray(values, dtype=object)[places < 0].tolist())
        raise InputError(
            f"the costs lack the {what} {listing(absent)}; they have {listing(labels)}{cited}"
        )
    return places
