"""What is tested: the suite's accuracy, its stability and each slice, by a paired test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from gate.suites.types import Tolerance
from gate.verdict.case_sets import CaseSet
from gate.verdict.groups.slices import (
    ACCURACY,
    STABILITY,
    doubt_level,
    group_by_slice,
    score,
    tags_of,
)
from gate.verdict.net_loss.cases import PooledCase
from gate.verdict.results.check import Status
from gate.verdict.results.facts import Change, Slice
from gate.verdict.stats import settings
from gate.verdict.stats.paired import paired_p, shared_level


@dataclass(frozen=True)
class Estimate:
    scores: Sequence[tuple[float, float]]
    """Each case's score before and after."""

    @cached_property
    def drops(self) -> list[float]:
        return [before - after for before, after in self.scores]

    @property
    def drop(self) -> float:
        return fmean(self.drops) if self.scores else 0.0

    @property
    def change(self) -> Change:
        return Change(*map(fmean, zip(*self.scores, strict=True)))

    @cached_property
    def p(self) -> float:
        return paired_p(self.drops)

    def reversed(self) -> "Estimate":
        return Estimate([(after, before) for before, after in self.scores])

    def exceeds(self, tolerance: float) -> bool:
        return self.drop > tolerance + settings.EPSILON


@dataclass(frozen=True, eq=False)
class Group:
    measured: Slice
    cases: Sequence[PooledCase]
    unchanged: Sequence[float]
    """The scores of its cases that did not need to run. They count, with no drop."""
    tolerance: float
    level: float
    """The paired test's p-value must be this small for a loss to be beyond luck."""
    doubt_level: float
    blocks_as: Status

    @property
    def is_slice(self) -> bool:
        return self.measured not in (ACCURACY, STABILITY)

    def scores(self, case: PooledCase) -> tuple[float, float] | None:
        if case.before is None:
            return None
        before, after = (score(self.measured, case.case, t) for t in (case.before, case.after))
        return None if before is None or after is None else (before, after)

    def estimate(self, cases: Sequence[PooledCase] | None = None) -> Estimate:
        scores = filter(None, map(self.scores, self.cases if cases is None else cases))
        return Estimate([*scores, *((value, value) for value in self.unchanged)])

    def looks_low(self) -> bool:
        share = settings.SLICE_LOOKS_LOW if self.is_slice else settings.WHOLE_LOOKS_LOW
        return self.estimate().exceeds(self.tolerance * share)

    def is_beyond_luck(self, estimate: Estimate) -> bool:
        return estimate.exceeds(self.tolerance) and estimate.p <= self.level

    def is_in_doubt(self, estimate: Estimate) -> bool:
        """Whether the loss is beyond the tolerance, and more than what any edit shows somewhere."""
        if not estimate.exceeds(self.tolerance):
            return False
        collapsed = estimate.drop >= settings.COLLAPSE and estimate.p <= settings.DOUBT_P
        return collapsed or estimate.p <= max(self.doubt_level, self.level)


def groups_of(cases: Sequence[PooledCase], whole: CaseSet, tolerance: Tolerance) -> list[Group]:
    """`cases` are those of `whole` that ran."""
    quiet = [
        (entry.case, entry.baseline.tally)
        for entry in whole.entries
        if entry.baseline and entry.case.rule.compared and not entry.floor_comparison
    ]
    tagged = [(case.case, tags_of(case.comparison)) for case in cases]
    slices = group_by_slice([*tagged, *((case, case.tags) for case, _ in quiet)])
    ran = {name: [cases[at] for at in found if at < len(cases)] for name, found in slices.items()}
    # Its smallest p-value comes when every case breaks: 1 in 2^n, halved for the mid-p.
    level = shared_level([0.5 ** (len(found) + 1) for found in ran.values()], settings.LUCK_P)

    def unchanged(measured: Slice, positions: Sequence[int]) -> list[float]:
        scores = (score(measured, *quiet[at - len(cases)]) for at in positions if at >= len(cases))
        return [value for value in scores if value is not None]

    everything = range(len(cases) + len(quiet))
    groups = [
        Group(name, cases, unchanged(name, everything), most, settings.LUCK_P, 1, whole.blocks_as)
        for name, most in ((ACCURACY, tolerance.suite), (STABILITY, tolerance.stability))
    ]
    return groups + [
        Group(
            name,
            ran[name],
            unchanged(name, positions),
            tolerance.slice,
            level,
            doubt_level(len(slices)),
            whole.blocks_as,
        )
        for name, positions in slices.items()
    ]
