"""Reading Parquet and Feather files, whole or a run of rows at a time."""

import base64
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from minrisk.errors import InputError
from minrisk.tables.limits import check_columns
from minrisk.tables.zones import allowing_offsets

_OFFSET = re.compile(rb"\x06\0\0\0[+-]\d\d:\d\d\0")  # a zone such as +05:30, in an Arrow schema


@dataclass(frozen=True)
class Columnar:
    """Such a file, on disk or in memory."""

    file: Path | bytes
    is_parquet: bool
    has_offsets: bool

    @classmethod
    def of(cls, file: Path | bytes, head: bytes) -> Self | None:
        """None if the file's first bytes are those of neither kind."""
        if head.startswith(b"ARROW1\0\0"):
            return cls(file, False, bool(_OFFSET.search(head)))
        if not (head.startswith(b"PAR1") and b"\0" in head):
            return None
        # Given a name, Polars would take any brackets in it for a glob.
        if isinstance(file, Path):
            with file.open("rb") as stream:
                metadata = pl.read_parquet_metadata(stream)
        else:
            metadata = pl.read_parquet_metadata(file)
        schema = metadata.get("ARROW:schema", "")
        try:
            return cls(file, True, bool(_OFFSET.search(base64.b64decode(schema))))
        except ValueError as error:
            raise InputError("it is a Parquet file whose schema is damaged") from error

    def width(self) -> int:
        with self._reading():
            check_columns(width := len(self._scan().collect_schema()))
        return width

    def rows(self) -> int:
        with self._reading():
            return self._scan().select(pl.len()).collect().item()

    def read(self, start: int = 0, rows: int | None = None) -> pl.DataFrame:
        with self._reading():
            return self._scan().slice(start, rows).collect()

    def _reading(self) -> AbstractContextManager[None]:
        return allowing_offsets(self.has_offsets)

    def _scan(self) -> pl.LazyFrame:
        scan = pl.scan_parquet if self.is_parquet else pl.scan_ipc
        return scan(self.file, glob=False, hive_partitioning=False)
