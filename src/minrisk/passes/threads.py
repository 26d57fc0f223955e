"""The thread pools of other libraries, which the host program shares."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from threading import RLock, Thread, get_ident
from typing import Any

from threadpoolctl import ThreadpoolController

_FIRST_PROCESS = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # among a Linux process's flags
_PATIENCE = 2  # seconds, for what takes Polars a millisecond

_limited = ContextVar("limited", default=False)
_lock = RLock()
_callers: dict[object, int] = {}  # each with its thread
_limits: list[Any] = []


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread to each sum, so that no result depends on the machine. It is free to nest."""
    if _limited.get():
        yield
        return
    token = _limited.set(True)
    try:
        with shared_limit(), _pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        _limited.reset(token)


@contextmanager
def shared_limit() -> Iterator[None]:
    """Hold the pools that all threads share at one, from the first caller in to the last out."""
    caller = object()
    try:
        with _lock:
            _callers[caller] = get_ident()
            if not _limits:
                _aside(lambda: _limits.append(_pools(len(sys.modules)).limit(limits=1)))
        yield
    finally:
        with _lock:
            _callers.pop(caller, None)
            if _limits and not _callers:
                _aside(_limits.pop().restore_original_limits)


@lru_cache(1)
def _pools(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and finds no more until more `modules` are imported."""
    return ThreadpoolController()


def _aside(work: Callable[[], object]) -> None:
    """On a thread that then ends, so that limits kept thread by thread stay as they are."""
    thread = Thread(target=work)
    thread.start()
    thread.join()


def _forget_other_threads() -> None:
    global _lock, _callers
    _lock, _callers = (
        RLock(),
        {c: thread for c, thread in _callers.items() if thread == get_ident()},
    )


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


def check_fork() -> None:
    """Raise where Polars would wait for ever, on threads that a fork has left behind."""
    if probe := _probe(os.getpid()):
        probe.join(_PATIENCE)
        if probe.is_alive():
            raise RuntimeError(
                "this process was forked after Polars had started its threads, so it can't read a "
                "table; before a fork, call only minrisk.load and use no Polars, or else start "
                "workers with multiprocessing's 'spawn' or without gunicorn's --preload"
            )


@cache
def _probe(process: int) -> Thread | None:
    """In a forked process, a thread that ends if Polars works."""
    flags = 0
    with suppress(OSError):  # they show a fork that came before minrisk was imported
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
    if process == _FIRST_PROCESS and not flags & _FORKED_WITHOUT_EXEC:
        return None
    import polars as pl

    probe = Thread(target=lambda: pl.read_csv(b"a\n2\n1").sort("a")["a"].unique(), daemon=True)
    probe.start()
    return probe
