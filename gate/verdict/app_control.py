"""An application's control excuses a loss only where the model that it reports has changed.

It runs in another checkout, so it can lack what head has, or be led back to head's code. Either
looks just like a provider's drift.
"""

from dataclasses import replace

from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.figures import any_fell
from gate.verdict.groups.rule import Rule, fell
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.plain_pass import allowed_loss
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import BaseDidNotRun, Fact, GroupDrifted, ModelChanged
from gate.verdict.rows import is_chosen, suite_rows
from gate.verdict.stats.rates import difference, dropped_significantly, rates
from gate.verdict.stats.settings import EPSILON, FLIP


def with_control_checked(plan: SuitePlan, evidence: SuiteEvidence) -> SuiteEvidence:
    """Where it cannot be believed, the figures go back to the baseline, and nothing is excused."""
    cases = {c: e for c, e in evidence.cases.items() if c.control and c.control.request.app}
    if not cases or any(isinstance(warning, ModelChanged) for warning in evidence.warnings):
        return evidence
    if not any(comparison.baseline_is_current for comparison in cases):
        return replace(evidence, warnings=(*evidence.warnings, Fact.CONTROL_UNCHECKED))
    drifts = [
        finding
        for finding in evidence.findings
        if isinstance(finding.remark, GroupDrifted) and finding.remark.of_control
    ]
    statuses = {found.status for found in cases.values()}
    low_case = Status.DRIFT in statuses or any(_control_is_low(*case) for case in cases.items())
    crashed = any(isinstance(w, BaseDidNotRun) and w.has_baseline for w in evidence.warnings)
    if not (drifts or low_case or crashed):
        return evidence
    checked = evidence
    if drifts or low_case:
        checked = replace(
            evidence,
            cases={**evidence.cases, **{c: _against_baseline(c, e) for c, e in cases.items()}},
            findings=tuple(finding for finding in evidence.findings if finding not in drifts),
            estimates={},
            detectable_drop=None,
        )
    clear = low_case or crashed or any(finding.status is Status.DRIFT for finding in drifts)
    unexcused = Status.DRIFT in statuses or (crashed and Status.INCONCLUSIVE in statuses)
    blocks = any(status.blocks for status in evidence.statuses)
    if blocks or not (unexcused or _below_baseline(plan, checked)):
        warning = [Fact.CONTROL_IS_LOW] if clear and checked is not evidence else []
        return replace(checked, warnings=(*checked.warnings, *warning))
    status = Status.ERROR if clear else Status.INCONCLUSIVE
    kept = (finding for finding in checked.findings if finding.status is not Status.INCONCLUSIVE)
    finding = SuiteFinding(status, Cause.CONTROL, Fact.CONTROL_IS_LOW_TOO)
    return replace(checked, findings=(finding, *kept))


def _control_is_low(comparison: Comparison, found: CaseEvidence) -> bool:
    entry, control = comparison.baseline, found.control
    if not (entry and control and comparison.baseline_is_current):
        return False
    return dropped_significantly(*rates(entry.tally, control), comparison.tolerance.case)


def _below_baseline(plan: SuitePlan, evidence: SuiteEvidence) -> bool:
    rows = [row.counted for row in suite_rows(plan, evidence)]
    if is_chosen(plan):
        return fell(Estimate.of(ACCURACY, rows, chosen=True), allowed_loss(plan, len(rows)))
    return any_fell(rows, Rule(plan.tolerance, suites=plan.among))


def _against_baseline(comparison: Comparison, found: CaseEvidence) -> CaseEvidence:
    entry = comparison.baseline if comparison.baseline_is_current else None
    if found.status.blocks or found.status is Status.ERROR or not found.head:
        return found
    if entry is None:
        return replace(found, status=Status.NEW, base=None, control=None, figures=None)
    drop = difference(*rates(entry.tally, found.head))
    status = Status.IMPROVED if -drop > FLIP + EPSILON else Status.UNCHANGED
    if found.status is Status.DRIFT or drop > FLIP + EPSILON:
        status = Status.BROKEN
    after = found.figures[1] if found.figures else found.head
    return replace(
        found, status=status, base=entry.tally, control=None, notes=(), figures=(entry.tally, after)
    )
