"""Measuring what a survey found changed, and reaching a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.errors import MeasureError, Rejected
from gate.exchange import Reply
from gate.flows.recordings import suite_recording
from gate.flows.spending import total_spend
from gate.flows.stream import SampleStream, WholeRecording
from gate.flows.supply import LiveSupply
from gate.flows.survey import Survey
from gate.providers.pool import Excuse
from gate.suites.types import Case, CaseClass
from gate.tree import Tree
from gate.verdict.arms import Stage, Stream
from gate.verdict.conclude import conclude
from gate.verdict.decide import Evidence, decide
from gate.verdict.plan import Subject, SuitePlan
from gate.verdict.results import CheckResult, Status, SuiteResult

_STAGE_SPACING = 1_000_000
"""Each stage numbers its samples from a multiple of this, so that none is used in both."""

Recall = Callable[[str], SuiteResult | None]
"""An earlier result with this key."""


def recall_nothing(key: str) -> None:
    return None


async def check(survey: Survey, supply: LiveSupply, recall: Recall = recall_nothing) -> CheckResult:
    evidence = await gather_evidence(pending(survey, recall), survey.trees.head, supply)
    results = []
    for suite in survey.suites:
        if suite.plan.subjects and (earlier := recall(suite.facts.key)):
            results.append(replace(suite.complete(earlier), reused=True))
        else:
            results.append(suite.complete(conclude(suite.plan, evidence)))
    priced = [s for suite in survey.suites for s in (suite.plan.base, suite.plan.head) if s]
    return CheckResult(
        suites=tuple(results),
        spend=total_spend(supply, priced),
        base_commit=survey.trees.base_commit,
        notices=(*survey.notices, *supply.pool.notices),
    )


def pending(survey: Survey, recall: Recall) -> list[SuitePlan]:
    return [s.plan for s in survey.suites if s.plan.subjects and not recall(s.facts.key)]


async def gather_evidence(
    plans: Sequence[SuitePlan], head: Tree, supply: LiveSupply, shards: int = 1
) -> Evidence:
    rationed = supply.pool.limits.max_calls is not None
    return await decide(plans, _Source(plans, head, supply), rationed=rationed, shards=shards)


def accept(result: CheckResult, accepted: Callable[[SuiteResult], bool]) -> CheckResult:
    """Mark losses and doubts as intended. Where `accepted` says no, the acceptance has lapsed."""
    suites = tuple(
        replace(suite, accepted=accepted(suite), acceptance_lapsed=not accepted(suite))
        if suite.has_loss or Status.INCONCLUSIVE in suite.statuses
        else suite
        for suite in result.suites
    )
    return replace(result, suites=suites)


class _Source:
    def __init__(self, plans: Sequence[SuitePlan], head: Tree, supply: LiveSupply) -> None:
        self._supply = supply
        self._recordings = {plan.name: suite_recording(head, plan.head) for plan in plans}
        self._streams: dict[tuple[str, str, Stage], SampleStream] = {}

    def stream(self, subject: Subject, case: Case, stage: Stage) -> Stream:
        key = subject.scope, case.fingerprint, stage
        if key not in self._streams:
            if case.kind is CaseClass.PLUMBING:
                self._streams[key] = WholeRecording(self._recordings[subject.suite], key[0], case)
            else:
                excuse = self._excuse(subject) if case is subject.head else None
                start = stage.value * _STAGE_SPACING
                self._streams[key] = SampleStream(self._supply, key[0], case, start, excuse)
        return self._streams[key]

    def _excuse(self, subject: Subject) -> Excuse | None:
        """A rejection counts against head only where the base's request goes through."""
        control, case = subject.control, subject.head
        # Where a wrong sample cannot block, counting one would pass a prompt that cannot run.
        if control is None or not case.grading.judges_accuracy or case.kind is CaseClass.ROBUSTNESS:
            return None

        async def excuse(rejection: Rejected) -> Reply:
            try:
                await self.stream(subject, control, Stage.SCREEN).take(1)
            except MeasureError:
                raise rejection from None
            return Reply(text=str(rejection), finish="rejected")

        return excuse
