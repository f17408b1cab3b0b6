"""A candidate's replies beside the suite's own, judged as `check` would judge that edit."""

from dataclasses import replace

from gate.suites.types import Suite
from gate.verdict.baseline.file import Baseline
from gate.verdict.budget import Budget
from gate.verdict.compare.results import Judgement, Standing
from gate.verdict.plan import plan_suite
from gate.verdict.policy import Assignment, SuiteEvidence
from gate.verdict.results.check import Status
from gate.verdict.sampling import SampleSource
from gate.verdict.side_by_side.policy import side_by_side


async def judge_replies(own: Suite, other: Suite, source: SampleSource, tests: int) -> Judgement:
    """`tests` is how many share the luck and the false alarms. The judge is the suite's own."""

    async def trial(old: Suite, new: Suite) -> SuiteEvidence:
        old = replace(old, side_by_side=own.side_by_side, prompt_text=own.prompt_text)
        plan = replace(plan_suite(old, new, Baseline()), among=tests)
        if not plan.side_by_side:
            return SuiteEvidence({})
        return (await side_by_side([Assignment(plan, True)], source, Budget(policies=tests)))[0]

    evidence = await trial(own, other)
    found, findings = evidence.side_by_side, evidence.findings
    refused = [p.new.text for p in found.pairs if p.new.reply.finish == "rejected"] if found else []
    if found and refused and not found.better + found.same and len(refused) == len(found.pairs):
        return Judgement(Standing.ERROR, errors=(refused[0],), refused=True)
    errors = tuple(f.remark for f in findings if f.status is Status.ERROR)
    standing = Standing.NO_WORSE if found and found.cleared else Standing.UNDECIDED
    if findings:
        undecided = Standing.ERROR if errors else Standing.UNDECIDED
        standing = Standing.WORSE if evidence.blocks else undecided
    elif found and found.better > found.worse and (reverse := await trial(other, own)).blocks:
        standing, turned = Standing.BETTER, reverse.side_by_side or found
        found = replace(turned, better=turned.worse, worse=turned.better, losses=(), moves=())
    remarks = *(f.remark for f in findings if f.remark not in errors), *evidence.warnings
    samples = found.used if found else 0
    return Judgement(standing, samples=samples, errors=errors, side_by_side=found, remarks=remarks)


def combined(graded: Judgement | None, paired: Judgement) -> Judgement:
    """Where a suite has both, its standing is the worse one."""
    if graded is None:
        return paired
    standing = min(graded.standing, paired.standing, key=list(Standing).index)
    errors = *graded.errors, *paired.errors
    return replace(graded, standing=standing, errors=errors, parts=(graded, paired))
