"""Whether a suite's mean accuracy fell, though no one case fell far enough to block."""

import contextlib
from collections.abc import Sequence
from math import ceil

from gate.concurrency import gather_all
from gate.errors import BudgetSpent, MeasureError
from gate.verdict.budget import Alpha
from gate.verdict.per_case.case_test import CaseTest, first_look_size
from gate.verdict.per_case.confirm import Outcome, right_pairs
from gate.verdict.results.check import Cause, Status, SuiteFinding
from gate.verdict.results.facts import Change, MeanFell, MeanNotSettled
from gate.verdict.sampling import BaseCannotRun
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import fisher_p, paired_evidence
from gate.verdict.stats.rates import Counts, MeanDrop, accuracy_counts, difference


async def check_mean(
    tests: Sequence[CaseTest], tolerance: float, alpha: Alpha, blocks_as: Status
) -> list[SuiteFinding]:
    try:
        if not await _may_have_dropped(tests, tolerance):
            return []
        outcome, mean = await _confirm(tests, tolerance, alpha)
    except MeasureError as error:
        status = Status.INCONCLUSIVE if isinstance(error, BudgetSpent) else Status.ERROR
        return [SuiteFinding(status, Cause.MEAN, MeanNotSettled(str(error)))]
    if outcome is Outcome.CLEARED:
        return []
    confirmed, change = outcome is Outcome.CONFIRMED, Change(mean.before, mean.after)
    fact = MeanFell(change, len(tests), tolerance, confirmed, blocks_as is Status.WEAKENED)
    return [SuiteFinding(blocks_as if confirmed else Status.INCONCLUSIVE, Cause.MEAN, fact)]


async def _may_have_dropped(tests: Sequence[CaseTest], tolerance: float) -> bool:
    """It reads whole rounds of samples, since the screen's own stopping points are biased."""

    async def counts(test: CaseTest, rounds: int) -> tuple[Counts, Counts] | None:
        size = first_look_size(test.comparison) * rounds
        now = accuracy_counts(await test.sides.screen.take(size))
        before = await test.reference(size)
        return (accuracy_counts(before), now) if before else None

    for rounds in range(1, settings.MEAN_SCREEN_ROUNDS + 1):
        known = [pair for pair in await gather_all(counts(t, rounds) for t in tests) if pair]
        if len(known) < 2:
            return False
        mean = MeanDrop.of(known)
        small = mean.drop < tolerance * settings.MEAN_CLEARED_SHARE or mean.without_worst <= 0
        if small or mean.z < settings.MEAN_CLEARED_Z:
            return False
        if mean.z > settings.MEAN_SUSPECT_Z and mean.exceeds(tolerance):
            return True
    large = mean.exceeds(tolerance * settings.MEAN_LAST_ROUND_SHARE)
    return large and mean.z > settings.MEAN_LAST_ROUND_Z


async def _confirm(
    tests: Sequence[CaseTest], tolerance: float, alpha: Alpha
) -> tuple[Outcome, MeanDrop]:
    if all(test.comparison.control for test in tests):
        with contextlib.suppress(BaseCannotRun):
            return await _confirm_with_control(tests, tolerance, alpha.with_control)
    return await _confirm_against_stored(tests, tolerance, alpha.without_control)


async def _confirm_with_control(
    tests: Sequence[CaseTest], tolerance: float, alpha: float
) -> tuple[Outcome, MeanDrop]:
    """Every look is at whole rounds, one pair from each case, which keeps the test valid."""
    design_drop = tolerance + max(tolerance, 0.02)
    step = max(2, ceil(settings.MEAN_PAIRS_A_LOOK / len(tests)))
    for size in settings.looks(step, min(160, max(12, settings.MEAN_MOST_PAIRS // len(tests)))):
        sides = await gather_all(
            t.sides.pairs(t.comparison.control, size) for t in tests if t.comparison.control
        )
        mean = MeanDrop.of([(accuracy_counts(base), accuracy_counts(head)) for head, base in sides])
        if mean.exceeds(tolerance):
            pairs = [right_pairs(head, control) for head, control in sides]
            losses, gains = map(sum, zip(*pairs, strict=True))
            weakest = min(paired_evidence(losses - lost, gains - won) for lost, won in set(pairs))
            if weakest >= 1 / alpha:
                return Outcome.CONFIRMED, mean
        elif mean.without_worst + settings.CLEAR_Z * mean.error < design_drop:
            break
    return Outcome.UNDECIDED if mean.exceeds(tolerance) else Outcome.CLEARED, mean


async def _confirm_against_stored(
    tests: Sequence[CaseTest], tolerance: float, alpha: float
) -> tuple[Outcome, MeanDrop]:
    """As many fresh samples as each case has stored, in one pooled exact test."""
    stored = [(test, tally) for test in tests if (tally := test.stored)]
    if len(stored) < 2:
        raise BaseCannotRun(next(filter(None, (test.sides.base_failure for test in tests)), ""))
    fresh = await gather_all(test.sides.fresh.take(tally.samples) for test, tally in stored)
    counts = [
        (accuracy_counts(tally), accuracy_counts(samples))
        for (_, tally), samples in zip(stored, fresh, strict=True)
    ]
    mean = MeanDrop.of(counts)
    if not mean.exceeds(tolerance):
        return Outcome.CLEARED, mean
    for test, _ in stored:
        test.sides.require_same_reading()
    counts.remove(max(counts, key=lambda pair: difference(*pair)))
    before, after = (sum(pair[side].hits for pair in counts) for side in (0, 1))
    total = sum(pair[0].trials for pair in counts)
    real = fisher_p(before, total, after, total) <= alpha
    return Outcome.CONFIRMED if real else Outcome.UNDECIDED, mean
