"""The screen: a sample or two of each case, held against the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from gate.concurrency import gather_all
from gate.errors import BudgetSpent
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.rule import Fall, Rule, fell
from gate.verdict.groups.slices import ACCURACY, is_whole, of_answers
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.groups import Group, families
from gate.verdict.plan import SuitePlan
from gate.verdict.sampling import SampleSource
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import shortfall_evidence
from gate.verdict.tally import Sides
from gate.verdict.waves import in_waves

_KEPT = "The calls that were left went to confirming a loss in other cases. Raise `max-calls`."


@dataclass(frozen=True, eq=False)
class Screened:
    group: Group
    rule: Rule
    estimate: Estimate
    full: bool
    """Whether it counts second samples. It does only if all its cases were given one, because
    those that got one for another group's sake are the ones that looked low."""

    def counted(self, case: PooledCase) -> Sides | None:
        return case.in_screen(self.full)

    def judge(self, estimate: Estimate) -> Fall:
        return self.rule.judge(self.group.measured, estimate)

    @property
    def fall(self) -> Fall:
        return self.judge(self.estimate)


async def first_look(
    suites: Sequence[tuple[SuitePlan, Sequence[PooledCase]]], source: SampleSource
) -> None:
    """One sample a case. Stability takes two, so a random few get those, as do ungraded cases.

    Under a call limit it ends early if a suite has plainly fallen, so that this can be confirmed.
    """
    sizes = {}
    for _, cases in suites:
        for at, case in enumerate(sorted(cases, key=lambda case: case.random_rank)):
            twice = at < settings.STABILITY_CASES or not case.case.grading.judges_accuracy
            sizes[case] = case.most if twice else 1
    order = list(sizes) if source.call_limit is None else sorted(sizes, key=lambda c: c.random_rank)
    rest = await in_waves(source, order, lambda case: case.screen(sizes[case]), 4, screening=True)
    if rest and any(_fell_plainly(s) for plan, cases in suites for s in _screened(plan, cases)):
        for case in rest:
            case.stopped = BudgetSpent(_KEPT)
    else:
        await gather_all(case.screen(sizes[case]) for case in rest)


async def screen(
    plan: SuitePlan, cases: Sequence[PooledCase], source: SampleSource
) -> tuple[list[Screened], int]:
    """After the first look: every group's estimate, and how many spot checks were drawn."""
    groups = _screened(plan, cases)
    low = [] if any(map(_fell_plainly, groups)) else [s.group for s in groups if _looks_low(s)]
    again = sorted({case for group in low for case in group.cases}, key=lambda c: c.random_rank)
    await in_waves(source, again, lambda case: case.screen(case.most), 4, screening=True)
    spent = await _distrust_low_baselines([s for s in groups if s.group.cases])
    changed = again or any(case.baseline_too_low for case in cases)
    return _screened(plan, cases) if changed else groups, spent


def _screened(plan: SuitePlan, cases: Sequence[PooledCase]) -> list[Screened]:
    """The groups of the cases that are compared and, apart from them, of those that are not."""
    found = []
    for compares in (True, False):
        ran = [case for case in cases if case.compares == compares and case.in_screen(False)]
        for family in families(plan, ran, compares):
            full = {g: all(case.screened == case.most for case in g.cases) for g in family}
            estimates = {g: g.estimate(partial(PooledCase.in_screen, full=full[g])) for g in family}
            slices = {g.measured: estimates[g] for g in family if not is_whole(g.measured)}
            rule = Rule(plan.tolerance, slices, plan.among)
            found += [Screened(group, rule, estimates[group], full[group]) for group in family]
    return found


def _fell_plainly(screened: Screened) -> bool:
    far = 2 * screened.rule.allowed(ACCURACY)
    is_tested = screened.group.measured == ACCURACY and screened.group.is_edited
    return is_tested and fell(screened.estimate, far, settings.PLAIN_FALL_P)


def _looks_low(screened: Screened) -> bool:
    estimate, allowed = screened.estimate, screened.rule.allowed(screened.group.measured)
    if is_whole(screened.group.measured):
        return estimate.exceeds(allowed * settings.WHOLE_LOOKS_LOW)
    if not estimate.exceeds(allowed * settings.SLICE_LOOKS_LOW):
        return False
    rare = estimate.p * len(screened.rule.slices) <= settings.SLICE_LOOKS_LOW_AMONG
    return rare or estimate.drop >= settings.COLLAPSE


async def _distrust_low_baselines(groups: Sequence[Screened]) -> int:
    """A baseline that is wrongly low would hide a loss. Returns how many samples this took."""
    lows, chosen = [], []
    for screened in groups:
        group = screened.group
        if low := sorted(filter(_is_low, group.cases), key=lambda case: case.random_rank):
            lows.append(low)
            room = len(low) > screened.rule.allowed(group.measured) * len(group.cases)
            if group.measured == ACCURACY:
                chosen += low[: settings.SPOT_CHECKS]
            elif room and len(low) >= min(settings.HIDES_A_LOSS, len(group.cases)):
                chosen += low[:1] if of_answers(group.measured) else []
    spots = list(dict.fromkeys(chosen))
    if not any(await gather_all(case.spot_check() for case in spots)):
        return len(spots)
    spots = list(dict.fromkeys(case for low in lows for case in low))
    right = dict(zip(spots, await gather_all(case.spot_check() for case in spots), strict=True))
    for low in lows:
        tried = [case for case in low if right[case] is not None]
        wrong = sum(not right[case] for case in tried)
        beyond_luck = shortfall_evidence(wrong, len(tried), 1 - settings.NEAR_ZERO)
        many = len(tried) - wrong >= settings.WRONGLY_LOW * len(tried)
        if many and beyond_luck >= settings.WRONGLY_LOW_EVIDENCE:
            for case in tried:
                case.baseline_too_low = True
    return len(spots)


def _is_low(case: PooledCase) -> bool:
    if not (case.compares and case.stored and case.stored.right is not None):
        return False
    now = case.screen_tally(full=True)
    return max(case.stored.accuracy or 0, now.accuracy or 0) <= settings.NEAR_ZERO
