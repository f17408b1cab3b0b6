"""Losses that were each within the tolerance, and have added up to more since the anchor."""

from collections.abc import Sequence

from gate.verdict.results.facts import Change, Remark, SmallLosses
from gate.verdict.stats.paired import paired_p
from gate.verdict.stats.rates import Counts, MeanDrop, difference, dropped_significantly
from gate.verdict.stats.settings import CHANGE_P, HINT_P, LUCK_P, SMALL_LOSSES_Z


def small_losses(
    cases: Sequence[tuple[str, Counts, Counts, float]],
    suite: Sequence[tuple[Counts, Counts]],
    suite_tolerance: float,
    *,
    recorded: bool = False,
    pooled: bool = False,
) -> list[Remark]:
    """`cases` has each id, anchor, present counts and tolerance; `suite`, the counts for the mean.

    A check passes only the cases that already looked low. A refresh passes all, so it is stricter.
    """
    fallen = tuple(
        (name, Change(anchor.share, now.share))
        for name, anchor, now, tolerance in cases
        if dropped_significantly(anchor, now, tolerance, CHANGE_P if recorded else HINT_P)
    )
    mean, change = MeanDrop.of(suite) if len(suite) > 1 else None, None
    if mean and mean.exceeds(suite_tolerance) and is_real_drop(suite, SMALL_LOSSES_Z, pooled):
        change = Change(mean.before, mean.after)
    return [SmallLosses(fallen, change, recorded)] if fallen or change else []


def is_real_drop(suite: Sequence[tuple[Counts, Counts]], z: float, pooled: bool) -> bool:
    """Pooled cases are held to the test that would block; the others, to `z` standard errors."""
    if pooled:
        return paired_p([difference(*case) for case in suite]) <= LUCK_P
    return MeanDrop.of(suite).z > z
