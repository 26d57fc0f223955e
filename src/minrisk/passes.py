"""One pass over some work: map it, on threads or on a Dask cluster, and merge the results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from minrisk.errors import InputError

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with the step just finished, the steps done, and the steps in all."""

_MOST_THREADS = 8  # each holds a part of the table
_PATIENCE = 30  # seconds


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


_limited = ContextVar("limited", default=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread to each sum, so that no result depends on the machine. It is free to nest."""
    if _limited.get():
        yield
        return
    token = _limited.set(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _limited.reset(token)


def each(work: Callable[[Any], T], items: Iterable[Any], client: Any = None) -> Iterator[T]:
    """The results in order, with only a few waiting at any time."""
    if client is None:
        threads = min(cores(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield from _in_order(lambda item: pool.submit(work, item), items, threads + 1)
        return
    from distributed import KilledWorker

    # A task, and not scattered data, so that the cluster can make it again if a worker dies.
    shared = client.submit(_unwrap, _Wrapped(work), pure=False)
    try:
        yield from _in_order(
            lambda item: client.submit(_apply, shared, _Wrapped(item), pure=False),
            items,
            2 * sum(client.nthreads().values()) + 2,
        )
    except KilledWorker as error:
        raise InputError("workers keep dying on one part; they may need more memory") from error


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(submit(item))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


class _Wrapped:
    """Dask takes apart any dataclass or list among a task's arguments, but leaves this whole."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(wrapped: _Wrapped) -> Any:
    return wrapped.value


def _apply(work: Callable[[Any], T], item: _Wrapped) -> T:
    return work(item.value)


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
    with client:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise InputError(f"the scheduler at {scheduler!r} has no workers") from None
        yield client


def merge(a: Any, b: Any) -> Any:
    """By `merge` or by addition; tuples, lists and dicts item by item. None is nothing."""
    if a is None or b is None:
        return b if a is None else a
    if hasattr(a, "merge"):
        return a.merge(b)
    if isinstance(a, dict):
        return {key: merge(a.get(key), b.get(key)) for key in a | b}
    if isinstance(a, tuple | list):
        items = [merge(x, y) for x, y in zip(a, b, strict=True)]
        return getattr(a, "_make", type(a))(items)
    return a + b


def merge_all(results: Iterable[Any]) -> Any:
    """Like with like, as in a binary counter, so that a growing result is seldom copied."""
    stack: list[Any] = []
    for count, result in enumerate(results, 1):
        stack.append(result)
        for _ in range((count & -count).bit_length() - 1):
            stack[-2:] = [merge(*stack[-2:])]
    while len(stack) > 1:
        stack[-2:] = [merge(*stack[-2:])]
    return stack[0] if stack else None
