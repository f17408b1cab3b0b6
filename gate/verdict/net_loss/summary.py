"""Freezing what was found on a suite's pooled cases into evidence."""

from collections.abc import Sequence
from statistics import fmean, pvariance

from gate.errors import BudgetSpent
from gate.verdict.case_samples import about_the_base
from gate.verdict.examples import cache_warnings, pick_examples
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.groups import Group
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Status, SuiteFinding
from gate.verdict.results.facts import Fact, Listing, Remark, listed
from gate.verdict.small_losses import small_losses
from gate.verdict.stats import settings
from gate.verdict.stats.paired import detectable_loss, z_of
from gate.verdict.stats.rates import accuracy_counts


def suite_evidence(
    plan: SuitePlan,
    cases: Sequence[PooledCase],
    groups: Sequence[Group],
    findings: Sequence[SuiteFinding],
    alpha: float,
) -> SuiteEvidence:
    drifted = any(finding.status is Status.DRIFT for finding in findings)
    measured = [case for case in cases if case.head]
    stood_in = [c.case.id for c in measured if c.control and not c.stored]
    unwatched = [c.case.id for c in measured if c.comparison.is_unedited and not c.stored]
    settled = groups and not any(case.stopped for case in cases)
    return SuiteEvidence(
        cases={case.comparison: _case_evidence(case, drifted) for case in cases},
        findings=tuple(findings),
        warnings=(
            *about_the_base(cases),
            *(() if findings else _small_losses(plan, measured)),
            *cache_warnings((case.case.id, case.head) for case in measured),
        ),
        notices=(
            *listed(Listing.CONTROL_STOOD_IN, stood_in),
            *listed(Listing.NO_BASELINE, unwatched),
        ),
        detectable_drop=_detectable_loss(groups[0], alpha) if settled else None,
    )


def _case_evidence(case: PooledCase, drifted: bool) -> CaseEvidence:
    comparison, notes = case.comparison, list[Remark]()
    # Running out of calls while confirming is reported once, on the suite.
    failed = case.stopped and not (case.head and isinstance(case.stopped, BudgetSpent))
    if failed:
        status, notes = Status.ERROR, [str(case.stopped)]
    elif case.before:
        status = _moved(case, drifted)
    elif comparison.is_new_input or case.sides.base_failure:
        status = Status.NEW
    else:
        status, notes = Status.UNCHANGED, [] if comparison.is_unedited else [Fact.CASE_EDITED]
    return CaseEvidence(
        status=status,
        base=case.before,
        head=case.after if case.head else None,
        control=case.control,
        examples=pick_examples(case.head),
        notes=tuple(notes),
        error=str(case.stopped) if failed else None,
    )


def _moved(case: PooledCase, drifted: bool) -> Status:
    drop = case.drop
    if case.is_fluke or abs(drop) <= settings.FLIP + settings.EPSILON:
        return Status.UNCHANGED
    if not (drifted or case.baseline_agrees()):
        return Status.UNCHANGED
    if not case.compares:
        return Status.DRIFT if drifted else Status.UNCHANGED
    if not case.case.grading.judges_accuracy:
        return Status.CHANGED if drop > 0 else Status.UNCHANGED
    return Status.BROKEN if drop > 0 else Status.IMPROVED


def _small_losses(plan: SuitePlan, cases: Sequence[PooledCase]) -> list[Remark]:
    entries = [(c, e, e.anchor) for c in cases if c.compares and (e := c.comparison.baseline)]
    anchored = [(case, entry, anchor) for case, entry, anchor in entries if anchor]
    if sum(anchor.accuracy - (entry.tally.accuracy or 0) for _, entry, anchor in anchored) <= 0:
        return []  # Earlier changes lost nothing, so this one has been judged on all there is.
    counts = [(anchor.counts, accuracy_counts(case.head)) for case, _, anchor in anchored]
    return small_losses([], counts, plan.tolerance.suite, pooled=True)


def _detectable_loss(whole: Group, alpha: float) -> float | None:
    """From how much this run's cases moved, and how noisy they are. Both tests must pass."""
    estimate = whole.estimate()
    if not (cases := len(estimate.scores)):
        return None
    spread = pvariance(estimate.drops)
    # How often two samples of one case differ, which is the variance of a pair with no change.
    tallies = [t for case in whole.cases for t in (case.stored, case.after) if t and t.samples > 1]
    differing = [
        2 * t.right * (t.samples - t.right) / (t.samples * (t.samples - 1))
        for t in tallies
        if t.right is not None
    ]
    noise = fmean(differing) if differing else 0.0
    needed = detectable_loss(cases, spread, whole.level)
    if noise:
        needed = max(needed, detectable_loss(cases * settings.PAIRS_A_CASE, noise, alpha))
    past_tolerance = whole.tolerance + z_of(0.1) * ((spread + needed) / cases) ** 0.5
    return round(min(max(needed, past_tolerance), 1.0), 3)
