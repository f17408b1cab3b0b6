"""A suite that is far below its anchor: a warning or, with `tolerance.total`, a block."""

from collections.abc import Sequence
from dataclasses import replace

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError
from gate.verdict.budget import Budget
from gate.verdict.groups.estimate import Estimate, Scored
from gate.verdict.groups.rule import fell
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.plain_pass import allowed_loss
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.repeats import FreshDrops, confirm_loss
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import Fact, MeanNotSettled, ModelChanged, SmallLosses, TotalLoss
from gate.verdict.rows import Row, is_chosen, suite_rows
from gate.verdict.sampling import BaseCannotRun, HeadAndControl, SampleSource, Stage
from gate.verdict.small_losses import fallen_mean, is_below_anchor
from gate.verdict.stats.rates import accuracy_counts
from gate.verdict.stats.settings import CHANGE_P, EPSILON, FLIP

_UNTRUSTED = SuiteFinding(Status.ERROR, Cause.CONTROL, Fact.CONTROL_IS_LOW_TOO)


def tests_total(plan: SuitePlan) -> bool:
    """Known before any call, so that it can have its share of the false-alarm budget."""
    total = plan.tolerance.total
    return total is not None and (
        total < allowed_loss(plan, len(plan.cases)) or _lost_earlier(plan)
    )


async def with_total(
    plan: SuitePlan, evidence: SuiteEvidence, source: SampleSource, budget: Budget
) -> SuiteEvidence:
    is_tested = tests_total(plan)
    if evidence.is_decided or not (is_tested or _lost_earlier(plan)):
        return evidence
    rows, total = suite_rows(plan, evidence, as_base=True), plan.tolerance.total
    if not any(row.is_edited for row in rows):
        return evidence
    new_model = any(isinstance(warning, ModelChanged) for warning in evidence.warnings)
    since_anchor = _since_anchor(plan, rows, new_model or Status.DRIFT in evidence.statuses)
    if not (change := fallen_mean(since_anchor, plan.tolerance)):
        return evidence
    findings, warnings = evidence.findings, (*evidence.warnings, SmallLosses((), change))
    if total is not None and is_tested and is_below_anchor(since_anchor, total, plan.among):
        try:
            movers = await _movers(plan, rows, source)
            if await confirm_loss([_fresh_drops(source, c) for c in movers], budget.for_total()):
                settled = [f for f in findings if f.status is not Status.INCONCLUSIVE]
                blocks = SuiteFinding(Status.REGRESSED, Cause.TOTAL, TotalLoss(change, total))
                findings, warnings = (blocks, *settled), evidence.warnings
            elif not new_model and _app_control_is_low(movers, source):
                findings += (_UNTRUSTED,)
        except MeasureError as error:
            soft = isinstance(error, BudgetSpent | BaseCannotRun)
            status = Status.INCONCLUSIVE if soft else Status.ERROR
            unsettled = SuiteFinding(status, Cause.TOTAL, MeanNotSettled(str(error)))
            crashed = plan.head.app and isinstance(error, BaseCannotRun)
            findings += (_UNTRUSTED if crashed else unsettled,)
    return replace(evidence, findings=findings, warnings=warnings, since_anchor=change)


def _lost_earlier(plan: SuitePlan) -> bool:
    """Whether earlier changes did, or may have since the baseline was recorded."""
    if any(c.baseline and c.base_case and not c.baseline_is_current for c in plan.comparisons):
        return True
    entries = [case.entry for case in plan.cases if case.entry]
    return sum(e.anchor.accuracy - (e.tally.accuracy or 0) for e in entries if e.anchor) > EPSILON


def _since_anchor(plan: SuitePlan, rows: Sequence[Row], drifted: bool) -> Estimate:
    """What the provider has lost since the baseline is left out."""
    scores = {}
    for row, entry, _ in rows:
        if row.sides and entry and entry.anchor:
            before, after, stored = (t.accuracy or 0 for t in (*row.sides, entry.tally))
            now = stored + after - before if drifted else after
            samples = entry.anchor.samples, row.sides[1].samples
            scores[row.sent] = Scored(entry.anchor.accuracy, now, samples)
    return Estimate(list(scores.values()), is_chosen(plan))


async def _movers(plan: SuitePlan, rows: Sequence[Row], source: SampleSource) -> list[Comparison]:
    """The cases that moved either way, if that looks like a loss. A noisy one has two chances."""
    if not Estimate.of(ACCURACY, (row.counted for row in rows)).exceeds(0):
        return []
    cases = {
        row.sent: (comparison, abs(Estimate.of(ACCURACY, [row]).drop))
        for row, _, comparison in rows
        if comparison and comparison.control and comparison.head.rule.compared
    }

    async def moved(comparison: Comparison, by: float) -> bool:
        if is_chosen(plan) or by > FLIP or comparison.head.request.temperature == 0:
            return by > 0
        return any(await _fresh_drops(source, comparison)(1))

    found = await gather_all(moved(*case) for case in cases.values())
    return [case[0] for case, did in zip(cases.values(), found, strict=True) if did]


def _app_control_is_low(movers: Sequence[Comparison], source: SampleSource) -> bool:
    """Whether it fails the very cases that head has lost since the baseline."""
    counts = [
        (accuracy_counts(c.current_baseline), accuracy_counts(control))
        for c in movers
        if c.head.request.app and c.current_baseline
        if (control := HeadAndControl(source, c).base_taken(Stage.CONFIRM))
    ]
    lost = [(before, now) for before, now in counts if before.share > FLIP]
    return fell(Estimate.of_counts(lost), FLIP, CHANGE_P)


def _fresh_drops(source: SampleSource, comparison: Comparison) -> FreshDrops:
    sides, control = HeadAndControl(source, comparison), comparison.control
    assert control
    used = max(len(sides.fresh.taken), len(sides.base_taken(Stage.CONFIRM)))

    async def drops(count: int) -> list[int]:
        head, base = await sides.pairs(control, used + count)
        return [bool(b.right) - bool(h.right) for h, b in zip(head, base, strict=True)][used:]

    return drops
