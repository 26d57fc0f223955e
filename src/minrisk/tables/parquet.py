"""Writing one Parquet file from frames that arrive one by one."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from minrisk.errors import InputError, listing
from minrisk.passes import thread_pool
from minrisk.tables.spool import Spool


def write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO, folder: Path | None) -> None:
    """Write the frames in the types of the first.

    Polars has no stable way to take frames as they come, so they wait in a spool in `folder`.
    """
    first, second = next(frames), next(frames, None)
    if second is None:
        _sink(first.lazy(), stream)
        return
    with closing(Spool(folder)) as spool:
        stored = (spool.add(_as(frame, first.schema)) for frame in chain([first, second], frames))
        _sink(pl.concat([_lazy(read, first.schema) for read in stored], parallel=False), stream)


def _lazy(read: Callable[[], pl.DataFrame], schema: pl.Schema) -> pl.LazyFrame:
    """A frame that is read only when the sink comes to it."""
    return pl.LazyFrame({"seed": [0]}).map_batches(lambda _: read(), schema=schema, streamable=True)


def _sink(rows: pl.LazyFrame, stream: BinaryIO) -> None:
    # In a notebook, the thread that calls the sink can't be interrupted until it returns.
    with thread_pool(1) as pool:
        try:
            pool.submit(rows.sink_parquet, stream).result()
        except pl.exceptions.ComputeError as error:
            if code := re.search(r"\(os error (\d+)\)", str(error)):  # Polars keeps no errno
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise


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
