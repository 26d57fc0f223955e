"""When two spellings name the same class, action or category."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Array, Ints

_WHOLE = re.compile(r"(-?\d+)\.0+")

TRUTHS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero"], "1"),
    **dict.fromkeys(["0", "false", "f", "no", "n", "falsch", "faux", "falso"], "0"),
}
"""The keys that programs write for true and false."""


def spelling(label: object) -> str:
    """A label's text, with its spaces and accents in one form."""
    return " ".join(unicodedata.normalize("NFC", str(label)).split())


def label_key(label: object) -> str:
    """The text that labels are matched by: `" Good"` is `"good"`, and `1.0` is `1` and `"1"`."""
    text = spelling(label).casefold()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


_known_key = functools.lru_cache(4096, typed=True)(label_key)


def truths(keys: Collection[str]) -> dict[str, str]:
    """Those of a column's keys that stand for true or false, each as "1" or "0".

    A lone letter does so only among others, since beside a number or a word it may be a slip.
    """
    letters = {key for key in keys if key in TRUTHS and len(key) == 1 and key.isalpha()}
    slips = letters if letters != set(keys) else set()
    return {key: TRUTHS[key] for key in keys if key in TRUTHS and key not in slips}


def positions(values: ArrayLike, labels: Iterable[object]) -> Ints:
    """Where each value stands among `labels`, or -1."""
    by_key = {_known_key(label): place for place, label in enumerate(labels)}
    array = values if isinstance(values, np.ndarray) else np.asarray(values, dtype=object)
    found = [by_key.get(key, -1) for key in map(_known_key, array.ravel().tolist())]
    return np.array(found, np.intp).reshape(array.shape)


def matching_positions(values: ArrayLike, labels: Collection[object]) -> Ints:
    """As `positions`, but true and false also match in any spelling."""
    places = positions(values, labels)
    if np.count_nonzero(places < 0):
        places = np.where(places < 0, _truth_positions(values, labels), places)
    return places


def _truth_positions(values: ArrayLike, labels: Iterable[object]) -> Ints:
    """Where each true or false value stands among `labels` that have one of each, or -1."""
    keys = [label_key(label) for label in labels]
    if sorted((own := truths(keys)).values()) != ["0", "1"]:
        return positions(values, [])
    places = {truth: keys.index(key) for key, truth in own.items()}
    known = truths({label_key(value) for value in set(np.asarray(values, object).flat)})
    return np.array([*(places[truth] for truth in known.values()), -1])[positions(values, known)]


def label_array(labels: Iterable[object]) -> Array:
    """Labels as an array that keeps their type: `1` does not become `"1"` beside `"refer"`."""
    if set(map(type, items := list(labels))) == {str}:
        return np.array(items, object)
    items = [label.item() if isinstance(label, np.generic) else label for label in items]
    if len({type(item) for item in items}) == 1 and isinstance(items[0], int | float):
        return np.array(items)
    return np.fromiter(items, object, len(items))
