"""Deciding what each column is."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from minrisk.arrays import Floats, Mask
from minrisk.errors import listing
from minrisk.labels import label_key
from minrisk.tables.cells import Cells, Parsed, is_opaque
from minrisk.tables.clocks import HOURS, STYLES, clock_style, seconds
from minrisk.tables.dates import LAST_YEAR, Dates, century_around, years
from minrisk.tables.names import (
    CATEGORY,
    ENTITY,
    EVENT,
    ID,
    MEASURE,
    PERSON,
    SERIAL,
    TIME,
    name_words,
)
from minrisk.tables.numbers import CURRENCY, Readings
from minrisk.tables.prose import is_prose
from minrisk.tables.table import Table
from minrisk.tables.values import Column, categories, has_words, twins
from minrisk.words import counted

RARE = 3  # text in fewer rows than this is never stored

_BARE = r"^(-?(0|[1-9][0-9]*)(\.[0-9]+)?)?$"
_EMAIL = r"^[^@\s]+@[^@\s]+\.\w+$"
_SHEET_DAYS = 25_569, 54_789  # a spreadsheet's numbers for 1970 and 2050


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    declared: frozenset[str] = frozenset()  # as categories, in which every spelling counts
    declared_text: frozenset[str] = frozenset()

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns}


def infer_column(table: Table, name: str, categorical: bool = False) -> Column:
    """What a column is, taken alone: a running number stays a number."""
    return _infer(table, name, categorical)[0]


def infer_schema(
    table: Table, names: Iterable[str], categorical: Iterable[str] = (), text: Collection[str] = ()
) -> Schema:
    """What each of these columns is. Those in `categorical` or `text` are so whatever they hold."""
    forced = set(categorical)
    for name in sorted(forced):
        table.require(name)
    found = [
        (Column(name, "identifier"), "left out as the index")
        if table.is_index(name)
        else (Column(name, "text"), "")
        if name in text and name not in forced
        else _infer(table, name, name in forced)
        for name in names
    ]
    if sum(column.kind not in ("identifier", "empty") for column, _ in found) > 1:
        found = [
            (Column(column.name, "identifier"), "left out as a running row number")
            if column.kind == "number" and _counts_rows(table, column)
            else (column, note)
            for column, note in found
        ]
    notes = [f"column {listing([column.name])}: {note}" for column, note in found if note]
    declared = frozenset(forced | table.source.categorical)
    for column, _ in found:
        undeclared = column.kind == "category" and column.name not in declared
        for texts in twins(table, column.name, RARE)[:1] if undeclared else ():
            notes.append(
                f"column {listing([column.name])}: {listing(texts)} were read as one category; "
                "if they differ, name the column in --categorical"
            )
    return Schema(tuple(column for column, _ in found), tuple(notes), declared, frozenset(text))


def _infer(table: Table, name: str, categorical: bool) -> tuple[Column, str]:
    """The column, and a note on anything that its owner may not expect."""
    series = table.series(name)
    if is_opaque(series):
        return Column(name, "empty"), "left out, as its cells are lists, records or bytes"
    present = (series.fill_nan(None) if series.dtype.is_float() else series).drop_nulls()
    if present.is_empty():
        return Column(name, "empty"), "left out as empty"
    if categorical or series.dtype == pl.Boolean:
        return Column(name, "category"), ""
    if series.dtype in (pl.Date, pl.Datetime):
        return _date(table, name)
    if series.dtype in (pl.Time, pl.Duration):
        return _number(table, name, HOURS)
    if name in table.source.categorical:
        return _text(table, name)
    if series.dtype.is_numeric() or table.source.plain_numbers(series) or _bare(table, series):
        return _number(table, name)

    cells = Cells.of(series)
    filled = ~cells.missing(table.source.options.markers)[cells.codes]
    if not filled.any():
        return _text(table, name)
    numbers = Readings.of(cells.texts).readable[cells.codes] & filled
    if (filled & ~numbers).any() and (style := clock_style(cells.texts)):
        times = np.isfinite(seconds(cells.texts, style))[cells.codes]
        if times.sum() > numbers.sum() and _mostly(cells, times | numbers, filled):
            return _number(table, name, style)
    if _mostly(cells, numbers, filled):
        if _are_codes(name, cells, numbers):
            column, note = _text(table, name)
            return column, note or "read as categories, since its numbers have leading zeros"
        column, note = _number(table, name)
        notes = [note, _signs(cells)] if column.kind == "number" else [note]
        return column, "; ".join(filter(None, notes))
    if unit := _unit(cells, filled):
        return _number(table, name, unit)
    if _mostly(cells, Dates.of(cells.texts).readable[cells.codes], filled):
        return _date(table, name)
    column, note = _text(table, name)
    if column.kind == "category" and numbers.sum() > filled.sum() / 2:
        where = table.locate(int((filled & ~numbers).argmax()))
        note = f"read as categories, since some cells aren't numbers (first on {where})"
    return column, note


def _bare(table: Table, series: pl.Series) -> bool:
    """Whether it is plainly numbers, by one call: a wide table's time goes on calls, not cells."""
    if series.dtype != pl.String or table.source.options.missing:
        return False
    return bool(series.str.contains(_BARE).all() and (series != "").any())


