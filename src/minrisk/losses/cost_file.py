"""Reading a cost table from a file."""

import os
import re

from minrisk.errors import InputError, listing
from minrisk.labels import label_key
from minrisk.tables import ReadOptions, Table, read_table


def read_costs(path: str | os.PathLike[str]) -> dict[str, dict[str, float | str]]:
    table = read_table(path, ReadOptions(totals="keep"))
    corner, *outcomes = table.names
    where = f"the cost file {os.fspath(path)!r}"
    if label_key(corner) != "action":
        raise InputError(
            f"{where} must start with the header cell 'action', not {listing([corner])}: "
            "it has a row for each action and a column for each outcome"
        )
    actions = [text.strip() for text in table.texts(corner)]
    for row, action in enumerate(actions):
        if not action or action in actions[:row]:
            fault = f"the action {listing([action])} twice" if action else "an action with no name"
            raise InputError(f"{where} lists {fault} ({table.locate(row)})")
    return {
        action: {outcome: _cell(table.take([row]), outcome) for outcome in outcomes}
        for row, action in enumerate(actions)
    }


def _cell(row: Table, outcome: str) -> float | str:
    text = row.texts(outcome)[0].strip().removeprefix("=")
    if not re.search(r"[^\W\d]|[*/]|\d\s*[-+]", text) and re.search(r"\d", text):
        # A lone number is read as the table's numbers are, with thousands and currency.
        return float(row.numbers(outcome)[0])
    if row.decimal == "," or row.source.separator == ";":
        return re.sub(r"(?<![\w.])(\d+),(?=\d)", r"\1.", text)
    return text
