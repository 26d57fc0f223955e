"""The time by which the work on this thread should end. Long loops look at it as they go."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_end = ContextVar("end", default=math.inf)
_abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)


class OutOfTime(Exception):
    """Raised by work that has nothing to show yet."""


def left() -> float:
    """Seconds, which are infinite if there is no limit."""
    return 0.0 if abandoned() else max(_end.get() - monotonic(), 0.0)


def abandoned() -> bool:
    """Whether nobody waits for this thread's work any more."""
    return (event := _abandoned.get()) is not None and event.is_set()


def ends_with(event: Event) -> None:
    """Leave this thread no time once the event is set, whatever deadline it has by then."""
    _abandoned.set(event)


def passed() -> bool:
    return not left()


def check() -> None:
    if passed():
        raise OutOfTime


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Set the deadline, in place of any other."""
    token = _end.set(monotonic() + seconds)
    try:
        yield
    finally:
        _end.reset(token)


def carried(work: Callable[..., T]) -> Callable[..., T]:
    """The work with today's deadline, for another thread to run."""
    end = _end.get()

    def run(*arguments: object) -> T:
        with within(end - monotonic()):
            return work(*arguments)

    return run
