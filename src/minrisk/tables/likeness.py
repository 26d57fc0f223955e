"""Whether a row near the top of a file is like the rows below it, or like their names."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Mask
from minrisk.tables.cells import MARKERS, WORDS
from minrisk.tables.dates import Dates
from minrisk.tables.numbers import Readings

_BLANK, _TEXT, _NUMBER, _DATE = range(4)
_COLUMNS = 200  # that are looked at
_ABSENT = {"", *MARKERS, *WORDS}
_YEARS = 1700, 2200


@dataclass(frozen=True)
class FirstRows:
    """The rows that aren't blank. Each is judged by its index, against those after it."""

    rows: list[list[str]]

    def are_names(self, index: int, apart: bool = False) -> bool:
        """Whether the row has words over numbers or dates, or numbers that label the columns.

        With text alone, it must be new to two columns of categories, or to one if set `apart`.
        """
        if index + 1 >= len(self.rows):
            return False
        (alike, unlike), new = self._compared(index), self._new(index).sum()
        if (recurring := self._recurring(index).sum()) and recurring >= unlike.sum() + new:
            return False
        if (numbers := self._kinds[index] == _NUMBER).any() and self._are_labels(index, numbers):
            return True
        return not alike.any() and bool(unlike.any() or new + apart > 1)

    def fits(self, index: int, start: int) -> bool:
        """Whether the row has numbers, dates and categories as those from `start` on do."""
        usual, own = self._usual(start), self._kinds[index]
        alike = np.all((usual == own) | (usual == _BLANK) | (own == _BLANK))
        return bool(alike and np.any(own >= _NUMBER) and not self._new(index).any())

    def signs_of_data(self, index: int) -> int:
        """0 if the row may well be names, 1 if it may as well be data, and more if it is."""
        if index + 1 >= len(self.rows):
            return 0
        recurring = self._recurring(index)
        if not (recurring.any() or any(map(_has_digit, self._texts[index]))):
            return 0
        alike, unlike = self._compared(index)
        if unlike.sum() * 10 > alike.sum():  # a row of data may have a stray word
            return 0
        again = int(recurring.sum()) if recurring.sum() >= self._new(index).sum() else 0
        if not alike.any():
            return again
        numbers = alike & (self._kinds[index] == _NUMBER)
        if again or (alike & ~numbers).any():
            return 2
        if self._are_labels(index, self._kinds[index] == _NUMBER):
            return 0
        return 1 if 2 * self._far_out(index, numbers).sum() > numbers.sum() else 2

    @cached_property
    def _texts(self) -> list[list[str]]:
        columns = zip_longest(*(row[:_COLUMNS] for row in self.rows), fillvalue="")
        return [[cell.strip() for cell in row] for row in zip(*columns, strict=True)]

    @cached_property
    def _parsed(self) -> tuple[Ints, Floats]:
        """Each cell's kind, and its value if it is a number."""
        places: dict[str, int] = {}
        codes = np.array([[places.setdefault(c, len(places)) for c in row] for row in self._texts])
        texts = pl.Series(list(places), dtype=pl.String)
        values = Readings.of(texts).values(None)
        kinds = np.where(np.isfinite(values), _NUMBER, _TEXT)
        words = np.flatnonzero((kinds == _TEXT) & texts.str.contains(r"\d").to_numpy())
        kinds[words[Dates.of(texts.gather(words)).readable]] = _DATE
        kinds[[text.lower() in _ABSENT for text in places]] = _BLANK
        return kinds[codes], np.where(kinds == _NUMBER, values, np.nan)[codes]

    @property
    def _kinds(self) -> Ints:
        return self._parsed[0]

    def _usual(self, start: int) -> Ints:
        """The kind of each column from this row on: text, unless nearly all cells are of one."""
        below = self._kinds[start:]
        present = np.sum(below != _BLANK, axis=0)
        usual = np.full(below.shape[1], _TEXT)
        for kind in _NUMBER, _DATE:
            usual[np.sum(below == kind, axis=0) >= 0.9 * present] = kind
        return np.where(present > 0, usual, _BLANK)

    def _compared(self, index: int) -> tuple[Mask, Mask]:
        """Where the row has its column's kind of number or date, and where it has another kind."""
        usual, own = self._usual(index + 1), self._kinds[index]
        wordy = np.all(self._kinds[index + 1 :] <= _TEXT, axis=0) & (usual == _TEXT)
        judged = (usual >= _NUMBER) & (own != _BLANK) | wordy & (own >= _NUMBER)
        return judged & (own == usual), judged & (own != usual)

    def _recurring(self, index: int) -> Mask:
        """The row's words that come again in their columns, other than in a copy of the row."""
        own = self._texts[index]
        below = [row for row in self._texts[index + 1 :] if row != own or len(own) == 1]
        again = np.zeros(len(own), bool)
        for place, cells in enumerate(zip(*below, strict=True)):
            again[place] = own[place] in cells and own[place].lower() not in _ABSENT
        return again & (self._kinds[index] == _TEXT) if again.any() else again

    def _new(self, index: int) -> Mask:
        """The row's words that are new to a column in which few cells are seen only once."""
        counts = (Counter(cells) for cells in zip(*self._texts[index + 1 :], strict=True))
        rare = [
            cell not in each and 10 * (list(each.values()).count(1) + 1) <= each.total()
            for cell, each in zip(self._texts[index], counts, strict=True)
        ]
        return np.array(rare) & (self._usual(index + 1) == _TEXT) & (self._kinds[index] == _TEXT)

    @np.errstate(all="ignore")
    def _are_labels(self, index: int, chosen: Mask) -> bool:
        """Whether these numbers are years, or in an order that the rows below don't keep."""
        own, below = self._parsed[1][index, chosen], self._parsed[1][index + 1 :, chosen]
        present = below[~np.isnan(below)]
        if _are_years(own).all() and not (len(present) and _are_years(present).all()):
            return True
        if np.array_equal(own, np.arange(len(own))):  # as pandas numbers its columns
            return len(own) > 2 or bool(chosen.all()) or not np.all(below == own, axis=1).any()
        if len(steps := np.diff(own)) < 2:
            return False
        if not (np.all(steps > 0) or np.all(steps < 0)):
            return False
        others = np.diff(below) * np.sign(steps[0])
        if np.allclose(steps, steps[0]):
            return not (np.isclose(others, others[:, :1]) & (others > 0)).all(axis=1).any()
        # Five values fall in order once in 60 rows.
        return len(own) > 4 and not np.all(others > 0, axis=1).any()

    def _far_out(self, index: int, chosen: Mask) -> Mask:
        """Which of these numbers lie outside their columns' ranges by more than those are wide."""
        own, below = self._parsed[1][index, chosen], self._parsed[1][index + 1 :, chosen]
        low, high = np.nanmin(below, axis=0) / 4, np.nanmax(below, axis=0) / 4  # not to overflow
        return (own / 4 < 2 * low - high) | (own / 4 > 2 * high - low)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _are_years(values: Floats) -> Mask:
    return (values % 1 == 0) & (values >= _YEARS[0]) & (values <= _YEARS[1])
