"""The rows that share a value of a column."""

import numpy as np

from minrisk.arrays import Ints
from minrisk.labels import spelling
from minrisk.tables import Table
from minrisk.tables.values import categories

MISSING = "(empty)"


def segment_codes(table: Table, by: str) -> tuple[list[str], Ints]:
    """The name of each segment, as its first row spells it, and each row's place among them."""
    keys, codes = categories(table, name := table.find(by))
    used, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
    texts = table.take(firsts).texts(name)
    return [
        spelling(text) if keys[k] else MISSING for k, text in zip(used, texts, strict=True)
    ], codes
