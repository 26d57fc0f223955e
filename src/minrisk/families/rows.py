"""Rows and their weights, checked; and the counts of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.distributions import Support
from minrisk.errors import InputError, listing
from minrisk.labels import label_array, label_key, positions
from minrisk.statistics.moments import weighted

POSITIVE = Support(np.nextafter(0, 1))
NOT_NEGATIVE = Support(0)
COUNTS = Support(0, whole=True)
OPEN_UNIT = Support(np.nextafter(0, 1), np.nextafter(1, 0))
_WORDS = {POSITIVE: "numbers above 0", OPEN_UNIT: "numbers above 0 and below 1"}


def numbers(
    y: ArrayLike, weights: ArrayLike | None, support: Support, name: str, ndim: int = 1
) -> tuple[Floats, Floats]:
    try:
        values = np.array(y, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"{name} needs numbers") from None
    if values.ndim != ndim:
        raise InputError(f"{name} needs {'one column' if ndim == 1 else 'rows by columns'}")
    values, w = weighted(values, weights)
    if not np.isfinite(values).all():
        raise InputError(f"{name} needs finite numbers: leave out the missing ones")
    if not (inside := support.holds(values)).all():
        reach = "up" if support.high == np.inf else f"to {support.high:g}"
        words = f"{'whole ' * support.whole}numbers from {support.low:g} {reach}"
        raise InputError(f"{name} needs {_WORDS.get(support, words)}, not {values[~inside][0]:g}")
    return values, w


@dataclass(frozen=True, eq=False)
class LabelCounts:
    """The distinct labels, numbers first and in order, with the total weight of each."""

    labels: list[Any]
    counts: Floats

    @classmethod
    def of(cls, y: ArrayLike, weights: ArrayLike | None = None) -> Self:
        column = np.array(y, dtype=object, ndmin=1)
        if column.ndim != 1:
            raise InputError("labels must come as one column")
        totals: Counter[Any] = Counter()
        for label, weight in zip(*weighted(column, weights), strict=True):
            totals[label] += weight
        if any(label is None or label != label for label in totals):
            raise InputError("a label is missing: leave out those rows")
        first = {label_key(label): label for label in reversed(label_array(totals).tolist())}
        labels = sorted(first.values(), key=_order)
        places = positions(label_array(totals), labels)
        return cls(labels, np.bincount(places, list(totals.values()), len(labels)).astype(float))

    def merge(self, other: Self) -> Self:
        return self.of(self.labels + other.labels, np.append(self.counts, other.counts))

    def among(self, classes: Sequence[Any]) -> Floats:
        """The count of each of `classes`, which must cover the labels."""
        places = positions(label_array(self.labels), classes)
        if np.any(places < 0):
            stray = listing([self.labels[int(np.argmin(places))]])
            raise InputError(f"{stray} is none of {listing(classes)}: name them all in classes")
        return np.bincount(places, self.counts, len(classes)).astype(float)


def _order(label: object) -> tuple[float, str]:
    return (label, "") if isinstance(label, int | float) else (np.inf, label_key(label))


def distinct(classes: Sequence[Any], count: int | None = None) -> None:
    if not len({label_key(label) for label in classes}) == len(classes) == (count or len(classes)):
        raise InputError(f"classes must be {count or 'all'} different labels: {listing(classes)}")
