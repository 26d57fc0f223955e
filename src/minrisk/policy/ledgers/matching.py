"""Comparing two lists of fingerprints: shared runs, and the odds that one holds the other."""

import numpy as np
from scipy import special

from minrisk.arrays import Array, Ints, Mask
from minrisk.policy.ledgers.fingerprints import Prints
from minrisk.tables.sampling import scramble

SURE = np.log(1000)


def tally(*lists: Prints) -> list[Ints]:
    """How often each list holds each fingerprint."""
    every = np.unique(np.concatenate(lists))
    return [np.bincount(np.searchsorted(every, each), minlength=len(every)) for each in lists]


def _windows(prints: Prints, length: int) -> Prints:
    """A fingerprint for every run of `length` rows, which is a power of 2."""
    width = 1
    while width < length:
        prints, width = scramble(scramble(prints[:-width]) + prints[width:]), 2 * width
    return prints


def find_run(run: Prints, prints: Prints) -> int | None:
    """Where `run` starts in `prints`, if it is there whole and in order."""
    length = 1 << (len(run).bit_length() - 1)
    for start in np.flatnonzero(_windows(prints, length) == _windows(run, length)[0]):
        if np.array_equal(prints[start : start + len(run)], run):
            return int(start)
    return None


def share_a_run(old: Prints, new: Prints) -> bool:
    """Whether a stretch of rows is in both, far longer than any that the original repeats."""
    length = 2
    while len(np.unique(runs := _windows(old, length))) < len(runs):
        length *= 2
    return bool(np.isin(_windows(new, 4 * length), _windows(old, 4 * length)).any())


def without(prints: Prints, unwanted: Prints) -> Mask:
    """Leave out as many copies of each row as `unwanted` has. Which copies is left to chance."""
    shuffled = np.random.default_rng(0).permutation(len(prints))
    order = shuffled[np.argsort(prints[shuffled], kind="stable")]
    ordered, unwanted = prints[order], np.sort(unwanted)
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


def log_odds_of_holding(had: Ints, has: Ints) -> float:
    """The original and some new rows, against new rows only."""
    return log_chance(has - had, had) - log_chance(has, had)


def log_odds_of_part(had: Ints, has: Ints, learned: Ints) -> float:
    """A random part of the original, against new rows. The held-back rows alone are no overlap."""
    if np.any(has > had) or np.all(has <= had - learned):
        return -np.inf
    log_ways = special.gammaln(had + 1) - special.gammaln(has + 1) - special.gammaln(had - has + 1)
    n, m = had.sum(), has.sum()
    log_all = special.gammaln(n + 1) - special.gammaln(m + 1) - special.gammaln(n - m + 1)
    return float(log_ways.sum() - log_all) - log_chance(has, had)
