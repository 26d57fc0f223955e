"""Some rows of a source, with any columns added to them."""

import difflib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_key, truths
from minrisk.tables.cells import Cells, Parsed, written
from minrisk.tables.classes import Labels, read_labels
from minrisk.tables.frames import stacked, to_native, to_series
from minrisk.tables.names import INDEX_LEVEL, name_key
from minrisk.tables.numbers import typed
from minrisk.tables.source import Source


@dataclass(frozen=True, eq=False)
class Table:
    """Made by `read_table`. `rows` are positions in `source`."""

    source: Source
    rows: Ints
    added: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Source) -> "Table":
        return cls(source, np.arange(len(source.frame)))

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
        if self.added:
            return replace(self.source, frame=self.source.frame.drop(self.added)).decimal
        return self.source.decimal

    @cached_property
    def _is_whole(self) -> bool:
        return len(self) == len(self.source.frame) and bool(np.all(np.diff(self.rows) == 1))

    def take(self, rows: ArrayLike | slice) -> "Table":
        """The rows at these positions, or under this mask."""
        return replace(self, rows=self.rows[rows])  # type: ignore[index]

    @property
    def places(self) -> Ints:
        """Each row's position in the whole table, of which the source may be a part."""
        return self.source.place(self.rows)

    def block(self, start: int, stop: int) -> "Table":
        """A run of the rows, with a source of their own that holds no others."""
        source, rows = self.source, self.rows[start:stop]
        run = len(rows) > 0 and bool(np.all(np.diff(rows) == 1))
        own = replace(
            source,
            frame=source.frame.slice(int(rows[0]), len(rows)) if run else source.frame[rows],
            lines=None if source.lines is None else source.lines[rows],
            places=int(source.place(rows[0]))
            if run and isinstance(source.places, int)
            else source.place(rows),
            native=None,
        )
        return replace(Table.of(own), added=self.added)

    def locate(self, row: int) -> str:
        return self.source.locate(int(self.rows[row]))

    def require(self, name: str) -> None:
        if self.source.frame.get_column(name, default=None) is None:
            raise self._lacks(name)

    def _lacks(self, name: str) -> InputError:
        parts = [part.strip() for part in name.split(",") if part.strip()]
        if "," in name and any(map(self.match, parts)):
            return InputError(
                f"no column {listing([name])}; give several names with spaces between them and no "
                "commas, or in Python as a list"
            )
        return InputError(f"{no_such('column', name, self.names)}{self._elsewhere(name)}")

    def _elsewhere(self, name: str) -> str:
        """Advice, if a missing column may lie in a part of the file that wasn't taken for names."""
        source = self.source
        if source.is_text and source.lines is not None and source.file is None:
            for line, cells in zip(source.lines, source.frame.head(10).rows(), strict=False):
                if name_key(name) in (name_key(str(cell)) for cell in cells):
                    return f"; if line {line}, which has it, is the header, pass --header {line}"
        unchosen = source.sheets > 1 and source.options.sheet is None
        return "; if it is on another sheet, see --sheet" if unchosen else ""

    def match(self, name: str) -> str | None:
        """This table's spelling of a name, if just one differs by no more than case and spaces."""
        if self.source.frame.get_column(name, default=None) is not None:
            return name
        matches = self.source.spellings.get(name_key(name), [])
        if len(matches) > 1:
            matches = [each for each in matches if tidy(each) == tidy(name)]
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str) -> str:
        """As `match`, for a column that must be there."""
        if (found := self.match(name)) is None:
            raise self._lacks(name)
        return found

    def require_apart(self, names: Sequence[str]) -> None:
        """Name all of these columns that are missing, in one message."""
        if absent := self.absent(names):
            raise self.lacking(absent, names)

    def absent(self, names: Sequence[str]) -> list[str]:
        """One column must not stand in for two whose names differ only in case."""
        found = {name: self.match(name) for name in names}
        counts = Counter(found.values())
        return [n for n, own in found.items() if own is None or (counts[own] > 1 and own != n)]

    def lacking(self, absent: Sequence[str], wanted: Sequence[str]) -> InputError:
        """The error for the `absent` ones among the `wanted` columns."""
        if len(absent) == 1:
            return self._lacks(absent[0])
        taken = set(map(self.match, wanted))
        spare = {name.casefold(): name for name in self.names if name not in taken}
        near = (difflib.get_close_matches(name.casefold(), spare, 1) for name in absent[:12])
        nearest = dict.fromkeys(spare[key] for keys in near for key in keys)
        hint = f"nearest: {listing(nearest, 12)}" if nearest else f"it has {listing(self.names)}"
        return InputError(
            f"the table has no column {listing(absent[:-1], len(absent))} or "
            f"{listing(absent[-1:])}; {hint}{self._elsewhere(absent[0])}"
        )

    def is_index(self, name: str) -> bool:
        """Whether the column labels the rows. It may show groups or time, but is no input."""
        return name in self.source.levels or bool(INDEX_LEVEL.fullmatch(name))

    def series(self, name: str) -> pl.Series:
        self.require(name)
        series = self.source.frame[name]
        return series if self._is_whole else series.gather(self.rows)

    def texts(self, name: str) -> list[str]:
        """The cells as written, with "" for an empty one."""
        return written(self.series(name)).fill_null("").to_list()

    def numbers(self, name: str) -> Floats:
        """A column that must hold numbers, with NaN for missing, or else true (1) and false (0)."""
        self.require(name)
        parsed = self.source.numbers(name)[0]
        if parsed.unreadable.any():
            parsed = _with_truths(parsed, Cells.of(self.source.frame[name]))
        parsed = self.select(parsed)
        self.refuse(name, parsed.unreadable, "is not a number")
        self.refuse(name, np.isinf(parsed.values), "is infinite")
        return parsed.values

    def labels(self, name: str) -> Labels:
        self.require(name)
        return read_labels(self.source, name, self.rows)

    def select(self, parsed: Parsed) -> Parsed:
        """This table's rows of a column parsed from the whole source."""
        if self._is_whole:
            return parsed
        strays = parsed.unreadable[self.rows] if parsed.unreadable.any() else None
        strays = np.zeros(len(self), bool) if strays is None else strays
        return Parsed(parsed.values.take(self.rows), strays, parsed.timed)

    def refuse(self, name: str, bad: Mask, fault: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            cell = listing(self.take([row]).texts(name))
            raise InputError(f"column {listing([name])}, {self.locate(row)}: {cell} {fault}")

    def extended(self, new: Mapping[str, ArrayLike], spelled: Iterable[str] = ()) -> "Table":
        """Append columns. A name that is taken gets the prefix `minrisk_` until it is free.

        The text in the columns `spelled` will stay text, though it looks like numbers.
        """
        source, added = self.source, list(self.added)
        frame = source.frame if self._is_whole else source.frame[self.rows]
        for wanted, values in new.items():
            name = wanted
            while name in frame.columns or (name != wanted and name in new):
                name = "minrisk_" + name
            frame = frame.hstack([to_series(name, values)])
            added.append(name)
        source = replace(
            source,
            frame=frame,
            options=source.options
            if self._is_whole
            else replace(source.options, decimal=self.decimal),
            lines=None if source.lines is None else source.lines[self.rows],
            places=self.places,
            categorical=source.categorical.union(filter(None, map(self.match, spelled))),
            native=None if source.native is None else to_native(source.native, self.rows, []),
        )
        return Table(source, np.arange(len(self)), tuple(added))

    def with_columns(self, columns: Sequence[pl.Series]) -> "Table":
        """These rows with other cells in some of their columns."""
        frame = self.source.frame[self.rows].with_columns(columns)
        return Table.of(
            replace(self.source, frame=frame, lines=None, places=self.places, native=None)
        )

    def beside(self, columns: Mapping[str, ArrayLike]) -> Any:
        """New columns for these rows, on their own, as a table of the caller's kind."""
        new = [to_series(name, values) for name, values in columns.items()]
        if (native := self.source.native) is None:
            return pl.DataFrame(new)
        if nw.dependencies.is_pandas_dataframe(native):
            return to_native(native.iloc[:, :0], self.rows, new)
        made = {series.name: series.to_numpy() for series in new}
        return nw.from_dict(made, backend=nw.get_native_namespace(native)).to_native()

    def to_polars(self) -> pl.DataFrame:
        """The table with a text file's plainly numeric columns typed as numbers."""
        frame = self.source.frame
        if self.source.is_text:
            decimal = self.decimal or ("," if self.source.separator == ";" else ".")
            kept = self.source.categorical.union(self.added)
            frame = pl.DataFrame([s if s.name in kept else typed(s, decimal) for s in frame])
        return frame[self.rows]

    def native(self) -> Any:
        """A table of the caller's kind; Polars for a file or a dict."""
        if self.source.native is None:
            return self.to_polars()
        return to_native(self.source.native, self.rows, [self.series(n) for n in self.added])


def _with_truths(parsed: Parsed, cells: Cells) -> Parsed:
    """A column with true and false read as 1 and 0, unless it holds other numbers."""
    numbers = ~np.isnan(parsed.values)
    if not np.isin(parsed.values[numbers], (0, 1)).all():
        return parsed
    keys = [label_key(text) for text in cells.texts]
    known = truths({keys[code] for code in np.unique(cells.codes[numbers | parsed.unreadable])})
    values = np.array([float(known.get(key, "nan")) for key in keys])[cells.codes]
    return Parsed(np.fmax(parsed.values, values), parsed.unreadable & np.isnan(values))


def joined(tables: Sequence[Table]) -> Table:
    """Whole blocks of one table, end to end."""
    sources = [table.source for table in tables]
    if len(tables) == 1:
        return tables[0]
    one_file = all(s.lines is not None and s.file == sources[0].file for s in sources)
    whole = replace(
        sources[0],
        frame=stacked([source.frame for source in sources]),
        lines=np.concatenate([s.lines for s in sources]) if one_file else None,
        is_text=any(source.is_text for source in sources),
        places=np.concatenate([table.places for table in tables]),
    )
    return replace(Table.of(whole), added=tables[0].added)


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()
