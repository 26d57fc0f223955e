"""What each fold is fitted on, from the statistics of the other folds."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from minrisk.selection.folds import Fold


def all_but_each(parts: Sequence[Any]) -> list[Any]:
    """For each of two or more parts, the merge of the others, in about 3 merges a part.

    Subtracting a part from the whole would take fewer, and lose digits.
    """
    before = list(accumulate(parts[:-1], lambda total, part: total.merge(part)))
    after = list(accumulate(parts[:0:-1], lambda total, part: part.merge(total)))[::-1]
    middle = [first.merge(last) for first, last in zip(before[:-1], after[1:], strict=True)]
    return [after[0], *middle, before[-1]]


def is_partition(folds: Sequence[Fold], rows: int) -> bool:
    """Whether every row is scored once, and each fold is fitted on just the other folds."""

    def once(*parts: Any) -> bool:
        return bool(np.all(np.bincount(np.concatenate(parts), minlength=rows) == 1))

    return len(folds) > 1 and once(*(test for _, test in folds)) and all(once(*f) for f in folds)
