"""Finding rows that were made up to enlarge a rare class: copies, or points between two rows.

A class is judged against the one with the most distinct rows, which shows what chance gives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import optimize, stats

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.splits.keys import row_hashes
from minrisk.splits.survey import Survey
from minrisk.tables import Column, Table
from minrisk.tables.streaming import RowArrays
from minrisk.tables.values import quantities

_LEAST_SHARE = 0.1  # of a class, that must look made up
_CHANCE = 0.02  # the most that may look so in an untouched class, as such real rows would be lost
_PROBES = 200  # rows of each class, for a first look
_NEIGHBOURS = 16
_BLOCK = 10_000  # rows
_MOST_NUMBERS = 50
_FINE = 50  # steps to a standard deviation, for a column to show a line


@dataclass(frozen=True, eq=False)
class MadeUp:
    """The `rows` that were made up, and the classes that had them, by their codes.

    `real` estimates each class's real rows. Drawing a class anew with replacement drops some.
    """

    rows: Mask
    copied: tuple[int, ...]
    interpolated: tuple[int, ...]
    real: Floats


@dataclass(frozen=True, eq=False)
class _Class:
    """One class's rows: their places, and the hashes and numbers of their inputs."""

    places: Ints
    keys: Array
    numbers: Floats

    def take(self, rows: Array) -> Self:
        return type(self)(self.places[rows], self.keys[rows], self.numbers[rows])

    @property
    def distinct(self) -> Self:
        return self.take(np.sort(np.unique(self.keys, return_index=True)[1]))


def find_made_up(
    survey: Survey, columns: tuple[Column, ...], codes: Callable[[Table], Ints]
) -> MadeUp | None:
    """`columns` are the inputs, and `codes` gives each row's class, or -1."""
    facts, sample = survey.facts, survey.rows(survey.facts.labelled)
    if not columns or len(sample) < 100:
        return None
    read = partial(_read, columns, codes, facts.labelled)
    classes = _by_class(read(sample).joined())
    plain = max(classes, key=lambda k: len(np.unique(classes[k].keys)))
    most = 1.5 * len(classes[plain].keys)  # nobody makes a rare class much the largest
    others = {k: own for k, own in classes.items() if k != plain and 20 <= len(own.keys) <= most}
    copied = [k for k, own in others.items() if _has_copies(own, classes[plain])]
    lined = [k for k, own in others.items() if _has_lines(own.distinct, classes[plain].distinct)]
    if not (copied or lined):
        return None
    if len(sample) < facts.labelled.sum():
        classes = _by_class(survey.stream.gather(read, "looking for made-up rows").joined())
    rows, real = np.zeros(len(facts), bool), np.zeros(max(classes) + 1)
    for k, own in classes.items():
        kept = own.distinct if k in (*copied, *lined) else own
        kept = _corners(kept) if k in lined else kept
        rows[np.setdiff1d(own.places, kept.places)] = True
        real[k] = len(kept.keys) / (_share_drawn(own) if k in copied and k not in lined else 1)
    return MadeUp(rows, tuple(copied), tuple(lined), real)


def _read(
    columns: tuple[Column, ...], codes: Callable[[Table], Ints], labelled: Mask, table: Table
) -> RowArrays:
    table = table.take(labelled[table.places])
    numbers = [quantities(table, c).values for c in columns if c.kind == "number"][:_MOST_NUMBERS]
    found = {"places": table.places, "keys": row_hashes(table, columns), "codes": codes(table)}
    return RowArrays.of(found | {"numbers": np.reshape(numbers, (len(numbers), len(table))).T})


def _by_class(read: dict[str, Array]) -> dict[int, _Class]:
    every = _Class(read["places"], read["keys"], read["numbers"])
    return {k: every.take(read["codes"] == k) for k in np.unique(read["codes"]).tolist() if k >= 0}


def _has_copies(own: _Class, plain: _Class) -> bool:
    """Whether this class alone has copies, spread over its rows as random draws are."""
    counts, rows = np.unique(own.keys, return_counts=True)[1], len(own.keys)
    share, chance = 1 - len(counts) / rows, 1 - len(np.unique(plain.keys)) / len(plain.keys)
    if share < max(_LEAST_SHARE, 10 * chance, 10 / rows) or chance > _CHANCE or len(counts) < 5:
        return False
    # Rows that are alike by nature pile up on a few common patterns.
    extra = counts - 1
    return bool(extra.var() < extra.mean() * (2 + 4 / np.sqrt(len(counts))))