def _mostly(cells: Cells, readable: Mask, filled: Mask) -> bool:
    """Whether the cells that can't be read are strays, and not categories in their own right."""
    strays = filled & ~readable & has_words(cells)
    share = readable.sum() / max(1, readable.sum() + strays.sum())
    values, words = (len(np.unique(cells.codes[rows])) for rows in (readable, strays))
    return bool(share >= 0.95 or (values > 10 and (share >= 0.8 or words <= 3)))


def _number(table: Table, name: str, unit: str = "") -> tuple[Column, str]:
    parsed, decimal = table.source.numbers(name, unit=unit)
    parsed = table.select(parsed)
    values = parsed.values[~np.isnan(parsed.values)]
    words = name_words(name)
    if whole(values) and unit not in STYLES:
        if not unit and _are_days(words, values):
            return _date(table, name)
        if ID.fullmatch(words):
            return _text(table, name)
        person, entity = PERSON.fullmatch(words), ENTITY.fullmatch(words)
        if person or entity or SERIAL.fullmatch(words):
            counts = np.unique(values, return_counts=True)[1]
            # A count of emails is mostly one value, and no person's ID is.
            people = person and len(counts) > 10 and counts.max() < len(values) / 4
            if (
                len(counts) == len(values) > 1
                or people
                or (entity and _many(len(counts), len(values)))
            ):
                return Column(name, "identifier"), "left out as an identifier"
    markers, note = _strays(table, name, parsed, "number")
    if not (note or unit) and _may_be_sheet_days(words, values):
        note = "read as numbers; if they are a spreadsheet's dates, format them as dates"
    return Column(name, "number", decimal, unit=unit, markers=markers), note


def _may_be_sheet_days(words: str, values: Floats) -> bool:
    named = (TIME.search(words) or EVENT.fullmatch(words)) and not MEASURE.search(words)
    low, high = _SHEET_DAYS
    return bool(named and len(values) and low <= values.min() and values.max() < high)


def _date(table: Table, name: str) -> tuple[Column, str]:
    def found(last_year: int) -> Floats:
        return years(table.select(table.source.dates(name, None, last_year)[0]).values)

    parsed, dayfirst = table.source.dates(name)
    markers, note = _strays(table, name, parsed := table.select(parsed), "date")
    usual, last_year = years(parsed.values), LAST_YEAR
    if century_around(usual, short=False) != LAST_YEAR:
        short = not np.array_equal(usual, found(LAST_YEAR + 400))
        last_year = century_around(usual, short)
        if short:
            span = "{:.0f} to {:.0f}".format(*np.quantile(found(last_year), [0, 1]))
            note = "; ".join(filter(None, [note, f"read its two-digit years as {span}"]))
    return Column(name, "date", dayfirst=dayfirst, markers=markers, last_year=last_year), note


