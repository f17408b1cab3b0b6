"""Replies that still pass a check that gives a score, with lower scores. That never blocks."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.concurrency import gather_all
from gate.errors import MeasureError
from gate.suites.grading_rules import Check
from gate.verdict.groups.estimate import BeforeAndAfter
from gate.verdict.groups.figures import score_estimate
from gate.verdict.groups.rule import fell
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import GroupDrifted, LossInFigures, Remark, Slice, SliceKind
from gate.verdict.rows import Row, suite_rows
from gate.verdict.sampling import HeadAndControl, SampleSource
from gate.verdict.stats.settings import DOUBT_P, RANDOM_SHARE_CASES, SHOWN_MOVE
from gate.verdict.tally import Tally


async def with_scores(
    plan: SuitePlan, evidence: SuiteEvidence, source: SampleSource
) -> SuiteEvidence:
    """A fall is a doubt, unless nothing was edited or a prompt's control has it too."""
    names = {name for c in plan.comparisons for name in _scored(c.head.grading.checks)}
    if not names or evidence.is_decided:
        return evidence
    rows, findings = suite_rows(plan, evidence), list(evidence.findings)
    edited = [row for row in rows if row.is_edited]
    for name in sorted(names):
        estimate = score_estimate(name, [row.counted for row in rows])
        if fell(estimate, SHOWN_MOVE, DOUBT_P):
            measured = Slice(SliceKind.SCORE, name)
            fact: Remark = GroupDrifted(measured, estimate.change, of_control=bool(edited))
            status = Status.DRIFT
            if edited and (plan.head.app or not await _is_level(name, edited, source)):
                status, fact = Status.INCONCLUSIVE, LossInFigures(measured, estimate.change)
            findings.append(SuiteFinding(status, Cause.SCORE, fact))
    return replace(evidence, findings=tuple(findings))


def _scored(checks: Sequence[Check]) -> Iterator[str]:
    """Under `not`, a lower score is the better one."""
    for check in checks:
        if check.traits.asks_model or check.traits.runs_code:
            yield check.name
        elif not check.traits.forbids(check.value):
            yield from _scored(check.members)


async def _is_level(name: str, rows: Sequence[Row], source: SampleSource) -> bool:
    """Whether head scores as the control does today, on the cases that fell furthest."""

    async def fresh(row: Row) -> BeforeAndAfter:
        with contextlib.suppress(MeasureError):
            if row.comparison and row.comparison.control:
                sides = HeadAndControl(source, row.comparison)
                head, control = await sides.pairs(row.comparison.control, 2)
                return replace(row.counted, sides=(Tally.of(control), Tally.of(head)))
        return row.counted

    worst = sorted(rows, key=lambda row: -score_estimate(name, [row.counted]).drop)
    today = await gather_all(map(fresh, worst[:RANDOM_SHARE_CASES]))
    return not score_estimate(name, today).exceeds(SHOWN_MOVE / 2)