def _share_drawn(own: _Class) -> float:
    """The share of a class's real rows that are there: all, if the copies were added to them.

    Then a row's count is 1 + Poisson. If all were drawn anew it is Poisson, and 0 is not seen.
    """
    counts = np.unique(own.keys, return_counts=True)[1]
    mean = counts.mean()
    rate = optimize.brentq(lambda r: r / -np.expm1(-r) - mean, 1e-9, mean + 1)
    anew = stats.poisson.logpmf(counts, rate) - np.log(-np.expm1(-rate))
    # Added copies come after the real rows, unless the table was shuffled.
    in_order = len(np.unique(own.keys[: len(counts)])) == len(counts)
    added = in_order or stats.poisson.logpmf(counts - 1, mean - 1).sum() > anew.sum()
    return 1.0 if added else float(-np.expm1(-rate))


def _has_lines(own: _Class, plain: _Class) -> bool:
    """Whether many rows of this class, and next to none of the other, lie between two others."""
    rng, errors = np.random.default_rng(0), _errors(own.numbers)
    rows = rng.permutation(own.numbers)[: 10 * _BLOCK]
    if (share := _between(rows, errors, _PROBES).mean()) < _LEAST_SHARE:
        return False
    chance = _between(rng.permutation(plain.numbers)[: len(rows)], errors, 5 * _PROBES).mean()
    return bool(chance <= min(_CHANCE, share / 10))


def _corners(own: _Class) -> _Class:
    """The rows that lie between no two others. As rows go, the others find new neighbours."""
    errors, rng, size = _errors(own.numbers), np.random.default_rng(0), _BLOCK
    while True:
        blocks = np.array_split(rng.permutation(len(own.keys)), -(-len(own.keys) // size))
        each = (rows[~_between(own.numbers[rows], errors)] for rows in map(np.sort, blocks))
        kept = np.sort(np.concatenate(list(each)))
        if len(kept) == len(own.keys) and len(blocks) == 1:
            return own
        own, size = own.take(kept), size * (1 if len(kept) < 0.8 * len(own.keys) else 4)


def _errors(X: Floats) -> Floats:
    """How far each column may be off through rounding: its last digit, or float32's."""
    some = np.nan_to_num(X[:: len(X) // 2000 + 1])
    errors = 2e-7 * np.abs(some).max(axis=0) + 1e-300
    for step in 10.0 ** np.arange(-8, 1):
        with np.errstate(all="ignore"):
            whole = np.all(np.abs(some / step - np.round(some / step)) < 1e-6, axis=0)
        errors = np.where(whole, np.maximum(errors, step), errors)
    return errors


def _between(X: Floats, errors: Floats, first: int | None = None) -> Mask:
    """Which of the `first` rows lie on a line between two of their neighbours."""
    from sklearn.neighbors import NearestNeighbors

    X = np.nan_to_num(X).clip(-1e100, 1e100)
    spread, count = X.std(axis=0), len(X[:first])
    fine = spread > _FINE * errors
    if fine.sum() < 2 or len(X) < 3:
        return np.zeros(count, bool)
    # Neighbours may have been sought with the columns in their own units, or in equal ones.
    X, near = X - X.mean(axis=0), []
    for space in X / spread.max(), X[:, fine] / spread[fine]:
        search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(X))).fit(space)
        near.append(search.kneighbors(space[:first], return_distance=False))
    neighbours, found = np.hstack(near), []
    for rows in np.array_split(np.arange(count), count // 1000 + 1):
        steps = X[neighbours[rows]] - X[rows, None]
        scaled = steps[..., fine] / spread[fine]
        lengths = np.linalg.norm(scaled, axis=-1)
        units = scaled / np.where(lengths, lengths, 1)[..., None]
        cosines = (units @ units.transpose(0, 2, 1)).reshape(len(rows), -1)
        each, (i, j) = np.arange(len(rows)), np.divmod(cosines.argmin(axis=1), lengths.shape[1])
        a, b, to_a, to_b = steps[each, i], steps[each, j], lengths[each, i], lengths[each, j]
        off = np.abs(to_b[:, None] * a + to_a[:, None] * b) <= errors * (to_a + to_b)[:, None]
        # Along one column alone, any three rows are on a line.
        moved = np.sum(np.abs(a - b)[:, fine] > 3 * errors[fine], axis=1) >= 2
        # Of two rows that rounding can hardly tell apart, the first stays.
        first_of_two = np.zeros(len(rows), bool)
        for step, place in (a, i), (b, j):
            close = np.all(np.abs(step) < 10 * errors, axis=1)
            first_of_two |= close & (neighbours[rows, place] > rows)
        found.append(off.all(axis=1) & moved & ~first_of_two & (cosines.min(axis=1) < 0))
    return np.concatenate(found)
