"""How a group of cases moved: each case's score before and after, as a frozen value."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from gate.suites.types import Case
from gate.verdict.groups.slices import score
from gate.verdict.results.facts import Change, Slice
from gate.verdict.stats.paired import change_interval, p_of, paired_p
from gate.verdict.stats.rates import Counts
from gate.verdict.stats.settings import EPSILON, INTERVAL_Z, UNSEEN_REPLIES, WIDEST_INTERVAL
from gate.verdict.tally import Sides, Tally


@dataclass(frozen=True)
class BeforeAndAfter:
    """One case. Where a change does not reach it, both sides are one tally, or unknown."""

    case: Case
    tags: Sequence[str]
    sides: Sides | None
    old_request: str = ""
    """A fingerprint. Cases that send the same on both sides are copies, and count once."""
    flip: int = 0
    """1 for a case that the change broke, and -1 for one that it fixed."""

    @property
    def sent(self) -> tuple[str, str]:
        return self.old_request, self.case.request.fingerprint


class Scored(NamedTuple):
    before: float
    after: float
    samples: tuple[int, int] | None = None
    """How many are behind each score. None for a case that cannot have moved."""


@dataclass(frozen=True)
class Estimate:
    scores: Sequence[Scored]
    chosen: bool = False
    """The cases are a few chosen ones, so only their replies are luck. Otherwise they stand for
    traffic, and it is luck too which cases the suite holds."""

    @classmethod
    def of(
        cls, measured: Slice, rows: Iterable[BeforeAndAfter], chosen: bool = False
    ) -> "Estimate":
        """A case with no known score has not moved, and is taken to be as good as the others."""
        copies: defaultdict[tuple[str, str], list[Scored]] = defaultdict(list)
        unknown = set()
        for row in rows:
            if row.sides is None:
                unknown.add(row.sent)
            elif scored := _scored(measured, row.case, *row.sides):
                copies[row.sent].append(scored)
        scores = [_mean(same) if same[1:] else same[0] for same in copies.values()]
        if scores and (unknown := unknown - copies.keys()):
            usual = fmean(scored.before for scored in scores)
            scores += [Scored(usual, usual)] * len(unknown)
        return cls(scores, chosen)

    @classmethod
    def of_counts(cls, cases: Iterable[tuple[Counts, Counts]], chosen: bool = True) -> "Estimate":
        return cls([Scored(a.share, b.share, (a.trials, b.trials)) for a, b in cases], chosen)

    @cached_property
    def drops(self) -> list[float]:
        return [scored.before - scored.after for scored in self.scores]

    @cached_property
    def drop(self) -> float:
        return fmean(self.drops) if self.scores else 0.0

    @property
    def without_worst(self) -> float:
        """The drop with the worst case left out."""
        return (sum(self.drops) - max(self.drops)) / max(len(self.drops) - 1, 1)

    @property
    def change(self) -> Change:
        return Change(fmean(s.before for s in self.scores), fmean(s.after for s in self.scores))

    def exceeds(self, tolerance: float) -> bool:
        return self.drop > tolerance + EPSILON

    def reversed(self) -> "Estimate":
        scores = [Scored(after, before, n and (n[1], n[0])) for before, after, n in self.scores]
        return replace(self, scores=scores)

    @property
    def either_way(self) -> "Estimate":
        """With a gain turned into a drop."""
        return self if self.drop > 0 else self.reversed()

    @cached_property
    def error(self) -> float:
        """The standard error of the drop if nothing moved, from the luck of the replies alone."""
        variance = 0.0
        for before, after, samples in self.scores:
            if samples:
                old, new = samples
                # A score that has drift taken out of it can lie outside 0 to 1.
                hits = min(max(before * old + after * new, 0), old + new)
                rate = (hits + 0.25) / (old + new + 0.5)
                variance += rate * (1 - rate) * (1 / old + 1 / new)
        return sqrt(variance) / max(len(self.scores), 1)

    @property
    def z(self) -> float:
        return self.drop / self.error if self.error else 0.0

    @cached_property
    def p(self) -> float:
        """How often luck alone would give a drop as large."""
        return p_of(self.z) if self.chosen else paired_p(self.drops)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the gain. None where it would allow a large gain and a large loss."""
        low, high = self._of_replies() if self.chosen else change_interval(self.drops)
        return None if low < 0 < high and high - low > WIDEST_INTERVAL else (low, high)

    def _of_replies(self) -> tuple[float, float]:
        variance = 0.0
        for side in (0, 1):
            counts = [
                ((s.before, s.after)[side], s.samples[side]) for s in self.scores if s.samples
            ]
            variance += sum(rate * (1 - rate) / max(n - 1, 1) for rate, n in counts)
            variance += UNSEEN_REPLIES * fmean(1 / n**2 for _, n in counts) if counts else 0
        half = INTERVAL_Z * sqrt(variance) / len(self.scores)
        return max(-self.drop - half, -1.0), min(-self.drop + half, 1.0)


def _scored(measured: Slice, case: Case, old: Tally, new: Tally) -> Scored | None:
    before, after = score(measured, case, old), score(measured, case, new)
    if before is None or after is None:
        return None
    return Scored(before, after, None if old is new else (old.samples, new.samples))


def _mean(copies: Sequence[Scored]) -> Scored:
    return Scored(*Estimate(copies).change, copies[0].samples)
