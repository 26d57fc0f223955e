"""The batches in a file, a folder, a glob, a database or a dataframe."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minrisk.errors import InputError
from minrisk.passwords import masked
from minrisk.tables import ReadOptions, Table, files, read_table
from minrisk.tables.folders import Glob, table_files
from minrisk.tables.parts import database_of
from minrisk.tables.read import from_file, reading

log = logging.getLogger("minrisk")

_OWN = ".minrisk", ".private", ".watch"  # which may lie among the batches


@dataclass(frozen=True, eq=False)
class Batch:
    """`place` and `stamp` are digests, of where it lies and, for a file, of all of it."""

    table: Table
    name: str = ""
    place: str = ""
    stamp: str = ""


def batches(data: Any, options: ReadOptions, done: Collection[str]) -> Iterator[Batch]:
    """By name, and without the files that are empty or whose stamps are `done`."""
    if not isinstance(data, str | os.PathLike) or data == "-":
        yield Batch(read_table(data, options))
        return
    if address := database_of(data, options):  # as one file that grows
        where = f"{address.file or address.shown} {options.table} {options.query}"
        with suppress(files.NoRows):
            yield Batch(read_table(data, options), place=_place(where))
        return
    pattern = Glob.of(data)
    top = pattern.root if pattern else Path(data).expanduser()
    in_folder = pattern is not None or top.is_dir()
    if pattern:
        names, notes = pattern.table_files(_OWN)
        if not names:  # a slip in it would otherwise pass for a quiet day, every day
            raise InputError(f"no table matches {masked(os.fspath(data))!r}")
    else:
        names, notes = table_files(top, _OWN) if in_folder else ([os.fspath(data)], [])
    for note in notes:
        log.info("%s", note)
    for name in names:
        path = (top / name if in_folder else top).resolve()
        with reading(repr(masked(name))):
            place = _place(path)
            stamp = _stamp(path, f"{place} {options}") if path.is_file() else ""
            if stamp in done or (stamp and not path.stat().st_size):
                continue
            try:
                source = from_file(path if stamp or in_folder else top, options)
            except files.NoRows:  # a day on which nothing happened
                continue
        for note in source.notes:
            log.info("%r: %s", name, note)
        if len(source.frame):
            source = files.Named(files.Loaded(source), name, in_folder).read()
            yield Batch(Table.of(source), name, place, stamp)


def _place(where: str | Path) -> str:
    return hashlib.sha256(os.fsencode(where)).hexdigest()[:16]


def _stamp(path: Path, salt: str) -> str:
    """The time is part of it, since a file written anew can hold the same few rows by chance."""
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(f"{salt} {path.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
