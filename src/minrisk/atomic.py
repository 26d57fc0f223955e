"""Writing a file whole or not at all, and one writer at a time."""

import io
import logging
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

log = logging.getLogger("minrisk")

_DESCRIPTOR = re.compile(r"/(?:dev|proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")
_MOST_LINKS = 40


@contextmanager
def replacing(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that takes `path`'s place only if the block ends without an error."""
    if is_stream(path):
        found = _descriptor(path)
        own = found and int(found[1] or os.getpid()) == os.getpid()
        if sys.stdout:
            sys.stdout.flush()
        # A duplicate shares its position with whatever else writes to the descriptor.
        raw = _Stream(os.dup(int(found[2])), "w") if found and own else _Stream(path, "a")
        with io.BufferedWriter(raw) as stream:
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".minrisk-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as stream:
            if final.exists():
                shutil.copymode(final, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, final)
    except OSError as error:
        if error.filename in (None, str(draft)) and error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which must not be renamed over."""
    return os.path.exists(path) and (not os.path.isfile(path) or bool(_descriptor(path)))


def _descriptor(path: str | os.PathLike[str]) -> re.Match[str] | None:
    """The process and the number of the descriptor that a name such as /dev/stdout leads to."""
    step = Path(path)
    for _ in range(_MOST_LINKS):
        step = step.parent.resolve() / step.name
        if (found := _DESCRIPTOR.fullmatch(str(step))) or not step.is_symlink():
            break
        step = step.parent / step.readlink()
    return found


class _Stream(io.FileIO):
    def seekable(self) -> bool:
        """A zip writer would go back to its headers, and in a log that adds to the end."""
        return False


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other thread or process is changing a file, and keep them out. It nests."""
    from filelock import FileLock, Timeout

    final = Path(path).resolve()
    if is_stream(path) or not os.access(final.parent, os.W_OK):  # it can't be replaced
        yield
        return
    # Beside the file, since a lock on the file itself would not pass to its replacement.
    name = final.with_name(f".{final.name[:50]}.lock")
    lock = FileLock(name, is_singleton=True)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        log.info("waiting for another run to finish with %r", os.fspath(path))
        held = lock.acquire()
    with held:
        try:
            yield
        finally:
            if lock.lock_counter == 1:
                with suppress(OSError):  # on Windows, filelock removes it
                    name.unlink()
