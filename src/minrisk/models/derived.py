"""Values that follow from a fit, and make predicting quicker."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


class Derived(Generic[T]):
    """A property that is worked out once for each fit, which sets the attribute `source` anew.

    It is kept apart from the estimator, which predicting must leave as it is.
    """

    def __init__(self, source: str, make: Callable[[Any], T]) -> None:
        self.source, self.make = source, make
        self.kept: WeakKeyDictionary[Any, tuple[Any, T]] = WeakKeyDictionary()

    def __get__(self, estimator: Any, kind: type | None = None) -> T:
        if estimator is None:
            return self  # type: ignore[return-value]
        source, kept = getattr(estimator, self.source), self.kept.get(estimator)
        if kept is None or kept[0] is not source:
            kept = self.kept[estimator] = source, self.make(estimator)
        return kept[1]


def derived_from(source: str) -> Callable[[Callable[[Any], T]], Derived[T]]:
    return partial(Derived, source)
