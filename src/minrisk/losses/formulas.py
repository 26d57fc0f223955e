"""A few actions, each with a cost that is arithmetic on a numeric outcome."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Floats
from minrisk.distributions import Distribution
from minrisk.distributions.base import pick
from minrisk.distributions.normal import levels_at
from minrisk.errors import InputError, listing
from minrisk.labels import label_key, truths
from minrisk.losses import expression
from minrisk.losses.base import Loss, Rows, read_columns
from minrisk.losses.matrix import CostMatrix, find_labels

_LEVELS = levels_at(np.linspace(-4.5, 4.5, 61))


def for_target(costs: CostMatrix, name: str, classes: Sequence[Any]) -> Loss:
    """Costs with the one column `cost`, for the target that their cells call `name`."""
    cells = {action: row[0] for action, row in zip(costs.choices, costs.cells, strict=True)}
    spelt = [own for own in costs.columns if own == name]
    spelt = spelt or [own for own in costs.columns if label_key(own) == label_key(name)]
    if not spelt:
        near = difflib.get_close_matches(name, costs.columns, 1)
        slip = f", but one reads {listing(near)}{costs.cited(near[0])}" if near else costs.cited()
        raise InputError(
            f"no cost reads the target {listing([name])}{slip}, so the outcome would change "
            f"nothing; write a cost such as 0.10 - 0.3*[{name}]"
        )
    if not classes:
        return FormulaCosts(cells, spelt[0]).citing(costs.origins)
    numbers, nodes = _as_numbers(name, classes), [row[0] for row in costs.nodes]
    return CostMatrix(
        {
            action: {label: expression.filled(node, spelt[0], y) for label, y in numbers.items()}
            for action, node in zip(cells, nodes, strict=True)
        }
    ).citing(costs.origins)


def _as_numbers(name: str, classes: Sequence[Any]) -> dict[Any, float]:
    known = truths([label_key(label) for label in classes])
    try:
        return {label: float(known.get(label_key(label), label)) for label in classes}
    except ValueError:
        raise InputError(
            f"the costs read {listing([name])} as a number, and its classes are "
            f"{listing(classes)}; give the cost file a column for each class"
        ) from None


class FormulaCosts(CostMatrix):
    """Each action's cost, in which the name `outcome` stands for what happened."""

    def __init__(self, cells: Mapping[Any, float | str], outcome: str) -> None:
        super().__init__(cells)
        self.outcome = outcome

    @property
    def takes(self) -> str:  # type: ignore[override]
        return "numbers"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in super().columns if name != self.outcome)

    def for_target(self, name: str, classes: Sequence[Any]) -> Loss:
        return for_target(CostMatrix(self.to_dict()).citing(self.origins), name, classes)

    def limits_within(
        self, ranges: Mapping[str, expression.Interval], classes: Sequence[object] | None = None
    ) -> tuple[float, float]:
        return super().limits_within(ranges)

    def limits_given(
        self, ranges: Mapping[str, expression.Interval], outcomes: expression.Interval
    ) -> tuple[float, float]:
        return self.limits_within({**ranges, self.outcome: outcomes})

    def worst_excess(self, rival: object, held: tuple[float, float], *others: Any) -> float:
        return held[1] - held[0]

    def worst(self, action: Array, rows: Rows | None = None) -> Floats:
        return self.spans()[find_labels(action, self.choices, "action"), 0, 1]

    def each(self, outcome: ArrayLike, rows: Rows | None) -> Floats:
        """What every action costs at each outcome, on a new last axis."""
        y = np.asarray(outcome, dtype=float)
        columns = read_columns(self.columns, rows) | {self.outcome: y}
        values = [expression.evaluate(row[0], columns) for row in self.nodes]
        return np.stack(np.broadcast_arrays(*values, y)[:-1], axis=-1)

    def undefined(self, rows: Rows | None) -> Any:
        return ~np.isfinite(self.each(np.pi, rows)).all(axis=-1)

    def __call__(self, action: ArrayLike, outcome: ArrayLike, rows: Rows | None = None) -> Floats:
        costs = pick(self.each(outcome, rows), find_labels(action, self.choices, "action"))
        if not np.isfinite(costs).all():
            raise InputError(
                f"a cost has no value for some {listing([self.outcome])}: a divisor is 0"
            )
        return costs

    def best_constant(self, y: Floats, weights: Floats, rows: Rows | None = None) -> Any:
        return self.choices[int(np.argmin(weights @ self.each(y, rows)))]

    def expected_by_action(self, dist: Distribution, rows: Rows | None = None) -> Floats:
        """Exact for sums, multiples, `min` and `max`, which are straight between their kinks.

        With slopes s between knots k, E f = f(k0) + s0 (E Y - k0) + sum (sj - sj-1) E (Y - kj)+.
        """
        columns, mean, found = read_columns(self.columns, rows), dist.mean(), []
        for k, (node,) in enumerate(self.nodes):
            kinks = expression.kinks(node, self.outcome, columns)
            if kinks == []:
                found.append(self.each(mean, rows)[..., k])
                continue
            kinks = list(dist.quantiles(_LEVELS)) if kinks is None else kinks
            knots = np.array(np.broadcast_arrays(mean, *kinks)[1:])
            knots = np.sort(np.where(np.isfinite(knots), knots, mean), axis=0)
            reach = 1 + np.abs(knots[[0, -1]])
            y = np.concatenate([knots[:1] - reach[0], knots, knots[-1:] + reach[1]])
            f, widths = self.each(y, rows)[..., k], np.diff(y, axis=0)
            wide = widths > 1e-9 * np.abs(y[1:])
            slopes = np.where(wide, np.diff(f, axis=0), 0) / np.where(wide, widths, 1)
            bends = np.diff(slopes, axis=0) * dist.excess(knots)
            found.append(f[1] + slopes[0] * (mean - knots[0]) + bends.sum(axis=0))
        return np.stack(np.broadcast_arrays(*found), axis=-1)
