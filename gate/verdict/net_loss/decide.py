"""What the samples of a suite's groups come to: a loss, a doubt, or drift. It draws nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.figures import explained
from gate.verdict.groups.rule import Fall, fell
from gate.verdict.groups.slices import ACCURACY, STABILITY
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.confirm import Tested
from gate.verdict.net_loss.groups import Counted, Group
from gate.verdict.net_loss.screen import Screened
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import GroupDrifted, GroupFell
from gate.verdict.stats import settings
from gate.verdict.stats.paired import cases_needed, p_of, paired_z
from gate.verdict.tally import Sides


@dataclass(frozen=True)
class Decision:
    group: Group
    counted: Counted
    estimate: Estimate
    """From the samples that it was decided on, which reports show too."""
    loss: SuiteFinding | None = None
    drift: SuiteFinding | None = None


def decide_screened(screened: Screened) -> Decision:
    """For a group that is no suspect. If nothing was edited, any real move is the provider's."""
    group, estimate = screened.group, screened.estimate
    if group.is_edited:
        stood_in = any(case.model_change for case in group.cases)
        drift = _control_drift(screened, screened.counted, noisy=True) if stood_in else None
        return Decision(group, screened.counted, estimate, drift=drift)
    drift = None
    moved = estimate.either_way
    if screened.judge(moved) is Fall.FELL and moved.p <= settings.CHANGE_P:
        fact = GroupDrifted(group.measured, estimate.change, of_control=False)
        drift = SuiteFinding(Status.DRIFT, _cause(group), fact)
    return Decision(group, screened.counted, estimate, drift=drift)


def decide_tested(test: Tested, without_control: float) -> Decision:
    """A case whose control failed is held to its baseline. Alone, such cases must meet the level
    `without_control`, since nothing fresh can confirm their loss."""
    screened, group, estimate = test.screened, test.screened.group, test.estimate
    if not estimate.scores:
        return Decision(group, screened.counted, screened.estimate)
    alone = group.estimate(lambda case: None if case.pairs else case.in_pairs(0))
    fall, drift = screened.judge(estimate), _control_drift(screened, test.counted, test.noisy)
    if fall is Fall.FELL and (test.confirmed or fell(alone, 0, without_control)):
        return Decision(group, test.counted, estimate, _loss(screened, estimate, None), drift)
    if test.noisy and p_of(test.z) > settings.NOISE_DOUBT_P and alone.drop <= 0:
        # The samples that raised the suspicion overstate the loss.
        return Decision(
            group, test.in_fresh_pairs, group.estimate(test.in_fresh_pairs), drift=drift
        )
    if fall is Fall.FINE:
        return Decision(group, test.counted, estimate, drift=drift)
    level, cases = screened.rule.level(group.measured), len(estimate.scores)
    if 2 * sum(alone.drops) > sum(estimate.drops):
        level = min(level, without_control)
    needed = cases_needed(cases, paired_z(estimate.drops), level)
    if test.noisy and not test.confirmed:
        needed = max(needed, cases_needed(cases, test.z, test.alpha))
    return Decision(group, test.counted, estimate, _loss(screened, estimate, needed), drift)


def worth_reporting(decisions: Sequence[Decision], tolerance: float) -> list[SuiteFinding]:
    """Worst first. A slice adds nothing to a drift or a doubt that the whole suite has."""
    losses = [d for d in decisions if d.loss and d.loss.status.blocks]
    repeated = explained({d.group.measured: d.group.rows(d.counted) for d in losses}, tolerance)
    found = [(d.group.measured, f) for d in decisions for f in (d.loss, d.drift) if f]
    whole = [finding.status for _, finding in found if finding.cause is Cause.MEAN]
    kept: dict[object, SuiteFinding] = {}
    for measured, finding in sorted(found, key=lambda item: item[1].status.rank):
        repeats = finding.status in whole or (losses and finding.status is Status.INCONCLUSIVE)
        adds = measured not in repeated if finding.status.blocks else not repeats
        if adds or finding.cause is not Cause.SLICE:
            # Both commits' sets of cases may show the same thing.
            kept.setdefault((measured, type(finding.remark)), finding)
    return list(kept.values())


def _cause(group: Group) -> Cause:
    return {ACCURACY: Cause.MEAN, STABILITY: Cause.STABILITY}.get(group.measured, Cause.SLICE)


def _loss(screened: Screened, estimate: Estimate, needed: int | None) -> SuiteFinding:
    group = screened.group
    fact = GroupFell(
        measured=group.measured,
        change=estimate.change,
        cases=len(estimate.scores),
        tolerance=screened.rule.allowed(group.measured),
        of_base_cases=group.blocks_as is Status.WEAKENED,
        cases_needed=needed,
    )
    status = group.blocks_as if needed is None else Status.INCONCLUSIVE
    return SuiteFinding(status, _cause(group), fact, needed)


def _control_drift(screened: Screened, counted: Counted, noisy: bool) -> SuiteFinding | None:
    """Whether the control is below the baseline. Where noise may explain that, it takes more.

    An application's control is doubted on less, because that only keeps a check from passing.
    """

    def against_baseline(case: PooledCase) -> Sides | None:
        stored, sides = case.comparison.current_baseline, counted(case)
        return (stored, sides[0]) if stored and sides and sides[0] is not stored else None

    group = screened.group
    estimate = group.estimate(against_baseline)
    if screened.judge(estimate) is not Fall.FELL:
        return None
    clear = not noisy or estimate.p <= settings.CHANGE_P
    if not (clear or any(case.case.request.app and not case.model_change for case in group.cases)):
        return None
    fact = GroupDrifted(group.measured, estimate.change, of_control=True)
    return SuiteFinding(Status.DRIFT if clear else Status.INCONCLUSIVE, _cause(group), fact)
