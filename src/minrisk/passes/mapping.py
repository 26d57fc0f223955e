"""Mapping work over items, and merging the results in a fixed order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Any, TypeVar

from minrisk.passes import deadline
from minrisk.passes.cluster import OnCluster
from minrisk.passes.quota import cores

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Called with the step just finished, the steps done, and the steps in all."""

_MOST_THREADS = 8  # each holds a part of the table


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose work runs out of time if the block fails. An interrupt does not wait for it."""
    abandoned, wait = Event(), True
    pool = ThreadPoolExecutor(threads, initializer=deadline.ends_with, initargs=(abandoned,))
    try:
        yield pool
    except BaseException as error:
        abandoned.set()
        wait = not isinstance(error, KeyboardInterrupt)
        raise
    finally:
        pool.shutdown(wait, cancel_futures=abandoned.is_set())


def each(work: Callable[[Any], T], items: Iterable[Any], client: Any = None) -> Iterator[T]:
    """The results in order, with only a few waiting at any time."""
    if client is None:
        threads = min(cores(), _MOST_THREADS)
        with thread_pool(threads) as pool:
            yield from _in_order(lambda i: pool.submit(work, i), Future.result, items, threads + 1)
    else:
        cluster = OnCluster(client, work)
        yield from _in_order(cluster.submit, cluster.result, items, 2 * cluster.threads + 2)


def _in_order(
    submit: Callable[[Any], Any], result: Callable[[Any], T], items: Iterable[Any], ahead: int
) -> Iterator[T]:
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(submit(item))
            if len(waiting) >= ahead:
                yield result(waiting.popleft())
        while waiting:
            yield result(waiting.popleft())
    finally:
        # Dask's are released, since to cancel one waits for a scheduler that may have gone.
        for future in waiting:
            getattr(future, "release", future.cancel)()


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
