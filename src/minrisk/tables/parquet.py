"""Writing one Parquet file from frames that arrive one by one."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from minrisk.errors import InputError, listing


def write_parquet(frames: Iterator[pl.DataFrame], stream: BinaryIO) -> None:
    first = next(frames)
    # Polars rewords an error from our code, so it is kept and raised again as it was.
    errors: list[BaseException] = []

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        try:
            yield from (_as(frame, first.schema) for frame in chain([first], frames))
        except Exception as error:
            errors.append(error)

    class Sink:
        def __getattr__(self, name: str) -> Any:
            return getattr(stream, name)

        def write(self, data: bytes) -> int:
            try:
                return stream.write(data)
            except OSError as error:
                errors.append(error)
                raise

    try:
        sink: Any = Sink()
        register_io_source(source, schema=first.schema).sink_parquet(sink)
    finally:
        if errors:
            raise errors[0]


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
