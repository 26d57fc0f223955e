"""Reading a cost file or dataframe. No reading option reaches it, so no message names one."""

import logging
import os
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import polars as pl

from minrisk.errors import InputError, listing
from minrisk.labels import label_key
from minrisk.losses import expression
from minrisk.losses.cost_cells import Style
from minrisk.losses.cost_frame import cost_table
from minrisk.passwords import masked
from minrisk.tables import ReadOptions, Table, read_table
from minrisk.tables.cells import MARKERS
from minrisk.tables.errors import RaggedRow, UnknownEncoding
from minrisk.tables.grid import unnamed
from minrisk.tables.numbers import Readings

log = logging.getLogger("minrisk")

_REMARKS = re.compile(r"(comment|note|remark|description|reason|explanation)s?|why|unnamed: \d+")
_ADVICE: dict[type, str] = {
    RaggedRow: '; a cost with a comma in it needs quotes, as in "min(amount, 500)"',
    UnknownEncoding: "; save it as UTF-8",
}


Costs = dict[Any, dict[Any, float | str]]


class _AsCosts(ReadOptions):
    corner = "action"


def read_costs(source: Any) -> tuple[Costs, dict[str | None, str]]:
    """The costs, and where the first that reads each column stands. Under None is the header."""
    if isinstance(source, str | os.PathLike):
        table, where = _read(source), f"the cost file {masked(os.fspath(source))!r}"
    else:
        table = cost_table(source, where := "the cost dataframe")
    if table.source.sheets > 1:
        log.info("%s has several sheets, and the costs are read from the first", where)
        where = f"the first sheet of {where}"
    corner, *outcomes = table.names
    actions = [text.strip() for text in table.texts(corner)]
    header = f"{where}, line {table.source.header}" if table.source.header else where
    if corner == unnamed(0):
        raise InputError(
            f"{header} has an empty top left cell; write 'action' there if {listing(actions, 3)} "
            "are your actions, and if they are outcomes, swap the rows and columns too"
        )
    if label_key(corner) != "action":
        raise InputError(
            f"{header} must start with the header cell 'action', not {listing([corner])}: "
            "it has a row for each action and a column for each outcome"
        )
    for row, action in enumerate(actions):
        if not action or label_key(action) in map(label_key, actions[:row]):
            fault = f"the action {listing([action])} twice" if action else "an action with no name"
            raise InputError(f"{where} lists {fault} ({table.locate(row)})")
    if not outcomes:
        raise InputError(f"{header} names no outcome; give each a column after 'action'")
    for index, outcome in enumerate(outcomes):
        if label_key(outcome) in map(label_key, outcomes[:index]):
            raise InputError(f"{header} lists the outcome {listing([outcome])} twice")

    cells = {name: [text.strip() for text in table.texts(name)] for name in outcomes}
    style = Style.of([text for texts in cells.values() for text in texts], table.source.separator)
    labels, own = {}, table.series(corner)
    if not isinstance(source, str | os.PathLike):  # a dataframe's labels keep their types
        labels = {str(label): label for label in source.columns if isinstance(label, Hashable)}
        actions = actions if own.dtype == pl.String else own.to_list()
    costs: Costs = {action: {} for action in actions}
    origins: dict[str | None, str] = {None: header}
    for outcome, texts in cells.items():
        if _are_remarks(outcome, texts):
            raise InputError(
                f"{where} has words and no costs in the column {listing([outcome])}; every column "
                "after 'action' is an outcome, so take any comments out of the file"
            )
        typed = not table.source.is_text or outcome in table.source.numeric
        for row, (action, text) in enumerate(zip(costs, texts, strict=True)):
            place = f"{where}, {table.locate(row)}, column {listing([outcome])}"
            try:
                costs[action][labels.get(outcome, outcome)] = cost = _cost(text, style, typed)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            for name in expression.names(expression.parse(cost)) if isinstance(cost, str) else ():
                origins.setdefault(name, place)
    return costs, origins


def _read(path: str | os.PathLike[str]) -> Table:
    try:
        return read_table(path, _AsCosts(totals="keep"))
    except InputError as error:
        cause = error.args[0].replace("can't read ", "can't read the cost file ", 1)
        raise InputError(cause + _ADVICE.get(type(error), "")) from None


def _are_remarks(name: str, texts: list[str]) -> bool:
    if not any(texts) or Readings.of(pl.Series(texts)).readable.any():
        return False
    prose = (re.fullmatch(r"[^\W\d]+( [^\W\d]+)+\.?", text) for text in texts if text)
    return bool(_REMARKS.fullmatch(label_key(name))) or all(prose)


def _cost(cell: str, style: Style, typed: bool) -> float | str:
    if not cell.strip("-\u2013\u2014"):
        raise InputError("there is no cost; write 0 if it is nothing")
    if cell.lower() in MARKERS:
        raise InputError(f"{listing([cell])} is no cost; write 0 if it is nothing")
    text = style.plain(cell.removeprefix("=").strip(), typed)
    # A lone number is read as a table's numbers are, with currency and (12) for minus twelve.
    if np.isfinite(number := Readings.of(pl.Series([text])).point[0]):
        return float(number)
    node = expression.parse(text)
    if _in_brackets(text):
        raise InputError(
            f"the brackets in {listing([cell])} may mark a gain, as they do in accounts; "
            "write a gain with a minus sign, and a cost without those brackets"
        )
    if not expression.names(node) and not np.isfinite(expression.evaluate(node, {})):
        raise InputError("a cost must be finite")
    return text


def _in_brackets(formula: str) -> bool:
    """Whether brackets that arithmetic has no use for enclose all of it, or a bare number."""
    bare = re.sub(r"\[[^\]]*\]|`[^`]*`", "x", formula).strip("$€£¥ ")
    depths = np.cumsum([(c == "(") - (c == ")") for c in bare])
    whole = bare.startswith("(") and depths[:-1].all()
    return bool(whole or re.search(r"\([\s$€£¥]*[\d.]+[\s$€£¥%]*\)", bare))
