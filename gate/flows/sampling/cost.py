"""Adding up what a command's calls came to."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from gate.flows.sampling.replies import LiveReplies
from gate.providers.http.messages import is_anthropic
from gate.suites.types import Suite
from gate.verdict.audit import Judge
from gate.verdict.results.check import Spend

_CACHE_WRITE = 1.25
"""What a token costs when it is written to the prompt cache, as a multiple of plain input."""
_ANTHROPIC_CACHE_READ = 0.1


def total_spend(source: LiveReplies, suites: Iterable[Suite | Judge], replayed: int = 0) -> Spend:
    prices = {(suite.provider, suite.model): suite.prices for suite in suites if suite.prices}
    cost: defaultdict[str, float] = defaultdict(float)
    saved: defaultdict[str, float] = defaultdict(float)
    usages = {model: usage for model, usage in source.pool.usage.items() if usage.calls}
    partial = False
    for model, usage in usages.items():
        price = prices.get(model)
        partial |= model[0] != "local" and (price is None or not usage.input_tokens)
        if price:
            usual = price.input * (_ANTHROPIC_CACHE_READ if is_anthropic(*model) else 1)
            cached = usual if price.cached_input is None else price.cached_input
            stored = price.input * _CACHE_WRITE if price.cache_write is None else price.cache_write
            cost[price.currency] += (
                (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens) * price.input
                + usage.cache_write_tokens * stored
                + usage.cached_tokens * cached
                + usage.output_tokens * price.output
            ) / 1e6
            saved[price.currency] += (
                usage.cached_tokens * (price.input - cached)
                - usage.cache_write_tokens * (stored - price.input)
            ) / 1e6
    latencies = sorted(latency for usage in usages.values() for latency in usage.latencies)
    return Spend(
        calls=sum(usage.calls for usage in usages.values()),
        samples=sum(usage.replies for usage in usages.values()),
        resumed=max(0, len(source.used) - source.paid) + replayed,
        input_tokens=sum(usage.input_tokens for usage in usages.values()),
        output_tokens=sum(usage.output_tokens for usage in usages.values()),
        median_latency=median(latencies) if latencies else None,
        p95_latency=latencies[int(len(latencies) * 0.95)] if latencies else None,
        cost=dict(cost),
        cost_is_partial=partial and bool(cost),
        cached_tokens=sum(usage.cached_tokens for usage in usages.values()),
        saved=dict(saved),
    )
