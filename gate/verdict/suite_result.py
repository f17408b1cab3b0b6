"""Turning the evidence on a suite into its result, whichever policy gathered it."""

from dataclasses import replace

from gate.suites.types import Case
from gate.verdict.groups.slices import tags_of
from gate.verdict.overall import BeforeAndAfter, overall, overall_without_a_base, slice_results
from gate.verdict.plan import CasePlan, SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import CaseResult, MeasuredSuite, Status
from gate.verdict.results.facts import Fact
from gate.verdict.stats.settings import EPSILON, FLIP
from gate.verdict.tally import Tally

_WORTH_SHOWING = (Status.WEAKENED, Status.ERROR, Status.INCONCLUSIVE)
"""When the base's version of an edited case is shown in place of head's."""


def build_suite_result(plan: SuitePlan, evidence: SuiteEvidence) -> MeasuredSuite:
    cases = tuple(_case(case, evidence) for case in plan.cases)
    rows = _before_and_after(plan, evidence)
    alone = [(c.head, r.head) for c, r in zip(plan.cases, cases, strict=True) if c.head and r.head]
    return MeasuredSuite(
        name=plan.name,
        path=plan.head.path,
        cases=cases,
        overall=overall(rows) if rows else overall_without_a_base(alone) if alone else None,
        slices=slice_results(rows),
        findings=evidence.findings,
        warnings=evidence.warnings,
        notices=evidence.notices,
        detectable_drop=evidence.detectable_drop,
    )


def _before_and_after(plan: SuitePlan, evidence: SuiteEvidence) -> list[BeforeAndAfter]:
    """Each case that has a result on both sides, graded alike. Empty if none was compared."""
    rows, unchanged = [], []
    for case in plan.cases:
        for comparison in filter(None, (case.current, case.original)):
            found = evidence.cases[comparison]
            before = found.control or found.base
            if before and found.head and Fact.CASE_EDITED not in found.notes:
                flip = _flip(found, before, found.head, plan.is_pooled(comparison))
                tags = tags_of(comparison)
                rows.append(BeforeAndAfter(comparison.head, tags, before, found.head, flip))
                break
        if case.head and case.entry and not (case.current or case.original):
            tally = case.entry.tally
            unchanged.append(BeforeAndAfter(case.head, case.head.tags, tally, tally))
    return rows + unchanged if rows else []


def _flip(found: CaseEvidence, before: Tally, after: Tally, pooled: bool) -> int:
    drop = (before.accuracy or 0) - (after.accuracy or 0)
    marked = found.status in (Status.REGRESSED, Status.BROKEN, Status.IMPROVED)
    if drop and (marked or (abs(drop) > FLIP + EPSILON and not pooled)):
        return 1 if drop > 0 else -1
    return 0


def _case(plan: CasePlan, evidence: SuiteEvidence) -> CaseResult:
    case = plan.head or plan.base
    assert case
    if plan.current:
        result = _result(case, evidence.cases[plan.current])
    else:
        status = Status.UNCHANGED if plan.head else Status.REMOVED
        result = _result(case, CaseEvidence(status, base=plan.entry.tally if plan.entry else None))
    if plan.original:
        original = _result(plan.original.head, evidence.cases[plan.original])
        if original.status is Status.REGRESSED:
            original = replace(original, status=Status.WEAKENED)
        if original.status in _WORTH_SHOWING and original.status.rank < result.status.rank:
            note = Fact.SHOWN_BEFORE_EDIT if plan.head else Fact.SHOWN_BEFORE_REMOVAL
            result = replace(original, id=case.id, notes=(*original.notes, note))
        elif not plan.current:
            result = replace(original, status=result.status)
    return result


def _result(case: Case, found: CaseEvidence) -> CaseResult:
    return CaseResult(
        id=case.id,
        input=case.shown_input,
        images=case.images,
        expected=case.grading.expected,
        status=found.status,
        case_class=case.case_class,
        acceptable=case.grading.acceptable,
        cause=found.cause,
        base=found.base,
        head=found.head,
        control=found.control,
        examples=found.examples,
        notes=found.notes,
        known_failure=case.known_failure,
    )
