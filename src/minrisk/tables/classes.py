"""A column as labels: the classes of a target, or a baseline's actions."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Ints
from minrisk.errors import listing
from minrisk.labels import TRUTHS, label_key, spelling
from minrisk.tables.cells import MARKERS, WORDS, Cells
from minrisk.tables.numbers import Readings
from minrisk.tables.source import Source
from minrisk.words import counted


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label `keys[codes[i]]`, shown as `values[codes[i]]`; -1 is missing."""

    codes: Ints
    keys: list[str]
    values: list[Any]
    notes: tuple[str, ...] = ()


def read_labels(source: Source, name: str, rows: Ints, complete: bool = True) -> Labels:
    """These rows' labels. The notes count rows only if those are the `complete` table."""
    series = source.frame[name]
    cells = Cells.of(series)
    texts = cells.texts.to_list()
    keys = [label_key(text) for text in texts]
    readings = Readings.of(pl.Series(keys, dtype=pl.String))
    numbers = dict(zip(keys, readings.values(source.options.decimal), strict=True))
    absent = _missing(source, name, {key for key in keys if np.isnan(numbers[key])}, set(keys))
    counts = np.bincount(cells.codes[rows], minlength=len(keys))

    commonest: dict[str, int] = {}
    for index in sorted(np.flatnonzero(counts).tolist(), key=lambda i: (-counts[i], texts[i])):
        if keys[index] not in absent:
            commonest.setdefault(keys[index], index)
    order = sorted(commonest, key=lambda k: (np.inf if np.isnan(numbers[k]) else numbers[k], k))
    position = {key: code for code, key in enumerate(order)}
    codes = np.array([position.get(key, -1) for key in keys], np.intp)[cells.codes[rows]]

    chosen = [commonest[key] for key in order]
    if series.dtype == pl.String:
        values = [texts[index] for index in chosen]
    else:
        values = series.gather(np.unique(cells.codes, return_index=True)[1][chosen]).to_list()

    notes = []
    marked = [i for i, key in enumerate(keys) if key and key in absent and counts[i]]
    if marked:
        count = f" in {counted(counts[marked].sum(), 'row')}" if complete else ""
        notes.append(
            f"column {listing([name])}: {listing(sorted(texts[i] for i in marked))} read as "
            f"missing{count}; --missing sets these spellings"
        )
    if "na" in position and source.options.missing is None:
        notes.append(f"column {listing([name])}: 'NA' read as a label; if not, pass --missing NA")
    for index in np.flatnonzero(counts).tolist():
        key = keys[index]
        usual, own = (spelling(texts[i]) for i in (commonest.get(key, index), index))
        if usual != own and usual.casefold() == own.casefold() and key not in TRUTHS:
            notes.append(
                f"column {listing([name])}: {listing([usual, own])} differ only in case, and were "
                "read as one label; if they are two, rename one"
            )
            break
    twins = [key for key in order if _plain(key) != key and _plain(key) in position]
    if twins:
        pair = listing([_plain(twins[0]), twins[0]])
        notes.append(f"column {listing([name])}: {pair} look alike, but were read as two labels")
    return Labels(codes, order, values, tuple(notes))


def _plain(key: str) -> str:
    return unicodedata.normalize("NFKC", key).removesuffix(".")


def _missing(source: Source, name: str, words: set[str], keys: set[str]) -> set[str]:
    """The keys that mean no label. `words` are those of `keys` that aren't numbers."""
    if source.options.missing is not None:
        return {"", *source.options.markers}
    absent = {"", *MARKERS}
    if words != keys and words <= absent | WORDS:
        absent |= WORDS - {"none", "nil"}
    others = (s for s in source.frame if s.name != name and s.dtype == pl.String)
    if "na" in words and any((series.str.strip_chars() == "NA").any() for series in others):
        absent.add("na")
    return absent
