"""What one call costs in production, where each call asks for one reply."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median

from gate.messages import CallUsage, Reply
from gate.suites.types import Prices


@dataclass(frozen=True)
class CallCost:
    calls: int
    """How many calls were measured."""
    input_tokens: float | None
    output_tokens: float | None
    """Means for one call. None where the provider reports no tokens."""
    cost_per_1000_calls: float | None
    currency: str | None
    median_latency: float
    p95_latency: float


@dataclass(frozen=True)
class CostChange:
    before: CallCost | None
    """None where the base commit's request no longer runs."""
    after: CallCost


def usages(replies: Iterable[Reply]) -> list[CallUsage]:
    """Of the replies that had a call of their own and did not come from a cache."""
    return [reply.usage for reply in replies if reply.usage and not reply.cached]


def call_cost(calls: list[CallUsage], prices: Prices | None) -> CallCost | None:
    """No prompt cache discount is taken: repeated cases hit the cache more than production does."""
    if not calls:
        return None
    read = written = cost = currency = None
    if counted := [call for call in calls if call.input_tokens]:
        read = fmean(call.input_tokens for call in counted)
        written = fmean(call.output_tokens for call in counted)
        if prices:
            cost, currency = (read * prices.input + written * prices.output) / 1000, prices.currency
    seconds = sorted(call.seconds for call in calls)
    p95 = seconds[int(len(seconds) * 0.95)]
    return CallCost(len(calls), read, written, cost, currency, median(seconds), p95)
