"""The columns that are measurements, and why the others are left out."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.tables import Column, Table, infer_column, infer_schema
from minrisk.tables.schema import RARE
from minrisk.tables.values import quantities
from minrisk.words import counted

log = logging.getLogger("minrisk")

TEXT, FEW, HEAPED = "text", "few distinct values", "mostly one value"
_KINDS = {
    "category": TEXT,
    "date": "dates",
    "identifier": "identifiers",
    "text": "free text",
    "empty": "empty",
}
_FEW_VALUES, _LEAST_ROWS = 6, 5


@dataclass(frozen=True)
class Measurements:
    columns: tuple[Column, ...]
    left_out: dict[str, str]

    @classmethod
    def of(cls, table: Table, ignore: Sequence[str], keep: Sequence[str], heaps: bool) -> Self:
        """Choose the table's columns of measurements.

        Codes, and unless `heaps` columns that are mostly one value, are a last resort: a Gaussian
        gains more from settling on one such value than from any real group.
        """
        for name in (*ignore, *keep):
            table.require(name)
        if both := [name for name in keep if name in ignore]:
            raise InputError(f"{listing(both)} can't be both kept and left out")
        if len(table) < _LEAST_ROWS:
            raise InputError(f"at least {_LEAST_ROWS} rows are needed; there are {len(table)}")
        schema = infer_schema(table, [name for name in table.names if name not in ignore])
        why, columns = dict.fromkeys(ignore, "as asked"), []
        for column in schema.columns:
            column = infer_column(table, column.name) if column.name in keep else column
            reason = _KINDS.get(column.kind) or _reason_to_leave_out(
                quantities(table, column).values, heaps
            )
            if column.name in keep and reason not in ("", FEW, HEAPED):
                raise InputError(f"can't keep column {listing([column.name])}: {reason}")
            why[column.name] = "" if column.name in keep else reason
            columns.append(column)
        if all(why.values()):
            why = {name: "" if reason in (FEW, HEAPED) else reason for name, reason in why.items()}
            if not all(why.values()):
                log.warning("every column of numbers has few values, or mostly one; all are used")
        used = tuple(column for column in columns if not why[column.name])
        found = cls(used, {name: why[name] for name in table.names if why[name]})
        if not used:
            raise InputError(f"no column of numbers can be used; left out: {found.reasons}")
        if np.sum(~np.isnan(found._values(table)).all(axis=1)) < _LEAST_ROWS:
            raise InputError(f"at least {_LEAST_ROWS} rows with numbers are needed")
        return found

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def categories(self) -> list[str]:
        """The columns left out that can still describe groups of rows."""
        return [name for name, why in self.left_out.items() if why in (TEXT, FEW)]

    @property
    def reasons(self) -> str:
        groups: dict[str, list[str]] = {}
        for name, why in self.left_out.items():
            groups.setdefault(why, []).append(name)
        return "; ".join(f"{listing(names, 12)} ({why})" for why, names in groups.items())

    def _values(self, table: Table) -> Floats:
        return np.column_stack([quantities(table, column).values for column in self.columns])

    def read(self, table: Table) -> Floats:
        """Rows by columns, in their own units, with NaN for missing."""
        values = self._values(table)
        for name, column in zip(self.names, values.T, strict=True):
            table.refuse(table.find(name), np.abs(column) > 1e100, "is too large")
        return values

    def note_gaps(self, table: Table, values: Floats) -> None:
        for column in self.columns:
            if (odd := quantities(table, column).unreadable).any():
                cells, first = counted(odd.sum(), "cell"), table.locate(int(odd.argmax()))
                message = "column %s: %s with no number, read as missing (first on %s)"
                log.info(message, listing([column.name]), cells, first)
        if (empty := np.isnan(values).all(axis=1)).any():
            rows, first = counted(empty.sum(), "row"), table.locate(int(empty.argmax()))
            message = "%s with no measurement (first on %s): placed as an average row would be"
            log.info(message, rows, first)


def _reason_to_leave_out(values: Floats, heaps: bool) -> str:
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if counts.sum() < RARE:
        return "nearly empty"
    if len(counts) == 1:
        return "constant"
    if len(counts) <= min(_FEW_VALUES, counts.sum() / 3):
        return FEW
    return HEAPED if not heaps and counts.max() > counts.sum() / 2 else ""


def names(columns: str | Iterable[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)
