"""The most that a table may hold. Each check comes before the work that it guards."""

from io import BufferedIOBase

import polars as pl

from minrisk.errors import InputError, listing

MOST_COLUMNS = 20_000
MOST_CHARACTERS = 2**17  # in a cell, as in the csv module
MOST_LINE_BYTES = 2**24
MOST_UNPACKED_BYTES = 2**30
MOST_CELLS = 50_000_000  # where a small file can span many empty ones


def check_columns(count: int, whose: str = "the table") -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{whose} has {count:,} columns, and the most is {MOST_COLUMNS:,}")


def check_span(rows: int, columns: int) -> None:
    check_columns(columns)
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"it spans {rows:,} rows and {columns:,} columns, and the most is {MOST_CELLS:,} "
            "cells; clear any stray cells, or save it as CSV or Parquet"
        )


def check_frame(frame: pl.DataFrame) -> None:
    check_columns(frame.width)
    for series in frame:
        # Lengths in bytes are stored, where characters must be counted.
        if series.dtype == pl.String and all(
            (length().max() or 0) > MOST_CHARACTERS  # type: ignore[operator]
            for length in (series.str.len_bytes, series.str.len_chars)
        ):
            raise InputError(
                f"column {listing([series.name])} has a cell of more than {MOST_CHARACTERS:,} "
                "characters, which is the most"
            )


def check_lines(data: bytes) -> None:
    start = 0
    while (stop := start + MOST_LINE_BYTES + 1) <= len(data):
        start = max(data.rfind(end, start, stop) for end in (b"\n", b"\r")) + 1
        if not start:
            raise InputError(f"a line is longer than {MOST_LINE_BYTES >> 20} MB, which is the most")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks to more than {MOST_UNPACKED_BYTES >> 30} GB, which is the most; plain CSV "
            "and Parquet files may be of any size"
        )


def check_stream(stream: BufferedIOBase) -> None:
    """Unpack it and keep nothing, since a gzip file doesn't reliably say its size."""
    size = 0
    while block := stream.read(1 << 20):
        check_unpacked(size := size + len(block))
