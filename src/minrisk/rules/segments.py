"""The rows that share a value of a column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from minrisk.arrays import Ints
from minrisk.errors import InputError
from minrisk.labels import spelling
from minrisk.tables import Table
from minrisk.tables.values import categories

MISSING = "(empty)"


def segment_codes(table: Table, by: str) -> tuple[list[str], Ints]:
    """The name of each segment, as its first row spells it, and each row's place among them."""
    if not isinstance(by, str):
        raise InputError(f"`by` is the name of one column, not {by!r}")
    keys, codes = categories(table, name := table.find(by))
    used, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
    texts = table.take(firsts).texts(name)
    return [
        spelling(text) if keys[k] else MISSING for k, text in zip(used, texts, strict=True)
    ], codes


def with_other_values(table: Table, rows: Ints, by: str, most: int) -> Iterator[Table]:
    """Copies of some `rows`, in which all have one of the `most` commonest values of `by`."""
    (_, codes), name = segment_codes(table, by), table.find(by)
    block = table.take(rows).block(0, len(rows))
    for code in np.argsort(-np.bincount(codes), kind="stable")[:most]:
        same = table.series(name).gather(np.full(len(rows), np.argmax(codes == code)))
        yield Table.of(replace(block.source, frame=block.source.frame.with_columns(same)))