def _are_days(words: str, values: Floats) -> bool:
    """Whether these are dates such as 20110131. A run of serial numbers can fit in one month."""
    if not len(values) or values.min() < 1900_01_01 or values.max() > 2099_12_31:
        return False
    days = np.unique(values).astype(np.int64)
    unmistakable = len(days) >= 10 and np.ptp(days // 100) > 0
    return bool(
        (unmistakable or TIME.search(words))
        and Dates.of(pl.Series(days).cast(pl.String)).readable.all()
    )


def _are_codes(name: str, cells: Cells, numbers: Mask) -> bool:
    """Whether these are digits with leading zeros, and more of them than a slip of the hand."""
    padded = cells.texts.str.contains(r"^0[0-9]+$").to_numpy()[cells.codes[numbers]]
    if not padded.any() or MEASURE.search(name_words(name)):
        return False
    texts = cells.texts.gather(cells.codes[numbers])
    one_width = texts.str.len_chars().n_unique() == 1
    return bool(texts.str.contains(r"^[0-9]+$").all() and (one_width or padded.mean() > 0.05))


def _unit(cells: Cells, filled: Mask) -> str:
    """The word after every number, as in `12 kg`, if there are too many to be categories."""
    texts = cells.texts.gather(np.unique(cells.codes[filled]))
    units = texts.str.extract(r"^[+-]?[\d.,]*\d\s([\p{L}°][\p{L}/²³]{0,9})$").unique()
    return (units[0] or "") if len(units) == 1 and len(texts) > 10 else ""


def _signs(cells: Cells) -> str:
    if cells.texts.str.extract(f"({CURRENCY})").drop_nulls().n_unique() > 1:
        return "amounts in several currencies read as they stand, with no conversion"
    return "percentages read as fractions" if cells.texts.str.ends_with("%").any() else ""


def _text(table: Table, name: str) -> tuple[Column, str]:
    keys, codes = categories(table, name)
    counts = np.bincount(codes)[[key not in ("", "na") for key in keys]]
    distinct, rows = len(counts), counts.sum()
    if not distinct:
        return Column(name, "empty"), "left out as empty"
    individuals = _name_individuals(name, keys, distinct, rows)
    mostly_rare = distinct > 1 and counts[counts < RARE].sum() > rows / 2
    if mostly_rare and not individuals and is_prose(table.series(name)):
        return Column(name, "text"), ""
    if distinct > max(1, 0.9 * rows) or individuals:
        worded = not individuals and sum(" " in key for key in keys) > distinct / 2
        hint = "; if it is free text, name it in --text" * worded
        return Column(name, "identifier"), f"left out as an identifier{hint}"
    return Column(name, "category"), ""


def _name_individuals(name: str, keys: list[str], distinct: int, rows: int) -> bool:
    """Whether these values, though they repeat, are IDs that a model file must not store."""
    words = name_words(name)
    if is_personal(name, keys):
        return distinct > 10 or not PERSON.fullmatch(words)
    # Most codes are of kinds, as a `fare_code` is.
    serial = SERIAL.fullmatch(words) and not words.endswith("code")
    named = ID.fullmatch(words) or ENTITY.fullmatch(words) or serial
    return bool(named and _many(distinct, rows) and not CATEGORY.fullmatch(words))


def is_personal(name: str, keys: list[str]) -> bool:
    """Whether a column with these values names people: by its own name, or as email addresses."""
    emails = pl.Series(keys, dtype=pl.String).str.contains(_EMAIL).sum()
    return bool(PERSON.fullmatch(name_words(name)) or emails > len(set(keys) - {"", "na"}) / 2)


def _many(distinct: int, rows: int) -> bool:
    """Whether the values have too few rows each to learn from."""
    return distinct > max(10, rows / 5)


def _strays(table: Table, name: str, parsed: Parsed, kind: str) -> tuple[tuple[str, ...], str]:
    """The common ones among the unreadable texts, and a note on them all."""
    if not parsed.unreadable.any():
        return (), ""
    strays = table.take(parsed.unreadable)
    counts = Counter(map(label_key, strays.texts(name)))
    markers = tuple(sorted(key for key, count in counts.most_common(3) if count >= RARE))
    such = f", such as {listing(markers)}," if markers else ""
    cells = counted(len(strays), "cell")
    return markers, f"{cells} with no {kind}{such} read as missing (first on {strays.locate(0)})"


def _counts_rows(table: Table, column: Column) -> bool:
    """Whether the values step with the rows, or fill their range too well for distinct draws."""
    n = len(table)
    if n < 4 or column.unit or MEASURE.search(name_words(column.name)):
        return False
    values = table.select(table.source.numbers(column.name)[0]).values
    if not whole(values) or len(np.unique(values)) < n:
        return False
    in_step = any(np.ptp(values + sign * table.places) == 0 for sign in (-1, 1))
    return in_step or bool(n >= 20 and np.ptp(values) < 2 * n)


def whole(values: Floats) -> bool:
    return bool(np.all(np.abs(values) < 1e30) and np.all(values == np.round(values)))
