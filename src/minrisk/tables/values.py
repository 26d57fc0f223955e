"""Reading a column as the kind that it had in the fitting rows."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from minrisk.arrays import Array, Floats, Ints, Mask
from minrisk.labels import TRUTHS, label_key
from minrisk.tables.cells import MARKERS, Cells, Parsed
from minrisk.tables.dates import DAY, LAST_YEAR
from minrisk.tables.table import Table

_PLAIN = re.compile(r"(-?)0*([0-9]+)(?:(?:\.|,(?![0-9]{3}$))([0-9]*?)0*)?")
_SPREADSHEET_1970 = 25_569


@dataclass(frozen=True)
class Column:
    """What a column is. The conventions settle only what new rows leave ambiguous."""

    name: str
    kind: str  # number, category, date, identifier or empty
    decimal: str | None = None
    dayfirst: bool | None = None
    unit: str = ""  # written after each number
    markers: tuple[str, ...] = ()  # this column's own spellings of a missing cell
    last_year: int = LAST_YEAR  # of the century in which two-digit years fall


def quantities(table: Table, column: Column) -> Parsed:
    """A number or date column as floats. Stray text is missing, unless it is most of the cells."""
    name = table.find(column.name)
    if _is_blank(table, name):
        return Parsed(np.full(len(table), np.nan), np.zeros(len(table), bool))
    if column.kind == "number":
        parsed = table.select(table.source.numbers(name, column.decimal, column.unit)[0])
    else:
        parsed = table.select(table.source.dates(name, column.dayfirst, column.last_year)[0])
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
    return Parsed(values, unreadable)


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


def categories(table: Table, name: str) -> tuple[list[str], Ints]:
    """A column's distinct keys, "" for missing among them, and each row's position there."""
    if _is_blank(table, name):
        return [""], np.zeros(len(table), np.intp)
    cells = Cells.of(table.series(name))
    options = table.source.options
    absent = MARKERS if options.missing is None else options.markers
    keys = [_category_key(text) for text in cells.texts.to_list()]
    position: dict[str, int] = {}
    codes = [position.setdefault("" if key in absent else key, len(position)) for key in keys]
    return list(position), np.array(codes, np.intp)[cells.codes]


def group_codes(table: Table, name: str) -> Ints:
    """A number for each value of a column. A row with no value is a group of its own."""
    keys, codes = categories(table, name)
    missing = np.array([key in ("", "na") for key in keys], bool)[codes]
    return np.where(missing, len(keys) + np.arange(len(codes)), codes)


def _category_key(text: str) -> str:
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
    if column.kind in ("number", "date"):
        values = quantities(table, column).values
        if column.kind == "date":
            return np.round(values, 3) + 0.0
        rounded = pl.Series(values).round_sig_figs(12).to_numpy()
        return np.where(np.isnan(values), np.nan, rounded + 0.0)  # one NaN and one zero
    keys, codes = categories(table, table.find(column.name))
    same = TRUTHS | dict.fromkeys(["", "na", "none"])
    return np.array([same.get(key, key) for key in keys], object)[codes]
