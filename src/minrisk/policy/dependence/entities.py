"""Columns whose repeated values stand for individuals, such as patients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

from minrisk.arrays import Floats, Ints, Mask
from minrisk.policy.cases import Inputs
from minrisk.policy.learning.screening import residuals
from minrisk.statistics.association import by_level, differ, follow, ranks, standardised
from minrisk.tables import Column, canonical
from minrisk.tables.names import CATEGORY, ENTITY, ID, MEASURE, PERSON, name_words
from minrisk.tables.schema import whole
from minrisk.tables.values import group_codes

_MOST_PAIRS = 500
_MOST_TRAITS = 200


@dataclass(frozen=True, eq=False)
class Search:
    """Labelled rows, to be asked of one column after another. `ranked` is their outcomes."""

    inputs: Inputs
    ranked: Floats

    def named(self, column: Column) -> bool:
        """Whether the column is named like an ID or holds codes, and predicts the outcome."""
        table, words = self.inputs.table, name_words(column.name)
        sure = ID.fullmatch(words) or PERSON.fullmatch(words)
        likely = (
            ENTITY.fullmatch(words) or column.kind == "identifier" or table.is_index(column.name)
        )
        if CATEGORY.fullmatch(words) or not (sure or likely or column.kind == "category"):
            return False
        if not (sure or likely):
            texts = [text for text in table.take(slice(200)).texts(column.name) if text]
            if sum(any(map(str.isdigit, text)) for text in texts) <= 0.9 * len(texts):
                return False
        codes = group_codes(table, column.name)
        sizes = np.unique(codes, return_counts=True)[1]
        enough = np.sum(sizes > 1) >= 5 and (sure or _many(sizes))
        return bool(enough and self._predicts(column, codes))

    def shaped(self, column: Column, groups: Ints) -> bool:
        """Whether the column's rows cluster as an individual's do, whatever it is called.

        `groups` are those already known. What never changes within them is a trait of theirs.
        """
        words, number = name_words(column.name), column.kind == "number"
        if CATEGORY.fullmatch(words) or (number and MEASURE.search(words)):
            return False
        values = canonical(self.inputs.table, column) if number else self._levels(column)
        rows = np.flatnonzero(~np.isnan(values))
        if not whole(values[rows]):
            return False
        distinct, codes, sizes = np.unique(values[rows], return_inverse=True, return_counts=True)
        n, k = len(rows), len(sizes)
        if not _many(sizes) or n - k < max(10, n / 20) or _nested(groups[rows], codes):
            return False

        small = k >= 50 and n <= 10 * k
        fixed, judged = self._fixed_traits(column, rows, codes)
        found = fixed >= max(3, judged / 2) or (small and 2 * k <= n and fixed > 0)
        counts, means = by_level(ranked := standardised(self.ranked[rows]), codes)
        within = np.maximum(np.sum(ranked**2, axis=0) - counts @ means**2, 0) / (n - k)
        if not number:
            found |= small and within.sum() < 0.25 * ranked.var(axis=0).sum()
        elif k >= 30 and 2 * k <= n and np.ptp(distinct) < 2 * k:  # as if counted out
            found |= _rough(counts, means, within)
        else:
            found |= k >= 30 and k / 0.7 <= n <= 30 * k and _rough(counts, means, 1.5 * within)
            # An amount that the outcome follows is worth more as an input.
            found = found and follow(ranks(means), distinct) > 0.001
        return bool(found and self._predicts(column, group_codes(self.inputs.table, column.name)))

    def _levels(self, column: Column) -> Floats:
        table = self.inputs.table
        missing = np.equal(canonical(table, column), np.array(None))
        return np.where(missing, np.nan, group_codes(table, column.name))

    def _predicts(self, column: Column, codes: Ints) -> bool:
        encoded = self.inputs.encoded
        others = np.flatnonzero(self._others(column)[encoded.dense_sources])[:_MOST_TRAITS]
        left = standardised(residuals(encoded.dense[:, others], self.ranked))
        both = np.hstack([self.ranked, left])
        p = differ(both, codes)
        if not 1e-12 < p < 0.005 or np.mean(self.ranked**4, axis=0).max() < 10:
            return p < 0.005
        # A rare class's rows share a value by chance more often than that p says.
        rng = np.random.default_rng(0)
        return all(differ(both, rng.permutation(codes)) > p for _ in range(200))

    def _others(self, column: Column) -> Mask:
        return np.array([f.column != column.name for f in self.inputs.encoded.features], bool)

    @cached_property
    def _traits(self) -> Floats:
        """The inputs as ranks from 0 to 1, with the missing ones together."""
        compact = np.nan_to_num(self.inputs.encoded.compact[:, :_MOST_TRAITS], nan=-np.inf)
        return np.ascontiguousarray(stats.rankdata(compact, axis=0) / len(compact), np.float32)

    def _fixed_traits(self, column: Column, rows: Ints, codes: Ints) -> tuple[int, int]:
        """How many other inputs hardly vary within a value, and how many vary enough to tell.

        One that is as alike for neighbouring numbers is a function of them, and doesn't count.
        """
        rng = np.random.default_rng(0)
        order = np.argsort(codes + rng.random(len(rows)) / 2)
        rows, same = rows[order], np.diff(codes[order]) == 0
        categorical = self.inputs.encoded.categorical[:_MOST_TRAITS]

        def apart(first: Ints, second: Ints) -> Floats:
            some = rng.choice(len(first), min(len(first), _MOST_PAIRS), replace=False)
            gaps = self._traits[first[some]] - self._traits[second[some]]
            return np.where(categorical, gaps != 0, 6 * gaps**2).mean(axis=0)

        by_chance = apart(*rng.choice(rows, (2, _MOST_PAIRS)))
        fixed = apart(rows[:-1][same], rows[1:][same]) < by_chance / 10
        if column.kind == "number":
            fixed &= apart(rows[:-1][~same], rows[1:][~same]) > by_chance / 2
        judged = self._others(column)[:_MOST_TRAITS]
        judged &= by_chance * min(same.sum(), _MOST_PAIRS) >= 10
        return int(np.sum(fixed & judged)), int(judged.sum())


def _many(sizes: Ints) -> bool:
    return bool(len(sizes) >= 20 and sizes.max() <= sizes.sum() / 10)


def _nested(groups: Ints, codes: Ints) -> bool:
    """Whether these groups have several rows, and nearly always one value."""
    count = np.count_nonzero(np.bincount(groups))
    if count == len(groups):
        return False
    further = len(np.unique(groups * (codes.max() + 1) + codes)) - count
    return bool(further < (len(groups) - count) / 10)


def _rough(rows: Floats, means: Floats, within: Floats) -> bool:
    """Whole numbers are labels, not amounts, if neighbouring values' outcomes are unrelated."""
    k = len(rows)
    pairs = 1 / (1 / rows[1:] + 1 / rows[:-1])
    rough = pairs @ np.diff(means, axis=0) ** 2 / (k - 1)
    between = rows @ means**2 / (k - 1)
    return bool(np.any((rough > (1 + 8 / np.sqrt(k)) * within) & (rough > between / 2)))
