"""A whole table as it arrived, and the conventions that its cells are written in."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import InputError, listing, no_such
from minrisk.labels import label_key
from minrisk.tables.cells import Cells, Parsed
from minrisk.tables.clocks import HOURS, STYLES, clock_style, seconds
from minrisk.tables.dates import LAST_YEAR, Dates
from minrisk.tables.folders import Glob
from minrisk.tables.names import name_key
from minrisk.tables.numbers import EUROS, ZERO, Readings


@dataclass(frozen=True)
class ReadOptions:
    """Answers to what a file leaves open. None leaves the question to the file."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    dayfirst: bool | None = None
    separator: str | None = None  # one character, or "tab"
    header: int | None = None  # the line that holds the column names, or 0 if none does
    skip: tuple[int, ...] | None = None  # lines to leave out
    totals: str | None = None  # "drop" or "keep" rows that look like totals
    missing: tuple[str, ...] | None = None  # the spellings of a missing label
    # Not in the repr, which a watch's stamps of its files are made from.
    query: str | None = field(default=None, repr=False)  # a database's rows, as a SELECT
    table: str | None = field(default=None, repr=False)  # or as a table's name
    corner: ClassVar[str | None] = None  # the first name, in a kind of file that always has one

    def __post_init__(self) -> None:
        for name, allowed in (("decimal", (".", ",")), ("totals", ("drop", "keep"))):
            if getattr(self, name) not in (None, *allowed):
                raise no_such(f"--{name}", getattr(self, name), allowed)
        if self.separator not in (None, "tab") and len(self.separator or "") != 1:
            raise InputError("--separator must be one character, or 'tab'")
        if self.query is not None and self.table is not None:
            raise InputError("give --query or --table, not both")
        if self.query is not None and (not self.query.strip() or "\0" in self.query):
            raise InputError("--query needs a SELECT statement")

    @property
    def markers(self) -> tuple[str, ...]:
        given = [self.missing] if isinstance(self.missing, str) else self.missing or ()
        return tuple(label_key(marker) for marker in given)


@dataclass(frozen=True, eq=False)
class Queried:
    """What writing needs to know of rows that came from a database. It holds no address."""

    driver: str
    declared: dict[str, str]  # each column's type there
    reads: frozenset[str]  # the keys of the tables that were read


