"""Measuring what a change alters, and reaching a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gate.errors import BudgetSpent, MeasureError, NoAccess, Outage
from gate.file_tree import Tree
from gate.flows.cost_change import cost_change
from gate.flows.prepare.suites import PreparedCheck, PreparedSuite
from gate.flows.sampling.cost import total_spend
from gate.flows.sampling.empty_replies import is_empty
from gate.flows.sampling.replies import LiveReplies
from gate.verdict.plan import SuitePlan
from gate.verdict.policy import CaseEvidence, SuiteEvidence
from gate.verdict.results.check import Cause, CheckResult, Spend, Status, SuiteFinding, SuiteResult
from gate.verdict.suite_result import build_suite_result

FindSavedVerdict = Callable[[str], SuiteResult | None]
"""An earlier result with this key."""
_NO_TOOL_CALLS = (
    "The service never said which tools it called, so the tool checks could not see one. Have it "
    "send `tool_calls` beside the reply, even when the list is empty."
)


def no_saved_verdict(key: str) -> None:
    return None


async def check(
    prepared: PreparedCheck, source: LiveReplies, find_saved: FindSavedVerdict = no_saved_verdict
) -> CheckResult:
    evidence = await gather_evidence(pending(prepared, find_saved), prepared.trees.head, source)
    results = []
    for suite in prepared.suites:
        if suite.plan.comparisons and (earlier := _saved(suite, find_saved)):
            results.append(replace(suite.complete(earlier), reused=True))
        else:
            found = evidence.get(suite.plan.name, SuiteEvidence({}))
            result = suite.complete(build_suite_result(suite.plan, found))
            results.append(replace(result, usage=await cost_change(suite.plan, result, source)))
    return CheckResult(
        suites=tuple(results),
        spend=spent(prepared, source),
        base_commit=prepared.trees.base_commit,
        notices=(*prepared.notices, *source.pool.notices),
    )


def _saved(suite: PreparedSuite, find_saved: FindSavedVerdict) -> SuiteResult | None:
    """What is behind an address may have changed since, so it is measured again."""
    app = suite.plan.head.app
    return (
        None
        if app and app.http and app.http.get("is_head")
        else find_saved(suite.static_result.key)
    )


def spent(prepared: PreparedCheck, source: LiveReplies) -> Spend:
    priced = [s for suite in prepared.suites for s in (suite.plan.base, suite.plan.head) if s]
    return total_spend(source, priced)


def pending(prepared: PreparedCheck, find_saved: FindSavedVerdict) -> list[SuitePlan]:
    return [s.plan for s in prepared.suites if s.plan.comparisons and not _saved(s, find_saved)]


async def gather_evidence(
    plans: Sequence[SuitePlan], head: Tree, source: LiveReplies, shards: int = 1
) -> dict[str, SuiteEvidence]:
    if not plans:  # A check with nothing changed imports no policy and no grading.
        return {}
    from gate.flows.blind_judge import blind_judges
    from gate.flows.sampling.streams import LiveStreams
    from gate.verdict.check import run_comparisons

    gone = {plan.name: found for plan in plans if (found := await _no_longer_answers(plan, source))}
    plans = [plan for plan in plans if plan.name not in gone]
    streams = LiveStreams(plans, head, source)
    evidence = await run_comparisons(plans, streams, shards=shards)
    for plan in plans:
        found = evidence[plan.name]
        if not found.is_decided and any(case.is_reached for case in plan.cases):
            blind = await blind_judges(plan, streams, source) + _blind_to_tools(plan, source)
            doubts = (SuiteFinding(Status.INCONCLUSIVE, Cause.CANNOT_FAIL, text) for text in blind)
            evidence[plan.name] = replace(found, findings=(*found.findings, *doubts))
    return evidence | gone


def _blind_to_tools(plan: SuitePlan, source: LiveReplies) -> list[str]:
    cases = [comparison.head for comparison in plan.comparisons]
    if not any(case.grading.checks_tools for case in cases):
        return []
    asked = {case.request.fingerprint for case in cases}
    found = (replies for key, replies in source.replies.by_key.items() if key[1] in asked)
    turns = (turn for replies in found for r in replies.values() for turn in (r, *r.earlier))
    omitted = {turn.omits_tools for turn in turns if turn.finish != "rejected"}
    return [_NO_TOOL_CALLS] if omitted == {True} else []


async def _no_longer_answers(plan: SuitePlan, source: LiveReplies) -> SuiteEvidence | None:
    """A call that only the base's suite makes may have been renamed or removed on purpose."""
    from gate.flows.sampling.rejections import ask_around

    if plan.head.cases or not plan.head.app:
        return None
    try:
        replies = [reply for _, reply in await ask_around(source, plan)]
        if any(reply.finish != "rejected" and not is_empty(reply) for reply in replies):
            return None
        problem = replies[0].text
    except (NoAccess, Outage, BudgetSpent):
        return None  # The check will meet it too, and say so.
    except MeasureError as error:
        problem = str(error)
    text = f"The base commit's call gets no reply now, so make sure that nothing uses it. {problem}"
    cases = dict.fromkeys(plan.comparisons, CaseEvidence(Status.REMOVED))
    return SuiteEvidence(cases, (SuiteFinding(Status.INCONCLUSIVE, Cause.NOT_COMPARED, text),))


def accept(result: CheckResult, accepted: Callable[[SuiteResult], bool]) -> CheckResult:
    """Mark losses and doubts as intended. Where `accepted` says no, the acceptance has lapsed."""
    suites = tuple(
        (_accepted(suite) if accepted(suite) else replace(suite, acceptance_lapsed=True))
        if suite.has_loss or Status.INCONCLUSIVE in suite.statuses or _not_compared(suite)
        else suite
        for suite in result.suites
    )
    return replace(result, suites=suites)


def _not_compared(suite: SuiteResult) -> list[SuiteFinding]:
    return [finding for finding in suite.findings if finding.cause.can_be_waived]


def _accepted(suite: SuiteResult) -> SuiteResult:
    """An untrusted control stays as a doubt, so that the headline still speaks of it."""
    waived = _not_compared(suite)
    findings = (
        replace(finding, status=Status.INCONCLUSIVE) if finding in waived else finding
        for finding in suite.findings
        if finding.cause is not Cause.NOT_COMPARED
    )
    unmeasured = [f.remark for f in waived if f.cause is Cause.NOT_COMPARED]
    weakenings = (*suite.weakenings, *(f"Accepted unmeasured. {text}" for text in unmeasured))
    return replace(suite, accepted=True, findings=tuple(findings), weakenings=weakenings)
