"""The mark on rows that `suggest` picked. They are no random sample, so no bound counts them."""

import re

import numpy as np

from minrisk.arrays import Mask
from minrisk.tables import Table

MARK, VALUE = "minrisk_suggested", "minrisk_value"
_UNSET = ("", "0", "0.0", "false", "no", "na", "nan", "null", "none")


def mark_columns(table: Table) -> list[str]:
    """The columns that `suggest` adds, which are no inputs. It may have added them many times."""
    return [n for n in table.names if re.fullmatch(r"(minrisk_)+(suggested|value)", n.strip())]


def marked(table: Table) -> Mask:
    found = np.zeros(len(table), bool)
    for name in filter(lambda name: "suggested" in name, mark_columns(table)):
        found |= np.array([text.strip().lower() not in _UNSET for text in table.texts(name)], bool)
    return found