@dataclass(frozen=True, eq=False)
class Source:
    """Conventions are settled on all rows, so that every subset reads a cell the same way."""

    frame: pl.DataFrame
    options: ReadOptions
    notes: tuple[str, ...] = ()
    lines: Ints | None = None  # each row's line in its file
    separator: str | None = None
    is_text: bool = False  # the cells came with no types
    path: Path | Glob | None = None
    native: Any = None  # the caller's own dataframe
    categorical: frozenset[str] = frozenset()  # columns that the caller typed as categories
    unit: str = "line"  # what `lines` counts
    file: str | None = None  # within a folder
    places: int | Ints = 0  # each row's position in a larger table, or just the first's
    column_marks: dict[str, str] | None = None  # in a part: the decimal marks of the table's top
    sheets: int = 1  # in the workbook that it came from
    levels: frozenset[str] = frozenset()  # the last columns, which are a pandas index
    numeric: frozenset[str] = frozenset()  # columns whose text was made from numbers
    queried: Queried | None = None
    header: int | None = None  # the line of the column names

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The columns' names, by what is left of them without case and outer spaces."""
        found: dict[str, list[str]] = {}
        for name in self.frame.columns:
            found.setdefault(name_key(name), []).append(name)
        return found

    def locate(self, row: int) -> str:
        if self.lines is None:
            return f"row {self.place(row) + 1}"
        return f"{self.unit} {self.lines[row]}" + (f" of {self.file!r}" if self.file else "")

    def place(self, rows: Any) -> Any:
        return self.places + rows if isinstance(self.places, int) else self.places[rows]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that the table's numbers show, those in `0,6*amount` included."""
        columns = [series for series in self.frame if series.dtype == pl.String]
        if not columns:
            return set()
        texts = pl.concat(columns).drop_nulls()
        texts = texts.filter(texts.str.contains(r"\d[.,]\d")).unique()
        formulas = texts.filter(texts.str.contains(r"[*/+]"))
        terms = formulas.str.extract_all(r"[^*/+ -]+").explode().drop_nulls()
        return Readings.of(texts.str.strip_chars()).marks or Readings.of(terms).marks

    @property
    def decimal(self) -> str | None:
        return self.options.decimal or (min(self.marks) if len(self.marks) == 1 else None)

    def numbers(
        self, name: str, usual: str | None = None, unit: str = ""
    ) -> tuple[Parsed, str | None]:
        """A column as numbers, and its decimal mark. `usual` is the mark it had when fitted."""
        key = (name, usual, unit)
        if key not in self._parsed:
            self._parsed[key] = parsed = self._numbers(*key)
            if parsed[1]:  # as an encoder fitted here will ask
                self._parsed[name, parsed[1], unit] = parsed
        return self._parsed[key]

    @cached_property
    def _parsed(self) -> dict[tuple[str, str | None, str], tuple[Parsed, str | None]]:
        return {}

    def _numbers(self, name: str, usual: str | None, unit: str) -> tuple[Parsed, str | None]:
        series = self.frame[name]
        if series.dtype == pl.Float32 or series.dtype.is_decimal():
            series = series.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            return Parsed(series.cast(pl.Float64).to_numpy(), np.zeros(len(series), bool)), None
        if (plain := self.plain_numbers(series)) is not None and not unit:
            return plain
        if series.dtype in (pl.Time, pl.Duration):
            each = np.nan_to_num(seconds(pl.Series([f"1 {unit}"]), HOURS), nan=1)  # as for `days`
            spans = series.cast(pl.Duration("us")).dt.total_microseconds().to_numpy() / 1e6 / each
            return Parsed(spans, np.zeros(len(series), bool), series.dtype == pl.Time), None
        cells = Cells.of(series)
        missing = cells.missing(self.options.markers)
        readings = Readings.of(cells.texts.str.strip_suffix(unit).str.strip_chars())
        unread = ~readings.readable & ~missing
        if unread.any() and (times := _times(cells, readings, unit)) is not None:
            values, decimal = np.where(missing, np.nan, times), None
        else:
            times, decimal = None, self._decimal(name, cells, readings, usual)
            values = np.where(missing, np.nan, readings.values(decimal))
        values, unreadable = values[cells.codes], (np.isnan(values) & ~missing)[cells.codes]
        if "-" in cells.texts and "-" not in self.options.markers:
            values[series.str.contains(ZERO).fill_null(False).to_numpy()] = 0
        return Parsed(values, unreadable, times is not None), decimal

    def plain_numbers(self, series: pl.Series) -> tuple[Parsed, str | None] | None:
        """The usual long column, at once: bare numbers whose point can't be for thousands."""
        if series.dtype != pl.String or self.options.missing or self.options.decimal == ",":
            return None
        if len(series) < 1000 or Readings.of(series.head(200).fill_null("")).marks != {"."}:
            return None
        values = series.cast(pl.Float64, strict=False)
        if (series.filter(values.is_null()).str.len_bytes() > 0).any():
            return None
        return Parsed(values.to_numpy(), np.zeros(len(series), bool)), "."

    def _decimal(
        self, name: str, cells: Cells, readings: Readings, usual: str | None
    ) -> str | None:
        marks, ambiguous = readings.marks, readings.ambiguous
        if name in self.numeric:  # its numbers were written with a point, whatever its texts have
            if "," not in marks:
                return "."
            marks = {".", ","}
        if self.options.decimal or len(marks) == 1:
            return self.options.decimal or min(marks)
        if not ambiguous.any():
            return None
        if (
            not marks
            and self.column_marks is not None
            and (mark := self.column_marks.get(name, usual))
        ):
            return mark
        # Between commas, another column's "1,2" may be a list, so it settles nothing here.
        if not marks and self.decimal not in (None, self.separator):
            return self.decimal
        shown = "," if cells.texts.filter(ambiguous).str.contains(",").any() else "."
        # The file's separator suggests that the mark shown is its decimal mark.
        suggested = (self.separator, shown) in ((",", "."), (";", ","))
        if usual and (usual == shown or usual in self.marks or not suggested):
            return usual
        euros = cells.texts.filter(ambiguous).str.contains(EUROS).any()
        if not (usual or euros or shown == "," or "," in self.marks or self.separator == ";"):
            return "."
        where = self._first(name, cells, ambiguous)
        raise InputError(
            f"{where} may have a decimal mark or a thousands separator; "
            "give the decimal mark with --decimal . or --decimal ,"
        )

    def dates(
        self, name: str, usual: bool | None = None, last_year: int = LAST_YEAR
    ) -> tuple[Parsed, bool | None]:
        """A column in seconds, and whether its days come first. `usual` is the fitted order."""
        series = self.frame[name]
        if series.dtype in (pl.Date, pl.Datetime):
            exact = (series.dt.epoch("us").cast(pl.Float64)).to_numpy() / 1e6
            return Parsed(exact, np.zeros(len(series), bool)), None
        cells = Cells.of(series)
        dates = Dates.of(cells.texts, last_year)
        dayfirst = self._dayfirst(name, cells, dates, usual)
        missing = cells.missing(self.options.markers)
        values = np.where(missing, np.nan, dates.values(dayfirst))
        return Parsed(values[cells.codes], (np.isnan(values) & ~missing)[cells.codes]), dayfirst

    def _dayfirst(self, name: str, cells: Cells, dates: Dates, usual: bool | None) -> bool | None:
        shown = [order for order in (True, False) if dates.only(order).any()]
        if len(shown) == 2:
            other = self._first(name, cells, dates.only(False))
            raise InputError(
                f"{self._first(name, cells, dates.only(True))} has the day first, but {other} "
                "has the month first; write the dates one way"
            )
        for order in (*shown, self.options.dayfirst, usual):
            if order is not None:
                return order
        if dates.ambiguous.any():
            raise InputError(
                f"{self._first(name, cells, dates.ambiguous)} may have the day or the month "
                "first; say which with --dayfirst or --monthfirst"
            )
        return None

    def _first(self, name: str, cells: Cells, chosen: Mask) -> str:
        row = int(chosen[cells.codes].argmax())
        text = cells.texts[int(cells.codes[row])]
        return f"{listing([text])} in column {listing([name])}, {self.locate(row)},"


def _times(cells: Cells, readings: Readings, unit: str) -> Floats | None:
    """The texts in seconds, if they were fitted as times, or more are times than numbers."""
    if not (style := unit if unit in STYLES else not unit and clock_style(cells.texts)):
        return None
    times = np.where(readings.point == 0, 0, seconds(cells.texts, style))
    return times if np.isfinite(times).sum() > readings.readable.sum() else None
