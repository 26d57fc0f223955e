"""Writing a file whole or not at all, and one writer at a time."""

import errno
import io
import logging
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from minrisk.stopping import undoing, uninterrupted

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
    with _draft(path, mode) as (draft, stream):
        if final.exists():
            shutil.copymode(final, draft)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        with uninterrupted():
            os.replace(draft, final)


def rehearse(path: str | os.PathLike[str]) -> None:
    """Raise the OSError that `replacing` would meet, if it can be known now. Nothing is changed."""
    if is_stream(path):  # to open a pipe and close it would end its reader's input
        if not _descriptor(path) and not os.access(path, os.W_OK):
            raise _refusal(errno.EACCES, path)
        return
    with suppress(FileNotFoundError):
        owner = os.stat(path).st_uid  # which also refuses a name too long, or a loop of links
        folder = Path(path).resolve().parent.stat()
        if folder.st_mode & stat.S_ISVTX and os.geteuid() not in (0, owner, folder.st_uid):
            raise _refusal(errno.EPERM, path)  # another user's file, in a folder such as /tmp
    if Path(path).is_dir():
        raise _refusal(errno.EISDIR, path)
    with _draft(path, 0o600):
        pass


def _refusal(code: int, path: str | os.PathLike[str]) -> OSError:
    return OSError(code, os.strerror(code), os.fspath(path))


@contextmanager
def _draft(path: str | os.PathLike[str], mode: int) -> Iterator[tuple[Path, BinaryIO]]:
    """A new file beside `path`, which is gone after the block. Its errors name `path`."""
    draft = Path(path).resolve().parent / f".minrisk-{os.urandom(6).hex()}.tmp"
    try:
        with undoing(partial(_remove, draft)), ExitStack() as stack:
            stack.callback(_remove, draft)
            with uninterrupted():
                stream = stack.enter_context(open(draft, "xb", opener=partial(os.open, mode=mode)))
            yield draft, stream
    except OSError as error:
        if error.filename in (None, str(draft)) and error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise


def _remove(path: Path) -> None:
    with suppress(OSError):  # it may be gone, never made, or on Windows still open
        path.unlink()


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
    with ExitStack() as stack:
        for attempt in count():
            # In short tries, so that a stop never falls between making the file and noting it.
            with suppress(Timeout), uninterrupted():
                stack.enter_context(lock.acquire(timeout=0.25))
                if lock.lock_counter == 1:  # on Windows, filelock removes it
                    stack.callback(_remove, name)
                    stack.enter_context(undoing(partial(_remove, name)))
                break
            if attempt == 3:
                log.info("waiting for another run to finish with %r", os.fspath(path))
        yield
