"""Ending the command soon after Ctrl-C or SIGTERM, whatever it is doing, with nothing left behind.

A signal raises KeyboardInterrupt, so that the work can unwind: cancel a query, roll back a write.
But Python raises it only between calls to native code, and then waits for its threads. So another
thread hears the signal too, and after a moment undoes what is registered and ends the process.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_GRACE = 0.6  # seconds for the work to unwind, and then for each thing left to undo
_MOST_DELAY = 10.0  # seconds to wait for an uninterrupted block, in case its disk hangs

_undo: dict[object, Callable[[], object]] = {}
_uninterrupted: dict[object, int] = {}  # each block with its thread
_gate: "threading.RLock | None" = None  # only the command has one
_asked = False


@contextmanager
def on_signals() -> Iterator[None]:
    """For the command's entry point alone, since it takes over the process's signals for good."""
    global _gate
    _gate, unwound = threading.RLock(), threading.Event()
    known = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    # `nohup` and a shell's `&` ask for one to be ignored.
    numbers = [n for n in known if n and signal.getsignal(n) != signal.SIG_IGN]
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach(), warn_on_full_buffer=False)
    watcher = threading.Thread(target=_watch, args=(heard, numbers, _gate, unwound), daemon=True)
    watcher.start()
    try:
        for number in numbers:
            signal.signal(number, _interrupt)
        yield
    finally:
        if _asked:
            with suppress(OSError, AttributeError):  # it may be a broken pipe, or None
                sys.stdout.flush()
            unwound.set()
            watcher.join()


@contextmanager
def undoing(undo: Callable[[], object]) -> Iterator[None]:
    """Have `undo` called if the command is stopped before the block has ended."""
    key = object()
    _undo[key] = undo
    try:
        yield
    finally:
        del _undo[key]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A short block that a stopped command either does not begin, or finishes. It nests."""
    if _gate is None or threading.get_ident() in _uninterrupted.copy().values():
        yield
        return
    key = object()
    with _gate:
        try:
            _uninterrupted[key] = threading.get_ident()
            check()
            yield
        finally:
            _uninterrupted.pop(key, None)
    check()


def check() -> None:
    """Raise the interrupt again, where a library may have swallowed it or made it another error."""
    if _asked:
        raise KeyboardInterrupt


def _interrupt(*_: object) -> None:
    global _asked
    if _asked:  # a second one would cut the unwinding short
        return
    _asked = True
    # An interrupt within an import, a callback or a finaliser would be printed.
    sys.excepthook = sys.unraisablehook = threading.excepthook = _ignore
    if threading.get_ident() not in _uninterrupted.copy().values():
        raise KeyboardInterrupt


def _ignore(*_: object) -> None:
    pass


def _watch(
    heard: socket.socket,
    numbers: list[signal.Signals],
    gate: threading.RLock,
    unwound: threading.Event,
) -> None:
    while (number := heard.recv(1)[0]) not in numbers:
        pass
    try:
        unwound.wait(_GRACE)
        gate.acquire(timeout=_MOST_DELAY)  # for good, so that no file is begun or renamed
        for undo in reversed(_undo.copy().values()):
            # On a thread, so that one that fails or blocks does not hold up the rest.
            (thread := threading.Thread(target=undo, daemon=True)).start()
            thread.join(_GRACE)
    finally:
        os._exit(128 + number)
