"""Comparing two lists of keys: shared runs, and the odds that one holds the other."""

import numpy as np
import scipy
from scipy import special

from minrisk.arrays import Array, Ints, Mask
from minrisk.errors import InputError
from minrisk.splits.keys import Keys
from minrisk.tables.sampling import scramble

SURE = np.log(1000)


def tally(*lists: Keys) -> list[Ints]:
    """How often each list holds each key."""
    every = np.unique(np.concatenate(lists))
    return [np.bincount(np.searchsorted(every, each), minlength=len(every)) for each in lists]


def _windows(keys: Keys, length: int) -> Keys:
    """A key for every run of `length` rows, which is a power of 2."""
    width = 1
    while width < length:
        keys, width = scramble(scramble(keys[:-width]) + keys[width:]), 2 * width
    return keys


def find_run(run: Keys, keys: Keys) -> int | None:
    """Where `run` starts in `keys`, if it is there whole and in order."""
    if not 0 < len(run) <= len(keys):
        return None
    length = min(1 << (len(run).bit_length() - 1), 256)
    opening = _windows(keys[: len(keys) - len(run) + length], length)
    for start in np.flatnonzero(opening == _windows(run[:length], length)[0]):
        if np.array_equal(keys[start : start + len(run)], run):
            return int(start)
    return None


def share_a_run(old: Keys, new: Keys) -> bool:
    """Whether a stretch of rows is in both, far longer than any that the original repeats."""
    length = 2
    while len(np.unique(runs := _windows(old, length))) < len(runs):
        length *= 2
    return bool(np.isin(_windows(new, 4 * length), _windows(old, 4 * length)).any())


def without(keys: Keys, unwanted: Keys) -> Mask:
    """Leave out as many copies of each row as `unwanted` has. Which copies is left to chance."""
    shuffled = np.random.default_rng(0).permutation(len(keys))
    order = shuffled[np.argsort(keys[shuffled], kind="stable")]
    ordered, unwanted = keys[order], np.sort(unwanted)
    copy = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    quota = np.searchsorted(unwanted, ordered, "right") - np.searchsorted(unwanted, ordered)
    return (copy >= quota)[np.argsort(order)]


def log_chance(counts: Array, had: Ints) -> float:
    """The log chance of these counts in new rows, by Pólya's urn seeded with the original's.

    Rows that the original lacks are left out of the account: every reading has the same ones.
    """
    seen, total, lg = had > 0, counts.sum(), special.gammaln
    # The urn gives a new kind of row as often as the original has rows that stand alone.
    alone = min(np.sum(had == 1) + 0.5, had.sum() - 0.5)
    urn = had.sum() / (1 - alone / had.sum())
    drawn = lg(had[seen] + counts[seen]) - lg(had[seen]) - lg(counts[seen] + 1)
    return float(lg(total + 1) + drawn.sum() + lg(urn) - lg(urn + total))


def log_odds_of_part(had: Ints, has: Ints) -> float:
    """The log odds of a random part of the original, against new rows."""
    if np.any(has > had):
        return -np.inf
    log_ways = special.gammaln(had + 1) - special.gammaln(has + 1) - special.gammaln(had - has + 1)
    n, m = had.sum(), has.sum()
    log_all = special.gammaln(n + 1) - special.gammaln(m + 1) - special.gammaln(n - m + 1)
    return float(log_ways.sum() - log_all) - log_chance(has, had)


def more_than_twins(old: Keys, new: Keys) -> bool:
    """Whether new rows repeat old ones more often than old ones repeat one another."""
    counts, matches = np.unique(old, return_counts=True)[1], int(np.isin(new, old).sum())
    # Fisher's exact test. Twins come in pairs, so there is half as much evidence as it seems.
    twins, alone = -(-int(counts[counts > 1].sum()) // 2), int(np.sum(counts == 1)) // 2
    chance = scipy.stats.hypergeom.sf(
        matches - 1, len(new) + twins + alone, matches + twins, len(new)
    )
    return bool(matches and chance < 1e-4)


def is_mixed(keys: Keys) -> bool:
    """Whether their order is too irregular to come again by chance, or by sorting."""
    distinct, changes = len(np.unique(keys)), int(np.sum(keys[1:] != keys[:-1]))
    return changes >= distinct + 20 or distinct > max(20, len(keys) / 2)


class Overlap(InputError):
    """A table holds rows that were seen before, and they can't be picked out."""
