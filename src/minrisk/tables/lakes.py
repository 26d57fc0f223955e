"""Folders that keep old versions of their rows, and a log that says which files count."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from minrisk.errors import InputError

_LOGS = {"Delta Lake": "_delta_log/*", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie/*"}


def is_delta(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def read_delta(folder: Path) -> pl.DataFrame:
    try:
        from deltalake.exceptions import DeltaError
    except ImportError as error:
        raise InputError("it is a Delta Lake table, which needs `pip install deltalake`") from error
    try:
        return pl.read_delta(folder)
    except DeltaError as error:
        raise InputError(str(error).partition("\n")[0]) from error


def check_plain(folder: Path, files: Iterable[Path]) -> None:
    """Refuse a folder that holds such a table, or is a part of one."""
    top = folder
    while "=" in top.name or top.name == "data":
        top = top.parent
    for kind, log in _LOGS.items():
        if any(top.glob(log)) or any(path.match(log) for path in files):
            own = "name the table's own folder, or " * (kind == "Delta Lake")
            raise InputError(
                f"it has files of a table in {kind} format, which keeps deleted rows; "
                f"{own}export the table as Parquet"
            )
