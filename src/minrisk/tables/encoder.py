"""From a table's columns to the matrices that models take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats, Ints, Mask
from minrisk.errors import listing
from minrisk.tables.clocks import STYLES
from minrisk.tables.dates import DAY
from minrisk.tables.features import (
    Feature,
    as_categories,
    derive,
    fit_category,
    fit_number,
    fit_rank,
    outward,
)
from minrisk.tables.ngrams import TextMap
from minrisk.tables.schema import RARE, Schema
from minrisk.tables.table import Table
from minrisk.tables.values import Column, categories, category_key, quantities, twins
from minrisk.words import counted

RESPELT = "read as the category that is spelt almost the same"
_UNTIDY = 20  # distinct values, past which a rare one may be a slip in typing a common one


@dataclass(frozen=True, eq=False)
class Encoded:
    """`compact` has a column a feature: standardised numbers or category codes, NaN for unknown.

    An unknown category is spread over the levels by their shares, except in `fitting` rows. A fold
    that lacked a level would see only those specks in its column, and give it a wild weight.
    """

    compact: Floats
    features: tuple[Feature, ...]
    notes: tuple[str, ...] = ()
    fitting: bool = False

    def __len__(self) -> int:
        return len(self.compact)

    @property
    def categorical(self) -> Mask:
        return np.array([feature.kind == "category" for feature in self.features], bool)

    @property
    def gaps(self) -> Mask:
        """The cells that are empty, or hold a category that the model has no level for."""
        gaps = np.isnan(self.compact)
        for j, feature in enumerate(self.features):
            for key in {"", "na"}.intersection(feature.keys):
                gaps[:, j] |= self.compact[:, j] == feature.keys.index(key)
        return gaps

    @property
    def dense_sources(self) -> Ints:
        """The feature that each dense column comes from."""
        widths = np.array([feature.width for feature in self.features], np.intp)
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def dense(self) -> Floats:
        """For linear models: no NaN, with missing indicators and one-hot categories."""
        plain = all(feature.kind == "number" and feature.width == 1 for feature in self.features)
        if plain and not np.isnan(self.compact.sum()):
            return self.compact
        dense, start = np.zeros((len(self), len(self.dense_sources)), order="F"), 0
        for feature, values in zip(self.features, self.compact.T, strict=True):
            feature.fill(values, dense[:, start : start + feature.width], not self.fitting)
            start += feature.width
        return dense

    def take(self, rows: ArrayLike | slice) -> "Encoded":
        return Encoded(self.compact[rows], self.features, (), self.fitting)  # type: ignore[index]


@dataclass(frozen=True)
class Encoder:
    """The columns that a model reads, and the features that it makes of them."""

    columns: tuple[Column, ...]
    features: tuple[Feature, ...]
    ranges: dict[str, tuple[float, float]]
    texts: tuple[TextMap, ...] = ()

    @classmethod
    def fit(cls, table: Table, schema: Schema) -> "Encoder":
        features: list[Feature] = []
        ranges = {}
        taken = set(schema.kinds)
        for column in schema.columns:
            name = column.name
            found: list[Feature | None] = []
            if column.kind == "category":
                found = [_fit_levels(table, name, name in schema.declared)]
            elif column.kind == "text":
                keys, codes = categories(table, table.find(name))
                length = title(name, "length", taken)
                found = [fit_number(length, name, "length", _lengths(keys)[codes])]
            elif column.is_quantity:
                values = quantities(table, column).values
                found = _fit_parts(column, values, taken)
                if column.kind == "number" and any(found):
                    ranges[name] = outward(values)
            features += filter(None, found)
        return cls(schema.columns, tuple(features), ranges).without(())

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where each column's features stand."""
        places: dict[str, list[int]] = {}
        for index, feature in enumerate(self.features):
            places.setdefault(feature.column, []).append(index)
        return places

    @property
    def spelled(self) -> list[str]:
        """The columns with categories that only their spelling tells apart, as 3.1 and 3.10."""
        return [feature.column for feature in self.features if _spellings(feature.keys)]

    def without(self, feature_names: Iterable[str]) -> "Encoder":
        """Drop features, and any column that has none left."""
        dropped = set(feature_names)
        features = tuple(feature for feature in self.features if feature.name not in dropped)
        used = {feature.column for feature in features}
        scored = {feature.column for feature in features if feature.output is not None}
        return replace(
            self,
            columns=tuple(column for column in self.columns if column.name in used),
            features=features,
            ranges={name: span for name, span in self.ranges.items() if name in used},
            texts=tuple(text for text in self.texts if text.column in scored),
        )

    def only(self, name: str) -> "Encoder":
        """With the features of this one column."""
        columns = tuple(column for column in self.columns if column.name == name)
        return replace(
            self, columns=columns, features=tuple(self.features[j] for j in self.places[name])
        )

    def not_reading(self, name: str) -> "Encoder":
        """With the same features, of which this column's are missing."""
        return replace(self, columns=tuple(c for c in self.columns if c.name != name))

    def encode(self, table: Table) -> Encoded:
        table.require_apart(self.inputs)
        compact = np.empty((len(table), len(self.features)), order="F")
        positions = self.places
        for name in positions.keys() - set(self.inputs):  # a column that is not read is missing
            compact[:, positions[name]] = np.nan
        notes, texts = [], {text.column: text for text in self.texts}
        for column in self.columns:
            own = [(self.features[j], compact[:, j]) for j in positions[column.name]]
            if column.is_quantity:
                fates = _encode_parts(table, column, own)
            else:
                fates = _encode_labels(table, column, own, texts.get(column.name))
            for fate, odd in fates.items():
                if odd.any():
                    cells, where = counted(odd.sum(), "cell"), table.locate(int(odd.argmax()))
                    notes.append(
                        f"column {listing([column.name])}: {cells} {fate} (first on {where})"
                    )
        return Encoded(compact, self.features, tuple(notes))


