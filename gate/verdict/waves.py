"""Spending a call limit so that what is begun is finished, and a loss can be confirmed."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from gate.concurrency import gather_all
from gate.verdict.sampling import SampleSource
from gate.verdict.stats.settings import KEPT_FOR_CONFIRMING, LEAST_KEPT

T = TypeVar("T")


async def in_waves(
    source: SampleSource,
    items: Sequence[T],
    step: Callable[[T], Awaitable[object]],
    calls_each: int,
    *,
    screening: bool,
) -> Sequence[T]:
    """Take the step for each item, in order. Returns those that are left when it stops.

    With no limit, all go at once. Otherwise `screening` stops at the calls that are kept for
    confirming. `calls_each` is about the most that one step takes. Saved replies take none.
    """
    limit, done = source.call_limit or 0, 0
    kept = max(limit * KEPT_FOR_CONFIRMING, LEAST_KEPT) if limit >= 2 * LEAST_KEPT else 0
    while done < len(items):
        left = max(limit - source.calls_made, 0)
        if screening and limit and left <= kept:
            break
        size = max(left // (2 * calls_each), 1) if left else len(items)
        await gather_all(map(step, items[done : done + size]))
        done += size
    return items[done:]
