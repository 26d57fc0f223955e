"""Reading a misspelt category as the one that was meant."""

import re
from collections import defaultdict
from functools import lru_cache

from minrisk.arrays import Floats

_SHORTEST, _LONGEST = 5, 100  # letters; a shorter word is one slip from too many others
_CLEAR = 5  # times as many rows as any other level that is as near
_MARKS = re.compile(r"[\W_]+")
_EXACT = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_]{1,3}(?![^\W\d_])")  # numbers and short words


def respelled(keys: list[str], levels: tuple[str, ...], shares: Floats) -> list[str]:
    """The keys, with each that is no level replaced by the one level that it is a slip from.

    A slip is a letter added, dropped, changed or moved, or any change of spaces and punctuation.
    None is in a number or a short word, as in `vitamin K`, or changes the first letter. The
    `levels` come commonest first.
    """
    known, index = set(levels), _index(levels)

    def meant(key: str) -> str:
        found = {k for form in _forms(key) for k in index.get(form, ())}
        near = sorted(k for k in found if levels[k][1:] != key[1:])
        clear = near and all(shares[near[0]] >= _CLEAR * shares[k] for k in near[1:])
        return levels[near[0]] if clear else key

    return [key if key in known else meant(key) for key in keys]


@lru_cache(64)
def _index(levels: tuple[str, ...]) -> dict[tuple[str, ...], list[int]]:
    index = defaultdict(list)
    for place, level in enumerate(levels):
        for form in _forms(level):
            index[form].append(place)
    return dict(index)


def _forms(key: str) -> set[tuple[str, ...]]:
    """The key's characters whole and less each one in turn, each with its exact parts."""
    text, exact = _MARKS.sub("", key), _EXACT.findall(key)
    if not _SHORTEST <= sum(map(str.isalpha, text)) <= _LONGEST:
        return set()
    return {(text[:k] + text[k + 1 :], *exact) for k in range(len(text) + 1)}
