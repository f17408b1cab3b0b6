"""The policy for `side_by_side`: which cases and groups a suite has, and a trial of each suite."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gate.concurrency import gather_all
from gate.errors import BudgetSpent
from gate.verdict.budget import Budget, share_among_suspects
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import Assignment, CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Status
from gate.verdict.results.facts import Slice, SliceKind
from gate.verdict.sampling import SampleSource
from gate.verdict.side_by_side.groups import Group
from gate.verdict.side_by_side.pairs import PairedCase
from gate.verdict.side_by_side.summary import summarise
from gate.verdict.side_by_side.trial import Trial


async def side_by_side(
    assignments: Sequence[Assignment], source: SampleSource, budget: Budget
) -> list[SuiteEvidence]:
    # No baseline is used, and a shard only draws ahead what the whole check will ask for.
    alpha = budget.for_pooled_suite(len(assignments)).with_control * budget.shards
    tests = (_test_suite(given, source, alpha, budget.shards) for given in assignments)
    return [await test for test in tests] if source.call_limit else await gather_all(tests)


async def _test_suite(
    given: Assignment, source: SampleSource, alpha: float, shards: int
) -> SuiteEvidence:
    cases = _cases(given.plan, source)
    groups = _groups(given.plan, list(dict.fromkeys(cases.values())), alpha)
    trial = Trial(given.plan, groups, source, shards)
    await trial.run()
    each = {comparison: _evidence(case) for comparison, case in cases.items()}
    return summarise(trial, each, alone=given.judges_whole)


def _cases(plan: SuitePlan, source: SampleSource) -> dict[Comparison, PairedCase]:
    """In their turns. Copies of one request are one case, with the tags of them all."""
    assert plan.judge
    distinct: dict[tuple[str, str], PairedCase] = {}
    cases, labels = {}, plan.head.cases[0].grading.reading.labels if plan.head.cases else ()
    for planned in sorted(plan.cases, key=lambda planned: planned.turn):
        if comparison := planned.side_by_side:
            sent = comparison.old_request, comparison.head.request.fingerprint
            if sent not in distinct:
                distinct[sent] = PairedCase(comparison, labels, plan.judge, source)
            cases[comparison] = distinct[sent]
            distinct[sent].tags.update(planned.tags)
    return cases


def _groups(plan: SuitePlan, cases: Sequence[PairedCase], alpha: float) -> list[Group]:
    """The whole suite, and then each tag that is a part of it."""
    unreached = {
        case.base.request.fingerprint: case.tags
        for case in plan.cases
        if case.base and case.base.rule.compared and not case.is_reached
    }
    quiet = Counter(tag for tags in unreached.values() for tag in set(tags))
    tagged: defaultdict[str, list[PairedCase]] = defaultdict(list)
    for case in cases:
        for tag in case.tags:
            tagged[tag].append(case)
    total = len(cases) + len(unreached)
    names = [tag for tag in sorted(tagged) if 1 < len(tagged[tag]) + quiet[tag] < total]
    whole, *shares = share_among_suspects(alpha, [False, *[True] * len(names)])
    return [
        Group(ACCURACY, cases, len(unreached), plan.tolerance.side_by_side, whole),
        *(
            Group(Slice(SliceKind.TAG, tag), tagged[tag], quiet[tag], plan.tolerance.slice, share)
            for tag, share in zip(names, shares, strict=True)
        ),
    ]


def _evidence(case: PairedCase) -> CaseEvidence:
    """One pair says nothing of a case, so none has a status of its own."""
    failed = case.stopped and not (case.has_no_control or isinstance(case.stopped, BudgetSpent))
    return CaseEvidence(Status.UNCHANGED, error=str(case.stopped) if failed else None)
