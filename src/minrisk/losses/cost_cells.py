"""The numbers in a cost file's cells, alone or within formulas, read by one convention."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing
from minrisk.tables.numbers import EUROS, Readings

# Names are matched so that the digits in them are passed over.
_PARTS = re.compile(r"\[[^\]]*\]|`[^`]*`|[^\W\d][\w.]*|(?P<digits>[0-9]+(?:[.,][0-9]+)+)")
_LISTS = re.compile(r"(?i)\b(min|max)\s*\(")
_THOUSANDS = re.compile(r"(^|,)[1-9][0-9]{0,2},[0-9]{3}(?![0-9])")


@dataclass(frozen=True)
class Style:
    """`marks` are the decimal marks that some number in the file can't be read without."""

    marks: frozenset[str]
    separator: str | None

    @classmethod
    def of(cls, cells: list[str], separator: str | None) -> Self:
        numbers = [
            match["digits"]
            for cell in cells
            for match in _PARTS.finditer(cell)
            if match["digits"] and not ("," in match[0] and _may_list(cell))
        ]
        return cls(frozenset(Readings.of(pl.Series(numbers, dtype=pl.String)).marks), separator)

    def plain(self, cell: str, typed: bool) -> str:
        """The cell with decimal points, and no thousands separators.

        Its column is `typed` if it held numbers, which were then written as text.
        """
        if typed and re.fullmatch(r"-?[0-9]+\.[0-9]+", cell):
            return cell  # a sheet's own number, however the sheet shows it
        return _PARTS.sub(lambda match: self._number(match) if match["digits"] else match[0], cell)

    def _number(self, match: re.Match[str]) -> str:
        digits, cell = match[0], match.string
        commas = self.marks == {","} or (self.separator == ";" and self.marks != {"."})
        dollars = cell[: match.start()].rstrip().endswith(("$", "£")) and not commas
        point = "." in digits and not re.search(EUROS, cell)
        if "," in digits and _may_list(cell) and not commas:
            if not _THOUSANDS.search(digits):
                return digits
            if not dollars:
                raise InputError(
                    f"{listing([digits])} may be one number or two; put a space after a comma "
                    "between values, and write numbers with no thousands separator"
                )
        readings = Readings.of(pl.Series([digits]))
        if not readings.readable[0]:
            raise InputError(f"{listing([digits])} is not a number")
        if not readings.ambiguous[0]:
            mark = "," if np.isnan(readings.point[0]) else "."
        elif len(self.marks) == 1:
            mark = min(self.marks)
        elif not self.marks and not commas and (dollars or point):
            mark = "."
        else:
            large = re.sub("[.,]", "", digits)
            small = digits.rstrip("0").rstrip(".,") if digits.endswith("0") else digits + "0"
            raise InputError(
                f"{listing([digits])} may have a decimal mark or a thousands separator; write "
                f"{large} or {small}, whichever is meant"
            )
        return digits.replace("." if mark == "," else ",", "").replace(",", ".")


def _may_list(cell: str) -> bool:
    """Whether a comma here may stand between the values of `min` or `max`."""
    return bool(_LISTS.search(cell)) and ";" not in cell
