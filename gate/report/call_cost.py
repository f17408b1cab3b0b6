"""The words for what a production call costs."""

from gate.report import phrases
from gate.report.phrases import NO_VALUE
from gate.text import count
from gate.verdict.results.call_cost import CallCost
from gate.verdict.results.check import CheckResult, SuiteResult


def money(cost: CallCost | None) -> str:
    if cost is None or cost.cost_per_1000_calls is None:
        return NO_VALUE
    return phrases.money(cost.cost_per_1000_calls, cost.currency or "")


def latency(cost: CallCost | None) -> str:
    return f"{cost.median_latency:.2f} s (p95 {cost.p95_latency:.2f} s)" if cost else NO_VALUE


def check_spend(result: CheckResult) -> str:
    """One latency for two models or prompts would describe neither."""
    if any(suite.usage for suite in result.suites):
        return f"this check took {phrases.spend(result.spend, latency=False)}"
    return phrases.spend(result.spend)


def cost_change(suite: SuiteResult) -> str | None:
    """Such as: One call, before → after: 410 → 1,210 tokens in, 4 → 4 out · ..."""
    if not (change := suite.usage):
        return None
    sides = change.before, change.after

    def both(name: str, form: str) -> str:
        values = (getattr(side, name, None) for side in sides)
        return " → ".join(NO_VALUE if value is None else format(value, form) for value in values)

    parts = []
    if any(side and side.input_tokens for side in sides):
        parts.append(
            f"{both('input_tokens', ',.0f')} tokens in, {both('output_tokens', ',.0f')} out"
        )
    if any(side and side.currency for side in sides):
        parts.append(f"{' → '.join(map(money, sides))} for 1,000 calls")
    parts.append(f"median latency {both('median_latency', '.2f')} s")
    measured = count(change.after.calls, "call") + (" on each side" if change.before else "")
    return f"One call, before → after: {' · '.join(parts)} (from {measured})."
