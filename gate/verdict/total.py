"""A suite that is far below its anchor: a warning or, with `tolerance.total`, a block."""

from collections.abc import Sequence
from dataclasses import replace

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError
from gate.verdict.budget import Budget
from gate.verdict.groups.estimate import Estimate, Scored
from gate.verdict.groups.slices import ACCURACY
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.repeats import FreshDrops, confirm_loss
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import MeanNotSettled, SmallLosses, TotalLoss
from gate.verdict.rows import Row, is_chosen, suite_rows
from gate.verdict.sampling import BaseCannotRun, HeadAndControl, SampleSource, Stage
from gate.verdict.small_losses import fallen_mean, is_below_anchor
from gate.verdict.stats.settings import EPSILON, FLIP


def tests_total(plan: SuitePlan) -> bool:
    """Known before any call, so that it can have its share of the false-alarm budget."""
    total = plan.tolerance.total
    return total is not None and (total < plan.tolerance.suite or _lost_earlier(plan))


async def with_total(
    plan: SuitePlan, evidence: SuiteEvidence, source: SampleSource, budget: Budget
) -> SuiteEvidence:
    statuses = evidence.statuses
    decided = any(status.blocks or status is Status.ERROR for status in statuses)
    if decided or not (tests_total(plan) or _lost_earlier(plan)):
        return evidence
    rows, total = suite_rows(plan, evidence), plan.tolerance.total
    if not any(row.comparison and row.comparison.sends_another for row in rows):
        return evidence
    since_anchor = _since_anchor(plan, rows, drifted=Status.DRIFT in statuses)
    if not (change := fallen_mean(since_anchor, plan.tolerance)):
        return evidence
    findings, warnings = evidence.findings, (*evidence.warnings, SmallLosses((), change))
    if total is not None and tests_total(plan) and is_below_anchor(since_anchor, total, plan.among):
        try:
            if await _takes_it_lower(plan, rows, source, budget.for_total()):
                settled = [f for f in findings if f.status is not Status.INCONCLUSIVE]
                blocks = SuiteFinding(Status.REGRESSED, Cause.TOTAL, TotalLoss(change, total))
                findings, warnings = (blocks, *settled), evidence.warnings
        except MeasureError as error:
            soft = isinstance(error, BudgetSpent | BaseCannotRun)
            status = Status.INCONCLUSIVE if soft else Status.ERROR
            findings += (SuiteFinding(status, Cause.TOTAL, MeanNotSettled(str(error))),)
    return replace(evidence, findings=findings, warnings=warnings, since_anchor=change)


def _lost_earlier(plan: SuitePlan) -> bool:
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


async def _takes_it_lower(
    plan: SuitePlan, rows: Sequence[Row], source: SampleSource, alpha: float
) -> bool:
    """The cases that moved either way are repeated. A noisy one has a second chance to show it."""
    if not Estimate.of(ACCURACY, (row.counted for row in rows)).exceeds(0):
        return False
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
    movers = [case[0] for case, did in zip(cases.values(), found, strict=True) if did]
    return await confirm_loss([_fresh_drops(source, case) for case in movers], alpha)


def _fresh_drops(source: SampleSource, comparison: Comparison) -> FreshDrops:
    sides, control = HeadAndControl(source, comparison), comparison.control
    assert control
    used = max(len(sides.fresh.taken), len(sides.base_taken(Stage.CONFIRM)))

    async def drops(count: int) -> list[int]:
        head, base = await sides.pairs(control, used + count)
        return [bool(b.right) - bool(h.right) for h, b in zip(head, base, strict=True)][used:]

    return drops
