"""Any dataframe to Polars columns and back. pandas goes through NumPy, so needs no PyArrow."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.errors import InputError, listing
from minrisk.tables.cells import widened, written
from minrisk.tables.dates import Dates
from minrisk.tables.limits import check_columns, check_frame
from minrisk.tables.names import name_key
from minrisk.tables.source import ReadOptions, Source
from minrisk.tables.zones import allowing_offsets, with_named_zone

_OFFSET = re.compile(r"tz=[+-]")


def check_names(names: Sequence[str]) -> None:
    check_columns(len(names))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"more than one column is named {listing(repeated)}")
    for name in names:
        if name == "*" or (name.startswith("^") and name.endswith("$")):  # patterns, to Polars
            raise InputError(f"a column can't be named {listing([name])}; rename it")


def from_frame(data: Any, options: ReadOptions) -> Source:
    """A dataframe, a dict of columns or a list of records as a source."""
    native, levels = None, []
    data = _as_columns(data)
    if isinstance(data, Mapping) or nw.dependencies.is_pandas_dataframe(data):
        check_names([str(name) for name in data])
        columns = [to_series(str(name), values) for name, values in data.items()]
        declared = {str(n) for n, v in data.items() if str(getattr(v, "dtype", "")) == "category"}
        if not isinstance(data, Mapping):
            native, levels = data, _index_levels(data)
            columns += levels
    else:
        check_names(getattr(data, "column_names", []))
        frame = nw.from_native(data, pass_through=True)
        if isinstance(data, pl.DataFrame | pl.LazyFrame):
            check_names(data.collect_schema().names())
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        if not isinstance(frame, nw.DataFrame):
            kind = type(data).__name__
            raise InputError(
                f"a table is a path, a dataframe, a dict of columns or a list of dicts, not {kind}"
            )
        native = frame.to_native()
        with allowing_offsets(bool(_OFFSET.search(_arrow_types(native)))):
            columns = frame.to_polars().get_columns()
        declared = {s.name for s in columns if s.dtype in (pl.Categorical, pl.Enum)}
    for series in columns:
        if len(series) != len(columns[0]):
            names = listing([columns[0].name, series.name])
            raise InputError(f"columns {names} have {len(columns[0])} and {len(series)} rows")
    check_frame(whole := pl.DataFrame({series.name: _plain(series) for series in columns}))
    return Source(
        whole,
        options,
        native=native,
        categorical=frozenset(declared),
        levels=frozenset(series.name for series in levels),
    )


def _arrow_types(native: Any) -> str:
    return str(native.schema.types) if nw.dependencies.is_pyarrow_table(native) else ""


def _plain(series: pl.Series) -> pl.Series:
    """The column in a type that every operation takes. Arrow's JSON is text."""
    if isinstance(series.dtype, pl.BaseExtension):
        series = series.ext.storage()
    if series.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return series.cast(pl.String)
    return with_named_zone(series)


def _as_columns(data: Any) -> Any:
    if isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return {name: [row.get(name) for row in data] for name in names}
    arrow = nw.dependencies.get_pyarrow()
    if arrow is not None and isinstance(data, arrow.RecordBatch):
        return arrow.Table.from_batches([data])
    return data


def _index_levels(data: Any) -> list[pl.Series]:
    """A pandas index under the names that `reset_index` gives, unless it only tells rows apart."""
    index, found = data.index, []
    taken = {name_key(str(name)) for name in data}
    for k, given in enumerate(index.names):
        level = index.get_level_values(k)
        alone = given is None and index.nlevels == 1
        if alone and level.is_unique and not _holds_dates(level):
            continue
        name = str(given) if given is not None else "index" if alone else f"level_{k}"
        values = to_series(name, level.to_series())
        if given in data.columns and to_series(name, data[given]).equals(values):
            continue
        if name_key(name) in taken:
            name = f"__index_level_{k}__"
        if name not in taken:
            check_names([name])
            taken.add(name_key(name))
            found.append(values.alias(name))
    return found


