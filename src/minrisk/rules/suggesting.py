"""Which rows of a pool are most worth a label."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances

from minrisk.arrays import Floats, Ints
from minrisk.bounds.checks import whole
from minrisk.distributions import Categorical, Distribution
from minrisk.errors import InputError
from minrisk.losses import Loss, Rows
from minrisk.passes import one_thread
from minrisk.rules.deciding import Decider
from minrisk.splits.marks import MARK, VALUE, marked
from minrisk.tables import Table
from minrisk.tables.inputs import Inputs
from minrisk.training.data import cost_columns, uncosted

_BELIEF = 2  # the labels that the model's belief about rows like this one is worth
_SHORTLIST = 10  # rows for each one picked
_BLOCK = 5000


def suggest(decider: Decider, pool: Table, count: int, loss: Loss, seed: int) -> Table:
    count, seed = whole(count, "rows", 1), whole(seed, "seed", 0)
    model = decider.models[-1]  # one that every row suits
    target = model.predictor.target
    waiting = ~marked(pool) & ~uncosted(loss, cost_columns(pool, loss), len(pool))
    if pool.match(target.name):
        waiting &= ~target.outcomes(pool)[1]
    if not waiting.any():
        raise InputError("every row of the pool has a target, or has been suggested already")
    pool = pool.take(waiting)
    inputs, values = Inputs.of(pool, model.encoder), []
    with one_thread():
        for start in range(0, len(pool), _BLOCK):
            block = inputs.take(slice(start, start + _BLOCK))
            dist = decider.predict(block.table)
            values.append(_value(dist, loss, cost_columns(block.table, loss)))
        value = np.concatenate(values)
        order = np.random.default_rng(seed).permutation(len(pool))
        if target.has_classes:
            worthy = np.sum(value > 0.1 * value.max()) or len(pool)
            order = order[np.argsort(-value[order], kind="stable")]
            order = order[: np.clip(worthy, count, _SHORTLIST * count)]
        else:  # doubt is often noise that no label removes, so all kinds of row compete
            order = order[: max(_BLOCK, 3 * count)]
        rows = order[_varied(inputs.take(order).view("dense"), value[order], count, seed)]
    rows = rows[np.argsort(-value[rows], kind="stable")]
    return pool.take(rows).extended({MARK: np.ones(len(rows), bool), VALUE: value[rows]})


def _value(dist: Distribution, loss: Loss, rows: Rows) -> Floats:
    """What one more label would save on rows like each: most where it may turn the decision.

    For a number it is the expected loss, to which that saving is about in proportion.
    """
    if not isinstance(dist, Categorical):
        return np.maximum(loss.decide(dist, rows).expected_loss, 0)
    p = dist.probabilities
    costs = np.broadcast_to(table := loss.tabulate(dist.classes, rows), (len(p), *table.shape[-2:]))
    now = np.einsum("rac,rc->ra", costs, p)
    # After a label of class c, the belief is (m p + e_c) / (m + 1).
    after = (_BELIEF * now[..., None] + costs) / (_BELIEF + 1)
    turned = now.min(axis=1) - np.vecdot(p, after.min(axis=1))
    # Where one label would turn nothing, what certainty would save still ranks the rows.
    regret = now.min(axis=1) - np.vecdot(p, costs.min(axis=1))
    return np.maximum(np.maximum(turned, 0.01 * regret), 0)


def _varied(X: Floats, value: Floats, count: int, seed: int) -> Ints:
    """The row nearest the centre of each of `count` clusters, weighted by value."""
    distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
    if len(distinct) <= count:
        return np.append(distinct, np.setdiff1d(np.arange(len(X)), distinct))[:count]
    weights = value / (value.max() or 1) + 1e-3
    centres = KMeans(count, n_init=3, random_state=seed).fit(X, sample_weight=weights)
    distances = pairwise_distances(centres.cluster_centers_, X[distinct])
    chosen = []
    for row in distances:
        chosen.append(nearest := int(row.argmin()))
        distances[:, nearest] = np.inf
    return distinct[chosen]
