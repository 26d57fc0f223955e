"""Ways to cut rows into folds. A fold is the rows to fit on and the rows to score."""

import numpy as np

from minrisk.arrays import Array, Ints
from minrisk.errors import InputError

Fold = tuple[Ints, Ints]


def k_fold(
    rows: int,
    folds: int = 5,
    seed: int = 0,
    *,
    strata: Array | None = None,
    groups: Array | None = None,
) -> list[Fold]:
    """Random folds. Each stratum is dealt out evenly; a group's rows stay together."""
    unit = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    units = int(unit.max(initial=-1)) + 1
    if min(folds, units) < 2:
        raise InputError("validation needs at least 2 folds, and 2 rows or groups to fill them")
    order = np.random.default_rng(seed).permutation(units)
    if strata is not None and groups is None:
        order = order[np.argsort(strata[order], kind="stable")]
    place = np.argsort(order)[unit] % folds
    return [
        (np.flatnonzero(place != k), np.flatnonzero(place == k)) for k in range(min(folds, units))
    ]


def forward_folds(times: Array, folds: int = 5) -> list[Fold]:
    """Score each stretch of time after fitting on all that came before. Ties stay together.

    The first third is only fitted on, since a fit on less says little about the final model.
    """
    starts = np.unique(np.quantile(times, np.linspace(1 / 3, 1, folds + 1)[:-1], method="higher"))
    starts = starts[starts > times.min()] if starts[-1] > times.min() else np.unique(times)[1:2]
    if not len(starts):
        raise InputError("validation forward in time needs at least 2 different times")
    return [
        (np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
    ]
