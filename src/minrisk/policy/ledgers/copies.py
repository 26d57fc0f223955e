"""Telling copies of a row from rows that are alike by chance."""

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.policy.cases import Inputs
from minrisk.policy.layout import row_codes
from minrisk.policy.ledgers.fingerprints import chance_of_a_twin
from minrisk.tables import Column

_MOST_PATTERNS = 3000


def count_copies(inputs: Inputs, ranked: Floats, identity: tuple[Column, ...], groups: Ints) -> int:
    """How many rows repeat one in another group, if chance doesn't explain them.

    `identity` is the columns that make a row, the target last.
    """
    codes = row_codes(inputs.table, identity)
    rows = np.unique(groups * len(codes) + codes, return_index=True)[1]
    _, firsts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)
    n, repeats = len(rows), len(rows) - len(sizes)
    if repeats < 0.05 * n or len(identity) < 2:
        return 0
    inputs, ranked = inputs.take(rows), ranked[rows]
    chance = chance_of_a_twin(inputs.table, identity)
    if sizes @ (sizes - 1) < 1.5 * chance * n * (n - 1):
        return 0
    # That chance is for unrelated columns. Related ones make a row common, but then they make
    # the rows that differ from it in one cell common too.
    cells = np.column_stack([row_codes(inputs.table.take(firsts), (c,)) for c in identity])
    isolated = _have_neighbours(cells)[sizes > 1].mean() < 0.5
    if isolated and chance * n < 1e-3:
        return repeats
    patterns = row_codes(inputs.table, identity[:-1])
    return repeats if _shared(inputs, ranked, patterns, 0.05 if isolated else 0.5) else 0


def _have_neighbours(cells: Ints) -> Mask:
    """Which of these distinct rows differ from another in just one cell."""
    factors = np.random.default_rng(0).integers(2**64, size=cells.shape[1], dtype=np.uint64)
    terms = cells.astype(np.uint64) * factors
    totals, found = terms.sum(axis=1), np.zeros(len(cells), bool)
    for term in terms.T:
        _, index, counts = np.unique(totals - term, return_inverse=True, return_counts=True)
        found |= counts[index] > 1
    return found


def _shared(inputs: Inputs, ranked: Floats, patterns: Ints, least: float) -> bool:
    """Whether rows with the same inputs share the target far beyond what a model explains.

    The model must leave at least the share `least` of the target's variance.
    """
    from sklearn.ensemble import RandomForestRegressor

    rng = np.random.default_rng(0)
    order = np.lexsort((rng.random(len(patterns)), patterns))
    _, starts, sizes = np.unique(patterns[order], return_index=True, return_counts=True)
    some = np.lexsort((rng.random(len(sizes)), sizes == 1))[:_MOST_PATTERNS]
    starts, twice = starts[some], sizes[some] > 1
    if twice.sum() < 20:
        return False
    # One row a pattern, so that no row's out-of-bag guess comes from its own twin.
    y, twins = ranked[order[starts], :20], ranked[order[starts[twice] + 1], :20]
    forest = RandomForestRegressor(
        40, min_samples_leaf=2, max_features=0.5, oob_score=True, random_state=0
    )
    forest.fit(inputs.view("compact")[order[starts], :200], y if y.shape[1] > 1 else y[:, 0])
    missed = np.mean((y - forest.oob_prediction_.reshape(y.shape))[twice] ** 2, axis=1)
    noise = np.mean((y[twice] - twins) ** 2, axis=1) / 2
    excess = missed - noise
    clear = excess.mean() > 3.5 * excess.std() / np.sqrt(len(excess))
    return bool(clear and missed.mean() > max(2 * noise.mean(), least * y.var(axis=0).mean()))
