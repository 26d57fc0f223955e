"""A dataframe of costs, with its actions in a first column, as a cost file has them."""

from typing import Any

import narwhals as nw

from minrisk.errors import InputError, listing
from minrisk.labels import label_key, matching_positions
from minrisk.tables import Table, read_table
from minrisk.tables.frames import to_series

_LAYOUT = "it needs a row for each action and a column for each outcome"


def cost_table(frame: Any, where: str) -> Table:
    """The table, unless its rows could as well be the outcomes."""
    try:
        table = read_table(frame)
    except InputError as error:
        raise InputError(f"can't read {where}: {error}") from None
    cells = [table.series(name) for name in table.names if not table.is_index(name)]
    named = [series for series in cells if label_key(series.name) == "action"]
    if named:
        actions, cells = named[0], [series for series in cells if series is not named[0]]
    elif nw.dependencies.is_pandas_dataframe(frame):
        _check_index(frame, where)
        actions = to_series("action", frame.index.to_series())
    else:
        raise InputError(f"{where} has no column 'action'; {_LAYOUT}")
    return read_table({"action": actions} | {series.name: series for series in cells})


def _check_index(frame: Any, where: str) -> None:
    index, outcomes = frame.index, list(frame.columns)
    if label_key(frame.columns.name) == "action":
        raise InputError(f"{where} has the actions as its columns; {_LAYOUT}, so pass its .T")
    if label_key(index.name) == "action":
        return
    advice = (
        f"if {listing(index, 3)} are your actions, pass its .rename_axis('action'), and if they "
        "are outcomes, its .T.rename_axis('action')"
    )
    if index.nlevels > 1 or (index.name is None and index.dtype.kind in "iu"):
        raise InputError(f"{where} has no column or index named 'action'; {_LAYOUT}")
    if index.name is not None:
        raise InputError(f"{where} has the index {listing([index.name])}, not 'action'; {advice}")
    # With no name in common, a table that is the wrong way round lacks the outcomes, and says so.
    if (matching_positions(list(index), outcomes) >= 0).any():
        raise InputError(f"{where} could be read either way round; {advice}")
