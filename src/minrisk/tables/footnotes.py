"""Lines of text under a table, which are no rows of it."""

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.tables.cells import MARKERS, WORDS
from minrisk.tables.numbers import are_numbers

_MOST = 50  # lines; a longer run of rows with one cell is a part of the table
_NAME = 5  # words; longer cells are prose, in which any mark may turn up
# What a note has, and what no cell above it may have if that differs.
_MARKS = (
    (r"\p{L}{4}|\p{Lo}{2}", r"\p{L}{2}"),  # a word under numbers
    (r"^\D*\p{L}{4}\D*$", r"^\D*$"),  # a word under codes
    (r"^[^\p{L}\p{N}].*\p{L}", ""),  # * provisional
    (r"\p{L}(\uff1a|: |:$)", ""),  # Source: ours
)


def footnotes(tail: pl.DataFrame, lines: Ints) -> int:
    """How many of a table's last rows are footnotes.

    A row may be empty but for its name, so one cell alone is not enough: it must also be set
    apart by a blank line, or be unlike the cells above it.
    """
    if sum(bool(cell.strip()) for cell in tail.row(-1)) != 1:
        return 0
    tail = tail.select(pl.all().str.strip_chars())
    filled = tail.select(pl.all() != "").to_numpy()
    end = 1 + int(np.flatnonzero(filled.sum(1) > 1).max(initial=-1))
    if not end or len(tail) - end > _MOST:
        return 0
    gaps = np.diff(lines) > 1
    count, new, wordy = 0, True, len(tail) - end > 1 and tail.width > 2
    for row in reversed(range(end, len(tail))):
        column = tail.to_series(int(filled[row].argmax()))
        cell, above = column[row], column[:end].filter(column[:end] != "")
        if cell in column[:row] or cell.lower() in MARKERS | WORDS or 2 * len(above) < end:
            return count
        words, usual = len(cell.split()), above.str.count_matches(r"\S+").to_numpy().max()
        apart = gaps[row - 1] and not gaps[: end - 1].any() and not _same_form(cell, above)
        if apart or words > 2 * usual or (usual <= _NAME and _has_new_mark(cell, above)):
            count = len(tail) - row
        new &= 2 * above.n_unique() <= len(above)  # to a column of categories
        wordy &= words > (1 if new else usual)
    # Weaker signs count where every line shows them.
    return len(tail) - end if wordy or (count and new) else count


def _same_form(cell: str, above: pl.Series) -> bool:
    """Whether it is a number, or a code that differs from one above only in its digits."""
    forms = above.str.replace_all(r"\d+", "0")
    return (
        bool(are_numbers([cell])[0]) or pl.Series([cell]).str.replace_all(r"\d+", "0")[0] in forms
    )


def _has_new_mark(cell: str, above: pl.Series) -> bool:
    return any(
        pl.Series([cell]).str.contains(mark)[0] and not above.str.contains(unless or mark).any()
        for mark, unless in _MARKS
    )
