"""The one rule for "did this group fall?". A fall still needs fresh samples to confirm it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from gate.suites.types import Tolerance
from gate.verdict.groups.estimate import Estimate
from gate.verdict.groups.slices import ACCURACY, STABILITY, is_whole
from gate.verdict.results.facts import Slice
from gate.verdict.stats import settings
from gate.verdict.stats.paired import chance_of_as_bad, exact_p


class Fall(Enum):
    FINE = auto()
    IN_DOUBT = auto()
    """Beyond the tolerance, but it may be luck."""
    FELL = auto()


def fell(estimate: Estimate, tolerance: float, level: float = settings.LUCK_P) -> bool:
    """Whether it lost more than the tolerance, and more than luck would explain."""
    return estimate.exceeds(tolerance) and estimate.p <= level


@dataclass(frozen=True)
class Rule:
    """The rule for one suite, with the levels that its groups share."""

    tolerance: Tolerance
    slices: Mapping[Slice, Estimate] = field(default_factory=dict)
    """The more of them that moved, the more often one of them dips by luck."""
    suites: float = 1
    """How many suites the change is judged by. They share the levels too."""

    def allowed(self, measured: Slice) -> float:
        wholes = {ACCURACY: self.tolerance.suite, STABILITY: self.tolerance.stability}
        return wholes.get(measured, self.tolerance.slice)

    def level(self, measured: Slice) -> float:
        """A p-value that is always small enough. A slice may need less; see `judge`."""
        share = settings.LUCK_P if is_whole(measured) else settings.SLICES_LUCK_P / self._count
        return share / self.suites

    def judge(self, measured: Slice, estimate: Estimate) -> Fall:
        if not estimate.exceeds(self.allowed(measured)):
            return Fall.FINE
        if fell(estimate, self.allowed(measured), self.level(measured)):
            return Fall.FELL
        if is_whole(measured):
            return Fall.IN_DOUBT
        luck = self._by_luck(measured, estimate)
        if luck <= settings.SLICES_LUCK_P / self.suites:
            return Fall.FELL
        in_doubt = luck <= settings.SLICES_LUCK_P or self.stands_out(estimate)
        return Fall.IN_DOUBT if in_doubt else Fall.FINE

    def stands_out(self, estimate: Estimate) -> bool:
        """Whether a slice's drop is more than what any edit shows in some slice."""
        among_many = min(settings.DOUBT_P, settings.DOUBTS_BY_LUCK / self._count)
        return estimate.p <= (
            settings.DOUBT_P if estimate.drop >= settings.COLLAPSE else among_many
        )

    @property
    def _count(self) -> int:
        return max(len(self.slices), 1)

    def _by_luck(self, measured: Slice, estimate: Estimate) -> float:
        """How many slices an even trade would make look as bad, on average.

        A slice in which too few cases moved for that adds nothing.
        """
        if estimate.chosen or estimate.p > settings.SLICES_LUCK_P:
            return estimate.p * self._count
        p, allowed = exact_p(estimate.drops), self.tolerance.slice + settings.EPSILON
        others = (other.drops for name, other in self.slices.items() if name != measured)
        return estimate.p + sum(chance_of_as_bad(drops, p, allowed) for drops in others)
