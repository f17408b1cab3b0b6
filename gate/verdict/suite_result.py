"""Turning the evidence on a suite into its result, whichever policy gathered it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from gate.suites.types import Case
from gate.text import shorten
from gate.verdict.groups.figures import overall, overall_without_a_base, slice_results
from gate.verdict.plain_pass import with_doubts
from gate.verdict.plan import CasePlan, SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import CaseResult, Status, SuiteResult
from gate.verdict.results.facts import Fact, Listing, listed
from gate.verdict.rows import is_chosen, suite_rows

_WORTH_SHOWING = (Status.WEAKENED, Status.ERROR, Status.INCONCLUSIVE)
"""When the base's version of an edited case is shown in place of head's."""


def build_suite_result(plan: SuitePlan, evidence: SuiteEvidence) -> SuiteResult:
    plan = plan.graded
    copies = _copies(plan)
    blocking = (finding.remark for finding in evidence.findings if finding.status.blocks)
    of_base = any(getattr(remark, "of_base_cases", False) for remark in blocking)
    shown = (*_WORTH_SHOWING, *[Status.BROKEN] * of_base)
    cases = tuple(_noted(_case(case, evidence, shown), copies) for case in plan.cases)
    # Then head's cases do not show the loss that blocks.
    is_hidden = of_base or any(case.status is Status.WEAKENED for case in cases)
    estimates = {} if of_base else evidence.estimates
    rows, chosen = suite_rows(plan, evidence, as_base=is_hidden), is_chosen(plan)
    counted = [row.counted for row in rows]
    unknown = [row.case.id for row in counted if row.sides is None]
    alone = [(c.head, r.head) for c, r in zip(plan.cases, cases, strict=True) if c.head and r.head]
    whole = overall_without_a_base(alone) if alone and not rows else None
    if rows:
        stored = len({row.counted.sent for row in rows if row.is_from_baseline})
        whole = replace(overall(counted, chosen, estimates), from_baseline=stored)
    result = SuiteResult(
        name=plan.name,
        path=plan.head.path,
        cases=cases,
        overall=whole,
        slices=slice_results(counted, plan.tolerance, chosen, estimates),
        since_anchor=evidence.since_anchor,
        findings=evidence.findings,
        warnings=(*evidence.warnings, *listed(Listing.TAKEN_AS_UNCHANGED, unknown)),
        notices=evidence.notices,
        detectable_drop=evidence.detectable_drop,
        side_by_side=evidence.side_by_side,
    )
    return with_doubts(plan, evidence, rows, result) if rows else result


def _copies(plan: SuitePlan) -> set[str]:
    sent = {
        case.head.id: (case.current.old_request, case.head.request.fingerprint)
        for case in plan.cases
        if case.head and case.current and case.current.sends_another
    }
    times = Counter(sent.values())
    return {name for name, requests in sent.items() if times[requests] > 1}


def _noted(case: CaseResult, copies: Collection[str]) -> CaseResult:
    is_listed = case.id in copies and case.status is not Status.UNCHANGED
    return replace(case, notes=(*case.notes, Fact.COPY)) if is_listed else case


def _case(plan: CasePlan, evidence: SuiteEvidence, shown: Collection[Status]) -> CaseResult:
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
        if original.status in shown and original.status.rank < result.status.rank:
            note = Fact.SHOWN_BEFORE_EDIT if plan.head else Fact.SHOWN_BEFORE_REMOVAL
            result = replace(original, id=case.id, notes=(*original.notes, note))
        elif not plan.current:
            result = replace(original, id=case.id, status=result.status)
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
        failed_turn=_failed_turn(case, found),
    )


def _failed_turn(case: Case, found: CaseEvidence) -> str:
    """That of the commonest failure. A check on every turn names its turn only in an example."""
    commonest = list(found.head.failures)[:1] if found.head else []
    turns = {f"turn {number}": text for number, text in enumerate(case.turns, 1)}
    named = (text.partition(":")[0] for text in (*commonest, *(e.detail for e in found.examples)))
    return next((shorten(turns[name], 400) for name in named if name in turns), "")
