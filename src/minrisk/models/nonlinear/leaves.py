"""The leaves that one row reaches in LightGBM's trees, found without LightGBM.

Every leaf of every tree is a bit of one long integer. A cell rules out the leaves on the far side
of each split on its column, so the bits that all of a row's cells leave are the leaves that it
reaches, one in each tree. The idea is QuickScorer's (Lucchese and others, 2015).
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats

_MOST_LEAVES = 20_000  # the tables take up to the square of this in bits, and time to match
_CATEGORICAL, _MISSING_LEFT, _ZERO_MISSING, _NAN_MISSING = 1, 2, 4, 8  # in a `decision_type`


class Split(NamedTuple):
    """Its `rule` is a threshold, or a bit for each category that goes left."""

    kind: int
    rule: float | int
    left: int
    right: int


Cuts = tuple[int, list[float], list[int], int]
"""A column, its edges, the leaves that are open between each two, and those open to a gap."""


@dataclass(frozen=True, eq=False)
class Leaves:
    cuts: list[Cuts]
    values: Floats
    outputs: int
    columns: int

    @classmethod
    def of(cls, text: str) -> Self | None:
        """From LightGBM's text format. None for trees that are better left to it."""
        header, *trees = map(_fields, text.partition("end of trees")[0].split("\nTree="))
        if sum(int(tree["num_leaves"]) for tree in trees) > _MOST_LEAVES:
            return None
        values: list[float] = []
        splits: dict[int, list[Split]] = defaultdict(list)
        for tree in trees:
            for column, split in _splits(tree, len(values)):
                splits[column].append(split)
            values += map(float, tree["leaf_value"].split())
        if any(split.kind & _ZERO_MISSING for own in splits.values() for split in own):
            return None
        cuts = [_cuts(column, own, (1 << len(values)) - 1) for column, own in splits.items()]
        sizes = int(header["num_tree_per_iteration"]), int(header["max_feature_idx"]) + 1
        return cls(cuts, np.array(values), *sizes)

    def moved(self, columns: Iterable[int], edges: Callable[[int, Floats], Floats]) -> Self:
        """For inputs in other units, which give each of these `columns` other `edges`."""
        own = set(columns)
        cuts = [
            (j, edges(j, np.array(old)).tolist() if j in own else old, open_, missing)
            for j, old, open_, missing in self.cuts
        ]
        return replace(self, cuts=cuts)

    def __call__(self, X: Floats) -> Floats:
        if X.shape[1] != self.columns:
            raise ValueError(f"the trees take {self.columns} columns, not {X.shape[1]}")
        each = list(map(self._sums, X.tolist()))
        return each[0] if len(each) == 1 else np.concatenate(each)

    def _sums(self, row: list[float]) -> Floats:
        """Added in LightGBM's order, so that the two agree to the last bit."""
        count = len(self.values)
        reached = (1 << count) - 1
        for column, edges, open_, missing in self.cuts:
            cell = row[column]
            reached &= open_[bisect_left(edges, cell)] if cell == cell else missing
        packed = np.frombuffer(reached.to_bytes(count // 8 + 1, "little"), np.uint8)
        found = self.values[np.unpackbits(packed, count=count, bitorder="little").view(bool)]
        return np.add.accumulate(found.reshape(-1, self.outputs))[-1:]


def _fields(block: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w+)=(.*)", block, re.MULTILINE))


def _splits(tree: dict[str, str], first: int) -> list[tuple[int, Split]]:
    """Each split with its column. The tree's leaves are the bits from `first` on."""
    names = "split_feature", "decision_type", "left_child", "right_child"
    columns, kinds, lefts, rights, ends, words = (
        list(map(int, tree.get(name, "").split()))
        for name in (*names, "cat_boundaries", "cat_threshold")
    )
    rules: list[float | int] = list(map(float, tree["threshold"].split()))
    # A child is a later split, or ~k for the leaf k, which as an index counts from the end.
    under = [0] * len(columns) + [1 << k for k in range(first + len(columns), first - 1, -1)]
    found = []
    for k in reversed(range(len(columns))):
        left, right, rule = under[lefts[k]], under[rights[k]], rules[k]
        under[k] = left | right
        if kinds[k] & _CATEGORICAL:
            own = words[ends[int(rule)] : ends[int(rule) + 1]]
            rule = sum(word << 32 * place for place, word in enumerate(own))
        found.append((columns[k], Split(kinds[k], rule, left, right)))
    return found


def _cuts(column: int, splits: list[Split], every: int) -> Cuts:
    lefts: dict[float, int] = defaultdict(int)
    rights: dict[float, int] = defaultdict(int)
    for split in splits:
        lefts[split.rule] |= split.left
        rights[split.rule] |= split.right
    rules = sorted(lefts)
    if splits[0].kind & _CATEGORICAL:
        codes = range(int(rules[-1]).bit_length())
        other = every ^ reduce(or_, lefts.values())
        closed = [
            reduce(or_, ((rights if int(rule) >> code & 1 else lefts)[rule] for rule in rules))
            for code in codes
        ]
        # LightGBM rounds a code towards 0.
        edges = [-1.0, *np.nextafter(np.add(codes, 1), 0).tolist()]
        return column, edges, [other, *(every ^ each for each in closed), other], other
    passed = accumulate((lefts[rule] for rule in rules), or_, initial=0)
    ahead = list(accumulate((rights[rule] for rule in reversed(rules)), or_, initial=0))
    open_ = [every ^ (a | b) for a, b in zip(passed, reversed(ahead), strict=True)]
    missing = reduce(or_, (s.right if _missing_goes_left(s) else s.left for s in splits))
    return column, rules, open_, every ^ missing


def _missing_goes_left(split: Split) -> bool:
    """A split that learned from no missing cell takes one for 0."""
    return bool(split.kind & _MISSING_LEFT) if split.kind & _NAN_MISSING else split.rule >= 0
