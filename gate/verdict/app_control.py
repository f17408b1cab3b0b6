"""An application's control excuses a loss only where the model that it reports has changed.

It runs in another checkout, so it can lack what head has, or be led back to head's code. Either
looks just like a provider's drift.
"""

from dataclasses import replace

from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import BaseDidNotRun, Fact, GroupDrifted, ModelChanged
from gate.verdict.stats.rates import difference, rates
from gate.verdict.stats.settings import EPSILON, FLIP


def with_control_checked(plan: SuitePlan, evidence: SuiteEvidence) -> SuiteEvidence:
    """Where it cannot be believed, the figures go back to the baseline, and nothing is excused."""
    cases = {c: e for c, e in evidence.cases.items() if c.control and c.control.request.app}
    if not cases or any(isinstance(warning, ModelChanged) for warning in evidence.warnings):
        return evidence
    drifts = [
        finding
        for finding in evidence.findings
        if isinstance(finding.remark, GroupDrifted) and finding.remark.of_control
    ]
    statuses = {found.status for found in cases.values()} | {found.status for found in drifts}
    crashed = any(isinstance(w, BaseDidNotRun) and w.has_baseline for w in evidence.warnings)
    in_doubt = Status.INCONCLUSIVE in evidence.statuses
    if not (drifts or Status.DRIFT in statuses or (crashed and in_doubt)):
        return evidence
    status = Status.ERROR if Status.DRIFT in statuses or crashed else Status.INCONCLUSIVE
    kept = [f for f in evidence.findings if f not in drifts and f.status is not Status.INCONCLUSIVE]
    return replace(
        evidence,
        cases={**evidence.cases, **{c: _against_baseline(c, e) for c, e in cases.items()}},
        findings=(*kept, SuiteFinding(status, Cause.CONTROL, Fact.CONTROL_IS_LOW_TOO)),
        estimates={},
        detectable_drop=None,
    )


def _against_baseline(comparison: Comparison, found: CaseEvidence) -> CaseEvidence:
    entry = comparison.baseline if comparison.baseline_is_current else None
    if found.status.blocks or found.status is Status.ERROR or not found.head:
        return found
    if entry is None:
        return replace(found, status=Status.NEW, base=None, control=None, figures=None)
    drop = difference(*rates(entry.tally, found.head))
    status = Status.BROKEN if drop > FLIP + EPSILON else Status.UNCHANGED
    if found.status is Status.DRIFT:
        status = Status.BROKEN
    elif -drop > FLIP + EPSILON:
        status = Status.IMPROVED
    after = found.figures[1] if found.figures else found.head
    return replace(
        found, status=status, base=entry.tally, control=None, notes=(), figures=(entry.tally, after)
    )
