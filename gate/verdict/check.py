"""Running every comparison of a check under one false-alarm budget, each by its policy."""

from collections.abc import Sequence
from dataclasses import replace

from gate.verdict.budget import Budget
from gate.verdict.net_loss.policy import net_loss
from gate.verdict.per_case.policy import any_case
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import CaseEvidence, Policy, SuiteEvidence
from gate.verdict.results.check import Status
from gate.verdict.sampling import SampleSource


async def run_comparisons(
    plans: Sequence[SuitePlan], source: SampleSource, *, shards: int = 1
) -> dict[str, SuiteEvidence]:
    """The evidence by suite name.

    `shards` says that these plans are one of so many parts. Each part then keeps to its share of
    the budget, so that it draws the samples that the merged check will ask for.
    """
    pooled = [plan for plan in plans if any(map(plan.is_pooled, plan.comparisons))]
    alone = {c: _judged_alone(plan, c) for plan in plans for c in plan.comparisons}
    others = [_with_comparisons(plan, alone) if plan in pooled else plan for plan in plans]
    budget = Budget(shards=shards, policies=2 if pooled and any(alone.values()) else 1)
    # In this order, a forbidden reply is seen whichever policy drew it.
    whole = await _apply(net_loss, pooled, source, budget)
    each = await _apply(any_case, others, source, budget)
    return each | {name: _combined(found, each[name], alone) for name, found in whole.items()}


async def _apply(
    policy: Policy, plans: Sequence[SuitePlan], source: SampleSource, budget: Budget
) -> dict[str, SuiteEvidence]:
    found = await policy(plans, source, budget) if plans else []
    return {plan.name: evidence for plan, evidence in zip(plans, found, strict=True)}


def _judged_alone(plan: SuitePlan, comparison: Comparison) -> Comparison | None:
    """What is left of a comparison for `any_case`. A pooled case still has its floors."""
    if not plan.is_pooled(comparison):
        return comparison
    case = comparison.head
    floors = case.floors.accuracy or case.floors.cases_passing or case.floors.never
    return replace(comparison, floors_only=True) if floors or case.grading.has_critical else None


def _with_comparisons(plan: SuitePlan, alone: dict[Comparison, Comparison | None]) -> SuitePlan:
    cases = tuple(
        replace(
            c, current=c.current and alone[c.current], original=c.original and alone[c.original]
        )
        for c in plan.cases
    )
    # The mean is tested once, by net_loss.
    return replace(plan, cases=cases, tolerance=replace(plan.tolerance, suite=1.0))


def _combined(
    whole: SuiteEvidence, each: SuiteEvidence, alone: dict[Comparison, Comparison | None]
) -> SuiteEvidence:
    cases = {**each.cases}
    for comparison, pooled in whole.cases.items():
        floors = alone[comparison]
        cases[comparison] = _worse(pooled, cases.pop(floors)) if floors else pooled
    return SuiteEvidence(
        cases=cases,
        findings=(*whole.findings, *each.findings),
        warnings=tuple(dict.fromkeys((*whole.warnings, *each.warnings))),
        notices=(*whole.notices, *each.notices),
        detectable_drop=whole.detectable_drop,
    )


def _worse(pooled: CaseEvidence, floors: CaseEvidence) -> CaseEvidence:
    if floors.status.rank <= Status.INCONCLUSIVE.rank and floors.status.rank < pooled.status.rank:
        return floors
    return replace(pooled, notes=tuple(dict.fromkeys((*pooled.notes, *floors.notes))))
