"""The policy `any_case`, step by step: screen, confirm, test each suite, then add remarks."""

from collections.abc import Mapping, Sequence
from math import inf

from gate.concurrency import gather_all
from gate.verdict.budget import Alpha, Budget
from gate.verdict.case_sets import case_sets, unreached
from gate.verdict.per_case.case_test import CaseTest
from gate.verdict.per_case.drift import Note, find_note
from gate.verdict.per_case.suite_floors import check_cases_passing
from gate.verdict.per_case.suite_mean import Figures, MeanTest, unedited_drift
from gate.verdict.per_case.summary import suite_evidence
from gate.verdict.plain_pass import allowed_loss
from gate.verdict.plan import Comparison
from gate.verdict.policy import Assignment, SuiteEvidence
from gate.verdict.results.check import Cause, SuiteFinding
from gate.verdict.sampling import SampleSource
from gate.verdict.stats.rates import difference, rates
from gate.verdict.stats.settings import PAIRS_A_LOOK
from gate.verdict.tally import Sides
from gate.verdict.waves import in_waves


async def any_case(
    assignments: Sequence[Assignment], source: SampleSource, budget: Budget
) -> list[SuiteEvidence]:
    plans = [assignment.plan for assignment in assignments]
    tests = {c: CaseTest(c, source) for plan in plans for c in plan.comparisons}
    await _test_cases(list(tests.values()), budget, source)
    alpha = budget.for_suite(sum(len(case_sets(plan)) for plan in plans))
    wholes = await gather_all(
        _test_suite_rules(given, tests, alpha, budget.shards > 1) for given in assignments
    )
    passed = [c for c, test in tests.items() if test.screened and not test.failure]
    notes = dict(zip(passed, await gather_all(find_note(tests[c]) for c in passed), strict=True))
    await gather_all(test.last_look() for test in tests.values())
    return [
        suite_evidence([(tests[c], notes.get(c, Note())) for c in plan.comparisons], *whole)
        for plan, whole in zip(plans, wholes, strict=True)
    ]


async def _test_cases(tests: Sequence[CaseTest], budget: Budget, source: SampleSource) -> None:
    """Where calls may run out, every case gets a first look before any gets more, and the worst
    are confirmed before the last calls are spent."""
    suspicions = 0

    async def screen(test: CaseTest) -> None:
        nonlocal suspicions
        await test.screen()
        suspicions += len(test.outcomes)
        if test.outcomes and source.call_limit is None:
            # Start early. The level can only get stricter, so none of these samples is wasted.
            await confirm(test)

    async def confirm(test: CaseTest, unscreened: int = 0) -> None:
        await test.confirm(budget.for_case(suspicions + unscreened, len(tests)))

    waiting = tests
    if source.call_limit is not None:
        rest = await in_waves(source, tests, CaseTest.first_look, PAIRS_A_LOOK, screening=True)
        looked = sorted(tests[: len(tests) - len(rest)], key=_first_drop, reverse=True)
        await gather_all(map(screen, looked[:1]))
        waiting = [*await in_waves(source, looked[1:], screen, PAIRS_A_LOOK, screening=True), *rest]
        suspects = [test for test in looked if test.outcomes]
        unscreened = 2 * len(waiting)  # Each may yet be suspected of two things.
        await in_waves(
            source, suspects, lambda t: confirm(t, unscreened), 6 * PAIRS_A_LOOK, screening=False
        )
        await gather_all(test.first_look() for test in rest)
    await gather_all(map(screen, waiting))
    await gather_all(confirm(test) for test in tests if test.outcomes)


def _first_drop(test: CaseTest) -> float:
    return difference(*rates(*sides)) if (sides := test.in_screen()) else 0.0


async def _test_suite_rules(
    given: Assignment, tests: Mapping[Comparison, CaseTest], alpha: Alpha, is_shard: bool
) -> tuple[list[SuiteFinding], Figures]:
    plan, findings, figures = given.plan, list[SuiteFinding](), dict[CaseTest, Sides]()
    own = [tests[comparison] for comparison in plan.comparisons]
    shown = len(unreached(plan)) + len(
        {c.current or c.original for c in plan.graded.cases if c.is_reached}
    )
    tested: list[list[CaseTest]] = []
    for cases in case_sets(plan):
        found = check_cases_passing(cases, tests)
        if found and not any(
            f.cause is found.cause and f.status.rank <= found.status.rank for f in findings
        ):
            findings.append(found)
        ran = dict.fromkeys(tests[entry.comparison] for entry in cases.entries if entry.comparison)
        compared = [t for t in ran if t.compares and t.screened and t.case.grading.judges_accuracy]
        # Whoever accepts the cases that block must also see what the others lost.
        others = [test for test in compared if not test.failure]
        mean_fell = any(f.cause is Cause.MEAN and f.status.blocks for f in findings)
        if given.judges_whole and others and others not in tested and not mean_fell:
            may_pass = not (is_shard or tested or any(test.failure or test.stopped for test in own))
            room = allowed_loss(plan, shown) * shown if may_pass else inf
            tested.append(others)
            mean = MeanTest(others, plan.tolerance.suite, room, alpha, cases.blocks_as)
            more, sides = await mean.run()
            findings, figures = findings + more, {**sides, **figures}
    watched = [t for t in own if t.comparison.is_unedited and t.case.rule.compared]
    graded = {t: s for t in watched if t.case.grading.judges_accuracy and (s := t.in_screen())}
    if given.judges_whole:
        findings += unedited_drift(graded, plan.tolerance.suite)
    return findings, figures
