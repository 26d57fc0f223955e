"""Which columns matter: how much worse the decisions get when each is shuffled."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import narwhals as nw
import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.insights.decided_rows import DecidedRows
from minrisk.tables import Encoded, read_table
from minrisk.tables.inputs import Inputs
from minrisk.training.data import LabelledData
from minrisk.training.predictor import Rule, Stack

if TYPE_CHECKING:
    from minrisk.training.problem import Problem

_MOST_COLUMNS = 24
_MOST_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Importance:
    """The mean rise per row in `measure`, cost or log loss, for the columns tried, most first."""

    measure: str
    columns: tuple[str, ...]
    rise: Floats
    error: Floats
    rows: int

    @classmethod
    def of(
        cls,
        sample: DecidedRows,
        problem: "Problem",
        predictor: Stack | Rule,
        rng: np.random.Generator,
    ) -> Self | None:
        budget = _budget(problem)
        names = _likeliest(problem, int(np.clip(budget // 60, 4, _MOST_COLUMNS)))
        each = budget // (len(names) + 1)
        rows = rng.permutation(len(sample))[:each]
        rows = np.tile(rows, min(each // len(rows), 5))  # few rows are shuffled several times
        units = sample.units.take(rows)
        inputs = _copies(sample.inputs, rows, _donors(rows, units.weights, rng), names, predictor)
        data = sample.data.take(np.tile(rows, len(names) + 1))
        found = {}
        for measure, scores in _scores(problem, predictor, inputs, data).items():
            whole, *shuffled = scores.reshape(len(names) + 1, -1)
            found[measure] = np.transpose([units.mean_and_error(s - whole) for s in shuffled])
        if not found:
            return None
        # Cost moves only where a decision flips, which on few rows is mostly noise.
        clear = "cost" in found and np.any(found["cost"][0] > 4 * found["cost"][1])
        measure = "cost" if clear or "log loss" not in found else "log loss"
        rise, error = found[measure]
        order = np.argsort(-rise, kind="stable")
        columns = tuple(names[j] for j in order)
        return cls(measure, columns, rise[order], error[order], len(np.unique(rows)))


def _budget(problem: "Problem") -> int:
    """How many rows to predict in all: a small part of the fit's own work."""
    rows = max((4 if problem.target.has_classes else 2) * min(len(problem), 2000), 1200)
    return int(max(min(rows, _MOST_CELLS / len(problem.inputs.encoded.dense_sources)), 200))


def _likeliest(problem: "Problem", most: int) -> list[str]:
    """The columns most correlated with the target in the fitting rows, in the table's order."""
    encoded = problem.inputs.encoded
    names = list(dict.fromkeys(feature.column for feature in encoded.features))
    if len(names) <= most:
        return names
    X, Y = encoded.dense, problem.target.columns(problem.data.outcomes)
    Y = (Y - np.average(Y, axis=0, weights=problem.weights)) * problem.weights[:, None]
    strength = np.abs(Y.T @ X).max(axis=0) / np.maximum(X.std(axis=0), 1e-9)
    ranked = encoded.dense_sources[np.argsort(-strength, kind="stable")]
    best = list(dict.fromkeys(encoded.features[j].column for j in ranked))[:most]
    return [name for name in names if name in best]


def _donors(rows: Ints, weights: Floats, rng: np.random.Generator) -> Ints:
    """The rows in a random order, each as often as its weight says: once, if all are equal."""
    marks = (np.arange(len(rows)) + 0.5) / len(rows) * weights.sum()
    return rng.permutation(rows[np.searchsorted(np.cumsum(weights), marks)])


def _copies(
    inputs: Inputs, rows: Ints, donors: Ints, names: list[str], predictor: Stack | Rule
) -> Inputs:
    """The rows as they are, then once for each column, with its cells taken from the donors."""
    table, encoded = inputs.table, inputs.encoded
    plain = np.tile(rows, len(names) + 1)
    block = np.repeat(np.arange(-1, len(names)), len(rows))
    sources = {
        name: np.where(block == j, np.tile(donors, len(names) + 1), plain)
        for j, name in enumerate(names)
    }
    compact = encoded.compact[plain]
    for j, feature in enumerate(encoded.features):
        if feature.column in sources:
            compact[:, j] = encoded.compact[sources[feature.column], j]
    copies = table.take(plain)
    if isinstance(predictor, Stack) and any(m.reads_table for m in predictor.members.values()):
        frame = nw.from_native(table.native(), eager_only=True)
        # The names in pandas need not be text, and its index comes after them.
        own = dict(zip(table.names, frame.columns, strict=False))
        cells = [frame.get_column(own[table.find(n)])[source] for n, source in sources.items()]
        copies = read_table(frame[plain].with_columns(cells).to_native())
    return Inputs(copies, Encoded(compact, encoded.features))


def _scores(
    problem: "Problem", predictor: Stack | Rule, inputs: Inputs, data: LabelledData
) -> dict[str, Floats]:
    """Each row's cost and log loss, where they can be had quickly and are finite."""
    loss, target = problem.loss, problem.target
    if isinstance(predictor, Rule):
        return {"cost": data.cost(loss, predictor.act(inputs, loss, data.cost_columns))}
    dist, scores = predictor.predict(inputs), {}
    if target.has_classes or loss.takes == "numbers":  # others need a search
        scores["cost"] = data.cost(loss, loss.best(dist, data.cost_columns))
    surprise = -dist.logpdf(data.outcomes)
    if target.has_classes:  # no column bears on a class that the fitting rows lacked
        surprise = np.where(target.codes(data.outcomes) < 0, 0.0, surprise)
    return scores | ({"log loss": surprise} if np.isfinite(surprise).all() else {})
