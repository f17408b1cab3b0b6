"""Confirming that some cases lost more than they gained, by repeating them on both sides."""

from collections.abc import Awaitable, Callable, Sequence
from math import sqrt

from gate.concurrency import gather_all
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import paired_evidence
from gate.verdict.stats.paired import paired_z, z_of

FreshDrops = Callable[[int], Awaitable[Sequence[float]]]
"""One case's first so many drops, each 1, 0 or -1, from pairs that nothing was chosen by."""


async def confirm_loss(cases: Sequence[FreshDrops], alpha: float) -> bool:
    """If the cases lost nothing on balance, this is true with a chance of `alpha` at most.

    A round is one pair of each case. The evidence is the mean of two e-values. One counts the pairs
    that differ, which suits noisy cases. The other counts the rounds with a net loss, which shows a
    small loss among many cases that flip every time. With no true loss, at most half of all rounds
    have one: a sum of independent coin tosses whose mean is a whole number has that as its median.
    """
    most = min(max(settings.MEAN_MOST_PAIRS // max(len(cases), 1), settings.FEWEST_ROUNDS), 160)
    for rounds in settings.looks(2, most) if cases else ():
        drawn = await gather_all(case(rounds) for case in cases)
        drops = [drop for case in drawn for drop in case]
        by_pair = paired_evidence(drops.count(1), drops.count(-1))
        lower = sum(sum(one_round) > 0 for one_round in zip(*drawn, strict=True))
        if (by_pair + paired_evidence(lower, rounds - lower)) / 2 >= 1 / alpha:
            return True
        # At this pace, even the last round would not reach the level.
        slow = paired_z(drops) < z_of(alpha) * sqrt(rounds / most)
        weak = slow and len(drops) >= settings.GIVE_UP_PAIRS
        if lower < rounds and (weak or (sum(drops) <= 0 and len(drops) >= settings.PAIRS_A_LOOK)):
            break
    return False
