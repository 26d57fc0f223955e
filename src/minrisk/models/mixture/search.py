"""Where EM starts: many short runs, the best continued, then components merged and split."""

from itertools import combinations

import numpy as np

from minrisk.arrays import Floats
from minrisk.models.mixture.em import Likelihood, Run, at_least, climb
from minrisk.models.mixture.gaussians import Gaussians, diagonals, matrices, outer, times
from minrisk.models.mixture.rows import Rows
from minrisk.statistics import Moments

_SHORT, _LONG, _TOL = 12, 60, 1e-5
_MOVES = 12  # tried in each round


def sample_size(k: int, columns: int) -> int:
    """Enough rows to tell a good start from a poor one."""
    return max(2000, 10 * k * columns)


def search(step: Likelihood, k: int, starts: int, generator: np.random.Generator) -> Run:
    """The best mixture found for `step.rows`. With one start, nothing is merged or split."""
    run = race(step, seeded(step, k, starts if k > 1 else 1, generator))
    return rearranged(step, run) if starts > 1 else run


def race(step: Likelihood, starts: Gaussians) -> Run:
    leaders = climb(step.rows, starts, step, _TOL, _SHORT).best(2)
    return climb(step.rows, leaders.gaussians, step, _TOL, _LONG).best()


def seeded(step: Likelihood, k: int, starts: int, generator: np.random.Generator) -> Gaussians:
    """Each row goes to its nearest seed. In every other start, k-means first moves the seeds."""
    rows, moves = step.rows, (np.arange(starts) % 2 == 0)[:, None, None]
    seeds = np.array([_seeds(rows, k, generator) for _ in range(starts)])

    def around(means: Floats) -> Gaussians:
        return Gaussians.of(np.ones((starts, k)), means, np.full(means.shape, 1e-4))

    def lloyd(m: Moments) -> Gaussians:
        return around(np.where(moves, m.mean, seeds))

    m = climb(rows, around(seeds), lloyd, _TOL, 5).moments
    pooled = m.scatter.sum(axis=1, keepdims=True) / rows.count
    unknown = rows.weights @ np.isnan(rows.values) / rows.count  # as wide as the whole column
    variances = np.maximum((m.scatter + pooled) / (m.count[..., None] + 1) + unknown, rows.floor)
    return Gaussians.of(m.count, m.mean, variances if step.diagonal else matrices(variances))


def _seeds(rows: Rows, k: int, generator: np.random.Generator) -> Floats:
    """Greedy k-means++: of a few rows drawn by squared distance, take the one that helps most."""
    Z, w = np.nan_to_num(rows.values), rows.weights
    norms, nearest, seeds = np.sum(Z**2, axis=1), np.full(len(Z), np.inf), []
    for i in range(k):
        through = np.cumsum(w * nearest if i else w)
        drawn = np.searchsorted(through, generator.random(3 if i else 1) * through[-1])
        squares = np.clip(norms[drawn, None] - 2 * Z[drawn] @ Z.T + norms, 0, nearest)
        best = np.argmin(np.round(squares @ w / rows.count, 9))
        nearest = squares[best]
        seeds.append(Z[drawn[best]])
    return np.array(seeds)


def rearranged(step: Likelihood, run: Run) -> Run:
    """While it helps, merge two components that are alike, and split one."""
    k = run.gaussians.means.shape[1]
    for _ in range(k if k > 2 else 0):
        fewer = merged(run.gaussians)[: max(_MOVES // (k - 1), 1)]
        found = race(step, split(fewer))
        if found.objective[0] < run.objective[0] + max(0.01, 20 * _TOL * step.rows.count):
            break
        run = found
    return run


def pruned(step: Likelihood, run: Run) -> Run:
    """While it helps, empty one of the components that have rows."""
    while len(live := np.flatnonzero(run.occupied)) > 1:
        g = run.gaussians[np.zeros(len(live), int)]
        g.log_weights[np.arange(len(live)), live] = -1e100
        found = race(step, g)
        if found.objective[0] < run.objective[0] + 0.01:
            break
        run = found
    return run


def revived(step: Likelihood, run: Run) -> Run:
    """While it helps, give an empty component half of one that has rows."""
    for _ in range(np.count_nonzero(~run.occupied)):
        g, others = run.gaussians, np.delete(np.arange(len(run.occupied)), np.argmin(run.occupied))
        fewer = Gaussians.of(
            run.moments.count[:, others], g.means[:, others], g.covariances[:, others]
        )
        found = race(step, split(fewer)[run.occupied[others]])
        if found.objective[0] < run.objective[0] + 1 or found.occupied.sum() <= run.occupied.sum():
            break
        run = found
    return run


def split(g: Gaussians) -> Gaussians:
    """Each mixture with each of its components, in turn, cut across its longest axis."""
    _, k, d = g.means.shape
    if g.diagonal:
        axis = np.sqrt(g.covariances) * np.eye(d)[np.argmax(g.covariances.round(9), axis=-1)]
    else:
        spread, axes = np.linalg.eigh(g.covariances)
        axis = axes[..., -1] * np.sqrt(spread[..., -1:])
    stacks = []
    for j in range(k):
        twice, pair, shift = np.append(np.arange(k), j), [j, k], 0.8 * axis[:, j, None]
        weights, means = np.exp(g.log_weights[:, twice]), g.means[:, twice]
        covariances = g.covariances[:, twice]
        weights[:, pair] /= 2
        means[:, pair] += shift * [[-1], [1]]
        covariances[:, pair] -= outer(shift, g.diagonal)
        stacks.append(Gaussians.of(weights, means, covariances))
    return Gaussians.join(stacks)


def merged(g: Gaussians) -> Gaussians:
    """One mixture with each pair made one, those that lose the least likelihood first."""
    w, means, covariances = np.exp(g.log_weights[0]), g.means[0], g.covariances[0]
    i, j = np.array(list(combinations(range(len(w)), 2))).T
    a = w[i] / (w[i] + w[j])
    both = times(a, covariances[i]) + times(1 - a, covariances[j])
    both += times(a * (1 - a), outer(means[i] - means[j], g.diagonal))
    both = at_least(both[None], np.zeros(means.shape[1]))[0]  # a distant pair is all but a line
    mean = times(a, means[i]) + times(1 - a, means[j])
    pairs = Gaussians.of((w[i] + w[j])[None], mean[None], both[None])
    own, joint = (np.log(diagonals(each.whitening)[0]).sum(axis=-1) for each in (g, pairs))
    order = np.argsort(w[i] * (own[i] - joint) + w[j] * (own[j] - joint))[:_MOVES]
    rest = np.array([np.delete(np.arange(len(w)), [i[p], j[p]]) for p in order])
    parts = ((w, w[i] + w[j]), (means, mean), (covariances, both))
    return Gaussians.of(*(np.concatenate([x[rest], new[order, None]], 1) for x, new in parts))
