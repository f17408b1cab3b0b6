"""A check that also finds the cause of each loss. The search never changes a verdict."""

from gate.flows.check import FindSavedVerdict, check, no_saved_verdict
from gate.flows.prepare.suites import PreparedCheck
from gate.flows.sampling.replies import LiveReplies
from gate.verdict.results.check import CheckResult


async def check_and_blame(
    prepared: PreparedCheck, source: LiveReplies, find_saved: FindSavedVerdict = no_saved_verdict
) -> CheckResult:
    """The search starts after every verdict is in, so it only gets the calls that they left."""
    result = await check(prepared, source, find_saved)
    if not any(suite.has_loss or suite.blame for suite in result.suites):
        return result
    from gate.flows.blame.causes import with_causes

    return await with_causes(result, prepared, source)
