"""Rows that lie on a line between two others, as those of SMOTE do (Chawla and others, 2002).

Rounded rows can do so by chance. Rows of another class, the `reference`, show how often.
"""

from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, Mask

_PROBES = 200  # rows, for a first look
_BLOCK = 10_000  # rows
_FINE = 20  # steps to a standard deviation, for a column to show a line
_CLEAR = 1000  # to one against chance; whole numbers and near rows line up too easily
_CHANCE = 0.01  # the most real rows that a search may take
_REACHES = (2, 2), (5, 5), (16, 16), (8, 400)  # neighbours tried, for the near and the far end


class _Lines(NamedTuple):
    """Whether each row is `on` a line between two `ends`; and 0, or the odds against that."""

    on: Mask
    odds: Floats
    ends: Ints


def has_lines(X: Floats, reference: Floats, sampled: float = 1.0) -> bool:
    """Whether far more of these rows lie between two others than chance explains.

    If they are a `sampled` share of their class, fewer of them have both ends at hand.
    """
    rng, errors, probes = np.random.default_rng(0), _errors(X), int(_PROBES / max(sampled, 0.1))
    X = rng.permutation(X)[: 10 * _BLOCK]
    for reach in _REACHES[1:3]:
        found = _lines(X, errors, reach, probes)
        if (share := np.mean(clear := found.odds > _CLEAR)) >= 0.1 * sampled**2 and clear.any():
            like = rng.permutation(reference)[: len(X)]
            chance = np.mean(_lines(like, errors, reach, 1000).odds > _CLEAR)
            beyond_chance = share - 3 * np.sqrt(share / len(clear)) > 3 * chance
            if beyond_chance and not _on_few_lines(X / errors, found, clear):
                return True
    return False


def _on_few_lines(Z: Floats, found: _Lines, clear: Mask) -> bool:
    """Whether most share their line with many, as under a law such as amount = balance."""
    Z, rows = np.nan_to_num(Z).clip(-1e50, 1e50), np.flatnonzero(clear)[:_PROBES]
    start, step = Z[found.ends[rows, 0]], Z[found.ends[rows, 1]] - Z[found.ends[rows, 0]]
    gaps = Z[rows] - start[:, None]
    along = np.sum(gaps * step[:, None], axis=-1) / np.sum(step**2, axis=-1)[:, None]
    off = np.abs(gaps - along[..., None] * step[:, None]).max(axis=-1)
    sharing = np.sum(off <= 1 + np.abs(along), axis=1)
    return bool(np.median(sharing) > max(4, 0.05 * len(rows)))


