"""The batches in a file, a folder or a dataframe."""

import hashlib
import logging
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minrisk.tables import ReadOptions, Table, files, read_table
from minrisk.tables.read import from_file, reading

log = logging.getLogger("minrisk")

_OWN = ".minrisk", ".private", ".watch"  # which may lie among the batches


@dataclass(frozen=True, eq=False)
class Batch:
    """`place` and `stamp` are digests, of a file's path and of all of it. Only a file has them."""

    table: Table
    name: str = ""
    place: str = ""
    stamp: str = ""


def batches(data: Any, options: ReadOptions, done: Collection[str]) -> Iterator[Batch]:
    """By name, and without the files that are empty or whose stamps are `done`."""
    if not isinstance(data, str | os.PathLike) or data == "-":
        yield Batch(read_table(data, options))
        return
    top = Path(data).expanduser()
    in_folder = top.is_dir()
    names, notes = files.table_files(top, _OWN) if in_folder else ([os.fspath(data)], [])
    for note in notes:
        log.info("%s", note)
    for name in names:
        path = (top / name if in_folder else top).resolve()
        with reading(repr(name)):
            place = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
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


def _stamp(path: Path, salt: str) -> str:
    """The time is part of it, since a file written anew can hold the same few rows by chance."""
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256")
    digest.update(f"{salt} {path.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
