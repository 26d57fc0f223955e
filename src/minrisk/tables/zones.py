"""Arrow's time zones that are plain offsets, such as +05:30, for which Polars has no name."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_lock = threading.Lock()


@contextmanager
def allowing_offsets(needed: bool) -> Iterator[None]:
    """Polars loads such columns within. Its only switch for that is the whole process's."""
    if not needed:
        yield
        return
    with _lock:
        before, os.environ[_SWITCH] = os.environ.get(_SWITCH), "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_SWITCH]
            else:
                os.environ[_SWITCH] = before


def with_named_zone(series: pl.Series) -> pl.Series:
    """The same instants in UTC, if the column's zone is an offset."""
    kind = series.dtype
    if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
        return series.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    return series
