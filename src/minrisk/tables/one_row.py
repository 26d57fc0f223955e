"""Encoding one row at a time, with no table around it."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from functools import lru_cache, partial
from typing import Any

import numpy as np

from minrisk.errors import InputError
from minrisk.tables.encoder import RESPELT, Encoded, Encoder
from minrisk.tables.inputs import Inputs, LazyInputs
from minrisk.tables.parts import read_table

_REMEMBERED = 4096  # cells of a column
_NUMBERS = frozenset({int, float, np.int64, np.int32, np.float64})
_SIMPLE = _NUMBERS | {str, bool, type(None), date, np.str_, np.bool_}
_BARE = re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,}))?")  # 1.234 may be in thousands


Cell = tuple[list[float], list[float], bool]
"""What one cell adds to the compact and the dense form of `Encoded`, and whether it is a gap."""


class RowEncoder:
    """Gives what `encoder` gives for a table of one row, if each cell can be read on its own.

    A bare number is scaled directly. Any other cell goes through the encoder once, and is then
    remembered. `ranges` has the standardised values within which a column's numbers are usual.
    """

    def __init__(self, encoder: Encoder, ranges: Mapping[str, tuple[float, float]]) -> None:
        self.features = encoder.features
        # A text's scores come after all the other features.
        order = [j for name in encoder.inputs for j in encoder.places[name]]
        self.order = None if order == sorted(order) else np.argsort(order)
        self.readers = [(c.name, _reader(encoder.only(c.name), ranges)) for c in encoder.columns]

    def __call__(self, row: Mapping[str, Any]) -> tuple[Inputs, bool] | None:
        """The row's inputs, and whether it has gaps. None if it has to be read as a table."""
        compact: list[float] = []
        dense: list[float] = []
        gaps = False
        for name, read in self.readers:
            if (cell := read(row.get(name, ...))) is None:
                return None
            compact += cell[0]
            dense += cell[1]
            gaps |= cell[2]
        if self.order is not None:
            encoded = Encoded(np.array([compact])[:, self.order], self.features)
        else:
            encoded = Encoded(np.array([compact]), self.features)
            vars(encoded)["dense"] = np.array([dense])
        return LazyInputs(encoded, partial(read_table, [row])), gaps


def bare_number(cell: Any) -> float | None:
    """The cell as a number, if no convention bears on it. It may be NaN or infinite."""
    if type(cell) in _NUMBERS:
        return None if type(cell) is int and abs(cell) > 2**53 else float(cell)
    return float(cell) if type(cell) is str and _BARE.fullmatch(cell) else None


def _reader(
    encoder: Encoder, ranges: Mapping[str, tuple[float, float]]
) -> Callable[[Any], Cell | None]:
    """For an encoder of one column."""
    column, first = encoder.columns[0], encoder.features[0]
    low, high = ranges.get(column.name, (-np.inf, np.inf))
    remembered = lru_cache(_REMEMBERED, typed=True)(partial(_encoded, encoder, low, high))

    def any_cell(cell: Any) -> Cell | None:
        if (kind := type(cell)) is str:
            return remembered(cell)
        return remembered(None if cell != cell else cell) if kind in _SIMPLE else None

    plain = first.kind == "number" and first.part == "value" and len(encoder.features) == 1
    if not plain or column.unit or column.version1:
        return any_cell
    centre, scale, width = first.centre, first.scale, first.width
    least, most = max(low, first.low), min(high, first.high)

    def number(cell: Any) -> Cell | None:
        """`Feature.standardise` and `fill`, where they neither bend a value nor lack one."""
        value = cell if type(cell) is float else bare_number(cell)
        if value is None or not least < (z := (value - centre) / scale) < most:
            return any_cell(cell)
        own = [round(z * 1e5) / 1e5]
        return own, own if width == 1 else [*own, 0.0][:width], False

    return number


def _encoded(encoder: Encoder, low: float, high: float, cell: Any) -> Cell | None:
    """None for a cell that gets a caution, or whose reading the row's other cells may settle."""
    column, first = encoder.columns[0], encoder.features[0]
    if column.kind == "number" and isinstance(cell, str) and re.search(r"\d[.,]\d{3}\b", cell):
        return None
    try:
        encoded = encoder.encode(read_table({column.name: [cell]}))
    except InputError:
        return None
    slip = first.respells and any(RESPELT in note for note in encoded.notes)
    if slip or encoded.compact[0, 0] < low or encoded.compact[0, 0] > high:
        return None
    return encoded.compact[0].tolist(), encoded.dense[0].tolist(), bool(encoded.gaps.any())
