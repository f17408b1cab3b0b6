"""What the tests of a suite's groups come to: a loss, a doubt, or the provider's drift."""

from collections.abc import Iterator, Sequence

from gate.verdict.groups.slices import ACCURACY, STABILITY, score
from gate.verdict.net_loss.confirm import Suspect
from gate.verdict.net_loss.groups import Estimate, Group
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import GroupDrifted, GroupFell
from gate.verdict.stats import settings
from gate.verdict.stats.paired import cases_needed, p_of, paired_z


def judge(suspect: Suspect) -> SuiteFinding | None:
    group = suspect.group
    estimate = group.estimate(suspect.paired)
    if suspect.confirmed and group.is_beyond_luck(estimate):
        return _fell(group, estimate, None)
    may_be_noise = suspect.noisy and p_of(suspect.z) > settings.NOISE_DOUBT_P
    if not group.is_in_doubt(estimate) or may_be_noise:
        return _drift(group, _baseline_against_control(suspect), of_control=True)
    needed = cases_needed(len(estimate.scores), paired_z(estimate.drops), group.level)
    if suspect.noisy and not suspect.confirmed:
        needed = max(needed, cases_needed(len(estimate.scores), suspect.z, suspect.alpha))
    return _fell(group, estimate, needed)


def judge_without_control(group: Group, alpha: float) -> SuiteFinding | None:
    """Fresh samples of head against the baseline. The paired test must meet both levels."""
    estimate, level = group.estimate(), min(alpha, group.level)
    if not group.is_in_doubt(estimate):
        return None
    needed = cases_needed(len(estimate.scores), paired_z(estimate.drops), level)
    return _fell(group, estimate, None if estimate.p <= level else needed)


def unedited_drift(groups: Sequence[Group]) -> Iterator[SuiteFinding | None]:
    """Nothing was edited, so any real move, up or down, is the provider's."""
    return (_drift(group, group.estimate(), of_control=False) for group in groups)


def worth_reporting(findings: Sequence[SuiteFinding]) -> list[SuiteFinding]:
    """Worst first. A slice adds nothing to a drift or a doubt that the whole suite has."""
    whole = [finding.status for finding in findings if finding.cause is Cause.MEAN]
    blocked = any(finding.status.blocks for finding in findings)
    kept: dict[object, SuiteFinding] = {}
    for finding in sorted(findings, key=lambda finding: finding.status.rank):
        repeats = finding.status in whole or (blocked and finding.status is Status.INCONCLUSIVE)
        if finding.status.blocks or finding.cause is not Cause.SLICE or not repeats:
            # Both commits' sets of cases may show the same thing.
            kept.setdefault(getattr(finding.remark, "measured", finding.cause), finding)
    return list(kept.values())


def _cause(group: Group) -> Cause:
    return {ACCURACY: Cause.MEAN, STABILITY: Cause.STABILITY}.get(group.measured, Cause.SLICE)


def _fell(group: Group, estimate: Estimate, needed: int | None) -> SuiteFinding:
    fact = GroupFell(
        measured=group.measured,
        change=estimate.change,
        cases=len(estimate.scores),
        tolerance=group.tolerance,
        of_base_cases=group.blocks_as is Status.WEAKENED,
        cases_needed=needed,
    )
    status = group.blocks_as if needed is None else Status.INCONCLUSIVE
    return SuiteFinding(status, _cause(group), fact, needed)


def _baseline_against_control(suspect: Suspect) -> Estimate:
    scores = []
    for case in suspect.paired:
        entry = case.comparison.baseline
        if entry and case.control and case.comparison.baseline_is_current:
            then, now = (
                score(suspect.group.measured, case.case, t) for t in (entry.tally, case.control)
            )
            if then is not None and now is not None:
                scores.append((then, now))
    return Estimate(scores)


def _drift(group: Group, estimate: Estimate, *, of_control: bool) -> SuiteFinding | None:
    moved = estimate if estimate.drop > 0 or of_control else estimate.reversed()
    if not moved.exceeds(group.tolerance) or moved.p > min(group.level, settings.CHANGE_P):
        return None
    fact = GroupDrifted(group.measured, estimate.change, of_control)
    return SuiteFinding(Status.DRIFT, _cause(group), fact)
