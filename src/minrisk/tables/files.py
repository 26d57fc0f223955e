"""A file, or a folder of them, as pieces that can each be read on its own."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing
from minrisk.tables.frames import from_frame
from minrisk.tables.limits import check_columns
from minrisk.tables.ranges import cut
from minrisk.tables.read import from_file, reading
from minrisk.tables.source import ReadOptions, Source

PIECE_BYTES = 16 << 20  # of text
PIECE_CELLS = 10_000_000

TABLE_NAME = re.compile(r".+\.(csv|tsv|txt|parquet|pq|xlsx|jsonl|ndjson)(\.gz)?", re.IGNORECASE)
_HIDDEN = (".", "_", "~$")  # the last is the lock on an open workbook


class Piece(Protocol):
    @property
    def rows(self) -> int: ...

    def read(self) -> Source: ...


@dataclass(frozen=True)
class Loaded:
    source: Source

    @property
    def rows(self) -> int:
        return len(self.source.frame)

    def read(self) -> Source:
        return self.source


@dataclass(frozen=True)
class _Whole:
    path: Path
    options: ReadOptions
    rows: int

    def read(self) -> Source:
        return from_file(self.path, self.options)


@dataclass(frozen=True)
class _Slice:
    path: Path
    options: ReadOptions
    start: int
    rows: int

    def read(self) -> Source:
        frame = _scan(self.path).slice(self.start, self.rows).collect()
        lines = np.arange(self.start + 1, self.start + 1 + len(frame))
        return replace(from_frame(frame, self.options), native=None, lines=lines, unit="row")


@dataclass(frozen=True)
class Named:
    """A piece of a file. In a folder, `year=2024/` along its path is a column that it lacks."""

    piece: Piece
    name: str
    in_folder: bool

    @property
    def rows(self) -> int:
        return self.piece.rows

    def read(self) -> Source:
        with reading(repr(self.name)):
            source = self.piece.read()
            if len(source.frame) != self.rows:
                raise InputError("it has changed while it was being read")
        if not self.in_folder:
            return source
        pairs = (part.split("=", 1) for part in Path(self.name).parent.parts if "=" in part)
        keys = {k: unquote(v) for k, v in pairs if k not in source.frame.columns}
        cells = {k: pl.lit("" if v == "__HIVE_DEFAULT_PARTITION__" else v) for k, v in keys.items()}
        return replace(source, frame=source.frame.with_columns(**cells), file=self.name)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def is_large(path: Path) -> bool:
    """Whether to try it in pieces. Parquet can pack any number of rows into a small file."""
    return path.is_file() and (path.stat().st_size > PIECE_BYTES or _is_parquet(path))


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(4096)
    return head.startswith(b"PAR1") and b"\0" in head


def pieces(path: Path, options: ReadOptions) -> tuple[list[Piece], list[str]] | None:
    """The pieces of one file and the notes on it, or None if it can only be read whole."""
    if not _is_parquet(path):
        found = cut(path, options, PIECE_BYTES)
        return None if found is None else (list(found[0]), found[1])
    check_columns(width := len(_scan(path).collect_schema()))
    rows = _scan(path).select(pl.len()).collect().item()
    step = max(PIECE_CELLS // max(width, 1), 1)
    return [_Slice(path, options, at, min(step, rows - at)) for at in range(0, rows, step)], []


def folder_pieces(folder: Path, options: ReadOptions) -> tuple[list[Piece], list[str]]:
    """The tables in a folder and below it, by name."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(p.startswith(_HIDDEN) for p in name.parts)]
    tables = [name for name in names if TABLE_NAME.fullmatch(name.name)]
    if not tables:
        raise InputError("the folder holds no CSV, Parquet, xlsx or JSON Lines file")
    others = [str(name) for name in names if not TABLE_NAME.fullmatch(name.name)]
    found: list[Piece] = []
    notes = [f"left out {listing(others)}, which are no tables by their names"] if others else []
    for name in tables:
        path = folder / name
        with reading(repr(str(name))):
            if not (own := is_large(path) and pieces(path, options)):
                own = _in_one_piece(path, options)
        found += [Named(piece, str(name), True) for piece in own[0] if piece.rows]
        notes += [f"{str(name)!r}: {note}" for note in own[1]]
    return found, notes


def _in_one_piece(path: Path, options: ReadOptions) -> tuple[list[Piece], list[str]]:
    try:
        source = from_file(path, options)
    except InputError as error:
        if str(error) not in ("the file is empty", "the table has a header but no rows"):
            raise
        return [], ["it has no rows"]  # as a day with no sales leaves behind
    return [_Whole(path, options, len(source.frame))], list(source.notes)
