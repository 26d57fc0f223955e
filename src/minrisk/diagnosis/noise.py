"""The cost that no model could avoid, from rows that have the same inputs."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.diagnosis.refitting import Estimate
from minrisk.distributions import Categorical, Distribution, Empirical
from minrisk.training.problem import Problem

_FEWEST_ROWS, _FEWEST_SHARE = 20, 0.05
_MOST_TWINS = 64


@dataclass(frozen=True)
class Noise:
    """On the `rows` rows whose inputs repeat, the noise is from `low` to `high`.

    Under squared loss the two are one unbiased estimate. `cost` is the model's on the same rows.
    """

    rows: int
    low: Estimate
    high: Estimate
    cost: Estimate


def estimate_noise(problem: Problem, losses: Floats) -> Noise | None:
    """`losses` are the model's, over `problem.scored`. None if too few inputs repeat."""
    places, cell, slot = _twins(problem)
    if len(places) < max(_FEWEST_ROWS, _FEWEST_SHARE * len(losses)):
        return None
    rows = problem.scored[places]
    y, cases = problem.y[rows], problem.data.take(rows)
    values = np.full((cell.max() + 1, slot.max() + 1), y[0])
    weights = np.zeros(values.shape)
    values[cell, slot], weights[cell, slot] = y, problem.weights[rows]
    values, weights = values[cell], weights[cell]
    others = np.where(np.arange(slot.max() + 1) == slot[:, None], 0, weights)

    def cost(w: Floats) -> Floats:
        actions = problem.loss.best(_tally(problem, values, w), cases.cost_columns)
        return cases.cost(problem.loss, actions)

    # The best action for a row's twins flatters if the row is among them, and errs if it is not.
    low, high = cost(weights), cost(others)
    if problem.loss.statistic == "mean":
        # E (y - the others' mean)² = σ² (1 + Σ w² / (Σ w)²)
        low = high = high / (1 + np.sum(others**2, axis=1) / others.sum(axis=1) ** 2)
    units = problem.units.take(rows)
    return Noise(len(rows), *(Estimate.wider(units, cell, x) for x in (low, high, losses[places])))


def _twins(problem: Problem) -> tuple[Ints, Ints, Ints]:
    """The places of the scored rows that have twins, each one's set of twins, and its slot there.

    Rows of one group are not independent draws, so a group gives a set only one.
    """
    X = np.nan_to_num(problem.inputs.view("compact")[problem.scored], nan=np.inf)
    same = np.unique(X, axis=0, return_inverse=True)[1]
    keys = np.column_stack([same, problem.units.groups[problem.scored]])
    places = np.random.default_rng(problem.seed).permutation(
        np.unique(keys, axis=0, return_index=True)[1]
    )
    places = places[np.argsort(same[places], kind="stable")]
    rank = np.arange(len(places)) - np.searchsorted(same[places], same[places])
    slot = rank % _MOST_TWINS
    cell = np.cumsum(slot == 0) - 1
    kept = np.bincount(cell)[cell] > 1
    return places[kept], np.unique(cell[kept], return_inverse=True)[1], slot[kept]


def _tally(problem: Problem, values: Floats, weights: Floats) -> Distribution:
    shares, classes = weights / weights.sum(axis=1, keepdims=True), problem.target.classes
    if not classes:
        return Empirical(values, shares)
    counts = [np.sum(shares, axis=1, where=values == k) for k in range(len(classes))]
    return Categorical(np.column_stack(counts), classes)
