"""Map a function over items on several cores."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from bsscli.base.threads import VALUES_PER_THREAD, in_parallel, limited_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def each_in_parallel(work: Callable[[Item], Result], given: Iterable[Item]) -> list[Result]:
    """For items that take a millisecond or more, most of it without the GIL."""
    items = list(given)
    results: dict[int, Result] = {}

    def span(start: int, stop: int) -> None:
        with limited_threads(1):
            results.update((index, work(items[index])) for index in range(start, stop))

    in_parallel(span, len(items), len(items) * VALUES_PER_THREAD)
    return [results[index] for index in range(len(items))]
