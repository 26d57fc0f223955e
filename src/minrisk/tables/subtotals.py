"""Rows among the data that sum up a group of others, in whatever language they are labelled."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Mask
from minrisk.tables.numbers import Readings, are_numbers

_LAST = 4  # rows that hold the last subtotal, with any wider totals below it
_LABELS = 8  # columns from the left that may hold a total's label
_ROUNDING = 1e-3  # of a sum, since cells are often saved as they are shown
_DOUBT = 1e-4  # the most chance that sums this exact would agree by accident


@np.errstate(all="ignore")
def subtotals(frame: pl.DataFrame) -> Mask:
    """The rows that each close a group, down to the end of the table.

    They are found by what they share with one of the last rows: a blank, a label or a word of it.
    """
    found = np.zeros(len(frame), bool)
    if len(frame) < 4 or frame.width < 2:
        return found
    frame = frame.select(pl.all().str.strip_chars())
    last = frame.tail(_LAST).to_numpy()
    numbers = are_numbers(last.ravel().tolist()).reshape(last.shape)
    labels = [frame.to_series(int(j)) for j in np.flatnonzero(~numbers.all(0))[:_LABELS]]
    if not labels:
        return found
    blank = frame.select(pl.all() == "").to_numpy()
    values = _values(frame[:, np.flatnonzero(numbers.any(0)).tolist()])
    # The last group's sum is among the last rows.
    tops = (np.cumsum(values[:-k][::-1], 0) for k in range(1, _LAST + 1))
    ends = [_close(sums, values[-k]).any(0) for k, sums in enumerate(tops, 1)]
    values = values[:, np.any(ends, 0)]
    gaps = np.array((blank > np.roll(blank, 1, 0)).any(1))
    ways: list[tuple[int, Mask]] = []
    for column in labels:
        extends, changes = _steps(column)
        found |= _named_after_groups(extends & gaps, changes, blank)
        marks = _alike(column) if values.size else ()
        ways += filter(None, (_summing(marked, values, blank, gaps | extends) for marked in marks))
    # A mark that real rows have too is the last resort.
    return found | min(ways, key=lambda way: (way[0], -way[1].sum()))[1] if ways else found


def _values(frame: pl.DataFrame) -> Floats:
    """The columns as numbers, with 0 for none, and with each decimal mark where that matters."""
    if not frame.width:
        return np.zeros((1 + _LAST, 0))
    readings = Readings.of(pl.concat(frame.get_columns()))
    point, comma = (readings.values(mark).reshape(frame.width, -1) for mark in ".,")
    return np.nan_to_num(
        np.vstack([point, comma[(point < comma).any(1) | (point > comma).any(1)]]).T,
        posinf=0,
        neginf=0,
    )


def _close(sums: Floats, values: Floats) -> Mask:
    return np.abs(sums - values) <= _ROUNDING * np.abs(values)


def _alike(column: pl.Series) -> Iterator[Mask]:
    cells = set(column.tail(_LAST))
    words = [cell.split() for cell in cells if " " in cell]
    yield from ((column == cell).to_numpy() for cell in cells)
    yield from (column.str.starts_with(word).to_numpy() for word in {w[0] for w in words})
    yield from (column.str.ends_with(word).to_numpy() for word in {w[-1] for w in words})


def _summing(marked: Mask, values: Floats, blank: Mask, odd: Mask) -> tuple[int, Mask] | None:
    """If most marked rows sum the rows since the one before: how many don't, and the totals."""
    rows = np.flatnonzero(marked)
    starts = np.append(0, rows[:-1] + 1)
    rows, starts = rows[rows > starts], starts[rows > starts]
    if len(rows) < 2:
        return None
    ends = np.column_stack([starts, rows]).ravel()
    sums, terms = (np.add.reduceat(each, ends)[::2] for each in (values, 1 * (values != 0)))
    agree = _close(sums, values[rows])
    telling, wrong = agree & (terms > 1), (~agree).sum(0)
    telling[:, telling.sum(0) < np.maximum(wrong, 2)] = False
    # Groups that repeat, as in a designed experiment, count once.
    evidence = {
        (values[rows[k], j], values[rows[k] - 1, j], odd[rows[k]]) for k, j in np.argwhere(telling)
    }
    if len(evidence) < 2 or math.prod(_chance(total, own) for total, _, own in evidence) > _DOUBT:
        return None
    best = telling.sum(0).argmax()
    found, passed = _walk(marked, values[:, best], blank)
    misses = int(np.sum(marked & ~found))
    return (misses, found | passed) if found[rows[terms[:, best] > 1]].sum() >= 2 * misses else None


def _chance(total: float, odd: bool) -> float:
    """Small whole numbers add up by accident, and more easily in a row that is like any other."""
    return max(_ROUNDING, (total % 1 == 0) / max(abs(total), 1)) * (0.01 if odd else 1)


def _walk(marked: Mask, values: Floats, blank: Mask) -> tuple[Mask, Mask]:
    """The rows that sum a group or several, and the marked ones that no sum takes in.

    Any other marked row is data, such as a customer with `Total` in its name.
    """
    found, passed = np.zeros((2, len(marked)), bool)
    starts, sums = [0], []
    for row in np.flatnonzero(marked).tolist():
        if row < starts[-1]:
            continue
        fits = [a for a in starts[-_LAST:] if a < row and _close(values[a:row].sum(), values[row])]
        if not fits:
            starts.append(row + 1)
            continue
        passed[starts[0] : fits[0]] = marked[starts[0] : fits[0]]
        sums += [values[starts[0] : fits[0]][~marked[starts[0] : fits[0]]].sum(), values[row]]
        end = row + 1
        while (
            end < len(marked)
            and (marked[end] or end == len(marked) - 1 or (blank[end] > blank[row - 1]).any())
            and blank[end].sum() >= blank[row].sum()
            and _close(np.cumsum(sums[::-1]), values[end]).any()
        ):
            end += 1
        found[row:end], starts = True, [end]
    return found, passed


def _steps(column: pl.Series) -> tuple[Mask, Mask]:
    """Where a label extends the one above it, as `Lyon Total` does, and where it changes at all."""
    cell = pl.first().replace("", None).forward_fill()
    changes, holds = cell != cell.shift(), cell.str.contains(cell.shift(), literal=True)
    flags = column.to_frame().select(extends=changes & holds, changes=changes).fill_null(False)
    return flags["extends"].to_numpy(), flags["changes"].to_numpy()


def _named_after_groups(found: Mask, changes: Mask, blank: Mask) -> Mask:
    """Rows with gaps, such as `Lyon Average`, if every group ends in one. They need hold no sum."""
    if not found[-_LAST:].any():
        return np.zeros(len(found), bool)
    end = np.flatnonzero(found)[-1] + 1
    tiled = np.array_equal(changes[:end], (found | np.append(False, found[:-1]))[:end])
    found[end:] = (blank[end:] == blank[end - 1]).all(1)  # the same for the whole table
    return found & (tiled and found.sum() > 1 and 2 * found[:end].sum() < end)
