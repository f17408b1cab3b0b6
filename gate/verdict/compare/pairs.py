"""One case under the suite's own settings and under a candidate's, and confirming that it moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean

from gate.concurrency import gather_all
from gate.messages import Sample
from gate.suites.types import Case
from gate.verdict.groups.estimate import BeforeAndAfter, Estimate
from gate.verdict.groups.slices import STABILITY, score
from gate.verdict.repeats import confirm_loss
from gate.verdict.results.facts import Slice
from gate.verdict.sampling import SampleStream
from gate.verdict.stats.settings import EPSILON, FLIP
from gate.verdict.tally import Tally


@dataclass(frozen=True)
class Pair:
    """It has equally many samples on each side. `case` holds the candidate's request."""

    case: Case
    old_request: str
    own: Sequence[Sample]
    other: Sequence[Sample]
    fresh: tuple[SampleStream, SampleStream]
    """For confirming, in the same order."""

    @property
    def sent(self) -> tuple[str, str]:
        return self.old_request, self.case.request.fingerprint

    @cached_property
    def row(self) -> BeforeAndAfter:
        before, after = Tally.of(self.own), Tally.of(self.other)
        if before == after and not self.case.rule.sampled:
            after = before  # A case that passes or fails has no rate to be unsure of.
        drop = (before.accuracy or 0) - (after.accuracy or 0)
        flip = (drop > FLIP + EPSILON) - (-drop > FLIP + EPSILON)
        return BeforeAndAfter(self.case, self.case.tags, (before, after), self.old_request, flip)

    @property
    def drops(self) -> list[float]:
        """In accuracy, one for each sample."""
        sides = ([s.right for s in side if s.right is not None] for side in (self.own, self.other))
        return [old - new for old, new in zip(*sides, strict=False)]

    async def fresh_drops(self, measured: Slice, count: int) -> list[float]:
        size = 2 if measured == STABILITY else 1  # Agreement takes two samples a side.
        before, after = (
            [Tally.of(side[at : at + size]) for at in range(0, len(side), size)]
            for side in await gather_all(stream.take(count * size) for stream in self.fresh)
        )
        value = partial(score, measured, self.case)
        return [(value(a) or 0) - (value(b) or 0) for a, b in zip(before, after, strict=True)]


def distinct(pairs: Sequence[Pair]) -> list[Pair]:
    """Copies of one request are one case."""
    return list({pair.sent: pair for pair in pairs}.values())


async def confirm(
    measured: Slice, pairs: Sequence[Pair], least: float, alpha: float, sign: int = 1
) -> bool:
    """Whether fresh pairs show a real loss, of more than `least`. A sign of -1 confirms a gain.

    It repeats the cases that moved, up as well as down.
    """
    moved = distinct([pair for pair in pairs if Estimate.of(measured, [pair.row]).drop])
    drawn: dict[tuple[str, str], list[float]] = {}

    async def drops(pair: Pair, count: int) -> list[float]:
        drawn[pair.sent] = [sign * drop for drop in await pair.fresh_drops(measured, count)]
        return drawn[pair.sent]

    real = await confirm_loss([partial(drops, pair) for pair in moved], alpha)
    cases = len(Estimate.of(measured, (pair.row for pair in pairs)).scores)
    return real and sum(map(fmean, drawn.values())) / cases > least + EPSILON
