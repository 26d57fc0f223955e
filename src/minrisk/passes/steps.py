"""The names of the steps that are running now, for a progress bar to show."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

_running: dict[object, tuple[int, str]] = {}  # each with its thread, in the order of starting


@contextmanager
def step(name: str) -> Iterator[None]:
    """Name the work of a block or, as a decorator, of a function."""
    key = object()
    _running[key] = get_ident(), name
    try:
        yield
    finally:
        del _running[key]


def running_steps(caller: int) -> list[str]:
    """Each thread's innermost step. That of the thread `caller` counts only if it works alone."""
    innermost = dict(_running.copy().values())
    others = [name for thread, name in innermost.items() if thread != caller]
    return list(dict.fromkeys(others or innermost.values()))
