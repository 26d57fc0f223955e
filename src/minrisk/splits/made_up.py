"""Finding rows that were made up to enlarge a rare class: copies, or points between two rows.

A class is judged against the other one with the most distinct rows, which shows what chance gives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
import scipy

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.errors import InputError
from minrisk.splits.interpolated import between, corners, has_lines, has_loose_ends
from minrisk.splits.keys import row_hashes
from minrisk.splits.survey import Survey
from minrisk.tables import Column, Table
from minrisk.tables.streaming import RowArrays
from minrisk.tables.values import quantities

_LEAST_SHARE = 0.2  # of a class, that must be copies
_CHANCE = 0.02  # the most that may be twins in an untouched class, as real twins would be lost
_MOST_NUMBERS = 50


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

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.places[rows], self.keys[rows], self.numbers[rows])

    @cached_property
    def distinct(self) -> "_Class":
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
    if not classes:  # no row has a class that the model knows
        return None
    if (sampled := len(sample) / facts.labelled.sum()) < 1:
        if not (_last_runs(classes) or any(_suspects(classes, sampled)[1:])):
            return None
        classes = _by_class(survey.stream.gather(read, "looking for made-up rows").joined())
    if found := _appended(classes, len(facts)):
        return found
    plain, copied, lined = _suspects(classes, 1.0)
    copied = [] if facts.design.groups else copied  # the user has said why rows are alike
    rows, real = np.zeros(len(facts), bool), np.zeros(max(classes) + 1)
    interpolated: tuple[int, ...] = ()
    for k, own in classes.items():
        kept = own.distinct if k in copied else own
        if k in lined and (fewer := _without_lines(own.distinct, plain[k].distinct.numbers)):
            kept, interpolated = fewer, (*interpolated, k)
        rows[np.setdiff1d(own.places, kept.places)] = True
        only_copied = k in copied and k not in interpolated
        real[k] = len(kept.keys) / (_share_drawn(own) if only_copied else 1)
    return MadeUp(rows, tuple(copied), interpolated, real) if rows.any() else None


def _last_runs(classes: dict[int, _Class]) -> dict[int, int]:
    """The lengths of long runs of a rare class that end a table whose other rows are well mixed."""
    places = np.concatenate([own.places for own in classes.values()])
    codes = np.repeat(list(classes), [len(own.places) for own in classes.values()])[
        np.argsort(places)
    ]
    runs: dict[int, int] = {}
    while (k := int(codes[-1])) not in runs:
        length = int(np.argmax(codes[::-1] != k))
        earlier = np.flatnonzero(codes[: len(codes) - length] == k)
        if len(earlier) < 6 or length < max(50, len(earlier) / 10):
            break
        if (len(earlier) / (len(codes) - length)) ** length > 1e-9:
            break
        runs[k], codes = length, codes[:-length]
    each = (
        scipy.stats.kstest((np.flatnonzero(codes == k) + 0.5) / len(codes), "uniform") for k in runs
    )
    counts = np.bincount(codes)
    rare = all(counts[k] < 0.85 * counts.max() for k in runs)
    return runs if rare and all(test.pvalue > 1e-3 for test in each) else {}


def _appended(classes: dict[int, _Class], count: int) -> MadeUp | None:
    """Such runs, if their rows are copies of the earlier ones or lie between them.

    Samplers add their rows at the end. That tells them however coarse the columns are.
    """
    rows = np.zeros(count, bool)
    copied: list[int] = []
    interpolated: list[int] = []
    for k, length in _last_runs(classes).items():
        real, run = (classes[k].take(part) for part in (slice(-length), slice(-length, None)))
        copies = np.isin(run.keys, real.keys)
        made = copies[:200] | between(run.numbers[:200], real.numbers)
        # They are drawn from all of the real rows, so no column has moved far.
        ours, theirs = (np.nan_to_num(each.numbers).clip(-1e100, 1e100) for each in (run, real))
        gaps = np.abs(ours.mean(axis=0) - theirs.mean(axis=0))
        moved = (gaps > 0.7 * theirs.std(axis=0)) & (np.ptp(np.vstack([ours, theirs]), axis=0) > 0)
        if made.mean() > 0.8 and not moved.any():
            rows[run.places[np.argmax(made) :]] = True  # the last real rows may be of this class
            (copied if copies.mean() > 0.9 else interpolated).append(k)
    return MadeUp(rows, tuple(copied), tuple(interpolated), np.zeros(0)) if rows.any() else None


def _suspects(
    classes: dict[int, _Class], sampled: float
) -> tuple[dict[int, _Class], list[int], list[int]]:
    """The class that each is judged against, those with copies, and those with lines."""
    by_size = sorted(classes, key=lambda k: -len(classes[k].distinct.keys))
    plain = {k: classes[next(j for j in by_size if j != k)] for k in by_size if by_size[1:]}
    # Nobody makes a rare class much the largest.
    tried = [k for k in plain if 20 <= len(classes[k].keys) <= 1.5 * len(plain[k].keys)]
    numbers = {k: (classes[k].distinct.numbers, plain[k].distinct.numbers) for k in tried}
    copied = [k for k in tried if _has_copies(classes[k], plain[k], sampled)]
    return plain, copied, [k for k in tried if has_lines(*numbers[k], sampled)]


def _without_lines(own: _Class, reference: Floats) -> _Class | None:
    """None if too few rows lie between others for that to have enlarged the class."""
    kept = corners(own.numbers, reference)
    if len(kept) > 0.9 * len(own.keys):
        return None
    if has_lines(own.numbers[kept], reference):
        why = "they have too few digits to tell which are real"
    elif has_loose_ends(own.numbers, kept):
        why = "many of the real ones are missing, as after a split"
    else:
        return own.take(kept)
    raise InputError(
        f"many rows of one class lie on a line between two others, as after SMOTE, and {why}; use "
        "the table as it was before oversampling, or pass --base-rate as-is if no row was made up"
    )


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


def _has_copies(own: _Class, plain: _Class, sampled: float) -> bool:
    """Whether this class alone has copies, spread over its rows as random draws are."""
    counts, rows = np.unique(own.keys, return_counts=True)[1], len(own.keys)
    share, chance = 1 - len(counts) / rows, 1 - len(np.unique(plain.keys)) / len(plain.keys)
    if (
        share < max(_LEAST_SHARE * sampled, 10 * chance, 10 / rows)
        or chance > _CHANCE
        or len(counts) < 5
    ):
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
    rate = scipy.optimize.brentq(lambda r: r / -np.expm1(-r) - mean, 1e-9, mean + 1)
    anew = scipy.stats.poisson.logpmf(counts, rate) - np.log(-np.expm1(-rate))
    # Added copies come after the real rows, unless the table was shuffled.
    in_order = len(np.unique(own.keys[: len(counts)])) == len(counts)
    added = in_order or scipy.stats.poisson.logpmf(counts - 1, mean - 1).sum() > anew.sum()
    return 1.0 if added else float(-np.expm1(-rate))
