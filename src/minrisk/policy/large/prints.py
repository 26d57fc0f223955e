"""A sample of a large table's fingerprints, and what two such samples say of an overlap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from minrisk.arrays import Array, Floats, Mask
from minrisk.policy.cases import Inputs
from minrisk.policy.ledgers.sketch import more_than_twins
from minrisk.policy.target import Target
from minrisk.statistics import Scaling, Tally
from minrisk.tables import Encoder, Table
from minrisk.tables.sampling import needed_share, scramble

_FINE = 788.1  # steps to a standard deviation
_SPARE_BITS = 7  # under one new row in a hundred matches by chance
_KEPT = 100_000  # prints, about
_STRIDE = 61
_ECHOED, _ECHOES = 5000, 32  # rows, and sums of them


@dataclass(frozen=True, eq=False)
class Kept:
    """How many rows have each print below `limit`, which falls if there are too many."""

    tally: Tally
    limit: float

    def merge(self, other: Self) -> Self:
        tally, limit = self.tally.merge(other.tally), min(self.limit, other.limit)
        if len(tally.values) > 2 * _KEPT:
            limit = min(limit, float(tally.values[2 * _KEPT]))
        below = tally.values < limit
        return type(self)(Tally(tally.values[below], tally.counts[below]), limit)

    def chance_if_apart(self, new: Self) -> float:
        """The chance that unrelated rows' counts would follow these so closely.

        This shows an overlap where rows repeat anyway: Pearson's statistic is then too small.
        """
        cells = self.merge(new).tally
        p = new.tally.count(cells.values).sum() / max(cells.counts.sum(), 1)
        m, k = cells.counts[cells.counts > 1], new.tally.count(cells.values[cells.counts > 1])
        if len(m) < 2 or not 0 < p < 1:
            return 1.0
        pearson = np.sum((k - m * p) ** 2 / (m * p * (1 - p)))
        mean, variance = len(m) - 1, np.sum(2 + (1 / (p * (1 - p)) - 6) / m)
        return float(stats.gamma.cdf(pearson, mean**2 / variance, scale=variance / mean))

    def shares_rows(self, new: Self, bits: int, copied: bool) -> bool:
        """With `copied`, rows that repeat here are no guide to how often new ones would."""
        limit = min(self.limit, new.limit, 1)
        old, below = self.tally.counts[self.tally.values < limit], new.tally.values < limit
        known, counts = self.tally.count(new.tally.values[below]) > 0, new.tally.counts[below]
        if copied:
            filled = min(2 * len(old) / (limit * 2**bits), 1)  # doubled, for twins by chance
            return bool(stats.binom.sf(known.sum() - 1, len(known), filled) < 1e-4)
        matches, rows = round(counts[known].sum()), round(counts.sum())
        return more_than_twins(old, matches, rows) or self.chance_if_apart(new) < 1e-4


@dataclass(frozen=True, eq=False)
class Printer:
    """Prints in [0, 1) from a row's rounded target and enough of its inputs to tell rows apart."""

    encoder: Encoder
    target: Target
    scaling: Scaling
    features: Array
    twin_chance: float
    bits: int
    limit: float

    @classmethod
    def of(cls, encoder: Encoder, target: Target, inputs: Inputs, y: Array, rows: int) -> Self:
        y = y.astype(float)
        scaling = Scaling.of(y, np.ones(len(y)))
        columns = [*inputs.encoded.compact[:20_000].T, scaling.standardise(y[:20_000])]
        counts = (np.unique(np.rint(_FINE * c), return_counts=True)[1] for c in columns)
        *ties, of_target = (float(np.sum((each / each.sum()) ** 2)) for each in counts)
        order = np.argsort(ties, kind="stable")
        chances = of_target * np.cumprod([1, *np.take(ties, order)])
        # Far more than would do if the columns were unrelated.
        enough = min(int(np.sum(chances > 1e-12 / rows)), len(order))
        chance, bits = float(chances[enough]), rows.bit_length() + _SPARE_BITS
        limit = needed_share(_KEPT, rows if chance * rows < 1 else 1 / chance)
        return cls(encoder, target, scaling, order[:enough], chance, bits, limit)

    def outcomes(self, y: Array, labelled: Mask) -> Array:
        z = np.clip(self.scaling.standardise(y.astype(float)), -1e12, 1e12)
        return np.where(labelled, np.rint(_FINE * z), -(2.0**60)).astype(np.int64).view(np.uint64)

    def _hashes(self, compact: Floats, start: Array) -> Array:
        total = start.astype(np.uint64)
        for j in self.features:
            total *= np.uint64(0x9E3779B97F4A7C15)
            total += np.fmax(np.rint(_FINE * compact[:, j]), -1e9).astype(np.int64).view(np.uint64)
        return scramble(total)

    def kept(self, compact: Floats, outcomes: Array) -> Kept:
        prints = (self._hashes(compact, outcomes) >> np.uint64(64 - self.bits)) / 2**self.bits
        prints = prints[prints < self.limit]
        return Kept(Tally.of(prints, np.ones(len(prints))), self.limit)

    def digests(self, table: Table, outcomes: Array) -> Array:
        """Sums, which wrap around: of some rows' inputs and of all targets, each with its place,
        and of the targets in any order. Then the `_echoes`."""
        some, each = table.take(table.places % _STRIDE == 0), scramble(outcomes + np.uint64(1))
        inputs = self._hashes(self.encoder.encode(some).compact, some.places)
        in_order = scramble(each + table.places.astype(np.uint64))
        sums = np.array([inputs.sum(), in_order.sum(), each.sum()], np.uint64)
        return np.append(sums, self._echoes(table.take(table.places < _ECHOED)))

    def _echoes(self, top: Table) -> Array:
        """Sums of the first rows' numbers, signed by place. Rounding barely moves them."""
        sums = np.zeros(_ECHOES, np.int64)
        if len(top):
            encoded = self.encoder.encode(top)
            z = np.nan_to_num(encoded.compact[:, ~encoded.categorical]).clip(-3, 3)
            draws = scramble(top.places.astype(np.uint64) + np.uint64(1))[:, None]
            draws = np.add(draws, np.arange(z.shape[1], dtype=np.uint64))
            draws = scramble(draws) >> np.uint64(32)
            signed = np.rint(_FINE * z) * np.where(draws & 1, 1, -1)
            np.add.at(sums, (draws >> 1) % _ECHOES, signed.astype(np.int64))
        return sums.view(np.uint64)
