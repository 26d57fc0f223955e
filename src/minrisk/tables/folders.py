"""The files that a folder or a glob stands for."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import TypeVar
from unicodedata import normalize

from minrisk.errors import InputError, listing
from minrisk.tables.lakes import check_plain

P = TypeVar("P", bound=PurePath)

# A folder's .json and .zip files are as often its settings and backups, so a glob must name them.
TABLE_NAME = re.compile(
    r".+\.(csv|tsv|txt|parquet|pq|feather|xlsx|jsonl|ndjson)(\.(gz|bz2|xz|zip))?", re.IGNORECASE
)
_HIDDEN = (".", "_", "~$")  # the last is the lock on an open workbook
_WILD = re.compile(r"[*?\[]")


def table_files(folder: Path, expected: tuple[str, ...] = ()) -> tuple[list[str], list[str]]:
    """The tables in a folder and below it, by name, and a note on the other files.

    The note passes over those whose names have one of the `expected` endings.
    """
    paths = by_name(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    check_plain(folder, paths)
    shown = [path for path in paths if not any(part.startswith(_HIDDEN) for part in path.parts)]
    return _sifted({str(path): bool(TABLE_NAME.fullmatch(path.name)) for path in shown}, expected)


def by_name(paths: Iterable[P]) -> list[P]:
    """In one order on every system. Windows' own ignores case, and macOS may split accents off."""
    return sorted(paths, key=lambda p: ([normalize("NFC", part) for part in p.parts], p.parts))


def _sifted(is_table: dict[str, bool], expected: tuple[str, ...]) -> tuple[list[str], list[str]]:
    others = [name for name, table in is_table.items() if not (table or name.endswith(expected))]
    notes = [f"left out {listing(others)}, which are no tables by their names"] if others else []
    return [name for name, table in is_table.items() if table], notes


@dataclass(frozen=True)
class Glob:
    """A pattern, a step at a time below `root`. A folder that it matches stands for its tables."""

    root: Path
    steps: tuple[str, ...]

    @classmethod
    def of(cls, name: str | os.PathLike[str]) -> "Glob | None":
        """None if the name has no wildcard, or something really has that name."""
        path = Path(os.path.expanduser(name))
        if os.path.lexists(path) or not _WILD.search(str(path)):
            return None
        root = next(p for p in path.parents if os.path.isdir(p) or not _WILD.search(str(p)))
        steps = path.relative_to(root).parts
        if not any(map(_WILD.search, steps)):
            return None
        while "=" in root.name:  # as in sales/year=2024/*.csv, whose rows need their year
            root, steps = root.parent, (glob.escape(root.name), *steps)
        return cls(root.resolve(), steps)

    def table_files(self, expected: tuple[str, ...] = ()) -> tuple[list[str], list[str]]:
        """As `table_files` for a folder, by their names below `root`."""
        paths = self._files()
        for folder in {self.root, *(self.root / up for path in paths for up in path.parents)}:
            check_plain(folder, ())
        shown = (path for path in paths if _matches(path.parts, self.steps))
        return _sifted({str(path): self._is_table(path) for path in shown}, expected)

    def covers(self, output: str | os.PathLike[str]) -> bool:
        """Whether a file of that name is a part of the table, or would be once written."""
        path = Path(output)
        for real in path.resolve(), path.parent.resolve() / path.name:
            inside = real.is_relative_to(self.root) and self._is_table(real)
            if inside and _matches(real.relative_to(self.root).parts, self.steps):
                return True
        own = (self.root / each for each in self._files() if self._is_table(each))
        return path.exists() and any(map(path.samefile, own))

    def _files(self) -> list[Path]:
        found = glob.glob(os.path.join(*self.steps), root_dir=self.root, recursive=True)
        paths = {self.root / name for name in found}
        paths |= {path for folder in paths if folder.is_dir() for path in folder.rglob("*")}
        return by_name(path.relative_to(self.root) for path in paths if path.is_file())

    def _is_table(self, path: Path) -> bool:
        """By its name, or since the pattern spells out its ending, as `*.dat` does."""
        spelt = path.suffix != "" and self.steps[-1].endswith(path.suffix)
        return spelt or bool(TABLE_NAME.fullmatch(path.name))


def _matches(parts: Sequence[str], steps: Sequence[str]) -> bool:
    """Whether a path, or a folder along it, fits. A hidden name must be asked for as such."""
    if not steps:
        return not any(part.startswith(_HIDDEN) for part in parts)
    if not parts:
        return False
    hidden = parts[0].startswith(_HIDDEN) and not steps[0].startswith(_HIDDEN)
    if steps[0] == "**":
        return _matches(parts, steps[1:]) or (not hidden and _matches(parts[1:], steps))
    return not hidden and fnmatch(parts[0], steps[0]) and _matches(parts[1:], steps[1:])


def check_apart(output: str | os.PathLike[str], origin: Path | Glob | None) -> None:
    """Refuse to write a table where it would replace the input, or become a part of it."""
    name = repr(os.fspath(output))
    if isinstance(origin, Glob):
        if origin.covers(output):
            raise InputError(f"{name} matches the input's pattern; choose another name or place")
    elif origin and origin.is_file() and os.path.exists(output) and origin.samefile(output):
        raise InputError(f"{name} is the input; choose another name for the output")
    elif origin and origin.is_dir() and Path(output).resolve().is_relative_to(origin):
        raise InputError(f"{name} is in the input's folder; choose another place")