def _fit_levels(table: Table, name: str, declared: bool) -> Feature | None:
    own = table.find(name)
    keys, codes = categories(table, own, _told_apart(table, own) if declared else ())
    feature = fit_category(name, name, "value", keys, codes)
    if feature is None or declared or len(keys) <= _UNTIDY:
        return feature
    meant, index = np.unique(
        np.array(replace(feature, respells=True).respelled(keys), object), return_inverse=True
    )
    feature = fit_category(name, name, "value", meant.tolist(), index[codes])
    return feature and replace(feature, respells=True, has_slips=len(meant) < len(keys))


def _lengths(keys: list[str]) -> Floats:
    return np.log([len(key) or np.nan for key in keys])


def _told_apart(table: Table, name: str) -> set[str]:
    """The spellings that get a level of their own. One of each set keeps their shared key."""
    sets = twins(table, name, RARE)
    return {text for texts in sets for text in texts[category_key(texts[0]) not in texts :]}


def title(name: str, part: str, taken: set[str]) -> str:
    """A name for one part of a column."""
    made = f"{name} ({part})"
    while made in taken:
        made += "'"
    return made


def _fit_parts(column: Column, values: Floats, taken: set[str]) -> list[Feature | None]:
    name, present = column.name, values[~np.isnan(values)]
    if not len(present):
        return []
    if present.min() == present.max():  # all that such a column says is whether it is filled
        return [fit_category(name, name, "present", *as_categories(derive("present", values)))]
    if column.kind == "number":
        plain = fit_number(name, name, "value", values)
        return [plain, plain and fit_rank(title(name, "rank", taken), plain, values)]
    parts = ["time", "weekday"]
    if np.ptp(present) >= 300 * DAY:  # over less, a season is a trend that would extrapolate
        parts += ["sine", "cosine"]
    if np.ptp(derive("hour", present)) > 0:
        parts.append("hour")
    found = []
    for part in parts:
        named = title(name, part, taken)
        if part in ("weekday", "hour"):
            keys, codes = as_categories(derive(part, values))
            varies = len(set(keys) - {""}) > 1
            found.append(fit_category(named, name, part, keys, codes) if varies else None)
        else:
            found.append(fit_number(named, name, part, derive(part, values)))
    return found


def _encode_labels(
    table: Table, column: Column, features: list[tuple[Feature, Floats]], text: TextMap | None
) -> dict[str, Mask]:
    """Write each feature's values into its array. Gives the odd cells, by what became of them."""
    name, apart = table.find(column.name), _spellings(features[0][0].keys)
    keys, codes = categories(table, name, apart)
    if apart and table.source.frame[name].dtype.is_numeric():
        for spelt in sorted(apart):
            lost = np.array([category_key(key) == category_key(spelt) for key in keys], bool)
            fault = f"may have been {listing([spelt])}, another category; read the column as text"
            table.refuse(name, lost[codes], fault)
    meant = features[0][0].respelled(keys)
    slips = np.array([a != b for a, b in zip(keys, meant, strict=True)], bool)
    fates = {RESPELT: slips[codes]}
    outputs = text(meant) if text else np.zeros((len(keys), 0))
    for feature, out in features:
        if feature.kind == "number":
            values = _lengths(keys) if feature.output is None else outputs[:, feature.output]
            feature.standardise(values[codes], out)
            continue
        coded = feature.code(meant)
        out[:] = coded[codes]
        filled = np.array([key not in ("", "na") for key in keys], bool)
        pooled = feature.levels > len(feature.keys)
        fate = "pooled with the rare ones" if pooled else "read as unknown"
        fate = "read by its spelling" if text else fate
        unseen = ~(coded < len(feature.keys)) & filled
        fates[f"with a rare or unseen category, {fate}"] = unseen[codes]
    return fates


@lru_cache(1024)
def _spellings(keys: tuple[str, ...]) -> frozenset[str]:
    """The levels that `_told_apart` made."""
    return frozenset(key for key in keys if category_key(key) != key and category_key(key) in keys)


def _encode_parts(
    table: Table, column: Column, features: list[tuple[Feature, Floats]]
) -> dict[str, Mask]:
    parsed = quantities(table, column)
    if parsed.timed and column.unit not in STYLES:
        fault = "is a time, but the column held plain numbers when fitted"
        table.refuse(table.find(column.name), np.abs(parsed.values) > 0, fault)
    for feature, out in features:
        values = derive(feature.part, parsed.values)
        if feature.kind == "number":
            feature.standardise(values, out)
        else:
            keys, codes = as_categories(values)
            out[:] = feature.code(keys)[codes]
    return {f"with no {column.kind}, read as missing": parsed.unreadable}
