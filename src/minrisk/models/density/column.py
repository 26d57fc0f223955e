"""One column of a table, as its distinct values and their counts."""

from typing import Any

import numpy as np

from minrisk.errors import InputError, listing
from minrisk.families.rows import LabelCounts
from minrisk.tables import Table, infer_column, read_table
from minrisk.tables.values import quantities
from minrisk.words import counted


def read_column(data: Any, name: str) -> tuple[LabelCounts, bool, int, list[str]]:
    """The counts, whether the values are numbers, how many cells are missing, and notes."""
    table = data if isinstance(data, Table) else read_table(data)
    column = infer_column(table, table.find(name))
    if column.kind not in ("number", "category"):
        kind = {"date": "holds dates", "empty": "is empty"}.get(column.kind, "holds identifiers")
        raise InputError(f"column {listing([name])} {kind}; give one of numbers or categories")
    if column.kind == "number":
        parsed = quantities(table, column)
        values, counts = np.unique(parsed.values[~np.isnan(parsed.values)], return_counts=True)
        if not 1e-100 < (np.abs(values).max(initial=0) or 1) < 1e100:
            raise InputError(f"column {listing([name])} is too large or small: change its units")
        seen, notes = LabelCounts(values.tolist(), counts.astype(float)), []
        if parsed.unreadable.any():
            strays = table.take(parsed.unreadable)
            texts = listing(dict.fromkeys(strays.texts(column.name)), 3)
            notes.append(f"{texts} read as missing (first on {strays.locate(0)})")
    else:
        labels = table.labels(column.name)
        counts = np.bincount(labels.codes[labels.codes >= 0], minlength=len(labels.values))
        seen, notes = LabelCounts(labels.values, counts.astype(float)), list(labels.notes)
    missing = len(table) - round(seen.counts.sum())
    if missing == len(table):
        raise InputError(f"column {listing([name])} is empty")
    if missing:
        notes.append(f"left out {counted(missing, 'missing cell')} of {len(table):,}")
    return seen, column.kind == "number", missing, notes
