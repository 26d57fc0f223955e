"""Writing one Parquet file from frames that arrive one by one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from queue import Full, Queue
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from minrisk.errors import InputError, listing


def write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    """Polars writes on another thread, since it would keep this one from being interrupted."""
    first = next(frames)
    waiting: Queue[pl.DataFrame | None] = Queue(1)
    errors: list[OSError] = []  # Polars rewords them, so they are kept and raised as they were

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            yield frame

    class Sink:
        def __getattr__(self, name: str) -> Any:
            return getattr(stream, name)

        def write(self, data: bytes) -> int:
            try:
                return len(data) if errors else stream.write(data)
            except OSError as error:
                errors.append(error)
                return len(data)

    def hand_over(frame: pl.DataFrame | None) -> None:
        while not writing.done():
            with suppress(Full):
                return waiting.put(frame, timeout=0.1)

    with ThreadPoolExecutor(1) as pool:
        sink: Any = Sink()
        writing = pool.submit(register_io_source(source, schema=first.schema).sink_parquet, sink)
        try:
            for frame in chain([first], frames):
                hand_over(_as(frame, first.schema))
                if errors or writing.done():
                    break
        finally:
            hand_over(None)
    if errors:
        raise errors[0]
    writing.result()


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
