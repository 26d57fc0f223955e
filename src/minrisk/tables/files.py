"""A file, or a folder or glob of them, as pieces that can each be read on its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

import numpy as np
import polars as pl

from minrisk.errors import InputError
from minrisk.tables.columnar import Columnar
from minrisk.tables.delimited import CHANGED, read_parts
from minrisk.tables.errors import NoRows
from minrisk.tables.folders import Glob, table_files
from minrisk.tables.foreign import HEAD, check_kind
from minrisk.tables.frames import from_frame
from minrisk.tables.read import from_file, reading
from minrisk.tables.records import is_json
from minrisk.tables.source import ReadOptions, Source

PIECE_BYTES = 16 << 20  # of text
PIECE_CELLS = 10_000_000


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
class _OnDisk:
    rows: int
    read: Callable[[], Source]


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
                raise InputError(CHANGED)
        if not self.in_folder:
            return source
        pairs = (part.split("=", 1) for part in Path(self.name).parent.parts if "=" in part)
        keys = {k: unquote(v) for k, v in pairs if k not in source.frame.columns}
        cells = {k: pl.lit("" if v == "__HIVE_DEFAULT_PARTITION__" else v) for k, v in keys.items()}
        return replace(source, frame=source.frame.with_columns(**cells), file=self.name)


def _slice(file: Columnar, options: ReadOptions, start: int, rows: int) -> Source:
    frame = file.read(start, rows)
    lines = np.arange(start + 1, start + 1 + len(frame))
    return replace(from_frame(frame, options), native=None, lines=lines, unit="row")


def pieces(path: Path, options: ReadOptions) -> tuple[Sequence[Piece], list[str]] | None:
    """The pieces of one file and the notes on it, or None if it is to be read whole."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        head = stream.read(1 << 20)
        if not (file := Columnar.of(path, head)):  # which can pack any number of rows in little
            # Packed files and UTF-16 have zero bytes, and can't be read from the middle.
            plain = b"\n" in head and b"\0" not in head
            cut = plain and not is_json(head[:HEAD].decode("utf_8_sig", "replace"))
            if not (cut and path.stat().st_size > PIECE_BYTES):
                return None
            check_kind(head)
            return read_parts(stream, options, PIECE_BYTES, path)
    step, rows = max(PIECE_CELLS // max(file.width(), 1), 1), file.rows()
    sizes = {at: min(step, rows - at) for at in range(0, rows, step)}
    return [_OnDisk(n, partial(_slice, file, options, at, n)) for at, n in sizes.items()], []


def folder_pieces(files: Path | Glob, options: ReadOptions) -> tuple[list[Piece], list[str]]:
    """The pieces of the tables in a folder or a glob, and the notes on them."""
    if isinstance(files, Glob):
        folder, (names, notes) = files.root, files.table_files()
        fault = "no file has that name, and it matches"
    else:
        folder, (names, notes), fault = files, table_files(files), "the folder holds"
    if not names:
        advice = "; name files of another ending with a glob, such as '*.json'" * bool(notes)
        raise InputError(f"{fault} no CSV, Parquet, Feather, xlsx or JSON Lines file{advice}")
    found: list[Piece] = []
    for name in names:
        try:
            with reading(repr(name)):
                own, said = pieces(folder / name, options) or _in_one_piece(folder / name, options)
        except NoRows:  # as a day with no sales leaves behind
            own, said = [], ["it has no rows"]
        found += [Named(piece, name, True) for piece in own if piece.rows]
        notes += [f"{name!r}: {note}" for note in said]
    return found, notes


def _in_one_piece(path: Path, options: ReadOptions) -> tuple[Sequence[Piece], list[str]]:
    source = from_file(path, options)
    return [_OnDisk(len(source.frame), partial(from_file, path, options))], list(source.notes)
