"""Confirming a suspected loss on fresh pairs of head and control, in at most two stages.

If the change makes no case worse, each fresh pair that differs is at worst a coin toss, whatever
the provider has done since the baseline. So each stage has an exact p-value. The second stage is
planned from the first, and the two are combined with fixed weights, which keeps the level.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt

from gate.errors import BudgetSpent
from gate.verdict.budget import share_among_suspects
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.rule import Fall
from gate.verdict.groups.slices import ACCURACY, STABILITY, is_whole, score
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.net_loss.screen import Screened
from gate.verdict.results.facts import Slice
from gate.verdict.sampling import NO_REPLY, SampleSource, is_no_reply
from gate.verdict.stats import settings
from gate.verdict.stats.paired import p_of, sign_p, z_of
from gate.verdict.tally import Sides, Tally
from gate.verdict.waves import in_waves


@dataclass(frozen=True, eq=False)
class Tested:
    """A suspect, after one stage or both."""

    screened: Screened
    alpha: float
    pairs: int
    """How many pairs of each case its estimate counts. Cases that were repeated for having
    differed would bias it, so their further pairs only confirm."""
    z: float
    """How strongly the fresh pairs show a loss, in standard errors."""
    confirmed: bool
    noisy: bool

    @property
    def measured(self) -> Slice:
        return self.screened.group.measured

    def counted(self, case: PooledCase) -> Sides | None:
        """A case that the call limit left without a pair still has its screen."""
        ran_out = isinstance(case.stopped, BudgetSpent)
        return case.in_pairs(self.pairs) or (self.screened.counted(case) if ran_out else None)

    def in_fresh_pairs(self, case: PooledCase) -> Sides | None:
        return case.in_pairs(self.pairs, with_screen=False)

    @property
    def estimate(self) -> Estimate:
        return self.screened.group.estimate(self.counted)


async def confirm(
    suspects: Sequence[Screened],
    cases: Sequence[PooledCase],
    alpha: float,
    spent: int,
    source: SampleSource,
) -> list[Tested]:
    """`spent` is how many samples beyond the screen's the check has already drawn."""
    allowance = max(settings.PAIRS_A_CASE * len(cases), settings.SMALLEST_ALLOWANCE) - spent // 2
    # Agreement takes two samples a side.
    size = 2 if any(suspect.group.measured == STABILITY for suspect in suspects) else 1
    wanted = {case for suspect in suspects for case in suspect.group.cases}
    ranked = sorted(cases, key=lambda case: (case not in wanted, case.random_rank))
    chosen = ranked[: min(len(wanted) + settings.RANDOM_SHARE_CASES, allowance // size)]
    if source.call_limit:  # Should calls run out, the cases that moved say most.
        chosen.sort(key=lambda case: not case.has_moved)
    await _draw(dict.fromkeys(chosen, size), source)
    _set_aside_failing_controls(chosen)
    alone = [case for case in cases if case in wanted and case.has_no_control and case.stored]
    await in_waves(source, alone, PooledCase.draw_without_control, 4, screening=False)
    alphas = share_among_suspects(alpha, [not is_whole(s.group.measured) for s in suspects])
    tests = [_first_stage(s, share, size) for s, share in zip(suspects, alphas, strict=True)]
    decided = [t for t in tests if t.confirmed and t.screened.judge(t.estimate) is Fall.FELL]
    if any(test.measured == ACCURACY for test in decided):
        return tests
    still_open = [test for test in tests if test not in decided and test.measured != STABILITY]
    later = await _second_stage(still_open, allowance - size * len(chosen), source)
    return [later.get(test, test) for test in tests]


async def _draw(pairs: Mapping[PooledCase, int], source: SampleSource) -> None:
    calls_each = 4 * max(pairs.values(), default=1)
    await in_waves(
        source, list(pairs), lambda c: c.draw_pairs(pairs[c]), calls_each, screening=False
    )


def _set_aside_failing_controls(cases: Sequence[PooledCase]) -> None:
    """One empty reply says nothing of a case, but many do say something of the control."""
    once_sound = [case for case in cases if case.stored and not case.sides.stored_failures]
    failed = {c: [is_no_reply(b) - is_no_reply(h) for h, b in c.pairs] for c in once_sound}
    signs = [sign for found in failed.values() for sign in found]
    if sign_p(signs.count(1), signs.count(-1)) <= settings.FAILING_P:
        for case in failed:
            if any(is_no_reply(control) for _, control in case.pairs):
                case.sides.base_failure = NO_REPLY


def _first_stage(screened: Screened, alpha: float, size: int) -> Tested:
    measured, cases = screened.group.measured, [case for case in screened.group.cases if case.pairs]
    p = _pairs_p(measured, dict.fromkeys(cases, size), 0)
    is_only_stage = measured == STABILITY
    confirmed = p <= alpha * (1 if is_only_stage else settings.FIRST_STAGE_SHARE)
    wavering = sum(0 < after < 1 for _, after in _scores(measured, cases, size).values())
    noisy = is_only_stage or wavering >= settings.NOISY_SHARE * max(len(cases), 1)
    return Tested(screened, alpha, size, z_of(p), confirmed, noisy)


async def _second_stage(
    tests: Sequence[Tested], allowance: int, source: SampleSource
) -> dict[Tested, Tested]:
    wanted: dict[PooledCase, int] = {}
    plans = {}
    for test in sorted(tests, key=lambda test: (not is_whole(test.measured), -test.z)):
        cases, repeats, of_all = _plan(test)
        while repeats > 1 and _further_pairs(cases, repeats, wanted) > allowance:
            repeats -= 1
        if (cost := _further_pairs(cases, repeats, wanted)) > allowance:
            cases, cost = sorted(cases, key=lambda case: case.random_rank)[:allowance], allowance
        allowance -= cost
        if cases:
            plans[test] = dict.fromkeys(cases, repeats), repeats if of_all else 0
            wanted |= {case: max(repeats, wanted.get(case, 0)) for case in cases}
    start = tests[0].pairs if tests else 0
    order = sorted(wanted, key=lambda case: case.random_rank)
    await _draw({case: start + wanted[case] for case in order}, source)
    found = {}
    for test, (repeated, counted) in plans.items():
        found[test] = replace(test, pairs=start + counted)
        if not test.confirmed:
            z = (test.z + z_of(_pairs_p(test.measured, repeated, start))) / sqrt(2)
            found[test] = replace(found[test], z=z, confirmed=p_of(z) <= _second_level(test))
    return found


def _plan(test: Tested) -> tuple[list[PooledCase], int, bool]:
    """Which cases to repeat, how often, and whether those are all of them.

    Where the loss is beyond luck and lies in cases that flipped, repeat those, the fixed ones as
    well as the broken ones. Where noise may hide it or account for it, repeat every case.
    """
    estimate, paired = test.estimate, [case for case in test.screened.group.cases if case.pairs]
    fall, scores = test.screened.judge(estimate), _scores(test.measured, paired, test.pairs)
    flipped = {case: pair for case, pair in scores.items() if abs(pair[0] - pair[1]) == 1}
    loss = sum(before - after for before, after in flipped.values())
    of_all = not (fall is Fall.FELL and 2 * loss >= sum(estimate.drops))
    may_be_real = test.noisy and p_of(test.z) <= settings.SECOND_STAGE_P
    scores = scores if of_all else flipped
    loss = sum(before - after for before, after in scores.values())
    if loss <= 0 or not (fall is Fall.FELL or (may_be_real and fall is Fall.IN_DOUBT)):
        return [], 0, False
    z_a_round = loss / sqrt(sum(a * (1 - b) + b * (1 - a) for a, b in scores.values()))
    needed = z_of(_second_level(test)) * sqrt(2) - test.z + settings.SPARE_Z
    return list(scores), min(ceil((max(needed, 1) / z_a_round) ** 2), settings.MOST_REPEATS), of_all


def _scores(
    measured: Slice, cases: Sequence[PooledCase], pairs: int
) -> dict[PooledCase, tuple[float, float]]:
    scores = {}
    for case in cases:
        before, after = (score(measured, case.case, side) for side in case.in_pairs(pairs) or ())
        if before is not None and after is not None:
            scores[case] = before, after
    return scores


def _second_level(test: Tested) -> float:
    return test.alpha * (1 - settings.FIRST_STAGE_SHARE)


def _further_pairs(
    cases: Sequence[PooledCase], repeats: int, wanted: Mapping[PooledCase, int]
) -> int:
    return sum(max(repeats - wanted.get(case, 0), 0) for case in cases)


def _pairs_p(measured: Slice, counts: Mapping[PooledCase, int], start: int) -> float:
    """The sign test on so many pairs of each case. For stability, two pairs count as one."""
    step = 2 if measured == STABILITY else 1
    losses = gains = 0
    for case, count in counts.items():
        for at in range(start, min(start + count, len(case.pairs)), step):
            sides = zip(*case.pairs[at : at + step], strict=True)
            head, control = (score(measured, case.case, Tally.of(s)) or 0 for s in sides)
            losses, gains = losses + (head < control), gains + (head > control)
    return sign_p(losses, gains)