def _holds_dates(level: Any) -> bool:
    if level.dtype.kind in "iufb":
        return False
    texts = pl.Series([str(label) for label in level[:100]], dtype=pl.String)
    typed = level.dtype.kind == "M" or level.dtype.name.startswith("period[")
    return typed or 2 * Dates.of(texts).readable.sum() > len(texts)


def to_series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if str(getattr(values, "dtype", "")).startswith("period["):
        values = np.asarray(getattr(values, "array", values).start_time)
    if nw.dependencies.is_pandas_series(values):
        if isinstance(values.dtype, np.dtype) and values.dtype != object:
            values = values.to_numpy()
        else:
            values = np.where(values.isna(), None, values.astype(object).to_numpy())
    if isinstance(values, np.ndarray):
        if values.ndim == 1 and values.dtype.kind in "biufU" and values.dtype != np.float16:
            return pl.Series(name, values)
        if values.dtype.kind in "Mm":
            values = values.astype(f"{values.dtype.kind}8[us]")
            return pl.Series(name, values)
        values = values.tolist()
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return pl.Series(name, values)
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise InputError(f"column {listing([name])} must be a list of cells")
    return _from_objects(name, list(values))


def _from_objects(name: str, cells: list[Any]) -> pl.Series:
    """Python values as a column of their one type, or as text if they have several."""
    if set(map(type, cells)) <= {str, type(None)}:
        return pl.Series(name, cells, pl.String)
    cells = [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in cells]
    cells = [
        None if isinstance(cell, float | datetime) and cell != cell else cell for cell in cells
    ]
    present = [cell for cell in cells if cell is not None]
    kinds = set(map(type, present))
    if kinds == {bytes}:
        return pl.Series(name, cells, pl.Binary)
    if any(issubclass(kind, list | tuple | set | dict | bytes | np.ndarray) for kind in kinds):
        return pl.Series(name, cells, pl.Object)
    exact = int not in kinds or all(abs(cell) <= 2**53 for cell in present if type(cell) is int)
    if kinds in ({float}, {int, float}) and exact:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if kinds in ({bool}, {date}, {timedelta}) or (
        kinds == {int} and max(map(abs, present)) < 2**63
    ):
        return pl.Series(name, cells)
    if kinds and all(issubclass(kind, datetime) for kind in kinds):
        utc = [c.astimezone(UTC).replace(tzinfo=None) if c and c.tzinfo else c for c in cells]
        return pl.Series(name, utc, pl.Datetime("us"))
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The frames end to end. Where no one type holds a column's cells, they become text."""
    for name, *types in zip(frames[0].columns, *(frame.dtypes for frame in frames), strict=True):
        if len(set(types)) > 1:
            parts = _alike([frame[name] for frame in frames])
            frames = [frame.with_columns(part) for frame, part in zip(frames, parts, strict=True)]
    return pl.concat(frames, rechunk=True)


def _alike(parts: list[pl.Series]) -> list[pl.Series]:
    if all(part.dtype.is_numeric() for part in parts):
        parts = [widened(part) for part in parts]
        kind = pl.concat(
            [part.clear().to_frame() for part in parts], how="vertical_relaxed"
        ).dtypes[0]
        cast = [part.cast(kind, strict=False) for part in parts]
        if all(a.cast(b.dtype, strict=False).equals(b) for a, b in zip(cast, parts, strict=True)):
            return cast
    return [written(part) for part in parts]


def to_native(native: Any, rows: Ints, added: list[pl.Series]) -> Any:
    """These rows of the caller's dataframe, with new columns."""
    if nw.dependencies.is_pandas_dataframe(native):
        result = native.take(rows)
        for series in added:
            result[series.name] = series.to_numpy(writable=True)
        return result
    frame = nw.from_native(native, eager_only=True)[rows]
    backend = frame.implementation
    columns = [nw.new_series(s.name, s.to_list(), backend=backend) for s in added]
    return frame.with_columns(columns).to_native()
