"""Handing a user's estimator the same kind of table, whatever kind its rows arrive in."""

from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from sklearn.frozen import FrozenEstimator

from minrisk.errors import InputError, listing
from minrisk.tables import Column, Schema, Table, read_table
from minrisk.tables.cells import as_text
from minrisk.tables.numbers import typed
from minrisk.tables.values import categories, quantities
from minrisk.training import estimator_parts as parts

_TYPES: dict[type, Any] = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64}


@dataclass(frozen=True, eq=False)
class ColumnType:
    """How the estimator wants one column. `native` is its dtype in the user's own dataframe."""

    column: Column
    dtype: Any
    native: Any = None
    levels: tuple[Any, ...] = ()
    is_category: bool = False
    gap: Any = np.nan  # a missing text
    from_file: bool = False

    @classmethod
    def of(cls, table: Table, column: Column) -> Self:
        """As these rows have it."""
        name, source = table.find(column.name), table.source
        series = table.series(name)
        dtype: Any = typed(series, source.decimal).dtype if source.is_text else series.dtype
        if source.is_text and dtype == pl.String:
            if column.kind == "number":
                dtype = pl.Float64
            elif {"true", "false"} >= set(categories(table, name)[0]) - {""} > set():
                dtype = pl.Boolean
        native = _native(table, name)
        made = cls(column, dtype, getattr(native, "dtype", None), from_file=source.is_text)
        if name not in source.categorical:
            return made
        levels: Any = getattr(made.native, "categories", None)
        if not hasattr(levels, "tolist"):
            levels = series.drop_nulls().unique().sort().to_numpy()
        return replace(made, levels=tuple(levels.tolist()), is_category=True)

    def with_levels(self, levels: list[Any], is_category: bool) -> Self:
        """As an estimator that saw these values had it."""
        present = tuple(level for level in levels if level is not None and level == level)
        dtype = _TYPES.get(type(present[0]), pl.String) if present else self.dtype
        alike = dtype == self.dtype and is_category == self.is_category
        gap = None if None in levels else self.gap
        made = replace(self, dtype=dtype, levels=present, is_category=is_category, gap=gap)
        return made if alike else replace(made, native=None)

    def read(self, table: Table, name: str) -> pl.Series:
        series, dtype = table.series(name), self.dtype
        if dtype == pl.String:
            return self._texts(table, name)
        if series.dtype == dtype:
            return series
        if dtype in (pl.Date, pl.Datetime):
            seconds = quantities(table, replace(self.column, name=name, kind="date")).values
            micros = pl.Series(np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
            return micros.cast(pl.Datetime("us")).cast(dtype)
        if not (dtype.is_numeric() or dtype == pl.Boolean):
            return series
        if not series.dtype.is_integer():
            stated = self.column.kind == "number" and dtype != pl.Boolean
            column = replace(self.column, name=name)
            values = quantities(table, column).values if stated else table.numbers(name)
            series = pl.Series(values, nan_to_null=True)
        cast = series.cast(dtype, strict=False)
        return cast if dtype.is_float() or cast.cast(series.dtype).equals(series) else series

    def _texts(self, table: Table, name: str) -> pl.Series:
        series = table.series(name)
        texts, known = as_text(series), [str(level) for level in self.levels]
        if self.from_file or table.source.is_text or series.dtype != pl.String:
            keys, codes = categories(table, name)
            # A file spells out its gaps, and a dataframe may have read 007 as 7.
            spelt: dict[str, str | None] = {"": None, "na": None}
            if known and series.dtype != pl.String:
                own, places = categories(read_table({name: known}), name)
                spelt |= {own[place]: level for place, level in zip(places, known, strict=True)}
            others = pl.Series([spelt.get(key) for key in keys], dtype=pl.String).gather(codes)
            respelt = pl.Series(np.array([key in spelt for key in keys])[codes])
            texts = others.zip_with(respelt & ~texts.is_in(known).fill_null(False), texts)
        return texts.fill_null("") if self.gap == "" else texts

    def for_polars(self, table: Table, name: str) -> pl.Series:
        series = self.read(table, name)
        if not (self.is_category and series.dtype == pl.String):
            return series
        listed = isinstance(self.native, pl.Enum) and series.is_in(self.native.categories).all()
        return series.cast(self.native if listed else pl.Categorical)

    def for_pandas(self, table: Table, name: str) -> Any:
        pd, series = import_module("pandas"), self.read(table, name)
        own = _native(table, name)
        native = None if isinstance(self.native, pl.DataType) else self.native
        same = isinstance(own, pd.Series) and native is not None and own.dtype == native
        if same and series.dtype == table.source.frame[name].dtype and self.gap != "":
            return own.iloc[table.rows].reset_index(drop=True)
        if self.is_category or series.dtype in (pl.String, pl.Boolean):
            levels = {str(level): level for level in self.levels} | {None: self.gap}
            cells = [levels.get(cell, cell) for cell in series.to_list()]
            if self.is_category:  # new values go last, so the others keep their codes
                every = pd.Series([*self.levels, *cells]).dropna().unique()
                order = getattr(native, "ordered", False)
                return pd.Series(pd.Categorical(cells, list(every), order))
            made = pd.Series(cells, dtype=object if self.gap is None else None)
        else:
            made = pd.Series(series.to_numpy())
        if getattr(native, "tz", None):
            made = made.dt.tz_localize("UTC")
        # NumPy's whole numbers and truths hold no gap.
        fits = series.dtype == self.dtype and not (
            series.has_nulls() and isinstance(native, np.dtype)
        )
        return made.astype(native) if native is not None and fits else made


def _native(table: Table, name: str) -> Any:
    """The column in the user's own pandas or Polars frame, if there is one."""
    frame = table.source.native
    known = nw.dependencies.is_pandas_dataframe(frame) or isinstance(frame, pl.DataFrame)
    return frame[name] if known and name in frame.columns else None


@dataclass(frozen=True, eq=False)
class Framing:
    """Makes the estimator's input from any table. `form` is pandas, polars, array or texts."""

    columns: dict[str, ColumnType]  # by the estimator's names for them
    form: str

    def __call__(self, table: Table) -> Any:
        found = {
            name: (kind, table.match(name) or table.find(kind.column.name))
            for name, kind in self.columns.items()
        }
        if levels := [own for _, own in found.values() if own in table.source.levels]:
            raise InputError(f"the estimator reads {listing(levels)}; use reset_index() first")
        if self.form == "pandas":
            columns = {name: kind.for_pandas(table, own) for name, (kind, own) in found.items()}
            frame, source = import_module("pandas").DataFrame(columns), table.source.native
            indexed = nw.dependencies.is_pandas_dataframe(source)
            return frame.set_axis(source.index[table.rows]) if indexed else frame
        frame = pl.DataFrame({n: kind.for_polars(table, own) for n, (kind, own) in found.items()})
        if self.form == "texts":
            return frame.to_series().to_list()
        return frame.to_numpy() if self.form == "array" else frame


def framings(estimator: Any, table: Table, schema: Schema) -> list[Framing]:
    """The likeliest first. What a fitted estimator shows of its columns overrules these rows."""
    frozen = isinstance(estimator, FrozenEstimator)
    named = frozen and hasattr(estimator, "feature_names_in_")
    names = parts.names_read(estimator, table.names) if named else list(schema.kinds)
    known = {column.name: column for column in schema.columns}
    kinds = {
        name: ColumnType.of(table, known.get(table.find(name), Column(name, "category")))
        for name in names
    }
    if one_text := parts.takes_one_text(estimator):
        texts = [name for name in names if kinds[name].dtype == pl.String]
        names = [n for n in texts if kinds[n].column.kind in ("identifier", "text")] or texts
        if len(names) != 1:
            raise InputError(
                f"the estimator reads one column of text, and the table has {len(names)}; "
                "pick one with a ColumnTransformer, or leave the others out with ignore"
            )
    for name in kinds.keys() & (names if one_text else parts.text_columns(estimator, schema)):
        kinds[name] = ColumnType(kinds[name].column, pl.String, gap="")
    if one_text:
        return [Framing({name: kinds[name] for name in names}, "texts")]

    encoded = parts.encoded_levels(estimator.estimator, names) if frozen else {}
    for name in encoded.keys() & kinds.keys():
        kinds[name] = kinds[name].with_levels(encoded[name], kinds[name].is_category)
    if frozen and (boosted := parts.boosted_levels(estimator, table, names)) is not None:
        for name, kind in kinds.items():
            plain = kind.dtype.is_numeric() and not kind.is_category
            if name in boosted:
                kinds[name] = kind.with_levels(boosted[name], True)
            elif not plain:
                kinds[name] = ColumnType(kind.column, pl.Float64)
    if named:
        kinds = dict(zip(estimator.feature_names_in_, kinds.values(), strict=True))

    forms = ["pandas", "polars"] if find_spec("pandas") else ["polars"]
    if parts.needs_pandas(estimator):
        forms = ["pandas"]
    elif frozen and not named:
        forms = ["array"]
    elif isinstance(table.source.native, pl.DataFrame):
        forms.reverse()
    # A date in a file may have been text to the estimator, or a date.
    dated = {
        name: ColumnType(kind.column, pl.Datetime("us"))
        for name, kind in kinds.items()
        if kind.column.kind == "date" and kind.dtype == pl.String
    }
    each = [kinds, kinds | dated] if dated else [kinds]
    return [Framing(columns, form) for columns in each for form in forms]
