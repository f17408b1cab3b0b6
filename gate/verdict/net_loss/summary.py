"""Freezing what was found on a suite's pooled cases into evidence."""

from collections.abc import Sequence
from statistics import fmean, pvariance

from gate.errors import BudgetSpent
from gate.verdict.case_samples import about_the_base, about_the_baseline
from gate.verdict.examples import cache_warnings, pick_examples
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.decide import Decision
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Status, SuiteFinding
from gate.verdict.results.facts import Fact, Remark
from gate.verdict.stats import settings
from gate.verdict.stats.paired import detectable_loss, detectable_past
from gate.verdict.stats.rates import difference, rates
from gate.verdict.tally import Sides


def suite_evidence(
    plan: SuitePlan,
    cases: Sequence[PooledCase],
    decisions: Sequence[Decision],
    findings: Sequence[SuiteFinding],
    alpha: float,
) -> SuiteEvidence:
    """Of the decisions on one group, the first is on head's cases that were compared."""
    drifted = any(finding.status is Status.DRIFT for finding in findings)
    measured = [case for case in cases if case.screened]
    wholes = [decision for decision in decisions if decision.group.measured == ACCURACY]
    figures = {case: d.counted(case) for d in reversed(wholes) for case in d.group.cases}
    edited = [d for d in decisions if d.group.is_edited]
    settled = edited and edited[0] in wholes and not any(case.stopped for case in cases)
    return SuiteEvidence(
        cases={c.comparison: _case_evidence(c, figures.get(c), drifted) for c in cases},
        findings=tuple(findings),
        warnings=(
            *about_the_base(cases),
            *cache_warnings((case.case.id, case.sides.screen.taken) for case in measured),
        ),
        notices=tuple(about_the_baseline(measured)),
        detectable_drop=_detectable_loss(plan, edited[0], alpha) if settled else None,
        estimates={d.group.measured: d.estimate for d in reversed(edited or decisions)},
    )


def _case_evidence(case: PooledCase, figures: Sides | None, drifted: bool) -> CaseEvidence:
    """Its own row shows the most that is known of it, short of pairs drawn because it flipped."""
    comparison, notes = case.comparison, list[Remark]()
    sides = case.in_pairs(1) or case.in_screen(full=True)
    if figures and sides and figures[1].samples > sides[1].samples:
        sides = figures
    # Running out of calls while confirming is reported once, on the suite.
    failed = case.stopped and not (case.screened and isinstance(case.stopped, BudgetSpent))
    if failed:
        status, notes = Status.ERROR, [str(case.stopped)]
    elif sides:
        status = _moved(case, sides, drifted)
    elif case.has_no_reference:
        status, notes = Status.INCONCLUSIVE, [Fact.NOTHING_TO_HOLD_IT_TO]
    elif comparison.is_new_input or case.sides.base_failure:
        status = Status.NEW
    else:
        status, notes = Status.UNCHANGED, [] if comparison.is_unedited else [Fact.CASE_EDITED]
    head = sides[1] if sides else case.screen_tally(full=True) if case.screened else None
    taken = case.sides.head_taken
    return CaseEvidence(
        status=status,
        base=sides[0] if sides else None,
        head=head,
        control=sides[0] if sides and sides[0] is not case.stored else None,
        examples=pick_examples([s for s in taken if head and s.answer in head.answers]),
        notes=tuple(notes),
        error=str(case.stopped) if failed else None,
        figures=figures or case.in_screen(full=False),
        only_cached=all(sample.reply.cached for sample in taken),
    )


def _moved(case: PooledCase, sides: Sides, drifted: bool) -> Status:
    drop = difference(*rates(*sides))
    if case.is_fluke or abs(drop) <= settings.FLIP + settings.EPSILON:
        return Status.UNCHANGED
    # A flip against one noisy sample of the control must show against the baseline too.
    if case.most > 1 and case.pairs and case.stored and not drifted:
        against_baseline = difference(*rates(case.stored, sides[1]))
        if against_baseline * drop <= settings.FLIP * abs(drop):
            return Status.UNCHANGED
    if not case.compares:
        return Status.DRIFT if drifted else Status.UNCHANGED
    if not case.case.grading.judges_accuracy:
        return Status.CHANGED if drop > 0 else Status.UNCHANGED
    return Status.BROKEN if drop > 0 else Status.IMPROVED


def _detectable_loss(plan: SuitePlan, whole: Decision, alpha: float) -> float | None:
    """From how much this run's cases moved, and how noisy they are. Both tests must pass."""
    if not (cases := len(whole.estimate.scores)):
        return None
    spread = pvariance(whole.estimate.drops)
    tallies = [t for case in whole.group.cases for t in (case.stored, case.screen_tally(False))]
    # How often two samples of one case differ, which is the variance of a pair with no change.
    differing = [
        2 * t.right * (t.samples - t.right) / (t.samples * (t.samples - 1))
        for t in tallies
        if t and t.right is not None and t.samples > 1
    ]
    noise = fmean(differing) if differing else 0.0
    needed = detectable_loss(cases, spread, settings.LUCK_P / plan.among)
    if noise:
        needed = max(needed, detectable_loss(cases * settings.PAIRS_A_CASE, noise, alpha))
    return detectable_past(plan.tolerance.suite, needed, cases, spread)
