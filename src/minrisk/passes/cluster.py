"""Work on a Dask cluster, which may lose its workers or its scheduler at any time."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from time import monotonic, sleep
from typing import Any

from minrisk.errors import InputError

_PATIENCE = 30.0  # seconds


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A Dask client for an address. A client, or None for threads, is used as it is."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "minrisk[dask]"') from None
    try:
        client = Client(scheduler, timeout=_PATIENCE / 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"can't reach a Dask scheduler at {scheduler!r}: {error}") from None
    try:
        _threads(client)
        yield client
    finally:
        with suppress(OSError):  # a lost scheduler doesn't answer
            client.close(timeout=_PATIENCE / 10)


class OnCluster:
    """One function, sent once, to run on many items."""

    def __init__(self, client: Any, work: Callable[[Any], Any]) -> None:
        self.client, self.threads = client, _threads(client)
        # A task, and not scattered data, so that the cluster can make it again if a worker dies.
        self.work = self._submit(_unwrap, _Wrapped(work))

    def _submit(self, *task: Any) -> Any:
        with _reaching(self.client):
            return self.client.submit(*task, pure=False)

    def submit(self, item: Any) -> Any:
        return self._submit(_apply, self.work, _Wrapped(item))

    def result(self, future: Any) -> Any:
        """It may take any time, as long as there are workers."""
        from distributed import KilledWorker

        while True:
            with _reaching(self.client), suppress(TimeoutError):
                failure = future.exception(timeout=_PATIENCE / 10)
                if future.status == "error":
                    break
                return future.result(timeout=_PATIENCE)  # its worker may die before it is fetched
            _threads(self.client)
        if isinstance(failure, KilledWorker):
            raise InputError("workers keep dying on one part; they may need more memory")
        raise failure.with_traceback(future.traceback())


def _threads(client: Any) -> int:
    """How many threads the workers have. Those that are starting, or starting again, get time."""
    deadline = monotonic() + _PATIENCE
    while True:
        with _reaching(client):
            workers = client.sync(client.scheduler.ncores, callback_timeout=_PATIENCE)
        if workers:
            return sum(workers.values())
        if monotonic() > deadline:
            raise InputError(f"the Dask scheduler has had no workers for {_PATIENCE:g} seconds")
        sleep(0.2)


@contextmanager
def _reaching(client: Any) -> Iterator[None]:
    """Dask has many errors for a scheduler that has gone, down to a missing attribute."""
    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise InputError("lost the connection to the Dask scheduler") from error


class _Wrapped:
    """Dask takes apart any dataclass or list among a task's arguments, but leaves this whole."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Wrapped) -> Any:
    return wrapped.value


def _apply(work: Callable[[Any], Any], item: _Wrapped) -> Any:
    return work(item.value)
