"""An application's control excuses a loss only where the model that it reports has changed.

It runs in another checkout, so it can lack what head has, or be led back to head's code. Either
looks just like a provider's drift.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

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
from gate.verdict.stats.settings import CHANGE_P, EPSILON, FLIP, NEAR_ZERO

_Cases = Mapping[Comparison, CaseEvidence]


def with_control_checked(plan: SuitePlan, evidence: SuiteEvidence) -> SuiteEvidence:
    """Where it cannot be believed, the figures go back to the baseline, and nothing is excused."""
    cases = {c: evidence.cases[c] for c in plan.comparisons if c.control and c.control.request.app}
    if any(comparison.no_control for comparison in cases):
        return evidence  # Nothing was excused.
    models = [warning for warning in evidence.warnings if isinstance(warning, ModelChanged)]
    if not cases or (models and not _is_named(models[0].after, plan.new_code)):
        return evidence
    evidence = replace(evidence, warnings=tuple(w for w in evidence.warnings if w not in models))
    if not any(comparison.baseline_is_current for comparison in cases):
        return _without_a_current_baseline(plan, evidence, cases)
    drifts = [finding for finding in evidence.findings if _is_control_drift(finding)]
    statuses = {found.status for found in cases.values()}
    low = [found for comparison, found in cases.items() if _control_is_low(comparison, found)]
    low_case = bool(low) or Status.DRIFT in statuses
    crashed = any(isinstance(w, BaseDidNotRun) and w.has_baseline for w in evidence.warnings)
    if not (drifts or low_case or crashed):
        return evidence
    checked = _set_aside(evidence, cases) if drifts or low_case else evidence
    clear = low_case or crashed or any(finding.status is Status.DRIFT for finding in drifts)
    unexcused = Status.DRIFT in statuses or (crashed and Status.INCONCLUSIVE in statuses)
    # Such as a forbidden reply, which is only a notice where the control gives one too.
    unexcused |= any(getattr(note, "by_base_too", False) for found in low for note in found.notes)
    if evidence.blocks or not (unexcused or _below_baseline(plan, checked)):
        warning = [Fact.CONTROL_IS_LOW] if clear and checked is not evidence else []
        return replace(checked, warnings=(*checked.warnings, *warning))
    status = Status.ERROR if clear else Status.INCONCLUSIVE
    kept = (finding for finding in checked.findings if finding.status is not Status.INCONCLUSIVE)
    finding = SuiteFinding(status, Cause.CONTROL, Fact.CONTROL_IS_LOW_TOO)
    return replace(checked, findings=(finding, *kept))


def _without_a_current_baseline(
    plan: SuitePlan, evidence: SuiteEvidence, cases: _Cases
) -> SuiteEvidence:
    """Earlier changes may have lowered the base, so a low control is only a doubt."""
    controls = {c: found.control for c, found in cases.items() if found.control}
    counts = (rates(c.baseline.tally, tally) for c, tally in controls.items() if c.baseline)
    fallen = fell(Estimate.of_counts(counts, is_chosen(plan)), plan.tolerance.suite, CHANGE_P)
    graded = [tally.accuracy for tally in controls.values() if tally.accuracy is not None]
    never_right = bool(graded) and fmean(graded) <= NEAR_ZERO / 2
    if not (fallen or never_right) or evidence.blocks:
        return replace(evidence, warnings=(*evidence.warnings, Fact.CONTROL_UNCHECKED))
    doubt = SuiteFinding(Status.INCONCLUSIVE, Cause.CANNOT_FAIL, Fact.CONTROL_LOOKS_BROKEN)
    checked = _set_aside(evidence, cases)
    return replace(checked, findings=(doubt, *checked.findings))


def _is_named(model: str, new_code: str) -> bool:
    """If the change brings in this model, a control that reports it ran head's code."""
    name = re.escape(re.sub(r"[-@]\d{3,}(-\d\d)*$", "", model))
    return bool(re.search(rf"(?<![\w.-]){name}(?!\w)", new_code))


def _is_control_drift(finding: SuiteFinding) -> bool:
    return isinstance(finding.remark, GroupDrifted) and finding.remark.of_control


def _set_aside(evidence: SuiteEvidence, cases: _Cases) -> SuiteEvidence:
    return replace(
        evidence,
        cases={**evidence.cases, **{c: _against_baseline(c, e) for c, e in cases.items()}},
        findings=tuple(f for f in evidence.findings if not _is_control_drift(f)),
        estimates={},
        detectable_drop=None,
    )


def _control_is_low(comparison: Comparison, found: CaseEvidence) -> bool:
    stored, control, most = comparison.current_baseline, found.control, comparison.tolerance.case
    return bool(stored and control and dropped_significantly(*rates(stored, control), most))


def _below_baseline(plan: SuitePlan, evidence: SuiteEvidence) -> bool:
    rows = [row.counted for row in suite_rows(plan, evidence)]
    if is_chosen(plan):
        return fell(Estimate.of(ACCURACY, rows, chosen=True), allowed_loss(plan, len(rows)))
    return any_fell(rows, Rule(plan.tolerance, suites=plan.among))


def _against_baseline(comparison: Comparison, found: CaseEvidence) -> CaseEvidence:
    stored = comparison.current_baseline
    if found.status.blocks or found.status is Status.ERROR or not found.head:
        return found
    if stored is None:
        return replace(found, status=Status.NEW, base=None, control=None, figures=None)
    drop = difference(*rates(stored, found.head))
    status = Status.IMPROVED if -drop > FLIP + EPSILON else Status.UNCHANGED
    if found.status is Status.DRIFT or drop > FLIP + EPSILON:
        status = Status.BROKEN
    after = found.figures[1] if found.figures else found.head
    shown = replace(found, base=stored, control=None, figures=(stored, after))
    return shown if found.status is Status.INCONCLUSIVE else replace(shown, status=status, notes=())
