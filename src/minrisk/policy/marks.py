"""The mark on rows that `suggest` picked. They are no random sample, so no bound counts them."""

import re

import numpy as np

from minrisk.arrays import Mask
from minrisk.tables import Table

MARK = "minrisk_suggested"
_UNSET = ("", "0", "0.0", "false", "no", "na", "nan", "null", "none")


def mark_columns(table: Table) -> list[str]:
    """A pool that has been through `suggest` before can have several."""
    return [name for name in table.names if re.fullmatch(r"(minrisk_)+suggested", name.strip())]


def marked(table: Table) -> Mask:
    found = np.zeros(len(table), bool)
    for name in mark_columns(table):
        found |= np.array([text.strip().lower() not in _UNSET for text in table.texts(name)], bool)
    return found
