"""Writing one Parquet file from frames that arrive one by one."""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, takewhile
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from minrisk.errors import InputError, listing


def write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    """Stream the frames into Polars' sink, in the types of the first."""
    first, wanted = next(frames), True
    alike = (_as(frame, first.schema) for frame in chain([first], frames))
    source = register_io_source(lambda *_: takewhile(lambda _: wanted, alike), schema=first.schema)
    # In a notebook, the thread that calls the sink can't be interrupted until it returns.
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(source.sink_parquet, stream).result()
        except pl.exceptions.ComputeError as error:
            if code := re.search(r"\(os error (\d+)\)", str(error)):  # Polars keeps no errno
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise
        finally:
            wanted = False


def _as(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    for name, kind in schema.items():
        if (own := frame[name]).dtype != kind:
            cast = own.cast(kind, strict=False)
            if kind != pl.String and not cast.cast(own.dtype, strict=False).equals(own):
                raise InputError(
                    f"column {listing([name])} is {kind} in one file and {own.dtype} in another; "
                    "write CSV, or save the files with one type"
                )
            frame = frame.with_columns(cast)
    return frame
