"""Some rows of a source, with any columns added to them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.tables.cells import Parsed, as_text
from minrisk.tables.classes import Labels, read_labels
from minrisk.tables.frames import to_native, to_series
from minrisk.tables.numbers import typed
from minrisk.tables.source import Source


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table`. `rows` are positions in `source`."""

    source: Source
    rows: Ints
    added: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def names(self) -> list[str]:
        return self.source.frame.columns

    @property
    def notes(self) -> list[str]:
        return list(self.source.notes)

    @property
    def decimal(self) -> str | None:
        """The decimal mark of the table's text, or None if nothing shows it."""
        return self.source.decimal

    def take(self, rows: ArrayLike | slice) -> "Table":
        """The rows at these positions, or under this mask."""
        return replace(self, rows=self.rows[rows])  # type: ignore[index]

    def locate(self, row: int) -> str:
        return self.source.locate(int(self.rows[row]))

    def require(self, name: str) -> None:
        if self.source.frame.get_column(name, default=None) is None:
            raise no_such("column", name, self.names)

    def find(self, name: str) -> str:
        """This table's spelling of a stored name: a file's names are trimmed, a frame's aren't."""
        if self.source.frame.get_column(name, default=None) is not None:
            return name
        matches = [each for each in self.names if tidy(each) == tidy(name)]
        if len(matches) != 1:
            raise no_such("column", name, self.names)
        return matches[0]

    def series(self, name: str) -> pl.Series:
        self.require(name)
        return self.source.frame[name].gather(self.rows)

    def texts(self, name: str) -> list[str]:
        """The cells as written, with "" for an empty one."""
        return as_text(self.series(name)).fill_null("").to_list()

    def numbers(self, name: str) -> Floats:
        """A column that must hold numbers, with NaN for missing. True is 1 and false is 0."""
        self.require(name)
        parsed = self.select(self.source.numbers(name)[0])
        if parsed.unreadable.any():
            words = as_text(self.series(name)).str.strip_chars().str.to_lowercase()
            truth = words.replace_strict({"true": 1.0, "false": 0.0}, default=None).to_numpy()
            self.refuse(name, parsed.unreadable & np.isnan(truth), "is not a number")
            parsed = Parsed(np.fmax(parsed.values, truth), parsed.unreadable)
        self.refuse(name, np.isinf(parsed.values), "is infinite")
        return parsed.values

    def labels(self, name: str) -> Labels:
        self.require(name)
        return read_labels(self.source, name, self.rows)

    def select(self, parsed: Parsed) -> Parsed:
        """This table's rows of a column parsed from the whole source."""
        return Parsed(parsed.values[self.rows], parsed.unreadable[self.rows])

    def refuse(self, name: str, bad: Mask, fault: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            cell = listing(self.take([row]).texts(name))
            raise InputError(f"column {listing([name])}, {self.locate(row)}: {cell} {fault}")

    def extended(self, new: Mapping[str, ArrayLike]) -> "Table":
        """Append columns. A name that is taken gets the prefix `minrisk_` until it is free."""
        source, added = self.source, list(self.added)
        frame = source.frame[self.rows]
        for wanted, values in new.items():
            name = wanted
            while name in frame.columns or (name != wanted and name in new):
                name = "minrisk_" + name
            frame = frame.hstack([to_series(name, values)])
            added.append(name)
        source = replace(
            source,
            frame=frame,
            options=replace(source.options, decimal=self.decimal),
            lines=None if source.lines is None else source.lines[self.rows],
            native=None if source.native is None else to_native(source.native, self.rows, []),
        )
        return Table(source, np.arange(len(self)), tuple(added))

    def to_polars(self) -> pl.DataFrame:
        """The table with a text file's plainly numeric columns typed as numbers."""
        frame = self.source.frame
        if self.source.is_text:
            decimal = self.decimal or ("," if self.source.separator == ";" else ".")
            frame = pl.DataFrame([s if s.name in self.added else typed(s, decimal) for s in frame])
        return frame[self.rows]

    def native(self) -> Any:
        """A table of the caller's kind; Polars for a file or a dict."""
        if self.source.native is None:
            return self.to_polars()
        return to_native(self.source.native, self.rows, [self.series(n) for n in self.added])


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()
