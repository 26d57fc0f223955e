"""Frames set aside on disk, so that every pass over a query sees the same rows."""

import io
import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl


class Spool:
    """One temporary file. It has no name, so it goes with the process, however that ends."""

    def __init__(self, folder: os.PathLike[str] | None = None) -> None:
        self._file = tempfile.TemporaryFile(prefix="minrisk-", dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        """Store a frame, and return the function that reads it again."""
        frame.write_ipc(packed := io.BytesIO(), compression="lz4")
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            size = self._file.write(packed.getbuffer())
            self._file.flush()
        return _Stored(self, start, size)

    def close(self) -> None:
        with suppress(OSError):  # a full disk has been reported by `add`
            self._file.close()

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


@dataclass(frozen=True)
class _Stored:
    spool: Spool
    start: int
    size: int

    def __call__(self) -> pl.DataFrame:
        return pl.read_ipc(self.spool.read(self.start, self.size))

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker is sent the rows, so it needs neither this disk nor a password."""
        return partial, (pl.read_ipc, self.spool.read(self.start, self.size))
