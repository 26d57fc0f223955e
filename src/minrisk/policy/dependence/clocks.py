"""Columns that tell the time, and whether the rows change along them."""

import re

import numpy as np

from minrisk.arrays import Floats
from minrisk.policy.cases import Inputs
from minrisk.policy.layout import Units
from minrisk.policy.learning.screening import residuals
from minrisk.statistics.association import follow, ranks
from minrisk.tables import Column, Table, canonical
from minrisk.tables.names import CATEGORY, EVENT, INDEX_LEVEL, MEASURE, ORIGIN, TIME, name_words
from minrisk.tables.schema import whole
from minrisk.tables.values import quantities

# Years, years with a quarter, with a month or week, or with a day and hour, and Unix times.
_CALENDARS = (
    *((1900 * 10.0**digits, 2100 * 10.0**digits) for digits in (0, 1, 2, 4, 6, 8, 10)),
    *((3e8 * 10.0**digits, 4e9 * 10.0**digits) for digits in (0, 3, 6, 9)),
)
_DAY_NUMBERS = 25_569, 73_051  # 1970 and 2100, to a spreadsheet
_LONGEST_GAP = 45  # in days, on average: a row a month, with some held back
_STAMP = re.compile(r"(.* )?(date|datetime|time ?stamp)")
_COUNT = re.compile(r"(time|period|day|week|month|quarter|year)( (no|nr|num|number|index|step))?")
_CYCLES = {"day": 31, "week": 53, "month": 12, "quarter": 4}
_VEHICLE = {"make", "mileage", "odometer", "horsepower", "transmission"}


def is_clock(table: Table, column: Column) -> bool:
    """Whether the column says when each row arose: a date, or a number named and sized like one."""
    words = name_words(column.name)
    if ORIGIN.search(words) or column.kind != "number":
        return column.kind == "date" and not ORIGIN.search(words)
    if not TIME.search(words):
        return False
    if words == "year" and _VEHICLE & set(map(name_words, table.names)):  # the model's year
        return False
    values = canonical(table, column)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return False
    low, high = np.quantile(values, [0.02, 0.98])
    if _STAMP.fullmatch(words) or any(first <= low and high < last for first, last in _CALENDARS):
        return True
    if not (count := _COUNT.fullmatch(words)):
        return False
    # Otherwise it may be a duration, or a place in a cycle such as the month of the year.
    steps = np.diff(values)
    in_order = (steps.min() >= 0 or steps.max() <= 0) and np.count_nonzero(steps) >= 8
    return bool(in_order or high > _CYCLES.get(count[1], np.inf))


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


def drifting(inputs: Inputs, target: Floats, clocks: list[Column], units: Units) -> Column | None:
    """The clock along which the rows change most clearly, if they do. Dates come first."""
    if not clocks:
        return None
    encoded, names = inputs.encoded, {column.name for column in clocks}
    timeless = [f.part in ("value", "present") and f.column not in names for f in encoded.features]
    X = encoded.dense[:, np.flatnonzero(np.array(timeless, bool)[encoded.dense_sources])[:200]]
    found = {}
    for column in clocks:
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
        if chance * len(clocks) < (0.001 if coarse and number else 1):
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
