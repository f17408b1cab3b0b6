"""A suite or a tag, with as many of its cases as have been taken, and what they show so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log, sqrt
from statistics import pvariance

from gate.verdict.groups.estimate import Estimate, Scored
from gate.verdict.results.facts import Slice
from gate.verdict.results.side_by_side import JudgedPair
from gate.verdict.side_by_side.pairs import PairedCase
from gate.verdict.stats import settings
from gate.verdict.stats.evidence import paired_evidence


@dataclass(eq=False)
class Group:
    measured: Slice
    cases: Sequence[PairedCase]
    """In the order in which they are taken."""

    unreached: int
    """Its cases that the change does not reach. They count as the same."""

    tolerance: float
    alpha: float
    size: int = 0
    rounds: int = 1

    @property
    def has_more(self) -> bool:
        return self.size < len(self.cases)

    def drops(self, drop: Callable[[JudgedPair], int | None], shards: int = 1) -> "Drops":
        """`drop` gives None for a pair that does not count. A shard's cases stand for all."""
        cases = [
            found
            for case in self.cases[: self.size]
            if (found := [d for p in case.pairs[: self.rounds] if (d := drop(p)) is not None])
        ]
        unreached = round(self.unreached * len(cases) / len(self.cases))
        return Drops(
            [*cases, *[[0] * self.rounds] * unreached] * shards, self.tolerance, self.alpha
        )


class Drops:
    """For each case and each of its pairs: 1 where the old reply won, and -1 where the new did."""

    def __init__(self, cases: Sequence[Sequence[int]], tolerance: float, alpha: float) -> None:
        self.cases, self.tolerance, self.alpha = cases, tolerance, alpha
        every = [drop for case in cases for drop in case]
        self.better, self.worse, self.pairs = every.count(-1), every.count(1), len(every)
        means = (sum(case) / len(case) for case in cases)
        self.estimate = Estimate([Scored(max(mean, 0), max(-mean, 0)) for mean in means])

    @property
    def evidence(self) -> float:
        """Against "the replies are no worse". It may be looked at after every pair."""
        return paired_evidence(self.worse, self.better)

    @property
    def is_plain_loss(self) -> bool:
        error = sqrt(self.worse + self.better) / max(self.pairs, 1)
        far = self.estimate.exceeds(self.tolerance + settings.EARLY_MARGIN_Z * error)
        return far and self.evidence >= 1 / self.alpha

    @property
    def spread(self) -> float:
        return pvariance(self.estimate.drops) if self.cases else 0.0

    @property
    def is_cleared(self) -> bool:
        """Wald's sequential test. A loss would add its own size to the spread."""
        if not self.cases or self.estimate.exceeds(self.tolerance):
            return False
        spread = self.spread
        loss = max(
            2 * self.tolerance, settings.CLEARED_SPREAD * sqrt(spread), settings.CLEARED_LEAST
        )
        log_odds = len(self.cases) * loss * (loss / 2 - self.estimate.drop) / (spread + loss)
        return log_odds >= log(settings.CLEARED_ODDS)

    @property
    def looks_low(self) -> bool:
        low = self.estimate.exceeds(self.tolerance / 2) and self.estimate.p <= settings.DOUBT_P
        return low and not self.is_cleared
