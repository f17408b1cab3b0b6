"""Losses that were each within the tolerance, and have added up to more since the anchor."""

from collections.abc import Sequence

from gate.suites.types import Tolerance
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.rule import fell
from gate.verdict.results.facts import Change
from gate.verdict.stats.rates import Counts, dropped_significantly
from gate.verdict.stats.settings import LUCK_P, SMALL_LOSSES_P


def fallen_cases(
    cases: Sequence[tuple[str, Counts, Counts, float]], level: float
) -> tuple[tuple[str, Change], ...]:
    """Takes each case's id, anchor, present counts and tolerance."""
    return tuple(
        (name, Change(anchor.share, now.share))
        for name, anchor, now, tolerance in cases
        if dropped_significantly(anchor, now, tolerance, level)
    )


def is_below_anchor(since_anchor: Estimate, tolerance: float, suites: int = 1) -> bool:
    """Pooled cases are held to the level that would block one change."""
    return fell(since_anchor, tolerance, SMALL_LOSSES_P if since_anchor.chosen else LUCK_P / suites)


def fallen_mean(since_anchor: Estimate, tolerance: Tolerance) -> Change | None:
    """Where the mean has lost more than one change may, or than all may together."""
    least = min(tolerance.suite, 1 if tolerance.total is None else tolerance.total)
    return since_anchor.change if is_below_anchor(since_anchor, least) else None
