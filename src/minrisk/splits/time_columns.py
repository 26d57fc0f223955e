"""Columns that tell the time, and whether the rows drift along them."""

import re

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.splits.units import Units
from minrisk.statistics.association import follow, ranks, residuals
from minrisk.tables import Column, Table, canonical, infer_column
from minrisk.tables.dates import YEAR
from minrisk.tables.inputs import Inputs
from minrisk.tables.names import CATEGORY, EVENT, INDEX_LEVEL, MEASURE, ORIGIN, TIME, name_words
from minrisk.tables.schema import whole
from minrisk.tables.values import quantities

# The first value, the last, and the length of a year in: years; years with a quarter, a month or
# week, or a day and hour; and Unix times.
_CALENDARS = (
    *((1900 * 10.0**d, 2100 * 10.0**d, 10.0**d) for d in (0, 1, 2, 4, 6, 8, 10)),
    *((3e8 * 10.0**d, 4e9 * 10.0**d, YEAR * 10.0**d) for d in (0, 3, 6, 9)),
)
_GENERATION = 30  # years; times that span more, in no order, say when something began
_DAY_NUMBERS = 25_569, 73_051  # 1970 and 2100, to a spreadsheet
_LONGEST_GAP = 45  # in days, on average: a row a month, with some held back
_STAMP = re.compile(r"(.* )?(date|datetime|time ?stamp)")
_COUNT = re.compile(r"(time|period|day|week|month|quarter|year)( (no|nr|num|number|index|step))?")
_CYCLES = {"day": 31, "week": 53, "month": 12, "quarter": 4}
_VEHICLE = {"make", "mileage", "odometer", "horsepower", "transmission"}


def time_column(table: Table, name: str) -> Column:
    """The column that the user gave as the time."""
    if (column := infer_column(table, name)).kind == "date":
        return column
    try:
        known = ~np.isnan(table.numbers(name))
    except InputError:
        known = np.zeros(1, bool)
    if not known.any():
        raise InputError(f"the time column {listing([name])} must hold dates or numbers")
    return Column(name, "number")


def is_time(table: Table, column: Column) -> bool:
    """Whether the column says when each row arose.

    Times that the rows are in the order of always do, whatever they are called. Others may be a
    trait, such as a date of birth, of which new rows have the same range.
    """
    if not column.is_quantity:
        return False
    values = quantities(table, column).values
    if len(values := values[~np.isnan(values)]) < 2:
        return False
    words, (low, high) = name_words(column.name), np.quantile(values, [0.02, 0.98])
    year = next((year for first, last, year in _CALENDARS if first <= low and high < last), None)
    if column.kind == "date":
        year = YEAR
    elif not (TIME.search(words) or whole(values)):
        return False
    steps = np.sign(np.diff(values))
    in_order = abs(steps.sum()) >= max(0.6 * np.count_nonzero(steps), 1)
    if year and in_order:
        return True
    if ORIGIN.search(words) or (words == "year" and _VEHICLE & set(map(name_words, table.names))):
        return False
    count = _COUNT.fullmatch(words)
    if year:
        return bool(high - low <= _GENERATION * year or count or words in ("date", "timestamp"))
    if count:  # it may also be a duration, or a place in a cycle such as the month of the year
        sorted_by = abs(steps.sum()) == np.count_nonzero(steps) >= 8
        return bool(sorted_by or high > _CYCLES.get(count[1], np.inf))
    return bool(_STAMP.fullmatch(words))


def counts_periods(table: Table, column: Column) -> bool:
    """Whether the numbers count up through many steps again and again, as a panel's weeks do."""
    if column.kind != "number":
        return False
    steps = np.diff(values := quantities(table, column).values)
    counting = np.mean(steps == 1) > 0.5 and np.mean(steps > 0) > 0.9
    return bool(counting and np.any(steps < -np.ptp(values) / 2) and np.ptp(values) > 24)


def holds_day_numbers(table: Table, column: Column) -> bool:
    """Whether these may be a spreadsheet's dates, saved as its count of days.

    Amounts can be of that size too, but they lie far apart, or repeat in no order.
    """
    words = name_words(column.name)
    other = ORIGIN.search(words) or MEASURE.search(words) or CATEGORY.fullmatch(words)
    if column.kind != "number" or column.unit or other or INDEX_LEVEL.fullmatch(column.name):
        return False
    values = quantities(table, column).values
    values = values[~np.isnan(values)]
    dated = values[(values >= _DAY_NUMBERS[0]) & (values < _DAY_NUMBERS[1])]
    if len(dated) < max(20, 0.96 * len(values)) or not whole(dated):
        return False
    days, steps = np.unique(dated), np.diff(dated)
    if len(days) < 10 or np.ptp(days) > _LONGEST_GAP * len(days):
        return False
    named = TIME.search(words) or EVENT.fullmatch(words)
    return bool(len(days) == len(dated) or named or steps.min() >= 0 or steps.max() <= 0)


def drifting(inputs: Inputs, target: Floats, columns: list[Column], units: Units) -> Column | None:
    """The time column along which the rows change most clearly, if they do. Dates come first."""
    if not columns:
        return None
    encoded, names = inputs.encoded, {column.name for column in columns}
    parts = "value", "rank", "present"
    timeless = [f.part in parts and f.column not in names for f in encoded.features]
    X = encoded.dense[:, np.flatnonzero(np.array(timeless, bool)[encoded.dense_sources])[:200]]
    found = {}
    for column in columns:
        times = canonical(inputs.table, column)
        rows = np.flatnonzero(~np.isnan(times))
        if len(rows) < max(20, len(times) / 2) or np.ptp(times[rows]) == 0:
            continue
        if units.take(rows).brief(times[rows]):  # then a group is one observation
            rows = rows[np.unique(units.groups[rows], return_index=True)[1]]
        distinct = len(np.unique(times[rows]))
        chance = _drift(X[rows], target[rows], times[rows])
        # A backtest on a handful of years costs a third of the rows or more, and says little.
        coarse, number = distinct < 8, column.kind == "number"
        if chance * len(columns) < (0.001 if coarse and number else 1):
            found[column] = (coarse, number, chance, -distinct)
    return min(found, key=found.__getitem__, default=None)


def _drift(X: Floats, target: Floats, times: Floats) -> float:
    """Below 1 if the target, its link to the inputs, or the inputs change along `times`."""
    left = residuals(X, ranks(target))
    of_target = follow(ranks(np.hstack([target, left, np.abs(left)])), times)
    # A rare category's few rows bunch by chance far more often than the tests allow for.
    common = np.sum(np.median(X, axis=0) != X, axis=0) >= min(50, len(X) / 5)
    X = X - X.mean(axis=0)
    of_inputs = follow(ranks(np.hstack([X[:, common], X * left[:, -1:]])), times)
    return min(of_target / 0.004, of_inputs / 0.001)
