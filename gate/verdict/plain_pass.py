"""What keeps a result from being a plain pass, whichever policy judged it.

A pass must have been able to fail, and its figures must show no loss beyond the tolerance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.suites.grading_rules import NonAnswer
from gate.verdict.groups.estimate import BeforeAndAfter, Estimate
from gate.verdict.groups.figures import any_fell
from gate.verdict.groups.rule import Rule
from gate.verdict.groups.slices import ACCURACY, STABILITY
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.results.check import Cause, Status, SuiteFinding, SuiteResult
from gate.verdict.results.facts import Change, Fact, LossInFigures, Remark
from gate.verdict.rows import Row, is_chosen
from gate.verdict.stats.settings import EPSILON, NEAR_ZERO
from gate.verdict.tally import Tally

_AGREEING = Tally({"a": 2}, None)


def allowed_loss(plan: SuitePlan, cases: int) -> float:
    """Over a handful of chosen cases, what one case may lose is more than the mean's tolerance."""
    alone = [c.tolerance.case for c in plan.comparisons if not plan.is_pooled(c)]
    return max(plan.tolerance.suite, max(alone, default=0) / max(cases, 1))


def with_doubts(
    plan: SuitePlan, evidence: SuiteEvidence, rows: Sequence[Row], result: SuiteResult
) -> SuiteResult:
    statuses = result.statuses
    if any(status.rank <= Status.INCONCLUSIVE.rank for status in statuses):
        return result
    if not any(row.is_edited for row in rows):
        # Nothing was edited. A dip that is no drift is noise, so there is no change to show.
        if result.overall and Status.DRIFT not in statuses and any(_losses(plan, evidence, result)):
            return replace(result, overall=replace(result.overall, change=None), slices=())
        return result
    doubts = [*_could_not_fail(plan, evidence, rows), *_losses(plan, evidence, result)]
    found = (SuiteFinding(Status.INCONCLUSIVE, *doubt) for doubt in doubts)
    return replace(result, findings=(*found, *result.findings))


def _losses(
    plan: SuitePlan, evidence: SuiteEvidence, result: SuiteResult
) -> Iterator[tuple[Cause, Remark]]:
    whole = result.overall.change if result.overall else None
    shown = [(ACCURACY, whole, allowed_loss(plan, whole.cases))] if whole else []
    if not is_chosen(plan):
        shown += [(s.slice, s.change, plan.tolerance.slice) for s in result.slices if s.moved]
    for measured, change, allowed in shown:
        if change.before - change.after > allowed + EPSILON:
            cause = Cause.MEAN if measured == ACCURACY else Cause.SLICE
            yield cause, LossInFigures(measured, Change(change.before, change.after))
    if not (whole or is_chosen(plan)):  # Then the figure that reports show is the stability.
        stability = evidence.estimates.get(STABILITY)
        if stability and stability.exceeds(plan.tolerance.stability):
            yield Cause.STABILITY, LossInFigures(STABILITY, stability.change)


def _could_not_fail(
    plan: SuitePlan, evidence: SuiteEvidence, rows: Sequence[Row]
) -> Iterator[tuple[Cause, Remark]]:
    cached = [found.only_cached for found in evidence.cases.values() if found.head]
    graded = Estimate.of(ACCURACY, (row.counted for row in rows))
    side_by_side_could = evidence.side_by_side and evidence.side_by_side.detectable
    if 2 * sum(cached) >= len(cached):
        yield Cause.CANNOT_FAIL, Fact.ONLY_CACHED
    elif graded.scores and graded.change.before <= NEAR_ZERO / 2:
        if graded.change.after <= NEAR_ZERO:
            yield Cause.CANNOT_FAIL, Fact.ALWAYS_WRONG
    elif not (side_by_side_could or _a_collapse_would_block(plan, rows)):
        yield Cause.CANNOT_FAIL, Fact.TOO_SMALL_TO_FAIL if graded.scores else Fact.NOTHING_JUDGED


def _a_collapse_would_block(plan: SuitePlan, rows: Sequence[Row]) -> bool:
    """If every reply were wrong. Where the change breaks a case, every reply that it reaches."""
    breaks = any(row.counted.flip > 0 for row in rows)
    collapsed: list[BeforeAndAfter] = []
    for row, _, comparison in rows:
        if breaks and not comparison:
            collapsed.append(row)
            continue
        case, old = row.case, row.sides[0] if row.sides else Tally({"": 1}, 1)
        pooled = plan.is_pooled(comparison) if comparison else (plan.base or plan.head).pools(case)
        most = (comparison or case).tolerance
        if case.has_rules or not case.rule.compared:
            return True
        if case.grading.judges_accuracy:
            if not pooled and (old.accuracy or 0) > most.case:
                return True
            collapsed.append(replace(row, sides=(old, Tally({NonAnswer.NO_LABEL: 1}, 0))))
        elif not pooled and most.stability < 1:
            return True
        elif pooled and case.request.temperature != 0:  # No two of its replies would agree.
            collapsed.append(replace(row, sides=(_AGREEING, Tally({"a": 1, "b": 1}, None))))
    if is_chosen(plan):
        whole = Estimate.of(ACCURACY, collapsed)
        return bool(whole.scores) and whole.without_worst > plan.tolerance.suite
    return any_fell(collapsed, Rule(plan.tolerance, suites=plan.among))
