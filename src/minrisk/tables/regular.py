"""Delimited text that is regular enough for Polars to split as the careful reader would."""

import csv

import numpy as np
import polars as pl

from minrisk.arrays import Ints

_LF, _CR, _SPACE, _QUOTE = b'\n\r "'


def row_lines(data: bytes, separator: str, width: int, padded: bool) -> Ints | None:
    """Each row's first line, from 0. None unless all have `width` cells, and no quote is stray."""
    if not separator.isascii() or data.startswith(b"\xef\xbb\xbf"):
        return None
    text, mark = (
        np.frombuffer(b"\n" + data + b"\n"[data.endswith(b"\n") :], np.uint8),
        ord(separator),
    )
    if b"\r" in data and np.any(text[np.flatnonzero(text == _CR) + 1] != _LF):
        return None
    breaks, marks = np.flatnonzero(text == _LF), np.flatnonzero(text == mark)
    lines = np.arange(len(breaks))
    if b'"' in data:
        quotes = np.flatnonzero(text == _QUOTE)
        opens = np.isin(text[quotes[::2] - 1], (mark, _LF, _QUOTE))
        closes = np.isin(text[quotes[1::2] + 1], (mark, _LF, _CR, _QUOTE))
        if len(quotes) % 2 or not (opens.all() and closes.all()):
            return None
        lines = lines[np.searchsorted(quotes, breaks) % 2 == 0]
        breaks, marks = breaks[lines], marks[np.searchsorted(quotes, marks) % 2 == 0]
    if np.any(np.diff(np.searchsorted(marks, breaks)) != width - 1):
        return None
    longest = csv.field_size_limit()
    if padded or np.diff(breaks).max() > longest:
        ends = np.sort(np.append(breaks, marks))
        if np.diff(ends).max() > longest or (padded and np.any(text[ends[:-1] + 1] == _SPACE)):
            return None
    return lines[:-1]


def cells(data: bytes, separator: str, width: int) -> pl.DataFrame:
    """Of regular text, in columns named by their places."""
    schema = {str(place): pl.String for place in range(width)}
    # Under a header of our own, Polars takes no first row for a blank or for a compressed file.
    header = separator.join(["x"] * width).encode() + b"\n"
    frame = pl.read_csv(header + data, has_header=False, separator=separator, schema=schema)
    return frame.slice(1).fill_null("")


def only_data(frame: pl.DataFrame, names: list[str]) -> bool:
    """Whether surely no row is blank or repeats the header. In one column, those are data."""
    if len(names) == 1:
        return True
    for column, name in zip(frame.columns, names, strict=True):
        cell = pl.col(column).str.strip_chars().str.normalize("NFC")
        frame = frame.filter((cell == name) | cell.str.contains(r"^[\s\x1c-\x1f]*$"))
        if frame.is_empty():
            return True
    return False
