"""The rows that a row is compared with: simulated ones like the fitting rows, or some given."""

from dataclasses import dataclass, replace
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.distributions import Categorical
from minrisk.rules.reasons.shapley import MOST_ROWS, background_rows
from minrisk.tables import Encoded, Table
from minrisk.tables.inputs import Inputs, LazyInputs
from minrisk.tables.values import quantities
from minrisk.training.model import Model

_POOL = 400  # simulated rows, to choose from


@dataclass(frozen=True, eq=False)
class Background:
    """`numbers` are the cells of the columns of numbers. Simulated rows have no `table`."""

    encoded: Encoded
    numbers: dict[str, Floats]
    table: Table | None = None

    @classmethod
    def given(cls, model: Model, table: Table) -> Self:
        """These rows, or as many as are used, evenly spaced among them."""
        table = table.take(
            np.unique((np.arange(MOST_ROWS) + 0.5) * len(table) // MOST_ROWS).astype(int)
        )
        own = (column for column in model.encoder.columns if column.name in model.encoder.ranges)
        numbers = {column.name: quantities(table, column).values for column in own}
        return cls(model.encoder.encode(table), numbers, table)

    @property
    def inputs(self) -> Inputs:
        return LazyInputs(self.encoded, lambda: self.table)


_simulated: WeakKeyDictionary[Model, Background] = WeakKeyDictionary()


def can_simulate(model: Model) -> bool:
    reads_table = any(member.reads_table for member in model.predictor.members.values())
    return not model.encoder.features or (model.imputer is not None and not reads_table)


def simulated(model: Model) -> Background:
    """A few rows that stand for the fitting rows, of which a model keeps none."""
    if model not in _simulated:
        encoder = model.encoder
        X = _typical(model) if encoder.features else np.zeros((1, 0))
        firsts = {name: encoder.places[name][0] for name in encoder.ranges}
        numbers = {
            name: feature.restore(X[:, j])
            for name, j in firsts.items()
            if (feature := encoder.features[j]).part == "value"
        }
        _simulated[model] = Background(Encoded(X, encoder.features), numbers)
    return _simulated[model]


def _typical(model: Model) -> Floats:
    """Of many draws, those whose predictions, and each column's effects, are most like all."""
    assert model.imputer is not None
    features, rng = model.encoder.features, np.random.default_rng(0)
    levels = np.tile((np.arange(_POOL)[:, None] + 0.5) / _POOL, len(features))
    imputer = replace(model.imputer, draws=rng.permuted(levels, axis=0))
    blank = Encoded(np.full((1, len(features)), np.nan), features)
    pool = imputer.drawn(blank, np.isnan(blank.compact))

    def predicted(X: Floats) -> Floats:
        dist = model.predictor.predict(LazyInputs(Encoded(X, features), lambda: None))
        return dist.probabilities if isinstance(dist, Categorical) else dist.quantiles([0.5]).T

    effects = [predicted(pool)]
    # Rows in the middle of the predictions and at their top, to try each column's values in.
    probes = pool[np.argsort(effects[0][:, -1])[[_POOL // 2, 9 * _POOL // 10]]]
    for places in model.encoder.places.values():
        X = np.repeat(probes, _POOL, axis=0)
        X[:, places] = np.tile(pool[:, places], (len(probes), 1))
        effects.append(predicted(X).reshape(len(probes), _POOL, -1).mean(axis=0))
    first = np.hstack(effects) - np.hstack(effects).mean(axis=0)
    # Their spreads count too, or the rows would all be middling.
    moments = np.hstack([first, np.abs(first) - np.abs(first).mean(axis=0)])
    return pool[_balanced(moments, background_rows(len(model.encoder.places)))]


def _balanced(Z: Floats, count: int) -> Ints:
    """Rows of centred Z whose sum is near 0: each in turn gives way to the best replacement."""
    chosen, squares = np.arange(count), np.sum(Z**2, axis=1)
    for k in np.tile(np.arange(count), 4):
        others = np.delete(chosen, k)
        misses = squares + 2 * Z @ Z[others].sum(axis=0)
        misses[others] = np.inf
        chosen[k] = np.argmin(misses)
    return chosen
