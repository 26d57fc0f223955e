"""Reading a column as the kind that it had in the fitting rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.labels import TRUTHS, label_key, spelling
from minrisk.tables.cells import MARKERS, Cells, Parsed
from minrisk.tables.clocks import HOURS, seconds
from minrisk.tables.dates import DAY, LAST_YEAR
from minrisk.tables.digits import to_digits
from minrisk.tables.numbers import in_accounting_format
from minrisk.tables.table import Table

_PLAIN = re.compile(r"(-?)0*([0-9]+)(?:(?:\.|,(?![0-9]{3}$))([0-9]*?)0*)?")
_SPREADSHEET_1970 = 25_569


@dataclass(frozen=True)
class Column:
    """What a column is. The conventions settle only what new rows leave ambiguous."""

    name: str
    kind: str  # number, category, text, date, identifier or empty
    decimal: str | None = None
    dayfirst: bool | None = None
    unit: str = ""  # written after each number, or the style of times, which are read in seconds
    markers: tuple[str, ...] = ()  # this column's own spellings of a missing cell
    last_year: int = LAST_YEAR  # of the century in which two-digit years fall
    version1: bool | None = field(
        default=None, compare=False
    )  # its cells are read as they were then

    @property
    def is_quantity(self) -> bool:
        return self.kind in ("number", "date")


def quantities(table: Table, column: Column) -> Parsed:
    """A number or date column as floats. Stray text is missing, unless it is most of the cells."""
    name = table.find(column.name)
    if _is_blank(table, name):
        return Parsed(np.full(len(table), np.nan), np.zeros(len(table), bool))
    if column.kind == "number":
        parsed = table.select(table.source.numbers(name, column.decimal, column.unit)[0])
    else:
        parsed = table.select(table.source.dates(name, column.dayfirst, column.last_year)[0])
    if column.version1 and table.source.frame[name].dtype == pl.String:
        parsed = _as_in_version1(parsed, Cells.of(table.series(name)), column)
    values, unreadable = parsed.values, parsed.unreadable
    table.refuse(name, np.isinf(values), "is infinite")
    if unreadable.any():
        cells = Cells.of(table.series(name))
        if column.kind == "date":
            values = np.fmax(values, _serial_dates(cells.texts)[cells.codes])
        known = np.array([label_key(text) in column.markers for text in cells.texts])
        unreadable = unreadable & np.isnan(values) & ~known[cells.codes]
        words = unreadable & has_words(cells)
        if words.sum() > np.isfinite(values).sum() and words.mean() > 0.1:
            table.refuse(name, words, f"is not a {column.kind}, nor is most of the column")
    return Parsed(values, unreadable, parsed.timed)


def _as_in_version1(parsed: Parsed, cells: Cells, column: Column) -> Parsed:
    """Those models took Accounting cells for gaps, and a workbook's times for dates around 1900."""
    if column.kind == "number":
        dashes, odd = (cells.texts == "-").to_numpy(), in_accounting_format(cells.texts)
        values = np.where((dashes | odd)[cells.codes], np.nan, parsed.values)
        return Parsed(values, parsed.unreadable | odd[cells.codes], parsed.timed)
    times = seconds(cells.texts, HOURS)[cells.codes] - (_SPREADSHEET_1970 - 1) * DAY
    dated = column.last_year < 2000
    return Parsed(np.fmax(parsed.values, times), parsed.unreadable) if dated else parsed


def _is_blank(table: Table, name: str) -> bool:
    """`load` reads such columns, and must not start Polars' threads, since a fork may follow."""
    table.require(name)
    return table.source.frame[name].null_count() == len(table.source.frame) > 0


def has_words(cells: Cells) -> Mask:
    """The rows with a letter or a digit: more than a mark such as `***`."""
    return cells.texts.str.contains(r"[\p{L}\p{N}]").to_numpy()[cells.codes]


def _serial_dates(texts: pl.Series) -> Floats:
    """A spreadsheet's day numbers, from 1927 to 2119, in seconds."""
    days = texts.cast(pl.Float64, strict=False).to_numpy()
    days = np.where((days >= 10_000) & (days <= 80_000), days, np.nan)
    return np.round((days - _SPREADSHEET_1970) * DAY)


def categories(table: Table, name: str, apart: Collection[str] = ()) -> tuple[list[str], Ints]:
    """A column's distinct keys, "" for missing among them, and each row's position there.

    A spelling in `apart` is its own key.
    """
    if _is_blank(table, name):
        return [""], np.zeros(len(table), np.intp)
    cells = Cells.of(table.series(name))
    options = table.source.options
    absent = MARKERS if options.missing is None else options.markers
    texts = cells.texts.to_list()
    keys = [own if apart and (own := spelling(t)) in apart else category_key(t) for t in texts]
    position: dict[str, int] = {}
    codes = [position.setdefault("" if key in absent else key, len(position)) for key in keys]
    return list(position), np.array(codes, np.intp)[cells.codes]


def twins(table: Table, name: str, least: int) -> list[list[str]]:
    """Sets of spellings that have one key, and `least` rows each. The commonest comes first."""
    cells, counts = Cells.of(table.series(name)), Counter[str]()
    for text, count in zip(cells.texts.to_list(), np.bincount(cells.codes).tolist(), strict=True):
        counts[spelling(text)] += count
    by_key: dict[str, list[str]] = {}
    for text in sorted((t for t in counts if counts[t] >= least), key=lambda t: (-counts[t], t)):
        by_key.setdefault(category_key(text), []).append(text)
    return [texts for key, texts in by_key.items() if len(texts) > 1 and key not in MARKERS]


def group_codes(table: Table, name: str) -> Ints:
    """A number for each value of a column. A row with no value is a group of its own."""
    keys, codes = categories(table, name)
    missing = np.array([key in ("", "na") for key in keys], bool)[codes]
    return np.where(missing, len(keys) + np.arange(len(codes)), codes)


def category_key(text: str) -> str:
    """The label key, less the zeros that a dataframe or a spreadsheet drops: `007` is `7`."""
    key = label_key(text)
    plain = _PLAIN.fullmatch(key)
    return f"{plain[1]}{plain[2]}.{plain[3] or ''}".rstrip(".") if plain else key


def canonical(table: Table, column: Column) -> Array:
    """A column's values in a form that doesn't depend on how the table was saved.

    It leaves out what copies lose: digits past the twelfth, fractions of a millisecond, the
    spelling of true and false, and the difference between an empty cell and `NA` or `None`,
    which pandas reads as one.
    """
    if column.is_quantity:
        values = quantities(table, column).values
        if column.kind == "date":
            return np.round(values, 3) + 0.0
        rounded = to_digits(values, 12)
        return np.where(np.isnan(values), np.nan, rounded + 0.0)  # one NaN and one zero
    keys, codes = categories(table, table.find(column.name))
    same = TRUTHS | dict.fromkeys(["", "na", "none"])
    return np.array([same.get(key, key) for key in keys], object)[codes]
