"""How decisions and their cost move as the costs change, with the model left as it is."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.insights.decided_rows import DecidedRows
from minrisk.labels import label_array, positions
from minrisk.losses.base import cheapest
from minrisk.losses.standard import critical_level, pinball


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """For classes, every cost under `outcome` is multiplied by each of `factors`.

    For numbers `outcome` is None, and the cost of a unit short is multiplied. A loss that has no
    cost per unit gives way to one of 1 each way.

    A row of `decisions` has each action's share, or the mean number chosen. `cost` is the mean
    of the changed costs after deciding again, and `kept` their mean with the decisions unchanged.
    """

    outcome: Any
    factors: Floats
    decisions: Floats
    cost: Floats
    kept: Floats

    @classmethod
    def of_classes(cls, sample: DecidedRows, classes: tuple[Any, ...]) -> Self:
        loss, data, w = sample.loss, sample.data, sample.units.weights
        labels, actions = label_array(classes), loss.actions(classes)
        chance = sample.each(lambda dist, _: dist.pdf(labels[:, None]).T)
        table = loss.tabulate(classes, data.cost_columns)
        table = np.broadcast_to(table, (len(sample), *table.shape[-2:]))
        # The outcome with most at stake; among equals, the rarest.
        stakes = np.array([sample.mean(spread) for spread in np.ptp(table, axis=1).T])
        k = int(np.argmin(np.where(stakes >= stakes.max() * (1 - 1e-9), w @ chance, np.inf)))
        expected, part = np.einsum("nac,nc->na", table, chance), table[..., k] * chance[:, [k]]
        met = positions(data.outcomes, classes) == k
        factors, results = 2.0 ** np.linspace(-3, 3, 13), []
        for factor in factors:
            chosen, scale = cheapest(expected + (factor - 1) * part), np.where(met, factor, 1)
            shares = np.bincount(chosen, w, len(actions)) / w.sum()
            cost = sample.mean(scale * data.cost(loss, actions[chosen]))
            results.append((shares.round(3), cost, sample.mean(scale * sample.losses)))
        return cls(classes[k], factors, *map(np.array, zip(*results, strict=True)))

    @classmethod
    def of_numbers(cls, sample: DecidedRows) -> Self:
        under, over = sample.loss.row_slopes(sample.data.cost_columns) or (1.0, 1.0)
        factors, y = np.exp2(np.arange(-3, 4, dtype=np.float64)), sample.data.outcomes
        unders = factors[:, None] * np.broadcast_to(under, len(y))
        levels = critical_level(unders, over)
        chosen = sample.each(lambda dist, rows: dist.ppf(levels[:, rows]).T).T
        costs = (pinball(y - actions, unders, over) for actions in (chosen, sample.actions))
        cost, kept = (np.array(list(map(sample.mean, each))) for each in costs)
        return cls(None, factors, np.array([[sample.mean(a)] for a in chosen]), cost, kept)
