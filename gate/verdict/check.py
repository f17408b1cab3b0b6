"""Running every comparison of a check under one false-alarm budget, each by its policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gate.verdict.app_control import with_control_checked
from gate.verdict.budget import Budget
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policies import POLICIES
from gate.verdict.policy import Assignment, CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Status
from gate.verdict.sampling import SampleSource
from gate.verdict.scores import with_scores
from gate.verdict.total import tests_total, with_total

_Taken = Mapping[Comparison, Comparison]
"""The comparisons that a policy takes, each with as much of it as the policy judges."""


async def run_comparisons(
    plans: Sequence[SuitePlan], source: SampleSource, *, shards: int = 1
) -> dict[str, SuiteEvidence]:
    """The evidence by suite name.

    `shards` says that these plans are one of so many parts. Each part then keeps to its share of
    the budget, so that it draws the samples that the merged check will ask for.
    """
    shares = [
        [(plan, {c: t for c in plan.comparisons if (t := policy.takes(plan, c))}) for plan in plans]
        for policy in POLICIES
    ]
    busy = sum(any(taken for _, taken in share) for share in shares)
    budget = Budget(shards, max(busy, 1), sum(tests_total(plan.graded) for plan in plans))
    found = {plan.name: SuiteEvidence({}) for plan in plans}
    for policy, share in zip(POLICIES, shares, strict=True):
        if given := [(plan, taken) for plan, taken in share if taken]:
            jobs = [Assignment(_only(p, taken), not found[p.name].cases) for p, taken in given]
            for (plan, taken), new in zip(
                given, await policy.judge(jobs, source, budget), strict=True
            ):
                found[plan.name] = _combined(found[plan.name], new, taken)
    for plan in (plan.graded for plan in plans) if shards == 1 else ():
        evidence = with_control_checked(plan, found[plan.name])
        evidence = await with_scores(plan, evidence, source)
        found[plan.name] = await with_total(plan, evidence, source, budget)
    return found


def _only(plan: SuitePlan, taken: _Taken) -> SuitePlan:
    cases = tuple(
        replace(
            case,
            current=case.current and taken.get(case.current),
            original=case.original and taken.get(case.original),
        )
        for case in plan.cases
    )
    return replace(plan, cases=cases)


def _combined(first: SuiteEvidence, later: SuiteEvidence, taken: _Taken) -> SuiteEvidence:
    cases = {comparison: later.cases[part] for comparison, part in taken.items()}
    if not first.cases:
        return replace(later, cases=cases)
    return replace(
        first,
        cases={**cases, **{c: _worse(e, cases.get(c)) for c, e in first.cases.items()}},
        findings=(*first.findings, *later.findings),
        warnings=tuple(dict.fromkeys((*first.warnings, *later.warnings))),
        notices=(*first.notices, *later.notices),
        side_by_side=later.side_by_side,
    )


def _worse(first: CaseEvidence, later: CaseEvidence | None) -> CaseEvidence:
    if later is None:
        return first
    if later.status.rank <= Status.INCONCLUSIVE.rank and later.status.rank < first.status.rank:
        return replace(later, figures=first.figures)
    control = (later.notes and later.control) or first.control  # A note may speak of it.
    return replace(first, control=control, notes=tuple(dict.fromkeys((*first.notes, *later.notes))))
