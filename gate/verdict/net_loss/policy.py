"""The policy `net_loss`, step by step: screen every case, then confirm the groups that fell."""

from collections.abc import Mapping, Sequence

from gate.concurrency import gather_all
from gate.errors import BudgetSpent
from gate.verdict.budget import Alpha, Budget
from gate.verdict.case_sets import case_sets
from gate.verdict.groups.slices import ACCURACY, STABILITY, group_by_slice, tags_of
from gate.verdict.net_loss import findings
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.confirm import confirm
from gate.verdict.net_loss.groups import Group, groups_of
from gate.verdict.net_loss.summary import suite_evidence
from gate.verdict.plan import Comparison, SuitePlan
from gate.verdict.policy import SuiteEvidence
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import MeanNotSettled, SliceKind
from gate.verdict.sampling import SampleSource
from gate.verdict.stats import settings


async def net_loss(
    plans: Sequence[SuitePlan], source: SampleSource, budget: Budget
) -> list[SuiteEvidence]:
    suites = [{c: PooledCase(c, source) for c in p.comparisons if p.is_pooled(c)} for p in plans]
    await gather_all(_first_look(list(cases.values())) for cases in suites)
    alpha = budget.for_pooled_suite(len(plans))
    return await gather_all(
        _test_suite(plan, cases, alpha, budget.shards > 1)
        for plan, cases in zip(plans, suites, strict=True)
    )


async def _first_look(cases: Sequence[PooledCase]) -> None:
    """One sample a case. Stability takes two, so a random few get those, as do ungraded cases."""
    ranked = sorted(cases, key=lambda case: case.random_rank)
    twice = set(ranked[: settings.STABILITY_CASES])
    await gather_all(
        case.screen(case.most if case in twice or not case.case.grading.judges_accuracy else 1)
        for case in cases
    )


async def _second_look(groups: Sequence[Group]) -> None:
    """Every case of a group that looks low gets its other sample."""
    low = [group for group in groups if group.looks_low()]
    await gather_all(c.screen(c.most) for c in dict.fromkeys(c for g in low for c in g.cases))


async def _test_suite(
    plan: SuitePlan, pooled: Mapping[Comparison, PooledCase], alpha: Alpha, is_shard: bool
) -> SuiteEvidence:
    measured = [case for case in pooled.values() if case.head and case.before]
    compared = [case for case in measured if case.compares]
    groups = _groups(plan, compared)
    unedited = _groups(plan, [case for case in measured if not case.compares])
    await _second_look([*groups, *unedited])
    spent = await _distrust_low_baselines(compared)
    # A shard sees only some of the cases, so it confirms ahead only what is already clear.
    is_suspect = Group.is_beyond_luck if is_shard else Group.is_in_doubt
    suspects = [group for group in groups if is_suspect(group, group.estimate())]
    suspects = [g for g in suspects if g.measured != STABILITY or not _accuracy_rose(groups)]
    found: list[SuiteFinding | None] = []
    if suspects:
        found += await _confirm(suspects, compared, alpha, len(groups), spent)
    found += findings.unedited_drift(unedited)
    await gather_all(case.check_flip() for case in measured)
    kept = findings.worth_reporting([finding for finding in found if finding])
    return suite_evidence(plan, list(pooled.values()), groups, kept, alpha.with_control)


def _groups(plan: SuitePlan, cases: Sequence[PooledCase]) -> list[Group]:
    """For head's cases, and for the base's where those differ."""
    by_comparison = {case.comparison: case for case in cases}
    groups, tested = [], []
    for whole in case_sets(plan):
        ran = [by_comparison[e.comparison] for e in whole.entries if e.comparison in by_comparison]
        if ran and ran not in tested:
            tested.append(ran)
            groups += groups_of(ran, whole, plan.tolerance)
    return groups


def _accuracy_rose(groups: Sequence[Group]) -> bool:
    """Less stable is no loss where it comes from being right more often."""
    wholes = [group for group in groups if group.measured == ACCURACY]
    return all(group.is_beyond_luck(group.estimate().reversed()) for group in wholes)


async def _confirm(
    suspects: Sequence[Group], cases: Sequence[PooledCase], alpha: Alpha, tests: int, spent: int
) -> list[SuiteFinding | None]:
    tested = await confirm(suspects, cases, alpha.with_control, spent)
    # A few cases that the base cannot run are left out. If most are like that, it has no control.
    uncontrolled = {c for c in cases if not (c.pairs or c.stopped) and _no_control(c)}
    found = []
    for suspect in tested:
        members = [case for case in suspect.group.cases if case in uncontrolled]
        if len(members) > len(suspect.paired):
            await gather_all(case.draw_without_control() for case in members)
            level = alpha.without_control / tests
            found.append(findings.judge_without_control(suspect.group, level))
        else:
            found.append(findings.judge(suspect))
    ran_out = next((case.stopped for case in cases if isinstance(case.stopped, BudgetSpent)), None)
    if ran_out and not any(finding.status.blocks for finding in found if finding):
        return [SuiteFinding(Status.INCONCLUSIVE, Cause.MEAN, MeanNotSettled(str(ran_out)))]
    return found


def _no_control(case: PooledCase) -> bool:
    return case.comparison.control is None or case.sides.base_failure is not None


async def _distrust_low_baselines(cases: Sequence[PooledCase]) -> int:
    """A baseline that is wrongly low would hide a loss. Returns how many samples this took."""
    low = [
        case
        for case in sorted(cases, key=lambda case: case.random_rank)
        if case.stored and case.stored.right is not None
        if max(case.stored.accuracy or 0, case.after.accuracy or 0) <= settings.NEAR_ZERO
    ]
    chosen, is_low = low[: settings.SPOT_CHECKS], set(low)
    for name, positions in group_by_slice([(c.case, tags_of(c.comparison)) for c in cases]).items():
        if name.kind is not SliceKind.FIELD and all(cases[at] in is_low for at in positions):
            chosen.append(cases[positions[0]])
    tallies = await gather_all(case.spot_check() for case in dict.fromkeys(chosen))
    if not any(tally and tally.right for tally in tallies):
        return len(tallies)
    tallies = await gather_all(case.spot_check() for case in low)
    if sum(tally.right or 0 for tally in tallies if tally) >= settings.WRONGLY_LOW * len(low):
        for case, tally in zip(low, tallies, strict=True):
            if tally:
                case.before, case.control, case.baseline_too_low = tally, tally, True
    return len(low)