def corners(X: Floats, reference: Floats) -> Ints:
    """The rows that lie between no two others. As rows go, the search can reach further."""
    rng, errors, kept = np.random.default_rng(0), _errors(X), np.arange(len(X))
    size, stage = _BLOCK, 0
    while stage < len(_REACHES):
        before, reach = len(kept), _REACHES[stage]
        blocks = list(map(np.sort, np.array_split(rng.permutation(kept), -(-before // size))))
        like = rng.permutation(reference)[: len(blocks[0])]
        if np.mean(_lines(like, errors, reach, 1000).odds > 0) <= _CHANCE:
            kept = np.concatenate([b[_lines(X[b], errors, reach).odds == 0] for b in blocks])
        if len(kept) > 0.98 * before and len(blocks) > 1:
            size *= 4
        elif len(kept) > (0.98 if stage < len(_REACHES) - 1 else 0.999) * before:
            stage += 1
    return np.sort(kept)


def between(X: Floats, real: Floats) -> Mask:
    """Which rows lie, within rounding, on a line between two of the `real` ones."""
    both = np.vstack([X, real])
    return _lines(both, _errors(both), (32, 400), len(X), len(X)).on


def has_loose_ends(X: Floats, kept: Ints) -> bool:
    """Whether the real rows at the ends of many lines are gone, as after a split of the table.

    Several lines meet at a real row. Under 40% of them end just one line, however many are drawn.
    """
    others = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(X)), kept))[:2000]
    found = _lines(X[[*others, *kept]], _errors(X), _REACHES[-1], len(others), len(others))
    lines = np.unique(np.sort(found.ends[found.odds > 0]), axis=0)
    loose = np.sum(np.bincount(lines.ravel()) == 1)
    return bool(loose > 0.4 * len(kept) + np.sqrt(len(kept)))


def _errors(X: Floats) -> Floats:
    """How far each column may be off through rounding: its last digit, or float32's."""
    some = np.nan_to_num(X[:: len(X) // 2000 + 1])
    with np.errstate(all="ignore"):
        nine_digits = 10.0 ** (8 - np.floor(np.log10(np.abs(some)))) * some
        long = (np.abs(nine_digits - np.round(nine_digits)) > 0.01) & (some.astype("f") != some)
    scale = np.where(
        long.mean(axis=0) > 0.5, some.clip(-1e100, 1e100).std(axis=0) / 2, np.abs(some).max(axis=0)
    )
    errors = 2e-7 * scale + 1e-300
    for step in 10.0 ** np.arange(-8, 1):
        with np.errstate(all="ignore"):
            whole = np.all(np.abs(some / step - np.round(some / step)) < 1e-6, axis=0)
        errors = np.where(whole, np.maximum(errors, step), errors)
    return errors


def _lines(
    X: Floats, errors: Floats, reach: tuple[int, int], first: int | None = None, start: int = 0
) -> _Lines:
    """Those of the `first` rows, among the rows from `start` on."""
    from sklearn.neighbors import NearestNeighbors

    X = np.nan_to_num(X).clip(-1e100, 1e100)
    spread, count = X.std(axis=0), len(X[:first])
    fine = spread > _FINE * errors
    found = _Lines(np.zeros(count, bool), np.zeros(count), np.zeros((count, 2), np.intp))
    if not spread.any() or len(X) - start < 3 or (fine.sum() < 2 and not start):
        return found
    # Neighbours may have been sought with the columns in their own units, or in equal ones.
    X, near = X - X.mean(axis=0), []
    for space in X / spread.max(), X / np.where(fine, spread, np.inf if fine.any() else 1):
        search = NearestNeighbors(n_neighbors=min(reach[1] + 1, len(X) - start)).fit(space[start:])
        each = start + search.kneighbors(space[:first], return_distance=False)
        near.append(each if start else each[:, 1:])
    close, far = np.hstack([each[:, : reach[0]] for each in near]), np.hstack(near)
    Z = (X / np.maximum(errors, 1e-7 * spread)).clip(-1e50, 1e50)  # in which rounding is at most 1
    for rows in np.array_split(np.arange(count), count * far.shape[1] // 50_000 + 1):
        i, j = _nearest_line(Z[close[rows]] - Z[rows, None], Z[far[rows]] - Z[rows, None])
        found.ends[rows] = ends = np.column_stack([close[rows, i], far[rows, j]])
        a, b = Z[ends.T] - Z[rows]
        along = np.sum(a * (a - b), axis=1) / np.maximum(np.sum((a - b) ** 2, axis=1), 1e-300)
        on = (np.sum(a * b, axis=1) < 0) & np.all(np.abs(a + along[:, None] * (b - a)) <= 1, axis=1)
        found.on[rows] = on | np.any(np.abs(Z[close[rows]] - Z[rows, None]).max(-1) <= 1, axis=1)
        on &= np.sum(np.abs(a - b)[:, fine] > 3, axis=1) >= 2  # along one column, all rows line up
        for step, other in zip((a, b), ends.T, strict=True):
            on &= np.any(np.abs(step) > 3, axis=1) | (other < rows)  # of two near twins, one stays
        across = np.sort(np.maximum(np.abs(a - b) / 2, 1), axis=1)[:, -6:-1]
        found.odds[rows] = on * across.prod(axis=1)
    return found


def _nearest_line(A: Floats, B: Floats) -> tuple[Ints, Ints]:
    """For each row, the steps in A and in B, on either side of 0, whose line comes nearest."""
    aa, bb, ab = (A * A).sum(-1)[:, :, None], (B * B).sum(-1)[:, None], A @ B.swapaxes(1, 2)
    with np.errstate(all="ignore"):
        squares = np.where(ab < 0, (aa * bb - ab**2) / (aa + bb - 2 * ab), np.inf)
    return np.divmod(squares.reshape(len(A), -1).argmin(axis=1), B.shape[1])
