"""A case's tallies as stacked bars, in which an answer keeps its place and colour throughout."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gate.verdict.stats.rates import Counts
from gate.verdict.tally import Tally, commonest_first

Tone = Literal["right", "wrong", "plain"]

_NAMED_ANSWERS = 6
_SHADES = 3


@dataclass(frozen=True)
class Segment:
    answer: str
    count: int
    tone: Tone
    shade: int = 0


@dataclass(frozen=True)
class Bar:
    name: str
    tally: Tally
    segments: tuple[Segment, ...]

    @property
    def accuracy(self) -> Counts | None:
        return None if self.tally.right is None else Counts(self.tally.right, self.tally.samples)

    @property
    def stability(self) -> Counts | None:
        if self.tally.stability is None:
            return None
        return Counts(max(self.tally.answers.values()), self.tally.samples)

    def width(self, segment: Segment) -> int:
        """In hundredths of the bar; a rare answer still shows."""
        return max(1, round(100 * segment.count / self.tally.samples))


def stacked_bars(
    tallies: Sequence[tuple[str, Tally | None]], acceptable: Sequence[str]
) -> tuple[Bar, ...]:
    """One bar for each named tally that was measured."""
    measured = [(name, tally) for name, tally in tallies if tally]
    totals: Counter[str] = Counter()
    for _, tally in measured:
        totals.update(tally.answers)
    order = list(commonest_first(totals))
    return tuple(Bar(name, tally, _segments(tally, order, acceptable)) for name, tally in measured)


def _segments(tally: Tally, order: list[str], acceptable: Sequence[str]) -> tuple[Segment, ...]:
    wanted = set(acceptable or ["pass"])
    good = _series(tally, [answer for answer in order if answer in wanted], "right")
    given = sum(segment.count for segment in good)
    if tally.right is None or tally.right > given:
        # The counts do not say which answers were the right ones.
        return tuple(_series(tally, order, "plain"))
    if tally.right < given:
        # Some samples gave the expected answer and broke a check or another field.
        name = " or ".join(segment.answer for segment in good)
        good = [Segment(name, tally.right, "right")] if tally.right else []
        good.append(Segment(f"{name}, graded wrong", given - tally.right, "wrong", _SHADES))
    return (*good, *_series(tally, [answer for answer in order if answer not in wanted], "wrong"))


def _series(tally: Tally, order: list[str], tone: Tone) -> list[Segment]:
    segments = [
        Segment(answer, tally.answers[answer], tone, place % _SHADES)
        for place, answer in enumerate(order)
        if tally.answers.get(answer)
    ]
    if len(segments) <= _NAMED_ANSWERS + 1:
        return segments
    named = sorted(segments, key=lambda segment: -segment.count)[:_NAMED_ANSWERS]
    rest = [segment.count for segment in segments if segment not in named]
    others = Segment(f"{len(rest)} other answers", sum(rest), tone, _SHADES)
    return [*(segment for segment in segments if segment in named), others]
