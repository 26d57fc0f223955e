"""Texts as hashed n-grams of characters and words, in any script.

A model file stores these hashes, so the way in which they are made is part of its format.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints
from minrisk.tables.sampling import scramble

CHARACTERS, WORDS, WHOLE = range(3)  # the kinds of gram, which are a hash's top two bits
_SPELLED, _READ = 400, 10_000  # the characters of a text that are taken one by one, and as words
_LONGEST = 5
_MOST_GRAMS = 2**17
_BLOCK = 200_000  # characters
_BASE = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def grams_expected(texts: Sequence[str]) -> Floats:
    """About how many grams each text has."""
    sizes = np.array([len(text) for text in texts], float)
    return _LONGEST * np.minimum(sizes, _SPELLED) + np.minimum(sizes, _READ) / 2


def _blocks(texts: Sequence[str]) -> Iterator[tuple[int, Ints, NDArray[np.uint32], Ints]]:
    """For some texts at a time: how many, then each text's place, grams and their counts."""
    read = [f" {unicodedata.normalize('NFKC', text[:_READ])} " for text in texts]
    block = np.cumsum([len(text) for text in read]) // _BLOCK
    for some in np.split(np.arange(len(read)), np.flatnonzero(np.diff(block)) + 1):
        keys = [
            rows.astype(np.uint64) << np.uint64(32)
            | np.uint64(kind << 30)
            | scramble(hashes) >> np.uint64(34)
            for kind, rows, hashes in _grams([read[k] for k in some])
        ]
        found, counts = np.unique(np.concatenate(keys), return_counts=True)
        yield len(some), (found >> np.uint64(32)).astype(np.intp), found.astype(np.uint32), counts


def _grams(texts: list[str]) -> Iterator[tuple[int, Ints, Hashes]]:
    """Each gram's kind, text and hash. Every text starts and ends with a space."""
    points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<u4").astype(np.uint64)
    sizes = np.array([len(text) for text in texts])
    rows, firsts = np.repeat(np.arange(len(texts)), sizes), np.cumsum(sizes) - sizes
    place = np.arange(len(points)) - firsts[rows]
    yield WHOLE, rows[firsts], _of_runs(points, firsts)

    own, hashes = points[place < _SPELLED], np.zeros(np.sum(place < _SPELLED), np.uint64)
    owner = rows[place < _SPELLED]
    for n in range(min(_LONGEST, len(own))):
        hashes = hashes[: len(own) - n] * _BASE + own[n:]
        inside = owner[n:] == owner[: len(own) - n]
        yield CHARACTERS, owner[n:][inside], hashes[inside]

    distinct, index = np.unique(points, return_inverse=True)
    worded = np.array([unicodedata.category(chr(c))[0] in "LMN" for c in distinct.tolist()])[index]
    starts = np.flatnonzero((worded & ~np.roll(worded, 1))[worded])
    words, owner = _of_runs(points[worded], starts), rows[worded][starts]
    yield WORDS, owner, words
    inside = owner[1:] == owner[:-1]
    yield WORDS, owner[1:][inside], (words[:-1] * _BASE + words[1:])[inside]


def _of_runs(points: Hashes, starts: Ints) -> Hashes:
    """A hash of each run of characters."""
    place = np.arange(len(points)) - np.repeat(starts, np.diff(starts, append=len(points)))
    return np.add.reduceat(scramble(points | place.astype(np.uint64) << np.uint64(32)), starts)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The sorted hashes of the grams that enough rows have, and their inverse frequencies."""

    grams: NDArray[np.uint32]
    idf: NDArray[np.float32]

    @classmethod
    def of(cls, texts: Sequence[str], rows: Ints, least: int) -> Self:
        """From distinct texts, each in so many `rows`. No gram of under `least` rows is kept."""
        parts, start = [], 0
        for count, owners, grams, _ in _blocks(texts):
            distinct, index = np.unique(grams, return_inverse=True)
            parts.append((distinct, np.bincount(index, rows[start + owners]), np.bincount(index)))
            start += count
        every, in_rows, in_texts = map(np.concatenate, zip(*parts, strict=True))
        grams, index = np.unique(every, return_inverse=True)
        in_rows, in_texts = np.bincount(index, in_rows), np.bincount(index, in_texts)
        kept = np.argsort(-in_rows, kind="stable")[: min(np.sum(in_rows >= least), _MOST_GRAMS)]
        kept.sort()
        return cls(grams[kept], (1 + np.log(len(texts) / in_texts[kept])).astype(np.float32))

    @property
    def kinds(self) -> Ints:
        return (self.grams >> 30).astype(np.intp)

    def matrices(self, texts: Sequence[str]) -> "Iterator[scipy.sparse.csr_array]":
        """TF-IDF for some texts at a time. In each text, each kind of gram has a length of 1."""
        for count, rows, grams, counts in _blocks(texts):
            places = np.minimum(np.searchsorted(self.grams, grams), len(self.grams) - 1)
            known = self.grams[places] == grams
            rows, places = rows[known], places[known]
            values = (1 + np.log(counts[known])) * self.idf[places]
            part = 3 * rows + (grams[known] >> 30)
            values /= np.sqrt(np.bincount(part, values**2))[part]
            starts = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
            yield scipy.sparse.csr_array(
                (values, places.astype(np.int32), starts), (count, len(self.grams))
            )


@dataclass(frozen=True, eq=False)
class TextMap:
    """Turns a column's texts into a few numbers, each linear in their grams."""

    column: str
    vocabulary: Vocabulary
    weights: NDArray[np.float32]
    offsets: Floats

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A row for each text, which is NaN for an empty one."""
        if not len(texts):
            return np.zeros((0, len(self.offsets)))
        found = np.vstack([X @ self.weights for X in self.vocabulary.matrices(texts)])
        return np.where(np.array([[text == ""] for text in texts]), np.nan, found + self.offsets)
