"""Reading the time column, and writing further times in its own kind."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from minrisk.arrays import Floats
from minrisk.errors import InputError, listing
from minrisk.splits.time_columns import holds_day_numbers
from minrisk.tables import Table, infer_column
from minrisk.tables.cells import Cells
from minrisk.tables.dates import DAY, Dates

_ZONED = r"(?i):\d\d(\.\d+)? ?(z|utc|gmt|[+-]\d\d(:?\d\d)?)$"
_SHEET_1970 = 25_569  # a spreadsheet's number for the day
_PACKED = {"month": ("%Y%m", "%d"), "week": ("%G%V", "%u")}  # as 202403, and what a date adds


@dataclass(frozen=True, eq=False)
class Times:
    """Each row's time, in seconds if `dated`, and NaN where it can't be read.

    `packed` names the period of dates that are written as numbers: a month or a week as in 202403,
    or a spreadsheet's day. With `wall`, the times are those on the clocks of the column's zone, on
    which days are all of one length.
    """

    name: str
    values: Floats
    dated: bool
    dtype: pl.DataType
    packed: str | None = None
    wall: bool = False

    @classmethod
    def read(cls, table: Table, name: str) -> Self:
        """Read a column of dates or of numbers."""
        series, source = table.series(name), table.source
        dtype = series.dtype
        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            local = series.dt.replace_time_zone(None).dt.epoch("us").to_numpy() / 1e6
            if len(np.unique(local[~np.isnan(local)] % DAY)) == 1:
                return cls(name, local, True, dtype, wall=True)
        column = infer_column(table, name)
        if column.kind == "date" or (column.kind != "number" and _some_dates(series)):
            values = table.select(source.dates(name, None, column.last_year)[0]).values
            if dtype == pl.String and series.drop_nulls().head(100).str.contains(_ZONED).any():
                dtype = pl.Datetime("us", "UTC")
            return cls(name, values, True, dtype)
        values = table.select(source.numbers(name)[0]).values
        if not np.isfinite(values).any():
            cell = listing(table.take([0]).texts(name))
            raise InputError(
                f"the time column {listing([name])} must hold dates or numbers, and {cell} on "
                f"{table.locate(0)} is neither"
            )
        values = np.where(np.isfinite(values), values, np.nan)
        if packed := _packing(np.unique(values[~np.isnan(values)])):
            text = pl.Series(values, nan_to_null=True).cast(pl.Int64).cast(pl.String) + "1"
            days = text.str.to_date("".join(_PACKED[packed]), strict=False).cast(pl.Int32)
            return cls(name, days.to_numpy() * DAY, True, dtype, packed)
        if holds_day_numbers(table, column):
            return cls(name, (values - _SHEET_1970) * DAY, True, dtype, "day")
        return cls(name, values, False, dtype)

    def column(self, times: Floats) -> pl.Series:
        """Return these times as a column of the kind that was read. Text becomes ISO dates."""
        if self.packed == "day":
            return pl.Series(self.name, np.round(times / DAY + _SHEET_1970).astype(np.int64))
        if not self.dated:
            whole = not np.any(times % 1) and not self.dtype.is_float()
            return pl.Series(self.name, times.astype(np.int64) if whole else times.round(9))
        stamps = pl.Series(self.name, np.round(times * 1e6).astype(np.int64)).cast(
            pl.Datetime("us")
        )
        if self.packed:
            return stamps.dt.to_string(_PACKED[self.packed][0]).cast(pl.Int64)
        if isinstance(self.dtype, pl.Datetime):
            if zone := self.dtype.time_zone:
                own = zone if self.wall else "UTC"
                stamps = stamps.dt.replace_time_zone(own, ambiguous="earliest", non_existent="null")
                stamps = stamps.dt.convert_time_zone(zone)
            return stamps.dt.cast_time_unit(self.dtype.time_unit)
        if self.dtype == pl.Date:
            return stamps.dt.date()
        timed = np.any(times % DAY) or np.any(np.nan_to_num(self.values[:1000]) % DAY)
        return stamps.dt.to_string("%Y-%m-%d %H:%M:%S" if timed else "%Y-%m-%d")


def _some_dates(series: pl.Series) -> bool:
    cells = Cells.of(series)
    return bool(Dates.of(cells.texts).readable[cells.codes].mean() > 0.5)


def _packing(values: Floats) -> str | None:
    """Whether these distinct numbers are a year and its month or week, by the jump at New Year."""
    if np.any(values % 1) or values[0] < 180001 or values[-1] > 220000:
        return None
    years, periods = np.divmod(values, 100)
    if np.ptp(years) == 0 or periods.min() < 1 or periods.max() > 53:
        return None
    return "month" if periods.max() <= 12 else "week"
