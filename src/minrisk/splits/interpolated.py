"""Rows that lie on a line between two others, as those of SMOTE do (Chawla and others, 2002).

Rounded rows can do so by chance. Rows of another class, the `reference`, show how often.
"""

import numpy as np

from minrisk.arrays import Floats, Ints

_PROBES = 200  # rows, for a first look
_BLOCK = 10_000  # rows
_FINE = 20  # steps to a standard deviation, for a column to show a line
_CLEAR = 1000  # to one against chance; whole numbers and near rows line up too easily
_CHANCE = 0.01  # the most real rows that a search may take
_REACHES = (2, 2), (5, 5), (16, 16), (8, 400)  # neighbours tried, for the near and the far end


def has_lines(X: Floats, reference: Floats) -> bool:
    """Whether far more of these rows lie between two others than chance explains."""
    rng, errors = np.random.default_rng(0), _errors(X)
    X = rng.permutation(X)[: 10 * _BLOCK]
    for reach in _REACHES[1:3]:
        if (share := np.mean(_lines(X, errors, reach, _PROBES) > _CLEAR)) >= 0.1:
            like = rng.permutation(reference)[: len(X)]
            chance = np.mean(_lines(like, errors, reach, 1000) > _CLEAR)
            if share - 3 * np.sqrt(share / min(len(X), _PROBES)) > 3 * chance:
                return True
    return False


def corners(X: Floats, reference: Floats) -> Ints:
    """The rows that lie between no two others. As rows go, the search can reach further."""
    rng, errors, kept = np.random.default_rng(0), _errors(X), np.arange(len(X))
    size, stage = _BLOCK, 0
    while stage < len(_REACHES):
        blocks = list(map(np.sort, np.array_split(rng.permutation(kept), -(-len(kept) // size))))
        before, reach, like = (
            len(kept),
            _REACHES[stage],
            rng.permutation(reference)[: len(blocks[0])],
        )
        if np.mean(_lines(like, errors, reach, 1000) > 0) <= _CHANCE:
            kept = np.concatenate([rows[_lines(X[rows], errors, reach) == 0] for rows in blocks])
        if len(kept) > 0.98 * before and len(blocks) > 1:
            size *= 4
        elif len(kept) > (0.98 if stage < len(_REACHES) - 1 else 0.999) * before:
            stage += 1
    return np.sort(kept)


def _errors(X: Floats) -> Floats:
    """How far each column may be off through rounding: its last digit, or float32's."""
    some = np.nan_to_num(X[:: len(X) // 2000 + 1])
    errors = 2e-7 * np.abs(some).max(axis=0) + 1e-300
    for step in 10.0 ** np.arange(-8, 1):
        with np.errstate(all="ignore"):
            whole = np.all(np.abs(some / step - np.round(some / step)) < 1e-6, axis=0)
        errors = np.where(whole, np.maximum(errors, step), errors)
    return errors


def _lines(X: Floats, errors: Floats, reach: tuple[int, int], first: int | None = None) -> Floats:
    """For each of the `first` rows: 0, or the odds against its lying between two neighbours."""
    from sklearn.neighbors import NearestNeighbors

    X = np.nan_to_num(X).clip(-1e100, 1e100)
    spread, count = X.std(axis=0), len(X[:first])
    fine = spread > _FINE * errors
    if fine.sum() < 2 or len(X) < 3:
        return np.zeros(count)
    # Neighbours may have been sought with the columns in their own units, or in equal ones.
    X, found, near = X - X.mean(axis=0), [], []
    for space in X / spread.max(), X[:, fine] / spread[fine]:
        search = NearestNeighbors(n_neighbors=min(reach[1] + 1, len(X))).fit(space)
        near.append(search.kneighbors(space[:first], return_distance=False)[:, 1:])
    ends = np.hstack([each[:, : reach[0]] for each in near]), np.hstack(near)
    Z = (X / np.maximum(errors, 1e-7 * spread)).clip(-1e50, 1e50)  # in which rounding is at most 1
    for rows in np.array_split(np.arange(count), count * ends[1].shape[1] // 50_000 + 1):
        A, B = (Z[each[rows]] - Z[rows, None] for each in ends)
        aa, bb, ab = (A * A).sum(-1)[:, :, None], (B * B).sum(-1)[:, None], A @ B.swapaxes(1, 2)
        with np.errstate(
            all="ignore"
        ):  # the squared distance to each line that passes on both sides
            off = np.where(ab < 0, (aa * bb - ab**2) / (aa + bb - 2 * ab), np.inf)
        each, (i, j) = (
            np.arange(len(rows)),
            np.divmod(off.reshape(len(rows), -1).argmin(1), B.shape[1]),
        )
        a, b = A[each, i], B[each, j]
        along = np.sum(a * (a - b), axis=1) / np.maximum(np.sum((a - b) ** 2, axis=1), 1e-300)
        on = np.isfinite(off[each, i, j]) & np.all(
            np.abs(a + along[:, None] * (b - a)) <= 1, axis=1
        )
        on &= np.sum(np.abs(a - b)[:, fine] > 3, axis=1) >= 2  # along one column, all rows line up
        for step, other in (a, ends[0][rows, i]), (b, ends[1][rows, j]):
            on &= np.any(np.abs(step) > 3, axis=1) | (other < rows)  # of two near twins, one stays
        room = np.sort(np.maximum(np.abs(a - b) / 2, 1), axis=1)[:, -6:-1]  # across the line
        found.append(on * room.prod(axis=1))
    return np.concatenate(found)
