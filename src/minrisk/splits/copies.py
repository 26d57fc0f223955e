"""Telling copies of a row from rows that are alike by chance."""

import numpy as np

from minrisk.arrays import Floats, Ints, Mask
from minrisk.splits.keys import chance_of_a_tie, chance_of_a_twin, row_codes
from minrisk.tables import Column, Table
from minrisk.tables.inputs import Inputs

LEAST_COPIES = 0.05  # as a share of the rows
_MOST_PATTERNS = 3000
_RATIO = 1.5  # of variances; the noise of a forest alone makes about 1.2


def is_distinctive(table: Table, columns: tuple[Column, ...], rows: int) -> bool:
    """Whether, among so many rows like these, one that repeats another must be a copy of it."""
    return chance_of_a_twin(table, columns) * rows < 1e-3 and _isolated(table, columns)


def count_copies(inputs: Inputs, ranked: Floats, columns: tuple[Column, ...], groups: Ints) -> int:
    """How many rows repeat one in another group, if chance doesn't explain them.

    `columns` are those that make a row, the target last.
    """
    codes = row_codes(inputs.table, columns)
    rows = np.unique(groups * len(codes) + codes, return_index=True)[1]
    sizes = np.unique(codes[rows], return_counts=True)[1]
    repeats = len(rows) - len(sizes)
    if repeats < LEAST_COPIES * len(rows) or len(columns) < 2:
        return 0
    inputs, ranked = inputs.take(rows), ranked[rows]
    if chance_of_a_tie(sizes) < 1.5 * chance_of_a_twin(inputs.table, columns):
        return 0
    if is_distinctive(inputs.table, columns, len(rows)):
        return repeats
    patterns, isolated = row_codes(inputs.table, columns[:-1]), _isolated(inputs.table, columns)
    return repeats if _shared(inputs, ranked, patterns, 2, 0.05 if isolated else 0.5) else 0


def repeated_inputs(
    inputs: Inputs, ranked: Floats, columns: tuple[Column, ...], groups: Ints
) -> str | None:
    """Where rows that repeat all their inputs are one case: "anywhere", "consecutive" or None.

    They are if their outcomes are alike too, as one person's are over several years.
    """
    table, patterns = inputs.table, row_codes(inputs.table, columns)
    anywhere = is_distinctive(table, columns, len(table))
    cases = patterns if anywhere else np.append(0, np.cumsum(np.diff(patterns) != 0))
    sizes, count = np.bincount(cases), len(np.unique(groups))
    in_groups = count < len(table) and len(sizes) < 1.5 * count
    if in_groups or len(sizes) > (1 - LEAST_COPIES) * len(table):
        return None
    if not anywhere and _sorted(patterns, sizes, chance_of_a_twin(table, columns)):
        return None
    if not _shared(inputs, ranked, cases, _RATIO, 0.05):
        return None
    return "anywhere" if anywhere else "consecutive"


def _sorted(patterns: Ints, runs: Ints, chance: float) -> bool:
    """Whether runs of these lengths may come from sorting rows that are alike by chance.

    A person's runs fill the table, are of even lengths, and have inputs that few others share.
    """
    rows, distinct = len(patterns), patterns.max() + 1
    few, uneven = len(runs) > 0.7 * rows, rows**2 / (runs @ runs) < len(runs) / 2
    one_each = len(runs) == distinct and chance * distinct**2 > 10
    return bool(few or uneven or one_each or distinct < len(runs) / 4)


def _isolated(table: Table, columns: tuple[Column, ...]) -> bool:
    """Whether the rows that repeat, if any do, are unlike all others.

    Related columns make a row common, but then the rows that differ in one cell are common too.
    """
    _, firsts, sizes = np.unique(row_codes(table, columns), return_index=True, return_counts=True)
    if sizes.max() == 1 or len(columns) < 2:
        return True
    cells = np.column_stack([row_codes(table.take(firsts), (column,)) for column in columns])
    return bool(_have_neighbours(cells)[sizes > 1].mean() < 0.5)


def _have_neighbours(cells: Ints) -> Mask:
    """Which of these distinct rows differ from another in just one cell."""
    factors = np.random.default_rng(0).integers(2**64, size=cells.shape[1], dtype=np.uint64)
    terms = cells.astype(np.uint64) * factors
    totals, found = terms.sum(axis=1), np.zeros(len(cells), bool)
    for term in terms.T:
        _, index, counts = np.unique(totals - term, return_inverse=True, return_counts=True)
        found |= counts[index] > 1
    return found


def _shared(inputs: Inputs, ranked: Floats, patterns: Ints, ratio: float, least: float) -> bool:
    """Whether rows with the same inputs share the target far beyond what a model explains.

    The model must leave `ratio` times the variance among such rows, and the share `least` of all.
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
    return bool(clear and missed.mean() > max(ratio * noise.mean(), least * y.var(axis=0).mean()))
