"""What one production call costs before and after a change that is likely to alter that."""

import contextlib
from statistics import fmean

from gate.concurrency import gather_all
from gate.errors import GateError
from gate.flows.sampling.replies import LiveReplies
from gate.messages import CallUsage, Request
from gate.verdict.plan import SuitePlan
from gate.verdict.results.call_cost import CostChange, call_cost, usages
from gate.verdict.results.check import Status, SuiteResult
from gate.verdict.results.facts import Edit

_INDEX = 8_000_000
"""The calls made here are numbered apart from the samples, and never enter a verdict."""
_LEAST_CASES, _MOST_CASES, _ONE_CASE_IN = 3, 10, 20
_SAMPLES_PER_CASE = 2.5
"""What a harmless check may take under net_loss. At temperature 0 it is half of that."""
_SHARE, _CHARS, _ALWAYS_CHARS = 0.1, 80, 2000
"""How much a prompt's length must change."""

_Sides = tuple[str, Request, Request]
"""A sample group, with the base's request and head's."""


async def cost_change(
    plan: SuitePlan, result: SuiteResult, source: LiveReplies
) -> CostChange | None:
    """It uses the single calls that the check made, and adds a few where there are too few."""
    pairs = [
        (comparison.sample_group, comparison.control.request, comparison.head.request)
        for case in plan.cases
        if (comparison := case.current) and comparison.control and not comparison.head.rule.replayed
    ]
    if not (pairs and plan.base) or any(s.target.chooses_model for s in (plan.base, plan.head)):
        return None
    if Edit.MODEL not in result.edits and not _length_changed(pairs):
        return None

    def measured(group: str, request: Request) -> list[CallUsage]:
        return usages(source.replies.of((group, request.fingerprint)).values())

    async def call(group: str, request: Request) -> None:
        key = group, request.fingerprint
        with contextlib.suppress(GateError):  # The verdict is in, and must not depend on this.
            source.require([request.provider], key, [_INDEX])
            await source.get(key, request, [_INDEX])

    wanted, known = _spread(pairs), [p for p in pairs if measured(p[0], p[1]) and measured(*p[::2])]
    if len(known) < len(wanted) and Status.ERROR not in result.statuses:
        missing = [(group, r) for group, *both in wanted for r in both if not measured(group, r)]
        await gather_all(call(*side) for side in missing[: _spare_samples(plan, pairs, source)])
    before: list[CallUsage] = []
    after: list[CallUsage] = []
    for group, old, new in pairs:  # Both sides have the same inputs, equally often.
        for one, other in zip(measured(group, old), measured(group, new), strict=False):
            before.append(one)
            after.append(other)
    after = after or [call for group, _, new in pairs for call in measured(group, new)]
    now = call_cost(after, plan.head.prices)
    # The same model has one price, whichever commit states it.
    prices = plan.base.prices if Edit.MODEL in result.edits else plan.head.prices
    return CostChange(call_cost(before, prices), now) if now else None


def _length(request: Request) -> int:
    """Tools and schemas are read as part of the prompt."""
    return len(str(request.params)) + sum(len(m["content"] or "") for m in request.messages)


def _length_changed(pairs: list[_Sides]) -> bool:
    before = fmean(_length(old) for _, old, _ in pairs)
    after = fmean(_length(new) for _, _, new in pairs)
    return abs(after - before) >= min(max(_SHARE * before, _CHARS), _ALWAYS_CHARS)


def _spread(pairs: list[_Sides]) -> list[_Sides]:
    """A few cases, evenly spaced from the short requests to the long ones."""
    size = min(max(len(pairs) // _ONE_CASE_IN, _LEAST_CASES), _MOST_CASES, len(pairs))
    ordered = sorted(pairs, key=lambda pair: _length(pair[2]))
    return [ordered[int((at + 0.5) * len(pairs) / size)] for at in range(size)]


def _spare_samples(plan: SuitePlan, pairs: list[_Sides], source: LiveReplies) -> int | None:
    """None where the policy promises no number."""
    if not all(map(plan.is_pooled, plan.comparisons)):
        return None
    keys = {(group, request.fingerprint) for group, *both in pairs for request in both}
    budget = len(pairs) * _SAMPLES_PER_CASE / (2 if plan.head.temperature == 0 else 1)
    return max(int(budget) - sum(key in keys for key, _ in source.used), 0)
