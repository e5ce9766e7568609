"""Run a function that releases the GIL on several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from bsscli.base.machine import usable_cores

CORES = usable_cores()

# Waking a thread takes about as long as a kernel needs for this many values.
VALUES_PER_THREAD = 100_000


_thread_limit = ContextVar("thread_limit", default=CORES)
_pool = ThreadPoolExecutor(thread_name_prefix="bss")
if hasattr(os, "register_at_fork"):
    # A forked child inherits the pool but not its threads, and would wait on them for ever.
    os.register_at_fork(after_in_child=lambda: globals().update(_pool=ThreadPoolExecutor()))


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    token = _thread_limit.set(count)
    try:
        yield
    finally:
        _thread_limit.reset(token)


def in_parallel(work: Callable[..., object], count: int, size: int, *arguments: object) -> None:
    """Call `work(start, stop, *arguments)` on spans that cover `range(count)`.

    `size` is roughly how many values the whole job touches. The spans follow the thread count,
    so no item's result may depend on the span that holds it.
    """
    threads = max(1, min(_thread_limit.get(), count, size // VALUES_PER_THREAD))
    edges = [count * index // threads for index in range(threads + 1)]
    others = [_pool.submit(work, edges[i], edges[i + 1], *arguments) for i in range(1, threads)]
    work(0, edges[1], *arguments)
    for other in others:
        other.result()


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], most: int
) -> Iterator[Result]:
    """Map lazily, on up to `most` items at once, which share the threads between them.

    Whole items keep cores busier than kernels can, and the caller's own work overlaps with theirs.
    """
    threads = _thread_limit.get()
    if (width := min(most, threads)) < 2:
        yield from map(work, items)
        return

    def limited(item: Item) -> Result:
        with limited_threads(threads // width):
            return work(item)

    with ThreadPoolExecutor(width) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            done = [running.popleft().result()] if len(running) == width else []
            running.append(pool.submit(limited, item))
            while done:
                yield done.pop()
        while running:
            yield running.popleft().result()


def each_in_parallel[Item, Result](
    work: Callable[[Item], Result], given: Iterable[Item]
) -> list[Result]:
    """For items that take a millisecond or more, most of it without the GIL."""
    items = list(given)
    results: dict[int, Result] = {}

    def span(start: int, stop: int) -> None:
        with limited_threads(1):
            results.update((index, work(items[index])) for index in range(start, stop))

    in_parallel(span, len(items), len(items) * VALUES_PER_THREAD)
    return [results[index] for index in range(len(items))]


def one_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Make each item on the other threads while the caller uses the one before."""
    if not (others := _thread_limit.get() - 1):
        yield from items
        return

    def make() -> Item | None:
        with limited_threads(others):
            return next(items, None)

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(make)
        while (item := coming.result()) is not None:
            coming = pool.submit(make)
            yield item
