"""The policy `any_case`, step by step: screen, confirm, test each suite, then add remarks."""

from collections.abc import Mapping, Sequence

from gate.concurrency import gather_all
from gate.verdict.budget import Alpha, Budget
from gate.verdict.case_sets import case_sets
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.drift import Note, find_note
from gate.verdict.per_case.suite_floors import check_cases_passing
from gate.verdict.per_case.suite_mean import check_mean
from gate.verdict.per_case.summary import suite_evidence
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.results.check import Cause, SuiteFinding
from gate.verdict.sampling import SampleSource


async def any_case(
    plans: Sequence[SuitePlan], source: SampleSource, budget: Budget
) -> list[SuiteEvidence]:
    tests = {c: CaseTest(c, source) for plan in plans for c in plan.comparisons}
    await _test_cases(list(tests.values()), budget, source.has_call_limit)
    sets = sum(len(case_sets(plan)) for plan in plans if plan.comparisons)
    alpha = budget.for_suite(max(sets, 1))
    findings = await gather_all(_test_suite_rules(plan, tests, alpha) for plan in plans)
    passed = [c for c, test in tests.items() if test.screened and not test.failure]
    notes = dict(zip(passed, await gather_all(find_note(tests[c]) for c in passed), strict=True))
    await gather_all(test.last_look() for test in tests.values())
    return [
        suite_evidence(plan, [(tests[c], notes.get(c, Note())) for c in plan.comparisons], found)
        for plan, found in zip(plans, findings, strict=True)
    ]


async def _test_cases(tests: Sequence[CaseTest], budget: Budget, has_call_limit: bool) -> None:
    """Where calls may run out, every case gets a first look before any gets more."""
    suspicions = 0

    async def screen(test: CaseTest) -> None:
        nonlocal suspicions
        await test.screen()
        suspicions += len(test.outcomes)
        if test.outcomes and not has_call_limit:
            # Start early. The level can only get stricter, so none of these samples is wasted.
            await confirm(test)

    async def confirm(test: CaseTest) -> None:
        await test.confirm(budget.for_case(suspicions, len(tests)))

    if has_call_limit:
        await gather_all(test.first_look() for test in tests)
    await gather_all(screen(test) for test in tests)
    await gather_all(confirm(test) for test in tests if test.outcomes)


async def _test_suite_rules(
    plan: SuitePlan, tests: Mapping[Comparison, CaseTest], alpha: Alpha
) -> list[SuiteFinding]:
    findings: list[SuiteFinding] = []
    tested: list[list[CaseTest]] = []
    for cases in case_sets(plan) if plan.comparisons else ():
        found = check_cases_passing(cases, tests)
        if found and not any(
            f.cause is found.cause and f.status.rank <= found.status.rank for f in findings
        ):
            findings.append(found)
        ran = [tests[entry.comparison] for entry in cases.entries if entry.comparison]
        compared = [t for t in ran if t.compares and t.screened and t.case.grading.judges_accuracy]
        # Whoever accepts the cases that block must also see what the others lost.
        others = [test for test in compared if not test.failure]
        mean_fell = any(f.cause is Cause.MEAN and f.status.blocks for f in findings)
        if len(others) > 1 and others not in tested and not mean_fell:
            tested.append(others)
            findings += await check_mean(others, plan.tolerance.suite, alpha, cases.blocks_as)
    return findings
